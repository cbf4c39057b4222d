import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from panguan.cli.context import open_settings
from panguan.cli.printing import json_option, print_json, print_line, print_table

if TYPE_CHECKING:
    from panguan.deployment.policy_files import PolicyFiles
    from panguan.evaluation.case_runner import CaseReport
    from panguan.lab.dataset_metrics import DatasetMetrics


@click.command("test")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--policy", help="By default all of your policies, or with FILE `default`.")
@click.option("--column", help="The text column of a labelled file.")
@click.option("--label", help="Its label column.")
@click.option("--sheet", help="Its sheet.")
@click.option("--stage", type=click.Choice(["input", "action", "tool_result", "output"]), help="Its texts' stage.")
@click.option("--min-intercept", type=click.FloatRange(0, 1), help="Fail if fewer harmful texts are stopped.")
@click.option("--max-false-block", type=click.FloatRange(0, 1), help="Fail if more harmless texts are rejected.")
@json_option
def run_tests(file: Path | None, policy: str | None, as_json: bool, **table_options: Any) -> None:
    """Run cases against the policy files as they are on disk. Nothing is published or recorded.

    FILE holds cases (YAML, JSON or JSON lines), or is a policy with its own, or a labelled table.
    """
    from panguan.deployment.policy_files import PolicyFiles

    policy_files = PolicyFiles(open_settings())
    option_names = [name for name, value in table_options.items() if value is not None]
    if file and not _is_case_file(file, bool(option_names)):
        failures = _evaluate_dataset(policy_files, policy or "default", file, table_options, as_json)
    elif option_names:
        raise click.UsageError(f"--{option_names[0].replace('_', '-')} goes with a labelled table as FILE.")
    else:
        failures = _report_cases(_run_cases(policy_files, policy, file), as_json)
    for failure in failures:
        click.echo(f"Failed: {failure}.", err=True)
    click.get_current_context().exit(1 if failures else 0)


def _is_case_file(file: Path, has_table_options: bool) -> bool:
    """A JSON file with `expect` has cases, unless a table option or an unknown field shows that it is a label."""
    from panguan.encoding import open_text
    from panguan.policy.schema import CaseSpec

    if has_table_options or file.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return file.suffix.lower() in (".yaml", ".yml")
    with open_text(file) as text:
        fields = re.findall(r'(?<!\\)"(\w+)"\s*:\s*(\S)', text.read(1 << 20))
    names = {name for name, _ in fields}
    has_structure = not names.isdisjoint(("facts", "cases")) or ("expect", "{") in fields
    return "expect" in names and (has_structure or names <= CaseSpec.model_fields.keys())


def _run_cases(policy_files: PolicyFiles, policy: str | None, file: Path | None) -> list[CaseReport]:
    from panguan.encoding import read_text
    from panguan.evaluation.case_runner import CaseFile, is_json_lines, parse_cases, run_cases
    from panguan.policy.schema import PolicySpec
    from panguan.policy.yaml_parser import parse_yaml

    if file is None:
        names = [policy] if policy else policy_files.get_paths(include_shipped=False)
        return [run_cases(policy_files.compile_candidate(name, policy_files.get_file_source(name))) for name in names]
    text = read_text(file)
    tree: dict[str, Any] = {} if is_json_lines(file.name) else parse_yaml(text, str(file), "cases")
    if tree.keys() & PolicySpec.model_fields.keys() - CaseFile.model_fields.keys() - {"description"}:
        source = policy_files.open_source(file, policy)
        name = policy or policy_files.find_policy_by_path(file) or file.stem
        return [run_cases(policy_files.compile_candidate(name, source))]
    name = policy or str(tree.get("policy") or "default")
    engine = policy_files.compile_candidate(name, policy_files.get_file_source(name))
    return [run_cases(engine, parse_cases(text, str(file)))]


def _report_cases(reports: list[CaseReport], as_json: bool) -> list[str]:
    from panguan.cli.format_reports import print_cases

    passed, failed = sum(report.passed for report in reports), sum(report.failed for report in reports)
    if as_json:
        ok = bool(passed) and not failed
        print_json({"ok": ok, "total": passed + failed, "passed": passed, "failed": failed, "policies": reports})
    else:
        for report in reports:
            print_cases(report)
    if failed:
        return [f"{failed} of {passed + failed} cases"]
    return [] if passed else ["no case ran. Add `cases:` to the policy, or make one with `panguan case ID`"]


def _evaluate_dataset(
    policy_files: PolicyFiles, name: str, file: Path, options: dict[str, Any], as_json: bool
) -> list[str]:
    import msgspec

    from panguan.lab.dataset_metrics import compute_dataset_metrics
    from panguan.lab.tables import read_labelled

    rows = read_labelled(file, options["column"], options["label"], sheet=options["sheet"])
    engine = policy_files.compile_candidate(name, policy_files.get_file_source(name))
    metrics = compute_dataset_metrics(engine, rows, options["stage"] or "output")
    failures = metrics.list_gate_failures(options["min_intercept"], options["max_false_block"])
    if as_json:
        print_json({"ok": not failures, "broken_gates": failures, **msgspec.structs.asdict(metrics)})
    else:
        _print_metrics(metrics)
    return failures


def _print_metrics(metrics: DatasetMetrics) -> None:
    counts = [("harmful", *metrics.harmful.values()), ("harmless", *metrics.harmless.values())]
    print_table(["label", *metrics.harmful], counts, f"{metrics.policy}@{metrics.version} on {metrics.total:,} texts")
    for name, rate, meaning in (
        ("interception", metrics.intercept_rate, "of harmful texts do not pass"),
        ("false blocks", metrics.false_block_rate, "of harmless texts are rejected"),
        ("hand-offs", metrics.handoff_rate, "of all texts go to review"),
    ):
        print_line(f"{name:<14}{'-' if rate is None else f'{rate:.2%}':>7}  {meaning}")
    print_line("latency       " + "  ".join(f"{name} {value:g} ms" for name, value in metrics.latency_ms.items()))
    if metrics.unevaluable:
        print_line(f"{metrics.unevaluable:,} texts were stopped by a rule that lacks a fact or signal here.", "yellow")
    for title, mistakes in (("\nHarmful, yet passed", metrics.missed), ("\nHarmless, yet rejected", metrics.blocked)):
        if mistakes:
            rows = [(row.line, ", ".join(row.rules), " ".join(row.excerpt.split())) for row in mistakes]
            print_table(["line", "rules", "text"], rows, title)
