"""The status of each policy: its versions, its file and its canary. Reading the status publishes nothing."""

from typing import Literal

from msgspec import Struct, field

from panguan.concurrency import iterate_cooperatively, run_in_threadpool
from panguan.deployment.diff import FileDiff, diff_sources
from panguan.deployment.registry import PolicyRegistry
from panguan.errors import InvalidInput, PolicyError
from panguan.evaluation.replay import ReplayReport, matches_review, replay_decisions
from panguan.extensions import EXTENSIONS
from panguan.models import Verdict
from panguan.policy.loader import load_definition
from panguan.policy.source_bundle import PolicySource
from panguan.store.ledger_search import Filter
from panguan.store.policy_versions import Deployment
from panguan.store.records import LedgerReader, iter_rows_newest_first

_CANARY_REPLAY_LIMIT = 10_000
# `pending` is published at the next use. `held` needs an explicit publish: the version was rolled back, the file looks
# truncated, or the ledger is on PostgreSQL.
FileState = Literal["active", "canary", "pending", "held", "broken", "none"]


class PolicyStatus(Struct):
    name: str
    active: str | None = None
    canary: str | None = None
    canary_share: float | None = None
    # Of the last change.
    changed_at: str | None = None
    author: str | None = None
    reason: str | None = None
    file_state: FileState = "none"
    file_version: str | None = None
    error: str | None = None


class VersionDiff(Struct):
    policy: str
    old: str | None
    new: str
    files: list[FileDiff]


class VersionStatistics(Struct):
    version: str
    total: int = 0
    verdicts: dict[Verdict, int] = field(default_factory=lambda: dict.fromkeys(Verdict, 0))
    reviewed: int = 0
    # Reviews that passed a subject which the rules had not passed, or the reverse.
    overturned: int = 0


class CanaryReport(Struct):
    """Each version's traffic since the canary began, and a replay of the active version's traffic by the canary."""

    policy: str
    since: str
    share: float
    active: VersionStatistics
    canary: VersionStatistics
    replay: ReplayReport


def list_policy_statuses(policies: PolicyRegistry) -> list[PolicyStatus]:
    return [get_policy_status(policies, name) for name in policies.list_names()]


def get_policy_status(policies: PolicyRegistry, name: str) -> PolicyStatus:
    status, deployment = PolicyStatus(name), _find_deployment(policies, name)
    if deployment:
        last_change = policies.versions.list_changes(name)[0]
        state = deployment.active, deployment.canary, deployment.canary_share
        status = PolicyStatus(name, *state, last_change.created_at, last_change.author, last_change.reason)
    if name not in policies.get_paths():
        return status
    try:
        file_cache = policies.get_file_cache(name)
        status.file_version = version = file_cache.get_version()
        if version in (status.active, status.canary):
            status.file_state = "active" if version == status.active else "canary"
        elif deployment and version == deployment.file_version:
            status.file_state = "held"
        else:
            file_cache.require_passing_cases()
            if deployment:
                status.error = policies.reloader.get_truncation_warning(deployment, file_cache.compile_engine())
            is_held = status.error or (deployment and not policies.reloader.publishes_file_changes)
            status.file_state = "held" if is_held else "pending"
    except PolicyError as error:
        status.file_state, status.error = "broken", error.message
    return status


def _find_deployment(policies: PolicyRegistry, name: str) -> Deployment | None:
    deployment = policies.versions.load_deployments().get(name)
    if deployment is None and name not in policies.get_paths():
        raise policies.build_unknown_policy_error(name)
    return deployment


def resolve_version(
    policies: PolicyRegistry, name: str, selector: str | PolicySource | None = None
) -> tuple[str, PolicySource]:
    """Return a version's hash and its source, without settings.

    `selector` is a hash prefix, `active`, `canary`, `previous`, `file` or a source. The default is `active`, or `file`
    for a policy that has not been used yet.
    """
    deployment = _find_deployment(policies, name)
    selector = selector or ("active" if deployment else "file")
    if selector == "file" or isinstance(selector, PolicySource):
        source = selector if isinstance(selector, PolicySource) else policies.get_file_source(name)
        file_version = run_in_threadpool(load_definition, source, EXTENSIONS).version
        return file_version, PolicySource.loads(run_in_threadpool(source.dumps))
    if deployment is None:
        # No version is stored until the first use, but the hash of the file identifies one.
        file_version, file_source = resolve_version(policies, name, "file")
        if file_version.startswith(selector):
            return file_version, file_source
    active, canary = (deployment.active, deployment.canary) if deployment else (None, None)
    aliases = {"active": active, "canary": canary, "previous": policies.versions.find_previous_version(name)}
    version = aliases[selector] if selector in aliases else policies.versions.resolve_version_prefix(name, selector)
    if version is None:
        raise InvalidInput(f'The policy "{name}" has no {selector} version.')
    return version, policies.versions.load_source(name, version)


def diff_versions(
    policies: PolicyRegistry, name: str, old: str | None = None, new: str | PolicySource | None = None
) -> VersionDiff:
    """Without `old` and `new`, show the first that exists: the canary, an unpublished edit, or the last publish."""
    deployment = _find_deployment(policies, name)
    if old is None and new is None and deployment:
        if deployment.canary:
            new = "canary"
        elif name in policies.get_paths() and _has_unpublished_edit(policies, deployment):
            new = "file"
        else:
            old = policies.versions.find_previous_version(name)
    old_version, old_source = resolve_version(policies, name, old) if old or deployment else (None, None)
    new_version, new_source = resolve_version(policies, name, new)
    return VersionDiff(name, old_version, new_version, diff_sources(old_source, new_source))


def _has_unpublished_edit(policies: PolicyRegistry, deployment: Deployment) -> bool:
    """Return whether the file contains an inactive edit, as opposed to a version that a later publish replaced."""
    version = resolve_version(policies, deployment.name, "file")[0]
    was_undone = policies.versions.list_changes(deployment.name)[0].change in ("rollback", "drop")
    return version != deployment.active and (version != deployment.file_version or was_undone)


def build_canary_report(records: LedgerReader, policies: PolicyRegistry, name: str) -> CanaryReport:
    deployment = _find_deployment(policies, name)
    if deployment is None or deployment.canary is None:
        raise InvalidInput(f'The policy "{name}" has no canary. Start one with `panguan policy publish --canary`.')
    since = ""
    for change in policies.versions.list_changes(name):
        if (change.change, change.version) != ("canary", deployment.canary):
            break
        since = change.created_at
    active, canary = VersionStatistics(deployment.active), VersionStatistics(deployment.canary)
    statistics_by_version = {active.version: active, canary.version: canary}
    rows = iter_rows_newest_first(records, Filter(policy=name, since=since), ("policy_version", "decision"))
    for _, review_verdict, version, verdict in iterate_cooperatively(rows):
        if statistics := statistics_by_version.get(version):
            statistics.total += 1
            statistics.verdicts[verdict] += 1
            statistics.reviewed += bool(review_verdict)
            statistics.overturned += bool(review_verdict) and not matches_review(verdict, review_verdict)
    canary_engine = policies.get_engine_for_version(name, canary.version)
    replay_report = replay_decisions(records, canary_engine, Filter(version=active.version), _CANARY_REPLAY_LIMIT)
    return CanaryReport(name, since, deployment.canary_share or 0, active, canary, replay_report)
