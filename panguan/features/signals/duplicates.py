"""The similarity of a text to the most similar text that the policy has accepted."""

from collections import Counter

from panguan.concurrency import run_in_threadpool_if_large
from panguan.features.signals.spec import DuplicateSpec
from panguan.matching.minhash import compute_band_keys, compute_similarity
from panguan.models import Signal, Stage, Verdict
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.store.duplicate_index import Sketch, build_prune_write
from panguan.store.ledger_writer import PendingDecision


class DuplicateDetector:
    def __init__(self, spec: DuplicateSpec) -> None:
        self._spec = spec
        # Finding the oldest text scans the whole index, so pruning runs once per this many added texts.
        self._prune_interval = min(max(spec.latest // 100, 1), 100)
        self._added_count_by_scope: Counter[str] = Counter()

    def compute_sketch(self, pipeline: DecisionPipeline, stage: Stage, content: str) -> tuple[str, Sketch]:
        """The ledger stores masked texts, so `content` is masked before it is compared."""
        text = run_in_threadpool_if_large(len(content), pipeline.store.redactor.mask_text, content)
        scope = f"{pipeline.policy.name} {stage} {pipeline.request.caller.name if self._spec.own_only else ''}"
        return text, Sketch(scope, run_in_threadpool_if_large(len(text), compute_band_keys, text))

    def measure_similarity(self, pipeline: DecisionPipeline, stage: Stage, content: str) -> tuple[Signal, Sketch]:
        """The signal contains the id of the similar decision, never its text, which may belong to another caller."""
        text, sketch = self.compute_sketch(pipeline, stage, content)
        if not (candidates := sketch.find_candidates(pipeline.store.database)):
            return Signal(0.0), sketch
        longest = max(text, *(other for _, other in candidates), key=len)
        value, decision_id = run_in_threadpool_if_large(len(longest), _find_most_similar, text, candidates)
        return Signal(round(value, 4), detail={"decision_id": decision_id}), sketch

    def store_sketch(self, sketch: Sketch, pending: PendingDecision) -> None:
        if not sketch.bands:
            return
        is_accepted = pending.decision.decision is Verdict.PASS
        pending.related_rows += sketch.build_rows(is_accepted)
        if is_accepted:
            if self._added_count_by_scope[sketch.scope] % self._prune_interval == 0:
                pending.writes.append(build_prune_write(sketch.scope, self._spec.latest))
            self._added_count_by_scope[sketch.scope] += 1


def _find_most_similar(text: str, candidates: list[tuple[int, str]]) -> tuple[float, int]:
    """Return the highest similarity and its decision id. Of equal candidates, the earliest."""
    scored = [(compute_similarity(text, other), decision_id) for decision_id, other in sorted(candidates)]
    return max(scored, key=lambda pair: pair[0])
