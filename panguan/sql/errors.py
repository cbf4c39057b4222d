"""Classification of database errors."""

import sqlite3

import sqlalchemy as sa

from panguan.errors import Unavailable


def build_unavailable_error(message: str) -> Unavailable:
    return Unavailable(message, code="ledger_unavailable", retry_after=1)


def is_outage(error: Exception) -> bool:
    """Return whether the database is unavailable, as opposed to one statement being invalid."""
    if isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.InternalError | sa.exc.TimeoutError):
        # SQLSTATE class 54 means that a value is too large for PostgreSQL.
        return not _get_sqlstate(error).startswith("54")
    is_denied = _get_sqlstate(error) == "42501"
    return is_denied or type(error) is sa.exc.DatabaseError or isinstance(error, sqlite3.OperationalError)


def _get_sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def is_deadlock(error: Exception) -> bool:
    return _get_sqlstate(error) == "40P01"
