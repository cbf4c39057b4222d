"""Judges and masks a request to a model. The client writes every role and turn, so none of them is trusted."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from panguan.concurrency import iterate_cooperatively
from panguan.encoding import to_json
from panguan.errors import InvalidInput
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.json_escapes import mask_escaped_json, unescape_json
from panguan.features.signals.config import SignalsConfig
from panguan.matching.personal.detector import MASK_CHARACTER, apply_mask
from panguan.models import STRICTNESS, Decision, Span, Stage, Subject, Verdict
from panguan.rules import REPLY_MASK
from panguan.store.ledger_writer import PendingDecision

Message = dict[str, Any]

# Separates texts that the model reads separately, so that no word matches across two of them.
_GROUP_SEPARATOR = f"\n{MASK_CHARACTER * 2}\n"
# The parameters, besides `messages`, that providers write into the prompt.
_PROMPT_PARAMETERS = ("tools", "functions", "response_format", "prediction")
_TOOL_ROLES = ("tool", "function")
# These keys contain ids, URLs and Base64. A value that does not match _OPAQUE_VALUE is judged like other text.
_OPAQUE_KEYS = re.compile("role|type|id|.*_id|url|.*_url|data|file_data|image|video|audio|detail|format|signature")
_OPAQUE_VALUE = re.compile("[!-~]*")
_JSON_START = re.compile(r'\s*[\[{"]')


class TextField:
    """The string `container[key]`, which is masked in place. `separator` precedes it in a group of CombinedText."""

    __slots__ = ("container", "is_escaped", "key", "separator", "text")

    def __init__(self, container: Any, key: str | int, may_be_json: bool = False, separator: str = " ") -> None:
        self.container, self.key, self.separator = container, key, separator
        self.is_escaped = key == "arguments" or (may_be_json and _JSON_START.match(container[key]) is not None)
        self.text: str = unescape_json(container[key]) if self.is_escaped else container[key]

    def apply_mask(self, spans: list[Span]) -> None:
        raw = self.container[self.key]
        masked = mask_escaped_json(raw, spans) if self.is_escaped else apply_mask(raw, spans, REPLY_MASK)
        self.container[self.key] = masked


class JsonText:
    """A JSON value as the text `key: value, key: value`, in which a key can identify its value as personal data.

    Each key and each scalar is a TextField, so a mask never changes the structure.
    """

    def __init__(self, value: Any) -> None:
        self._value = value
        self._texts: list[str] = []

    def iter_fields(self) -> Iterator[TextField]:
        """Call once, before `build_masked_value`."""
        for index, (separator, text) in enumerate(_iter_scalars(self._value, ", ")):
            self._texts.append(text)
            yield TextField(self._texts, index, True, separator)

    def build_masked_value(self) -> Any:
        return _replace_scalars(self._value, iter(self._texts))


def _iter_scalars(value: Any, separator: str) -> Iterator[tuple[str, str]]:
    """Yield each key and each scalar of `value` as text, after the separator that precedes it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield ", ", key
            yield from _iter_scalars(item, ": ")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _iter_scalars(item, ", " if index else separator)
    else:
        yield separator, value if isinstance(value, str) else to_json(value)


def _replace_scalars(value: Any, texts: Iterator[str]) -> Any:
    """Copy `value` with `texts` in the order of `_iter_scalars`. A masked number becomes a string."""
    if isinstance(value, list):
        return [_replace_scalars(item, texts) for item in value]
    if not isinstance(value, dict):
        return text if REPLY_MASK in (text := next(texts)) else value
    masked: dict[str, Any] = {}
    for index, item in enumerate(value.values()):
        # Different keys can be equal after masking.
        key = next(texts)
        masked[f"{key}#{index}" if key in masked else key] = _replace_scalars(item, texts)
    return masked


def iter_text_fields(container: Any, keys: Iterable[str | int], may_be_json: bool = False) -> Iterator[TextField]:
    """Yield each string under `keys`, at any depth, except ids, URLs and Base64."""
    for key in keys:
        value = container[key]
        if isinstance(value, dict | list):
            yield from iter_text_fields(value, value if isinstance(value, dict) else range(len(value)), may_be_json)
        elif isinstance(value, str) and value and not _is_opaque(key, value):
            yield TextField(container, key, may_be_json)


def _is_opaque(key: str | int, value: str) -> bool:
    return bool(isinstance(key, str) and _OPAQUE_KEYS.fullmatch(key) and _OPAQUE_VALUE.fullmatch(value))


class CombinedText:
    """Strings that are judged as one text. A word can match across the fields of one group, such as message parts."""

    def __init__(self, stage: Stage, groups: Sequence[Sequence[TextField]], lists_only: bool = False) -> None:
        self._fields = [field for group in groups for field in group]
        self._segments = [
            segment
            for group in groups
            for index, field in enumerate(group)
            for segment in (field.separator if index else _GROUP_SEPARATOR, field.text)
        ][1:]
        self.subject = Subject("".join(self._segments), stage=stage, lists_only=lists_only)
        self.is_masked = False

    def apply_mask(self, decision: Decision) -> None:
        """Mask the `mask_spans` of `decision` in the fields."""
        if not decision.mask_spans:
            return
        self.is_masked = True
        starts = list(accumulate(map(len, self._segments), initial=0))[::2]
        spans_by_field: defaultdict[int, list[Span]] = defaultdict(list)
        for start, end in decision.mask_spans:
            for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
                offset, length = starts[index], len(self._fields[index].text)
                spans_by_field[index].append((min(max(start - offset, 0), length), min(end - offset, length)))
        for index, spans in spans_by_field.items():
            self._fields[index].apply_mask(spans)


