"""The YAML fields of each kind of signal."""

from typing import Literal

from pydantic import Field, model_validator

from panguan.config_model import ConfigModel
from panguan.policy.schema import PolicyFile

DUPLICATE_SIGNAL = "duplicate"
OPINION_SIGNAL = "second_opinion"


class DuplicateSpec(ConfigModel):
    latest: int = Field(100_000, ge=1, le=10_000_000)
    # Compare a caller's texts only with its own.
    own_only: bool = False


class EmbeddingSpec(ConfigModel):
    examples: list[str] = []
    # One example per line.
    files: list[PolicyFile] = []
    profile: str | None = None
    # Embedding models truncate long input, and one sentence barely affects the vector of a long text.
    piece_chars: int = Field(400, ge=20)

    @property
    def example_texts(self) -> list[str]:
        lines = [line for file in self.files for line in file.text.split("\n")]
        return [text.strip() for text in (*self.examples, *lines) if text.strip()]

    @model_validator(mode="after")
    def _require_examples(self) -> EmbeddingSpec:
        if not self.example_texts:
            raise ValueError("has no example. Set `examples` or `files`.")
        return self


class OpinionSpec(ConfigModel):
    rubric: str = ""
    profile: str | None = None
    format: Literal["chat", "guard"] = "chat"
    # Any other verdict is recorded, and the decision stays in review.
    may: list[Literal["pass", "reject"]] = ["pass", "reject"]
    max_chars: int = Field(8000, ge=1)

    @model_validator(mode="after")
    def _require_rubric(self) -> OpinionSpec:
        if self.format == "chat" and not self.rubric.strip():
            raise ValueError("needs a `rubric`: what passes, and what does not.")
        return self
