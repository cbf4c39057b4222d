"""Detection and masking of personal data. See docs/personal-data.md."""

from panguan.matching.personal.detector import find_personal, hide

__all__ = ["find_personal", "hide"]
