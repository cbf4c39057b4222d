from pathlib import Path
from typing import Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import echo_text, json_option, print_json


@click.command("replay")
@click.argument("candidate", type=click.Path(path_type=Path))
@click.option("--policy", help="Whose decisions to judge again. By default the policy that CANDIDATE was made from.")
@click.option("--since", help="An age such as 7d, or a time. By default from the first decision.")
@click.option("--until", help="An age or a time.")
@click.option("--limit", type=click.IntRange(1, 10**12), help="Only this many of the newest.")
@json_option
def replay_candidate(candidate: Path, policy: str | None, limit: int | None, as_json: bool, **time_range: Any) -> None:
    """Show how CANDIDATE would have judged past decisions. Nothing is published or recorded."""
    from panguan.cli.format_reports import print_replay
    from panguan.evaluation.replay import replay_decisions
    from panguan.store.ledger_search import Filter
    from panguan.store.records import PageQuery

    service = open_service()
    policies = service.policies
    if policy is None:
        policy = policies.find_policy_by_path(candidate)
        # A copy that was saved into policies/ is a policy too, but it has no recorded decisions.
        if policy is None or not service.records.get_page(PageQuery(policy=policy, limit=1)).items:
            policy = (policy != "default" and policies.infer_original_policy(candidate)) or policy or "default"
    elif policy not in policies.list_names():
        raise policies.build_unknown_policy_error(policy)
    engine = policies.compile_candidate(policy, policies.open_source(candidate, policy))
    report = replay_decisions(service.records, engine, Filter(**time_range), limit)
    (print_json if as_json else print_replay)(report)
    if not report.total:
        echo_text(f'"{policy}" has no decisions in this time. See --policy and --since.', err=True)
