"""Runs a policy's test cases, and reports the rules that no case fires."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from panguan.concurrency import run_in_threadpool
from panguan.config_model import ConfigModel
from panguan.errors import InvalidInput, PolicyError
from panguan.features.world.config import WorldConfig
from panguan.models import Decision, Signal, Subject
from panguan.policy.compiler import Policy
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import CaseSpec, Expectation
from panguan.policy.yaml_parser import YamlMapping, find_source_position, parse_yaml, substitute_variables
from panguan.rules import RuleEngine

# A case and its `file:line`.
LocatedCase = tuple[CaseSpec, str]


class CasesFailed(PolicyError):
    code = "cases_failed"


class CaseFile(ConfigModel):
    # The policy that `panguan test FILE` runs them against.
    policy: str | None = None
    cases: list[CaseSpec]


class CaseResult(Struct):
    name: str
    location: str = msgspec.field(name="place")
    # Empty when the case passed.
    problems: list[str]


class CaseReport(Struct):
    policy: str
    version: str
    passed: int
    failed: int
    results: list[CaseResult]
    # The rules, and the lists with an action, that no case makes fire.
    unreached: list[str]

    @property
    def failure_messages(self) -> list[str]:
        failures = [result for result in self.results if result.problems]
        return [f'{result.location}: case "{result.name}": {"; ".join(result.problems)}' for result in failures]


def parse_cases(text: str, name: str) -> list[LocatedCase]:
    """Parse JSON Lines, or a YAML or JSON list at the top level or under `cases:`."""
    if is_json_lines(name):
        return [_parse_case_line(line, name, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # No variable is substituted, but `$${NAME}` is unescaped as in a policy, so that a case works in both.
    tree = substitute_variables(parse_yaml(text, name, "cases"), lambda _: None, lambda variable: f"${{{variable}}}")
    return _attach_locations(Diagnostics(tree).validate_model(CaseFile, tree).cases, tree)


def is_json_lines(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".ndjson"))


def _parse_case_line(line: str, name: str, line_number: int) -> LocatedCase:
    position = YamlMapping().set_position(name, line_number)
    try:
        data = msgspec.json.decode(line.removeprefix("\ufeff"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise PolicyError(f"{position.source_position}: not valid JSON: {error}. Write one case a line.") from None
    return Diagnostics(position).validate_model(CaseSpec, data, ("case",)), position.source_position


def iter_policy_cases(policy: Policy) -> Iterator[LocatedCase]:
    yield from _attach_locations(policy.spec.cases, policy.definition.tree)
    for file in policy.spec.case_files:
        yield from parse_cases(file.text, file.name)


def _attach_locations(cases: list[CaseSpec], tree: YamlMapping) -> list[LocatedCase]:
    return [(case, find_source_position(tree, ("cases", index))) for index, case in enumerate(cases)]


def run_cases(engine: RuleEngine, cases: Iterable[LocatedCase] | None = None) -> CaseReport:
    """Run `cases`, by default those of the engine's policy."""
    policy = engine.policy
    engines = {policy.spec.timezone: engine}
    results, fired_rules = [], set()
    for number, (case, location) in enumerate(iter_policy_cases(policy) if cases is None else cases, 1):
        timezone = case.timezone or policy.spec.timezone
        if timezone not in engines:
            spec = policy.spec.model_copy(update={"timezone": timezone})
            engines[timezone] = RuleEngine(Policy(policy.name, replace(policy.definition, spec=spec)))
        try:
            decision = engines[timezone].evaluate(build_subject(policy, case, timezone))
            fired_rules |= {finding.rule for finding in decision.findings if not finding.unevaluable}
            problems = _find_mismatches(case.expect, decision)
        except (InvalidInput, msgspec.ValidationError) as error:
            problems = [str(error)]
        results.append(CaseResult(case.name or f"#{number}", location, problems))
    list_names = [name for name, spec in policy.spec.lists.items() if spec.action]
    unreached = [name for name in [*(rule.id for rule in policy.rules), *list_names] if name not in fired_rules]
    failed = sum(bool(result.problems) for result in results)
    return CaseReport(policy.name, policy.ref.version, len(results) - failed, failed, results, unreached)


def require_passing_cases(engine: RuleEngine) -> None:
    if failures := run_in_threadpool(run_cases, engine).failure_messages:
        raise CasesFailed("\n".join(failures[:20]))


def build_subject(policy: Policy, case: CaseSpec, timezone: ZoneInfo) -> Subject:
    subject = msgspec.convert(case.context, Subject)
    subject.content, subject.facts, subject.stage = case.content, policy.facts.convert_yaml_node(case.facts), case.stage
    if case.move is not None or case.state or case.after:
        if (evaluator := policy.get_extension(WorldConfig)) is None:
            raise InvalidInput("`move`, `state` and `after` are for a policy with a `world` section.")
        subject = evaluator.build_case_subject(case)
    subject.signals |= {name: Signal(value) for name, value in case.signals.items()}
    subject.now = time.time() if case.now is None else case.now.replace(tzinfo=case.now.tzinfo or timezone).timestamp()
    return subject


def _find_mismatches(expected: Expectation, decision: Decision) -> list[str]:
    pairs: dict[str, tuple[Any, Any]] = {}
    for name in ("decision", "action", "total_score"):
        if (value := getattr(expected, name)) is not None:
            pairs[name] = value, getattr(decision, name)
    for name in ("hit_risk_words", "hit_keywords"):
        if (words := getattr(expected, name)) is not None:
            pairs[name] = sorted(words), sorted(getattr(decision, name))
    pairs |= {f"outputs.{key}": (value, decision.outputs.get(key)) for key, value in expected.outputs.items()}
    problems = [f"expected {key} {value}, got {actual}" for key, (value, actual) in pairs.items() if value != actual]
    findings = [finding for finding in decision.findings if not finding.overruled]
    fired_rules = {finding.rule for finding in findings if not finding.unevaluable}
    problems += [f"expected the rule {rule} to fire" for rule in expected.rules if rule not in fired_rules]
    if problems and decision.unknown:
        problems.append("a changed rule reads text that is masked in this case. Write the case with synthetic data")
    if problems:
        reasons = dict.fromkeys(f"{finding.rule}: {finding.reason}" for finding in findings)
        problems.append(f"findings: {' | '.join(list(reasons)[:5]) or 'none'}")
    return problems
