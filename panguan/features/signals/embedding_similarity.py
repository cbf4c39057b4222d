"""The cosine similarity between the embeddings of a text and of a policy's examples."""

import threading
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from panguan.errors import InvalidInput, PanguanError
from panguan.features.signals.spec import EmbeddingSpec
from panguan.llm_client import ModelError
from panguan.models import Signal, Span
from panguan.pipeline.pipeline import DecisionPipeline

Vectors = NDArray[np.float64]
MAX_CHUNKS = 100


class ChunkedText:
    """One text in overlapping chunks. They are embedded once for all signals with the same profile and chunk size."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._results: dict[tuple[str | None, int], tuple[list[Span], Vectors] | PanguanError] = {}

    def embed_chunks(self, pipeline: DecisionPipeline, spec: EmbeddingSpec) -> tuple[list[Span], Vectors]:
        if (key := (spec.profile, spec.piece_chars)) not in self._results:
            try:
                spans = self._split_text(pipeline, spec.piece_chars)
                chunks = [self.text[start:end] for start, end in spans]
                self._results[key] = spans, _embed_texts(pipeline, spec.profile, chunks)
            except PanguanError as error:
                self._results[key] = error
        result = self._results[key]
        if isinstance(result, PanguanError):
            raise result
        return result

    def _split_text(self, pipeline: DecisionPipeline, chunk_chars: int) -> list[Span]:
        text, overlap = self.text, chunk_chars // 5
        starts = range(0, max(len(text) - overlap, 1), chunk_chars - overlap)
        if len(starts) > MAX_CHUNKS:
            message = (
                f"The text has {len(starts):,} chunks; the limit is {MAX_CHUNKS}. Raise piece_chars ({chunk_chars})."
            )
            _record_and_raise(pipeline, InvalidInput(message, code="too_long"))
        spans = ((start, min(start + chunk_chars, len(text))) for start in starts)
        return [(start, end) for start, end in spans if text[start:end].strip()]


class EmbeddingSimilarity:
    def __init__(self, spec: EmbeddingSpec) -> None:
        self.spec = spec
        self._example_vectors: Vectors | None = None
        self._examples_lock = threading.Lock()

    def measure_similarity(self, pipeline: DecisionPipeline, chunked_text: ChunkedText) -> Signal:
        if not chunked_text.text.strip():
            return Signal(0.0)
        spans, vectors = chunked_text.embed_chunks(pipeline, self.spec)
        examples = self._get_example_vectors(pipeline)
        if examples.shape[1] != vectors.shape[1]:
            # Another model now responds under the same name.
            self._example_vectors = None
            detail = f"its vectors changed in length from {examples.shape[1]} to {vectors.shape[1]}"
            _record_and_raise(pipeline, ModelError("model_bad_reply", detail))
        cosines = vectors @ examples.T
        chunk_index, example_index = divmod(int(cosines.argmax()), len(examples))
        similarity = round(max(float(cosines[chunk_index, example_index]), 0.0), 4)
        return Signal(similarity, [spans[chunk_index]], {"example": example_index + 1})

    def _get_example_vectors(self, pipeline: DecisionPipeline) -> Vectors:
        if not self._examples_lock.acquire(timeout=pipeline.llm_clients.get_client(self.spec.profile).settings.timeout):
            _record_and_raise(pipeline, ModelError("model_timeout", "the examples are still being embedded"))
        try:
            if self._example_vectors is None:
                self._example_vectors = _embed_texts(pipeline, self.spec.profile, self.spec.example_texts)
            return self._example_vectors
        finally:
            self._examples_lock.release()


def _embed_texts(pipeline: DecisionPipeline, profile: str | None, texts: list[str]) -> Vectors:
    """Return a unit vector for each of `texts`. The call is recorded as an attempt, which charges its tokens."""
    with pipeline.call_model(texts, profile=profile) as model_call:
        vectors = np.array(model_call.track_response(model_call.client.create_embeddings(texts)).vectors, np.float64)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(norms).all() and norms.all()):
            raise ModelError("model_bad_reply", "a vector is zero or not finite")
    pipeline.record_attempt("embedding", model_call.take_info())
    unit_vectors: Vectors = vectors / norms
    return unit_vectors


def _record_and_raise(pipeline: DecisionPipeline, error: PanguanError) -> NoReturn:
    pipeline.record_attempt(error.code, message=error.message)
    raise error
