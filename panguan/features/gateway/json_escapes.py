"""Decodes the escapes of JSON text before it is judged, since an escape such as \\u8d4c hides a word from a list."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable

import msgspec

from panguan.matching.personal.detector import apply_mask
from panguan.models import Span
from panguan.rules import REPLY_MASK

# JSON inside a JSON string doubles the backslashes, once for each level.
_UNICODE_ESCAPE_PREFIX = r"\\{1,8}u"
_ESCAPE = re.compile(
    rf"{_UNICODE_ESCAPE_PREFIX}(?P<high>[dD][89abAB][0-9a-fA-F]{{2}})"
    rf"{_UNICODE_ESCAPE_PREFIX}(?P<low>[dD][c-fC-F][0-9a-fA-F]{{2}})"
    rf'|{_UNICODE_ESCAPE_PREFIX}(?P<code>[0-9a-fA-F]{{4}})|\\["\\/bfnrt]'
)
_SHORT_ESCAPES = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|[^\s,:\[\]{}"]++', re.DOTALL)
_ESCAPE_CHARS = "\\u0123456789abcdefABCDEF"
_ESCAPE_OR_CHAR = re.compile(f"{_ESCAPE.pattern}|.", re.DOTALL)


def _decode_escape(escape: re.Match[str]) -> str:
    if digits := escape["code"] or (escape["high"] and escape["high"] + escape["low"]):
        return bytes.fromhex(digits).decode("utf-16-be", "replace")
    return _SHORT_ESCAPES[escape[0][1]]


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError, RecursionError:
        return False
    return True


def unescape_json(raw: str) -> str:
    """Unlike a JSON parser, it keeps a repeated key and the end of a truncated document."""
    return _ESCAPE.sub(_decode_escape, raw)


def mask_escaped_json(raw: str, spans: Iterable[Span]) -> str:
    """Mask in `raw` the `spans` of `unescape_json(raw)`. A masked number becomes a string, so JSON stays valid."""
    # The offset of each escape in the unescaped text, and how much longer `raw` is after each count of escapes.
    escape_offsets: list[int] = []
    shifts = [0]
    for escape in _ESCAPE.finditer(raw):
        escape_offsets.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)

    def to_raw_offset(offset: int) -> int:
        return offset + shifts[bisect_left(escape_offsets, offset)]

    # JSON text contains no unescaped NUL, so NUL can be the placeholder. A masked escape is reduced to one NUL.
    masked = apply_mask(raw, [(to_raw_offset(start), to_raw_offset(end)) for start, end in spans], "\0")
    segments, segment_start = [], 0
    for escape in _ESCAPE.finditer(raw):
        if masked[escape.start()] == "\0":
            segments.append(masked[segment_start : escape.start() + 1])
            segment_start = escape.end()
    masked = "".join([*segments, masked[segment_start:]])
    if _is_json(raw):
        masked = _JSON_TOKEN.sub(
            lambda token: f'"{token[0]}"' if "\0" in token[0] and token[0][0] != '"' else token[0], masked
        )
    return masked.replace("\0", REPLY_MASK)


class IncrementalUnescaper:
    """`unescape_json` for text that arrives in chunks. It can restore the escapes of the text that it returned."""

    def __init__(self) -> None:
        # Trailing characters that may be the start of an escape.
        self._pending_chunks: list[str] = []
        self._raw_chars: deque[str] = deque()

    def feed_chunk(self, chunk: str) -> str:
        if self._pending_chunks and not chunk.rstrip(_ESCAPE_CHARS):
            self._pending_chunks.append(chunk)
            return ""
        raw = "".join([*self._pending_chunks, chunk])
        escape_start = raw.find("\\", len(raw.rstrip(_ESCAPE_CHARS)))
        self._pending_chunks = [raw[escape_start:]] if escape_start >= 0 else []
        return self._decode_chunk(raw[:escape_start] if escape_start >= 0 else raw)

    def close(self) -> None:
        self._decode_chunk("".join(self._pending_chunks))
        self._pending_chunks = []

    def restore_escapes(self, text: str) -> str:
        """Return the next `len(text)` characters as they were written, except those that are masked in `text`."""
        raw_chars = [self._raw_chars.popleft() for _ in text]
        return "".join([char if char == REPLY_MASK else raw for char, raw in zip(text, raw_chars, strict=True)])

    def _decode_chunk(self, raw: str) -> str:
        self._raw_chars += [match[0] for match in _ESCAPE_OR_CHAR.finditer(raw)]
        return unescape_json(raw)
