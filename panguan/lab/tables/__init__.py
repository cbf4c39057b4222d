"""Reads and writes users' table files: CSV, TSV, workbooks, JSON and text lines. See docs/files.md."""

from panguan.lab.tables.base import Row, Table, format_cell
from panguan.lab.tables.format_detection import open_table, read_labelled, read_texts
from panguan.lab.tables.writers import write_atomically, write_table

__all__ = [
    "Row",
    "Table",
    "format_cell",
    "open_table",
    "read_labelled",
    "read_texts",
    "write_atomically",
    "write_table",
]
