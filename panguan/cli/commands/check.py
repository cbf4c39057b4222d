from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from panguan.cli.context import open_settings
from panguan.cli.printing import echo_text, format_percentage, json_option, print_json, print_line, print_table
from panguan.errors import InvalidInput, PolicyError

if TYPE_CHECKING:
    from panguan.deployment.policy_files import PolicyFiles
    from panguan.lab.dataset_metrics import NoiseReport


@click.command("check")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--policy", help="Check only this policy.")
@click.option("--against", type=click.Path(path_type=Path), help="Harmless texts: show the words that fire on them.")
@click.option("--column", help="The text column of --against.")
@click.option("--sheet", help="The sheet of --against.")
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="How many words to show.")
@json_option
def check_policies(
    files: tuple[Path, ...], policy: str | None, against: Path | None, top: int, as_json: bool, **table_options: Any
) -> None:
    """Check the settings and every policy, or FILES, and run their cases. Nothing is published.

    --against tries the first of FILES, else --policy, else `default`.
    """
    from panguan.deployment.policy_files import INVALID_POLICY_NAME_MESSAGE, PolicyFiles

    try:
        policy_files = PolicyFiles(open_settings())
        if policy and not files:
            policy_files.get_file_source(policy)
    except InvalidInput as error:
        if as_json:
            print_json({"ok": False, "policies": [], "errors": error.message.splitlines()})
        raise
    targets = [(policy or policy_files.find_policy_by_path(path) or path.stem, path) for path in files] or [
        (name, path) for name, path in policy_files.get_paths().items() if policy in (None, name)
    ]
    results = [_check_policy(policy_files, name, path) for name, path in targets]
    errors = [line for result in results for line in result["errors"]]
    if not (files or policy):
        message = f"no policy is read from this file: its name is taken or invalid. {INVALID_POLICY_NAME_MESSAGE}"
        errors += [f"{path}:1: {message}" for path in policy_files.list_ignored_files()]
    failures = [line for result in results for line in result["failures"]]
    report: dict[str, Any] = {"ok": not (errors or failures), "policies": results, "errors": errors}
    if against and not results[0]["errors"]:
        from panguan.lab.dataset_metrics import build_noise_report
        from panguan.lab.tables import read_texts

        name, path = targets[0]
        texts = read_texts(against, table_options["column"], sheet=table_options["sheet"])
        engine = policy_files.compile_candidate(name, policy_files.open_source(path))
        report["against"] = build_noise_report(engine, texts, top)
    if as_json:
        print_json(report)
    else:
        for result in results:
            state = "BROKEN" if result["errors"] else "FAILED" if result["failures"] else "ok"
            detail = f"@{result['version']}, {result['cases']} cases" if result["version"] else ""
            echo_text(f"{state:<7}{result['name']}{detail}")
        if "against" in report:
            _print_noise(report["against"])
        for line in [*dict.fromkeys(errors), *failures]:
            echo_text(line, err=True)
    click.get_current_context().exit(2 if errors else 1 if failures else 0)


def _check_policy(policy_files: PolicyFiles, name: str, path: Path) -> dict[str, Any]:
    from panguan.evaluation.case_runner import run_cases

    result: dict[str, object] = {"name": name, "file": str(path), "version": None, "cases": 0}
    result |= {"errors": [], "failures": []}
    try:
        report = run_cases(policy_files.compile_candidate(name, policy_files.open_source(path)))
    except PolicyError as error:
        return result | {"errors": error.message.splitlines()}
    return result | {"version": report.version, "cases": len(report.results), "failures": report.failure_messages}


def _print_noise(report: NoiseReport) -> None:
    sure, weak = (format_percentage(count, report.total) for count in (report.sure, report.weak))
    counts = f"{report.sure:,} with a sure hit ({sure}), {report.weak:,} with weak ones ({weak})"
    print_line(f"\n{report.policy} on {report.total:,} texts: {counts}")
    if report.words:
        strengths = {True: "sure", False: "weak"}
        rows = [(hit.count, hit.word, hit.list, hit.via, strengths[hit.sure], hit.example) for hit in report.words]
        print_table(["texts", "word", "list", "via", "strength", "example"], rows)
