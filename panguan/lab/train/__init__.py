"""Training of a scorer from labelled examples. See docs/scorer.md."""

from panguan.lab.train.folds import Example
from panguan.lab.train.trainer import train

__all__ = ["Example", "train"]
