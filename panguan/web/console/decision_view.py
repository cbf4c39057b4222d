"""The view model of one decision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from panguan.errors import PanguanError
from panguan.policy.schema import PolicySpec
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import PageQuery
from panguan.web.console.request_context import get_caller, get_service
from panguan.web.console.template_filters import list_effective_findings

TRACE_LIMIT = 50
_REPLY_KEYS = ("held", "answer")


@dataclass
class DecisionView:
    record: DecisionRecord

    @cached_property
    def spec(self) -> PolicySpec | None:
        """The policy version that made the decision, or None if that version no longer loads."""
        policy = self.record.policy
        try:
            return get_service().policies.get_engine_for_version(policy.name, policy.version).policy.spec
        except PanguanError:
            return None

    @property
    def dimensions(self) -> list[tuple[str, float, float | None]]:
        """The name, points and maximum points of each dimension with a nonzero weight."""
        weights = self.spec and self.spec.evaluation.weights
        maximums = {name: getattr(weights, f"{name}_score") * 100 if weights else None for name in self.record.weighted}
        return [(name, points, maximums[name]) for name, points in self.record.weighted.items() if maximums[name] != 0]

    @property
    def replies(self) -> dict[str, dict[str, Any]]:
        """The replies of a chat turn: `answer` was sent, and `held` awaits a review."""
        replies = {key: self.record.details.get(key) for key in _REPLY_KEYS}
        return {key: reply for key, reply in replies.items() if isinstance(reply, dict) and "reply" in reply}

    @property
    def is_move(self) -> bool:
        return "move" in self.record.input and "revision" in self.record.details

    @property
    def other_details(self) -> dict[str, Any]:
        """The details that no dedicated section of the page displays."""
        displayed_keys = ("step", "reason", "diff") if self.is_move else self.replies
        return {name: value for name, value in self.record.details.items() if name not in displayed_keys}

    @property
    def author_feedback(self) -> str:
        reasons = dict.fromkeys(finding.reason for finding in list_effective_findings(self.record))
        return "\n".join(f"{number}. {reason}" for number, reason in enumerate(reasons, 1))

    @cached_property
    def trace(self) -> list[DecisionRecord]:
        """The decisions of the trace, or else of the session, oldest first: the latest, and those up to this one."""
        record = self.record
        if not (record.trace_id or record.session_id) or record.id is None:
            return []
        records_by_id: dict[int, DecisionRecord] = {}
        for cursor in (None, record.id + 1):
            query = PageQuery(
                trace_id=record.trace_id,
                session_id=None if record.trace_id else record.session_id,
                # Callers choose session ids, so two callers may use the same id. Panguan generates those of worlds.
                caller=None if record.trace_id or self.is_move else record.caller,
                limit=TRACE_LIMIT // 2,
                cursor=cursor,
            )
            page = get_service().records.get_page(query, get_caller().caller_filter)
            records_by_id |= {item.id or 0: item for item in page.items}
        return [records_by_id[decision_id] for decision_id in sorted(records_by_id)]


def load_decision_view(decision_id: int) -> DecisionView:
    return DecisionView(get_service().records.get_record(decision_id, get_caller().caller_filter))
