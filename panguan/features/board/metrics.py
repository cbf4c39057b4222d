"""The metrics of one run, and their running totals over a batch of runs."""

import weakref
from array import array
from bisect import insort
from collections import Counter
from collections.abc import Iterable, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, Literal

import msgspec
from msgspec import Struct

from panguan.errors import InvalidInput
from panguan.features.board.config import METRICS, Metric, TurnClassifier
from panguan.features.board.log_reader import LogSources, TableOpener, iter_logs
from panguan.features.board.round_parser import Round

MAX_LISTED_RUNS = 5
_MAX_DISPLAYED_ERRORS = 100
# After multiplication by this sign, a lower value is worse.
_METRIC_SIGNS: dict[Metric, int] = {"completion": 1, "efficiency": 1, "tokens": -1, "drift": -1}
_SUMMED_FIELDS = ("rounds", "assistant_turns", "deliveries", "drifting_rounds", "known_tokens", "rounds_with_usage")


class MetricValues(Struct, kw_only=True):
    """Fractions from 0 to 1, and a token count. None means unknown."""

    completion: float | None = None
    efficiency: float | None = None
    tokens: float | None = None
    drift: float | None = None


class RunMetrics(MetricValues, kw_only=True):
    """`tokens` is known only if every round's usage is; `known_tokens` is the sum of those that are."""

    name: str
    ending: Literal["done", "cut_off", "unfinished"] = "unfinished"
    rounds: int = 0
    assistant_turns: int = 0
    deliveries: int = 0
    drifting_rounds: int = 0
    first_drift_round: int | None = None
    first_drift_word: str | None = None
    known_tokens: int | None = None
    rounds_with_usage: int = 0
    rounds_without_usage: int = 0


class UnreadableLog(Struct):
    name: str
    # With the name, the line where there is one, and the cause.
    error: str


class BatchSummary(MetricValues, kw_only=True):
    """The means over the readable runs. `pooled` weights each round equally, so its tokens are per round."""

    pooled: MetricValues
    logs: int
    unreadable: int
    cut_off: int
    without_tokens: int


class SpooledList[T](Sequence[T]):
    """A list that moves to a temporary file once it is long."""

    def __init__(self, item_type: type[T]) -> None:
        self._decode_item = msgspec.json.Decoder(item_type).decode
        self._file = SpooledTemporaryFile(1 << 18)  # noqa: SIM115
        self._offsets = array("q", [0])
        weakref.finalize(self, self._file.close)

    def append(self, item: T) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(msgspec.json.encode(item)))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        if isinstance(index, range):
            return [self[position] for position in index]
        self._file.seek(self._offsets[index])
        return self._decode_item(self._file.read(self._offsets[index + 1] - self._offsets[index]))


def measure_run(classifier: TurnClassifier, name: str, rounds: Iterable[Round]) -> RunMetrics:
    run, last_user, terminated = RunMetrics(name=name), "", False
    for number, round_ in enumerate(rounds, 1):
        terminated |= round_.terminated
        if round_.token_count is not None:
            run.known_tokens = (run.known_tokens or 0) + round_.token_count
            run.rounds_with_usage += 1
        user, assistant = (round_.user or "").strip(), (round_.assistant or "").strip()
        if not (user or assistant):
            continue
        run.rounds += 1
        last_user = user or last_user
        # An empty reply counts as a turn without a delivery, unless the user had just ended the task.
        if assistant or (round_.assistant is not None and not classifier.has_done_signal(user)):
            run.assistant_turns += 1
            run.deliveries += classifier.has_opening_marker(assistant)
            run.rounds_without_usage += round_.token_count is None
        turns = (user if role == "user" else assistant for role in classifier.config.drift.turns)
        if word := next(filter(None, map(classifier.find_drift_word, turns)), None):
            run.drifting_rounds += 1
            if run.first_drift_round is None:
                run.first_drift_round, run.first_drift_word = number, word
    if not run.rounds:
        raise InvalidInput(f"{name}: the log is empty: no round has a turn with any text.")
    run.ending = "done" if classifier.has_done_signal(last_user) else "cut_off" if terminated else "unfinished"
    run.completion = float(run.ending == "done")
    run.efficiency = _compute_ratio(run.deliveries, run.assistant_turns)
    run.drift = _compute_ratio(run.drifting_rounds, run.rounds)
    run.tokens = None if run.rounds_without_usage else run.known_tokens
    return run


