"""Collects one choice of a model's response, judges it, and releases as much of it as the policy allows."""

from collections import defaultdict
from functools import partial
from typing import Any

from panguan.errors import PanguanError
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.json_escapes import IncrementalUnescaper, mask_escaped_json, unescape_json
from panguan.features.gateway.stream_filter import StreamFilter
from panguan.features.gateway.tool_calls import build_tool_call_subject, mask_tool_call
from panguan.llm_client import Choice, ToolCall, join_tool_calls
from panguan.models import VERDICT_BY_ACTION, Decision, Subject, Verdict
from panguan.pipeline.model_calls import ModelCall
from panguan.store.ledger_writer import PendingDecision

_TEXT_FIELDS = ("reasoning", "refusal", "content")
_MAX_TOOL_CALLS = 128


def build_withheld_choice(enforcement: Enforcement, index: int) -> Choice:
    return Choice(index, enforcement.withheld_message, finish_reason="content_filter")


class ChoiceFilter:
    """With `is_incremental`, text is released as it becomes final. Otherwise all of it waits for `judge_choice`.

    With `is_json`, the client will parse the content, so it is judged with its escapes decoded.
    """

    def __init__(self, enforcement: Enforcement, index: int, is_incremental: bool, is_json: bool) -> None:
        self.index = index
        # Nothing that the model could add would change the verdict.
        self.is_rejected = False
        self._enforcement = enforcement
        self._is_incremental = is_incremental
        self._unescaper = IncrementalUnescaper() if is_json else None
        self._is_withheld = False
        self._chunks: dict[str, list[str]] = {}
        create_stream_filter = partial(StreamFilter, enforcement.policy, enforcement.should_withhold)
        self._stream_filters: dict[str, StreamFilter] = defaultdict(create_stream_filter)
        self._tool_calls: list[ToolCall] = []
        self._finish_reason: str | None = None
        self._remaining_chars = enforcement.limits.content_chars

    @property
    def is_finished(self) -> bool:
        return self.is_rejected or self._finish_reason is not None

    def add_delta(self, delta: Choice) -> None:
        if self.is_rejected:
            return
        for tool_call in delta.tool_calls:
            self._consume_char_budget(max(len(tool_call.name) + len(tool_call.arguments), 1))
            self._tool_calls.append(tool_call)
        for field in _TEXT_FIELDS:
            if chunk := getattr(delta, field):
                self._consume_char_budget(len(chunk))
                self._chunks.setdefault(field, []).append(chunk)
                if self._is_incremental:
                    unescaper = self._unescaper if field == "content" else None
                    self._stream_filters[field].feed_chunk(unescaper.feed_chunk(chunk) if unescaper else chunk)
        self._finish_reason = delta.finish_reason or self._finish_reason

    def release_delta(self) -> Choice | None:
        """Return the text that has become releasable since the last call."""
        texts: dict[str, Any] = {field: stream.release_text() for field, stream in self._stream_filters.items()}
        if self._unescaper and "content" in texts:
            texts["content"] = self._unescaper.restore_escapes(texts["content"])
        choice = Choice(self.index, **texts) if any(texts.values()) and not self._is_withheld else None
        for stream_filter in self._stream_filters.values():
            # A withheld choice is read to its end: the remainder may be rejected, and the reviewer needs all of it.
            self._is_withheld |= self._enforcement.should_withhold(stream_filter.strictest_action)
            self.is_rejected |= VERDICT_BY_ACTION[stream_filter.strictest_action] is Verdict.REJECT
        return choice

    def _consume_char_budget(self, char_count: int) -> None:
        self._remaining_chars -= char_count
        if self._remaining_chars < 0:
            raise _build_too_long_error(f"{self._enforcement.limits.content_chars:,} characters")

    def judge_choice(self, model_call: ModelCall, is_aborted: bool = False) -> Choice:
        """Judge all that was received. Return the unreleased part, which may be sent once the pipeline has committed.

        The first decision that is added gets the token usage of `model_call`.
        """
        enforcement = self._enforcement

        def add_decision(pending: PendingDecision) -> Decision:
            if not model_call.is_charged:
                pending.model_call = model_call.take_info()
            decision = enforcement.add_decision(pending, "model")
            self._is_withheld |= enforcement.should_withhold(decision.action)
            return decision

        # An incomplete tool call is neither judged nor released.
        tool_calls = [] if is_aborted or self.is_rejected else join_tool_calls(self._tool_calls)
        if len(tool_calls) > _MAX_TOOL_CALLS:
            raise _build_too_long_error(f"{_MAX_TOOL_CALLS} tool calls")
        texts: dict[str, Any] = {field: "".join(self._chunks[field]) for field in _TEXT_FIELDS if field in self._chunks}
        if not (is_aborted or self.is_rejected or tool_calls or "refusal" in texts):
            texts.setdefault("content", "")
        is_cut_off = enforcement.policy.scoring and (is_aborted or self._finish_reason == "length")
        for field, text in texts.items():
            if field == "content":
                content = unescape_json(text) if self._unescaper else text
                subject = Subject(content, defects=["cut_off"] if is_cut_off else [])
                pending = enforcement.pipeline.evaluate_subject(subject)
            else:
                pending = enforcement.evaluate_partial_output(text)
                pending.details = pending.details | {"field": field}
            texts[field] = self._get_unreleased_text(field, text, add_decision(pending))
        unreleased = Choice(self.index, **texts)
        for tool_call in tool_calls:
            subject = build_tool_call_subject(enforcement, tool_call)
            decision = add_decision(enforcement.pipeline.evaluate_subject(subject))
            unreleased.tool_calls.append(mask_tool_call(tool_call, subject, decision))
        unreleased.finish_reason = self._finish_reason
        return build_withheld_choice(enforcement, self.index) if self._is_withheld else unreleased

    def _get_unreleased_text(self, field: str, text: str, decision: Decision) -> str:
        """Return the part of `text` that has not been released, masked."""
        stream_filter = self._stream_filters.get(field)
        unreleased = (decision.content or "")[stream_filter.released_offset if stream_filter else 0 :]
        if field != "content" or not self._unescaper:
            return unreleased
        if not stream_filter:
            return mask_escaped_json(text, decision.mask_spans) if decision.mask_spans else text
        self._unescaper.close()
        return self._unescaper.restore_escapes(unreleased)


def _build_too_long_error(limit: str) -> PanguanError:
    return PanguanError(f"The model's reply is over the limit of {limit}.", code="reply_too_long", status=502)
