from pathlib import Path
from typing import TYPE_CHECKING

import click

from panguan.cli.context import open_service
from panguan.cli.printing import json_option, print_json, print_line, print_table

if TYPE_CHECKING:
    from panguan.lab.tune.tuner import OperatingPoint, TuningReport

_RATE = click.FloatRange(0, 1)


@click.command("tune")
@click.option("--policy", default="default", show_default=True)
@click.option("--min-intercept", type=_RATE, default=0.95, show_default=True, help="Harmful texts that must not pass.")
@click.option("--max-false-block", type=_RATE, default=0.01, show_default=True, help="Harmless ones to reject at most.")
@click.option("--since", help="An age such as 30d, or a time. By default from the first decision.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The candidate. By default POLICY.tuned.yaml.")
@json_option
def tune_thresholds(policy: str, output: Path | None, as_json: bool, **target_fields: object) -> None:
    """Propose thresholds from reviewers' decisions, and write them as a candidate. Nothing live is changed.

    It exits with 1 if the target cannot be met; the candidate is then the closest.
    """
    from msgspec.structs import asdict

    from panguan.lab.tune.candidate_writer import validate_candidate_path, write_candidate
    from panguan.lab.tune.tuner import TuningTarget, tune_policy

    service, output = open_service(), output or Path(f"{policy}.tuned.yaml")
    validate_candidate_path(output, service.policies, service.settings.base_directory)
    target = service.parse_request(TuningTarget, target_fields)
    tuning, candidate = tune_policy(service.store, service.policies, policy, target)
    write_candidate(output, policy, candidate)
    if as_json:
        print_json({"candidate": str(output), **asdict(tuning)})
    else:
        _print_report(tuning, output)
    click.get_current_context().exit(0 if tuning.met else 1)


def _format_row(point: OperatingPoint) -> list[str]:
    rates = (point.intercept_rate, point.false_block_rate, point.review_load)
    return [*(f"{value:g}" for value in point.thresholds.values()), *(f"{rate:.1%}" for rate in rates)]


def _print_report(tuning: TuningReport, output: Path) -> None:
    print_line(f"{tuning.policy}@{tuning.base}: reviewers rejected {tuning.harmful:,} and passed {tuning.harmless:,}.")
    print_line(tuning.summary.en, "bold" if tuning.met else "bold red")
    header = [*tuning.current.thresholds, "intercepted", "false blocks", "review load"]
    points = [["now", *_format_row(tuning.current)], ["proposed", *_format_row(tuning.proposed)]]
    print_table(["", *header], points, " ")
    if len(tuning.curve) > 1:
        print_table(header, map(_format_row, tuning.curve[:: -(len(tuning.curve) // 8 + 1)][::-1]), "\nThe trade-off")
    strata = [(item.outcome, item.decisions, item.reviewed, item.weight or "only itself") for item in tuning.strata]
    print_table(["recorded as", "decisions", "reviewed", "each stands for"], strata, "\nThe history")
    if tuning.allow:
        rows = []
        for entry in tuning.allow:
            phrases = ", ".join(entry.phrases) or "no common phrase: remove it?"
            rows.append((entry.list, entry.word, entry.overturned, entry.upheld, phrases))
        print_table(["list", "entry", "overturned", "upheld", "allow"], rows, "\nEntries that reviewers overturn")
    if tuning.add:
        additions = [(item.word, item.missed, item.also_in, ", ".join(map(str, item.decisions))) for item in tuning.add]
        print_table(["word", "missed texts", "unreviewed passes", "see"], additions, "\nWords to add")
    print_line("")
    for note in tuning.notes:
        print_line(f"Note: {note.en}", "yellow")
    qualifier = "" if tuning.files else ", with the thresholds as they are"
    print_line(f"Wrote {output}{qualifier}. Next: `panguan replay {output}`, then `panguan policy publish {output}`.")
