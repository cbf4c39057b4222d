"""Judges each row of a table, and writes the rows with their decisions. See docs/batch.md."""

from panguan.lab.batch.row_parser import Options
from panguan.lab.batch.runner import BatchSummary, judge_file, judge_table

__all__ = ["BatchSummary", "Options", "judge_file", "judge_table"]
