"""The internals of database.py: SQLite, PostgreSQL and the group commit."""

from typing import Any

Row = dict[str, Any]
ROWS_PER_INSERT = 200
