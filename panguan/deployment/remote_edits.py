"""Policy edits from the API and the console. They may change rules, but not read the server's disk or environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from panguan.concurrency import run_in_threadpool
from panguan.deployment.diff import FileDiff, diff_sources
from panguan.deployment.policy_files import validate_policy_name
from panguan.deployment.registry import PolicyRegistry
from panguan.deployment.status import resolve_version
from panguan.errors import InvalidInput, PolicyError
from panguan.evaluation.case_runner import CaseReport, run_cases
from panguan.evaluation.replay import ReplayReport, replay_decisions
from panguan.extensions import EXTENSIONS
from panguan.policy.loader import load_definition
from panguan.policy.source_bundle import PolicySource
from panguan.store.ledger_search import Filter
from panguan.store.records import LedgerReader

# A file's new text by its name; None removes it.
FileEdits = Mapping[str, str | None]


class PublishPreview(Struct):
    """The effect that publishing would have. Publishing is rejected if `cases.failed` is above 0."""

    version: str
    base: str | None
    diff: list[FileDiff]
    cases: CaseReport
    replay: ReplayReport


@dataclass
class TracingSource(PolicySource):
    """Records what the loader reads. If `allowed_variables` is set, reading any other variable is an error."""

    allowed_variables: set[str] | None = None
    requested_variables: set[str] = field(default_factory=set)
    used_files: set[str] = field(default_factory=set)
    used_directories: set[str] = field(default_factory=set)
    resolved_bases: dict[str, str] = field(default_factory=dict)

    def read_file(self, name: str) -> str:
        self.used_files.add(name)
        return super().read_file(name)

    def list_text_files(self, directory: str) -> list[str]:
        self.used_directories.add(directory)
        return super().list_text_files(directory)

    def resolve_base(self, name: str, origin: str) -> str:
        base = self.resolved_bases[f"{origin} extends {name}"] = super().resolve_base(name, origin)
        return base

    def get_variable(self, name: str) -> str | None:
        # Treating it as unset is not safe: the stored version is later loaded with the whole environment.
        if self.allowed_variables is not None and name not in self.allowed_variables:
            raise PolicyError(
                f"{self.entry}: an edit cannot read the environment variable {name}, which the version that it was "
                f"made from does not. Write the value, or $${{{name}}} for the literal text."
            )
        self.requested_variables.add(name)
        return super().get_variable(name)


def build_edited_source(policies: PolicyRegistry, name: str, edits: FileEdits, base: str | None = None) -> PolicySource:
    """Apply `edits` to the version `base`, by default the active one. A new policy's file is policies/NAME.yaml."""
    _, old_source = _resolve_base(policies, name, base)
    return run_in_threadpool(_apply_edits, old_source or PolicySource(f"policies/{name}.yaml"), edits)


def preview_publish(
    records: LedgerReader,
    policies: PolicyRegistry,
    name: str,
    edits: FileEdits,
    base: str | None = None,
    since: str | None = None,
    limit: int | None = None,
) -> PublishPreview:
    base_version, old_source = _resolve_base(policies, name, base)
    source = build_edited_source(policies, name, edits, base)
    engine = policies.compile_candidate(name, source)
    replay_report = replay_decisions(records, engine, Filter(since=since), limit)
    diff, case_report = diff_sources(old_source, source), run_in_threadpool(run_cases, engine)
    return PublishPreview(engine.policy.ref.version, base_version, diff, case_report, replay_report)


def _resolve_base(policies: PolicyRegistry, name: str, base: str | None) -> tuple[str | None, PolicySource | None]:
    validate_policy_name(name)
    return resolve_version(policies, name, base) if base or name in policies.list_names() else (None, None)


def _apply_edits(old: PolicySource, edits: FileEdits) -> PolicySource:
    allowed_variables = trace_loading(old).requested_variables if old.files else set()
    new = old.copy_with_files({name: text for name, text in edits.items() if text is not None})
    new.files = {name: text for name, text in new.files.items() if edits.get(name, text) is not None}
    if new.entry not in new.files:
        raise InvalidInput(f"The policy's entry file {new.entry} is required.")
    traced = trace_loading(new, allowed_variables)
    if unused_files := [name for name in new.files if name not in traced.used_files and name not in old.files]:
        file_names = ", ".join(sorted(traced.used_files))
        raise InvalidInput(f'The policy names no file "{unused_files[0][:200]}". Its files are {file_names}.')
    files = {name: text for name, text in new.files.items() if name in traced.used_files}
    variables = {name: value for name, value in traced.variables.items() if name in traced.requested_variables}
    return PolicySource(new.entry, files, variables, traced.resolved_bases)


def trace_loading(source: PolicySource, allowed_variables: set[str] | None = None) -> TracingSource:
    traced = TracingSource(source.entry, source.files, dict(source.variables), dict(source.bases))
    traced.allowed_variables = allowed_variables
    load_definition(traced, EXTENSIONS)
    return traced
