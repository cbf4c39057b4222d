"""Provider-independent parts of a response."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec


class Usage(msgspec.Struct, frozen=True):
    """An unknown value is None, never 0."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None


def sum_usage(usages: Sequence[Usage]) -> Usage:
    """Add each field of `usages`. A field that is unknown in one of them is unknown in the sum."""
    columns = zip(*map(msgspec.structs.astuple, usages), strict=True)
    totals: list[Any] = [None if None in column else sum(column) for column in columns]
    return Usage(*totals)


class ToolCall(msgspec.Struct):
    """A complete tool call, or in a stream a delta of one. `arguments` is the model's unparsed text.

    `type` is "function", "custom" (free text in `arguments`) or "function_call" (for the legacy `functions` parameter).
    """

    index: int = 0
    id: str = ""
    name: str = ""
    arguments: str = ""
    type: str = "function"


class Choice(msgspec.Struct):
    """One completion choice, or in a stream a delta of one. An absent or empty text is None."""

    index: int = 0
    content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] = []
    finish_reason: str | None = None


class Chunk(msgspec.Struct):
    id: str
    model: str
    choices: list[Choice]
    usage: Usage | None = None


def join_tool_calls(deltas: Iterable[ToolCall]) -> list[ToolCall]:
    """Join the streamed `deltas` of one choice into complete tool calls, numbered from 0."""
    calls: list[tuple[ToolCall, list[str]]] = []
    latest_by_index: dict[int, tuple[ToolCall, list[str]]] = {}
    for delta in deltas:
        entry = latest_by_index.get(delta.index)
        # Some servers give every call the same index. Then only a new id together with a name starts a new call.
        if entry is None or (delta.name and delta.id and entry[0].id not in ("", delta.id)):
            entry = latest_by_index[delta.index] = (ToolCall(delta.index, type=delta.type), [])
            calls.append(entry)
        call, arguments = entry
        call.id = call.id or delta.id
        if delta.name != call.name:
            call.name += delta.name
        arguments.append(delta.arguments)
    calls.sort(key=lambda entry: entry[0].index)
    return [ToolCall(i, call.id, call.name, "".join(parts), call.type) for i, (call, parts) in enumerate(calls)]