class RunAggregator:
    """A batch, or its control group. Raises InvalidInput, which names it by `label`, if no log is readable."""

    def __init__(self, classifier: TurnClassifier, logs: LogSources, open_table: TableOpener, label: str) -> None:
        self.runs = SpooledList(RunMetrics)
        self.errors = SpooledList(UnreadableLog)
        self.skipped_paths = SpooledList(str)
        self._counts: Counter[str] = Counter()
        self._metric_sums = dict.fromkeys(METRICS, 0.0)
        self._worst_runs: dict[Metric, list[tuple[float, int, RunMetrics]]] = {metric: [] for metric in METRICS}
        named_logs = iter_logs(logs, open_table, lambda path: self.skipped_paths.append(_escape_surrogates(path)))
        for name, rounds in named_logs:
            try:
                self._add_run(measure_run(classifier, _escape_surrogates(name), rounds))
            except InvalidInput as error:
                self.errors.append(UnreadableLog(_escape_surrogates(name), _escape_surrogates(error.message)))
        if not self.runs:
            lines = [log.error for log in self.errors[:_MAX_DISPLAYED_ERRORS]]
            lines += [f"And {len(self.errors) - len(lines):,} more."] if len(self.errors) > len(lines) else []
            raise InvalidInput("\n".join([f"The {label} has no readable log.", *lines]), code="no_readable_log")

    def _add_run(self, run: RunMetrics) -> None:
        self.runs.append(run)
        totals = self._counts
        totals[run.ending] += 1
        for field in _SUMMED_FIELDS:
            totals[field] += getattr(run, field) or 0
        for metric, worst in self._worst_runs.items():
            if (value := getattr(run, metric)) is not None:
                totals[metric] += 1
                self._metric_sums[metric] += value
                insort(worst, (value * _METRIC_SIGNS[metric], len(self.runs), run))
                del worst[MAX_LISTED_RUNS:]

    def _compute_mean(self, metric: Metric) -> float | None:
        return _compute_ratio(self._metric_sums[metric], self._counts[metric])

    def build_summary(self) -> BatchSummary:
        totals = self._counts
        pooled = MetricValues(
            completion=self._compute_mean("completion"),
            efficiency=_compute_ratio(totals["deliveries"], totals["assistant_turns"]),
            tokens=_compute_ratio(totals["known_tokens"], totals["rounds_with_usage"]),
            drift=_compute_ratio(totals["drifting_rounds"], totals["rounds"]),
        )
        return BatchSummary(
            **{str(metric): self._compute_mean(metric) for metric in METRICS},
            pooled=pooled,
            logs=len(self.runs) + len(self.errors),
            unreadable=len(self.errors),
            cut_off=totals["cut_off"],
            without_tokens=len(self.runs) - totals["tokens"],
        )

    def get_worst_runs(self) -> dict[Metric, list[RunMetrics]]:
        """For each metric, return the worst runs that are below the mean, or equal to it and not perfect."""
        worst_runs = {}
        for metric, worst in self._worst_runs.items():
            mean = (self._compute_mean(metric) or 0) * _METRIC_SIGNS[metric]
            is_mean_fine = metric == "tokens" or mean == max(_METRIC_SIGNS[metric], 0)
            worst_runs[metric] = [run for rank, _, run in worst if rank < mean or (rank == mean and not is_mean_fine)]
        return worst_runs


def _compute_ratio(numerator: float, denominator: int) -> float | None:
    # Rounded so that the mean of three runs of 0.1 equals a threshold of 0.1.
    return round(numerator / denominator, 12) if denominator else None


def _escape_surrogates(name: str) -> str:
    """A file name may contain undecodable bytes, which JSON cannot represent."""
    return name.encode("utf-8", "backslashreplace").decode()
