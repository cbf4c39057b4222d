"""SQL expressions that read a text column as JSON, on SQLite and on PostgreSQL."""

from typing import Any

import sqlalchemy as sa

from panguan.database import Database


def parse_json_column(database: Database, column: sa.ColumnElement[str]) -> Any:
    if database.is_sqlite:
        return column
    # PostgreSQL rejects the escape \u0000, so it becomes the NUL replacement character. Escaped backslashes are
    # rewritten first, so that a backslash followed by the letters "u0000" is not mistaken for that escape.
    return sa.cast(sa.func.replace(sa.func.replace(column, r"\\", r"\u005c"), r"\u0000", r"\u2400"), sa.JSON)


def extract_json_field(database: Database, document: Any, name: str) -> sa.ColumnElement[str]:
    """The top-level field `name`, or NULL if it is absent. `name` is written into the SQL unescaped."""
    if database.is_sqlite:
        return sa.func.json_extract(document, sa.literal_column(f"'$.{name}'"))
    return sa.func.json_extract_path_text(document, sa.literal_column(f"'{name}'"))


def extract_json_flag(database: Database, column: sa.ColumnElement[str], name: str) -> sa.ColumnElement[bool]:
    """Whether the top-level field `name` of the JSON in `column` is true."""
    return sa.cast(extract_json_field(database, parse_json_column(database, column), name), sa.Boolean).is_(sa.true())
