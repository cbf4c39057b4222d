"""The learned text scorer. See docs/scorer.md."""

from panguan.matching.scorer.model import Scorer

__all__ = ["Scorer"]
