"""The daily token budget of each API key. Usage is counted in the database, so all nodes share one budget."""

import time
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from panguan.auth import RequestContext
from panguan.database import Database, OrderedWrite, WriteOperation, token_use
from panguan.errors import PanguanError
from panguan.llm_client import Usage
from panguan.policy.facts import iter_strings
from panguan.timestamps import format_timestamp

_SECONDS_PER_DAY = 86_400
# About one Chinese character, or three letters.
_BYTES_PER_TOKEN = 3
_SELECT_DAILY_USAGE = sa.select(token_use.c.caller, token_use.c.tokens).where(token_use.c.day == sa.bindparam("day"))
_SELECT_CALLER_DAILY_USAGE = _SELECT_DAILY_USAGE.where(token_use.c.caller == sa.bindparam("caller"))


class ModelCallInfo(Struct, frozen=True):
    """The model, token usage and duration of a model call."""

    model: str | None = None
    usage: Usage = Usage()
    elapsed_ms: float | None = None
    prompt_version: str | None = None
    # Used to estimate the token count if the model reports no usage. They are not stored.
    request_messages: Any = None


class TokenBudget:
    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.build_upsert(token_use)
        self._increment_statement = insert.on_conflict_do_update(
            index_elements=["caller", "day"], set_={"tokens": token_use.c.tokens + insert.excluded.tokens}
        )

    def check_remaining_tokens(self, request_context: RequestContext) -> None:
        """Raise a 429 error if the caller's budget is exhausted. Model calls in progress still finish."""
        if (budget := request_context.caller.daily_tokens) is None:
            return
        parameters = {"caller": request_context.caller.name, "day": _get_utc_date()}
        rows = self._database.fetch_rows(_SELECT_CALLER_DAILY_USAGE, parameters, is_key_lookup=True)
        if rows and (tokens := rows[0].tokens) >= budget:
            raise PanguanError(
                f"This key has used {tokens:,} of its {budget:,} tokens for today. The budget renews at 00:00 UTC.",
                code="budget_exhausted",
                status=429,
                retry_after=_SECONDS_PER_DAY - time.time() % _SECONDS_PER_DAY,
            )

    def build_charge_writes(
        self, request_context: RequestContext, model_call: ModelCallInfo, response_text: str | None
    ) -> list[WriteOperation]:
        """Return the writes for the WriteUnit of the decision or attempt that `model_call` belongs to."""
        if request_context.caller.daily_tokens is None or not (tokens := _count_tokens(model_call, response_text)):
            return []
        row = {"caller": request_context.caller.name, "day": _get_utc_date(), "tokens": tokens}

        def add_tokens(connection: sa.Connection, decision_id: int | None) -> None:
            connection.execute(self._increment_statement, row)

        return [OrderedWrite(("tokens", request_context.caller.name), add_tokens)]

    def get_tokens_used_today(self) -> dict[str, int]:
        return dict(self._database.fetch_rows(_SELECT_DAILY_USAGE, {"day": _get_utc_date()}))


def _get_utc_date() -> str:
    return format_timestamp()[:10]


def _count_tokens(model_call: ModelCallInfo, response_text: str | None) -> int:
    """An interrupted stream reports no usage but must be charged, so its count is estimated from the texts."""
    prompt, completion = model_call.usage.prompt_tokens, model_call.usage.completion_tokens
    if prompt is None and completion is None and model_call.elapsed_ms is not None:
        texts = (text for _, text in iter_strings(model_call.request_messages, "") if not text.startswith("data:"))
        byte_count = sum(len(text.encode("utf-8", "replace")) for text in (*texts, response_text or ""))
        return -(-byte_count // _BYTES_PER_TOKEN)
    return max(prompt or 0, 0) + max(completion or 0, 0)
