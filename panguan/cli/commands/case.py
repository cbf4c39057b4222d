from pathlib import Path

import click

from panguan.cli.context import open_service
from panguan.cli.printing import echo_text, json_option, print_json


@click.command("case")
@click.argument("decision_id", metavar="ID", type=int)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Add it to this case file.")
@json_option
def export_case(decision_id: int, output: Path | None, as_json: bool) -> None:
    """Turn a recorded decision into a case. It expects the reviewer's verdict, if there is one."""
    from panguan.evaluation.case_export import append_case, build_case, format_case_yaml

    service = open_service()
    record = service.decision(decision_id)
    case = build_case(service.records, service.policies, record)
    if output:
        append_case(output, case, record.policy.name)
        echo_text(f"Added to {output}. To keep it in force, name the file in `case_files`.", err=True)
    if as_json:
        print_json(case)
    elif not output:
        click.echo(format_case_yaml(case, record.policy.name), nl=False)
    if record.final_decision != record.decision:
        verdicts = f"The reviewer said {record.final_decision} and the policy {record.decision}"
        click.echo(f"{verdicts}, so this case fails until the policy agrees.", err=True)