class CharacterBudget:
    """Refuses a request as soon as its texts exceed `max_chars`, without reading the remaining texts."""

    def __init__(self, max_chars: int) -> None:
        self._max_chars = self._remaining_chars = max_chars

    def consume_fields(self, fields: Iterable[TextField]) -> list[TextField]:
        consumed = []
        for field in fields:
            self._remaining_chars -= len(field.text) or 1
            if self._remaining_chars < 0:
                raise InvalidInput(f"The request is over the limit of {self._max_chars:,} characters.", code="too_long")
            consumed.append(field)
        return consumed


def evaluate_request_messages(enforcement: Enforcement, messages: list[Message], parameters: dict[str, Any]) -> bool:
    """Judge and mask `messages` and `parameters` in place. Return whether the request may be sent to the model.

    The latest turn is always recorded. Every request repeats the history, so only its strictest decision is recorded.
    """
    budget = CharacterBudget(enforcement.limits.content_chars)
    latest_turn, history = _split_conversation(enforcement, messages, budget)
    definitions = {name: JsonText(parameters[name]) for name in _PROMPT_PARAMETERS if parameters.get(name)}
    groups = [budget.consume_fields(definition.iter_fields()) for definition in definitions.values()]
    # Rules are about what is requested. A tool definition only says what is possible, so only the lists apply.
    definitions_text = CombinedText("input", groups, lists_only=True)
    _evaluate_history(enforcement, [*history, definitions_text] if definitions else history)
    for text in latest_turn:
        text.apply_mask(enforcement.judge_subject(text.subject))
    if definitions_text.is_masked:
        parameters |= {name: definition.build_masked_value() for name, definition in definitions.items()}
    return not enforcement.should_withhold(enforcement.strictest_decision.action)


def _split_conversation(
    enforcement: Enforcement, messages: Sequence[Message], budget: CharacterBudget
) -> tuple[list[CombinedText], list[CombinedText]]:
    """Return the latest turn (the last user messages, and trailing tool results), and the history."""
    roles = [message.get("role") for message in messages]
    user_range = _find_last_role_range(roles, ("user",))
    tool_range = _find_last_role_range(roles, _TOOL_ROLES) if roles and roles[-1] in _TOOL_ROLES else range(0)
    user_fields: list[TextField] = []
    tool_groups: list[list[TextField]] = []
    history_groups: dict[Stage, list[list[TextField]]] = {"input": [], "tool_result": []}
    for index, message in enumerate(messages):
        is_tool_result = roles[index] in _TOOL_ROLES
        fields = budget.consume_fields(iter_text_fields(message, message.keys() & {"content"}, is_tool_result))
        if index in user_range:
            user_fields += fields
        elif index in tool_range:
            tool_groups.append(fields)
        elif fields:
            history_groups["tool_result" if is_tool_result else "input"].append(fields)
        if fields := budget.consume_fields(iter_text_fields(message, [key for key in message if key != "content"])):
            history_groups["input"].append(fields)
    latest_turn = [CombinedText("input", [user_fields])] if user_range or not tool_range else []
    if tool_range:
        latest_turn.append(CombinedText("tool_result", tool_groups))
    history = []
    for stage, groups in history_groups.items():
        # A rule must not combine the words of different turns. With `signals`, one evaluation per turn costs too much.
        if enforcement.policy.stage_plans[stage].has_conditions and not enforcement.policy.get_extension(SignalsConfig):
            history += [CombinedText(stage, [group]) for group in groups]
        elif groups:
            history.append(CombinedText(stage, groups))
    return latest_turn, history


def _find_last_role_range(roles: Sequence[object], target_roles: tuple[str, ...]) -> range:
    end = len(roles)
    while end and roles[end - 1] not in target_roles:
        end -= 1
    start = end
    while start and roles[start - 1] in target_roles:
        start -= 1
    return range(start, end)


def _evaluate_history(enforcement: Enforcement, texts: list[CombinedText]) -> None:
    flagged: list[PendingDecision] = []
    for text in iterate_cooperatively(texts):
        pending = enforcement.pipeline.evaluate_subject(text.subject)
        decision = pending.decision
        if pending.writes:
            decision = enforcement.add_decision(pending)
        elif STRICTNESS[decision.action] or decision.ticket:
            flagged.append(pending)
        text.apply_mask(decision)
        if decision.decision is Verdict.REJECT:
            break
    if flagged:
        strictest = max(flagged, key=lambda pending: (STRICTNESS[pending.decision.action], pending.decision.ticket))
        enforcement.add_decision(strictest)
