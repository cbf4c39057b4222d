"""Releases a stream up to the offset before which no later text can create a hit."""

import sys
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from panguan.concurrency import run_in_threadpool_if_large
from panguan.matching.personal import detector
from panguan.models import STRICTNESS, Action, Span
from panguan.pipeline.pipeline import get_middleware
from panguan.policy.compiler import Policy
from panguan.policy.word_lists import KEYWORDS
from panguan.rules import REPLY_MASK

# (start, end, the policy's action for the span)
ActionSpan = tuple[int, int, Action]

# A window up to this length is scanned for every chunk. A longer one, as in an unbounded run of digits, is scanned
# only when it has grown by a fraction of its length, which keeps the work linear.
_SHORT_WINDOW_CHARS = 512
_WINDOW_GROWTH_DIVISOR = 4
# Finding the offset at which a window may be trimmed costs about as much as scanning this many characters.
_TRIM_INTERVAL_CHARS = 16


def requires_buffering(policy: Policy) -> bool:
    """Whether the verdict on a reply can depend on more than lists and personal data, and so on the whole text."""
    plan = policy.stage_plans["output"]
    has_rules = plan.point_rules or plan.plain_rules or plan.model_rules or plan.fallback_rule
    return bool(has_rules or plan.scoring or get_middleware(policy))


class _IncrementalScanner(Struct):
    """Runs `find_spans` over a stream, keeping only the window of text that the search still needs."""

    find_spans: Callable[[str], Iterable[ActionSpan]]
    find_stable_offset: Callable[[str], int]
    find_restart_offset: Callable[[str, int], int]
    # Every span that starts before this offset of the stream has been reported.
    stable_offset: int = 0
    _window: str = ""
    _window_offset: int = 0
    _last_trim_offset: int = 0
    _pending_chunks: list[str] = []
    _pending_length: int = 0

    def feed_chunk(self, chunk: str) -> list[ActionSpan]:
        self._pending_chunks.append(chunk)
        self._pending_length += len(chunk)
        if self._pending_length * _WINDOW_GROWTH_DIVISOR < len(self._window) - _SHORT_WINDOW_CHARS:
            return []
        self._window += "".join(self._pending_chunks)
        self._pending_chunks.clear()
        self._pending_length = 0
        return run_in_threadpool_if_large(len(self._window), self._scan_window)

    def _scan_window(self) -> list[ActionSpan]:
        window, base = self._window, self._window_offset
        previous_offset, stable_offset = self.stable_offset - base, self.find_stable_offset(window)
        if stable_offset <= previous_offset:
            return []
        spans = [span for span in self.find_spans(window) if previous_offset <= span[0] < stable_offset]
        self.stable_offset = base + stable_offset
        if self.stable_offset - self._last_trim_offset >= _TRIM_INTERVAL_CHARS:
            restart_offset = self.find_restart_offset(window, stable_offset)
            self._window, self._window_offset = window[restart_offset:], base + restart_offset
            self._last_trim_offset = self.stable_offset
        return [(base + start, base + end, action) for start, end, action in spans]


def _build_scanners(policy: Policy) -> list[_IncrementalScanner]:
    lists, actions = policy.word_lists, policy.spec.pii

    def find_list_spans(text: str) -> Iterator[ActionSpan]:
        for hit, _ in lists.find_hits(text, (), "output"):
            if hit.list_name != KEYWORDS and (finding := lists.build_finding(hit, None)).action and not finding.shadow:
                yield hit.start, hit.end, finding.action

    def find_personal_spans(text: str) -> list[ActionSpan]:
        items = detector.find_personal(text)
        return [(item.start, item.end, actions[item.type]) for item in items if item.type in actions]

    words = _IncrementalScanner(find_list_spans, lists.matcher.find_stable_offset, lists.matcher.find_restart_offset)
    personal = _IncrementalScanner(find_personal_spans, detector.find_stable_offset, detector.find_restart_offset)
    return [words, personal] if actions else [words]


class StreamFilter:
    """One text stream under a policy that needs no buffering. The engine still judges the whole text at the end."""

    def __init__(self, policy: Policy, should_withhold: Callable[[Action], bool]) -> None:
        # The strictest action that the text requires, whatever follows.
        self.strictest_action = Action.ALLOW
        self.released_offset = 0
        self._should_withhold = should_withhold
        self._scanners = _build_scanners(policy)
        self._pending_chunks: list[str] = []
        self._unreleased_chunks: list[str] = []
        self._mask_spans: list[Span] = []
        self._withhold_offset = sys.maxsize

    def feed_chunk(self, chunk: str) -> None:
        self._pending_chunks.append(chunk)

    def release_text(self) -> str:
        """Return the masked text that has become final since the last call. It ends before the first withheld hit."""
        if not self._pending_chunks:
            return ""
        self._scan_chunk("".join(self._pending_chunks))
        self._pending_chunks.clear()
        offset = self.released_offset
        self.released_offset = min(self._withhold_offset, *[scanner.stable_offset for scanner in self._scanners])
        if not (length := self.released_offset - offset):
            return ""
        unreleased = "".join(self._unreleased_chunks)
        text, self._unreleased_chunks = unreleased[:length], [unreleased[length:]]
        if self._mask_spans:
            spans = [(start - offset, end - offset) for start, end in self._mask_spans]
            text = detector.apply_mask(text, spans, REPLY_MASK)
            self._mask_spans = [span for span in self._mask_spans if span[1] > self.released_offset]
        return text

    def _scan_chunk(self, chunk: str) -> None:
        self._unreleased_chunks.append(chunk)
        for scanner in self._scanners:
            for start, end, action in scanner.feed_chunk(chunk):
                if action is Action.MASK:
                    self._mask_spans.append((start, end))
                elif self._should_withhold(action):
                    self._withhold_offset = min(self._withhold_offset, start)
                self.strictest_action = max(self.strictest_action, action, key=STRICTNESS.__getitem__)
