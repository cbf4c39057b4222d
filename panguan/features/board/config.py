"""The `board` extension: how turns are classified, which batches form the history, and the facts that rules read."""

import re
from typing import Literal, get_args

from pydantic import Field

from panguan.config_model import ConfigModel
from panguan.matching.regex_set import RegexSet
from panguan.policy.compiler import Policy, PolicyExtension
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import FactSpec, Pattern, Word
from panguan.validation import format_suggestion

Metric = Literal["completion", "efficiency", "tokens", "drift"]
METRICS: tuple[Metric, ...] = get_args(Metric)
_COUNT_FACT_NAMES = ("logs", "unreadable", "cut_off", "without_tokens")
# In the patterns of `done.unless`, this represents any of the markers.
_MARKER_PLACEHOLDER = "<MARKER>"
# A sentence continues after a line that ends in a colon.
_SENTENCE_END_PATTERN = re.compile(r"[。！？!?]|\.\s|(?<![:：\s])[ \t\r]*\n")


class MarkerConfig(ConfigModel):
    markers: list[Word] = Field(min_length=1)


class DoneMarkerConfig(MarkerConfig):
    # A sentence that matches one of these mentions the marker and does not signal completion.
    unless: list[Pattern] = []


class DriftConfig(ConfigModel):
    lists: list[str] = Field(min_length=1)
    turns: list[Literal["user", "assistant"]] = Field(["user", "assistant"], min_length=1)


class HistoryConfig(ConfigModel):
    batches: int = Field(20, ge=1, le=1000)
    at_least: int = Field(5, ge=1)
    count_blocked: bool = False


class BoardConfig(PolicyExtension["TurnClassifier"]):
    key = "board"

    done: DoneMarkerConfig
    opening: MarkerConfig
    drift: DriftConfig
    history: HistoryConfig = HistoryConfig()

    def get_declared_facts(self) -> dict[str, FactSpec]:
        mean, count = FactSpec(type="number", internal=True), FactSpec(type="integer", default=0, internal=True)
        means = [group + metric for group in ("", "pooled.", "median.", "control.") for metric in METRICS]
        counts = [group + name for group in ("", "control.") for name in _COUNT_FACT_NAMES]
        return dict.fromkeys(means, mean) | dict.fromkeys([*counts, "history"], count)

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> TurnClassifier:
        for index, name in enumerate(self.drift.lists):
            if name not in policy.spec.lists:
                suggestion = format_suggestion(name, policy.spec.lists) or " Declare it under `lists`."
                diagnostics.add_error(("board", "drift", "lists", index), f'board: unknown list "{name}".{suggestion}')
        if self.history.at_least > self.history.batches:
            message = f"board: `at_least` ({self.history.at_least}) is more than `batches` ({self.history.batches})."
            diagnostics.add_error(("board", "history"), message)
        return TurnClassifier(self, policy)


class TurnClassifier:
    def __init__(self, config: BoardConfig, policy: Policy) -> None:
        self.config = config
        self._word_lists = policy.word_lists
        self._done_marker_pattern = re.compile("|".join(map(re.escape, config.done.markers)))
        self._mention_patterns = RegexSet(config.done.unless) if config.done.unless else None
        markers = "|".join(map(re.escape, config.opening.markers))
        # Whitespace, Markdown, brackets and a list item number may come first.
        self._opening_marker_pattern = re.compile(rf"[\W_]*(?:\d+[.)、][\W_]*)?(?:{markers})")

    def has_done_signal(self, turn: str) -> bool:
        # Models that write Markdown escape the marker's underscores.
        text, count = self._done_marker_pattern.subn(_MARKER_PLACEHOLDER, turn.replace("\\_", "_"))
        sentences = (part for part in _SENTENCE_END_PATTERN.split(text) if _MARKER_PLACEHOLDER in part) if count else ()
        mentions = self._mention_patterns
        return any(not (mentions and mentions.find_matches(sentence)) for sentence in sentences)

    def has_opening_marker(self, turn: str) -> bool:
        return self._opening_marker_pattern.match(turn) is not None

    def find_drift_word(self, turn: str) -> str | None:
        """Return the first entry of a drift list that occurs in `turn`."""
        for hit, _ in self._word_lists.find_hits(turn, [], "output"):
            # Agents do not disguise words, and across punctuation "你好，问题是" would match 好问题.
            if hit.is_sure and hit.via != "separated" and hit.list_name in self.config.drift.lists:
                return hit.word
        return None
