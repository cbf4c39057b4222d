"""A model's tool call as a subject: its text for the lists, and `tool_name` and `params` for the rules."""

import re
from typing import Any

from msgspec.structs import replace

from panguan.errors import InvalidInput
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.json_escapes import mask_escaped_json, unescape_json
from panguan.llm_client import ToolCall
from panguan.matching.personal.detector import apply_mask
from panguan.models import Decision, Span, Subject
from panguan.policy.facts import FactSchema, iter_strings
from panguan.rules import REPLY_MASK
from panguan.validation import parse_json_body

_MASK_RUN = re.compile(re.escape(REPLY_MASK) + "+")


def build_tool_call_subject(enforcement: Enforcement, call: ToolCall) -> Subject:
    schema = enforcement.policy.facts
    values: dict[str, Any] = {"tool_name": call.name}
    if "params" in schema.specs or "params" in schema.group_names:
        values["params"] = _parse_arguments(call.arguments, enforcement.limits.json_depth)
    facts = _filter_declared_facts(schema, values, "", is_open=False)
    return Subject(f"{call.name}\n{unescape_json(call.arguments)}", facts, "action")


def _parse_arguments(arguments: str, max_depth: int) -> Any:
    """Anything but a JSON object stays a string. That is the wrong type for `params`, so its rules are unevaluable."""
    try:
        return parse_json_body(arguments.strip().encode() or b"{}", dict[str, Any], max_depth)
    except InvalidInput:
        return arguments


def _filter_declared_facts(schema: FactSchema, values: dict[str, Any], prefix: str, is_open: bool) -> dict[str, Any]:
    """Return the `values` that `schema` accepts. A model may not supply an internal fact."""
    declared = {}
    for key, value in values.items():
        name = prefix + key
        spec = schema.specs.get(name)
        if name in schema.group_names and isinstance(value, dict):
            value = _filter_declared_facts(schema, value, name + ".", is_open or spec is not None)
        if not (spec and spec.internal) and (is_open or ((spec or name in schema.group_names) and "." not in key)):
            declared[key] = value
    return declared


def mask_tool_call(call: ToolCall, subject: Subject, decision: Decision) -> ToolCall:
    """Return `call` with the spans of `decision` masked, and otherwise as the model wrote it."""
    spans = decision.mask_spans + _find_masked_fact_spans(subject, decision)
    if not spans:
        return call
    offset = len(call.name) + 1
    argument_spans = [(max(start - offset, 0), end - offset) for start, end in spans if end > offset]
    arguments = mask_escaped_json(call.arguments, argument_spans)
    return replace(call, name=apply_mask(call.name, spans, REPLY_MASK), arguments=arguments)


def _find_masked_fact_spans(subject: Subject, decision: Decision) -> list[Span]:
    """In the facts, a key can identify its value as personal data where the text alone does not."""
    if not decision.facts:
        return []
    pairs = zip(*(iter_strings(facts.get("params"), "") for facts in (subject.facts, decision.facts)), strict=False)
    values = {plain[run.start() : run.end()] for (_, plain), (_, masked) in pairs for run in _MASK_RUN.finditer(masked)}
    longest_first = sorted((value for value in values if value.strip(REPLY_MASK)), key=len, reverse=True)
    pattern = "|".join(map(re.escape, longest_first))
    return [match.span() for match in re.finditer(pattern, decision.content or "")] if pattern else []
