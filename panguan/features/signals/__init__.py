"""Signals that need I/O: near-duplicates, embedding similarity and a model's second opinion. See docs/signals.md."""
