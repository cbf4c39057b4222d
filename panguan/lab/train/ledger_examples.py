"""Training examples from the ledger, labelled with the reviewers' final verdicts."""

from collections.abc import Iterator

from panguan.errors import InvalidInput
from panguan.lab.train.folds import Example
from panguan.models import Verdict
from panguan.rules import RuleEngine
from panguan.store.ledger_rows import subject_from_row
from panguan.store.records import iter_reviewed_decisions
from panguan.store.repositories import Repositories


def iter_reviewed_examples(store: Repositories, engine: RuleEngine, since: str | None = None) -> Iterator[Example]:
    """Each subject is evaluated again, so that its features come from the rules that the model will run with."""
    for row in iter_reviewed_decisions(store.database, engine.policy.name, since):
        if not (row.content or "").strip():
            continue
        subject = subject_from_row(row.stage, row.content, row.input, row.context)
        try:
            findings = engine.evaluate(subject).findings
        except InvalidInput:
            # The policy no longer declares its facts, but its text and label are still usable.
            findings = engine.evaluate(row.content, stage=row.stage).findings
        yield Example(row.content, row.ruling == Verdict.REJECT, engine.extract_features(findings))
