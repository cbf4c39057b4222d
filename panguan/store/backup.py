"""Copies a whole ledger to a backup file, or from SQLite to PostgreSQL, and verifies the copy."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from panguan.database import Database, insert_rows, metadata, replace_nul_characters
from panguan.errors import Conflict, InvalidInput, PanguanError

_ROWS_PER_PAGE = 200
_AUTOINCREMENT_TABLES = [table for table in metadata.sorted_tables if table.autoincrement_column is not None]


class TableSummary(Struct, frozen=True):
    rows: int
    checksum: str


class CopyResult(Struct):
    """`copied` is false if the target already contained exactly this ledger."""

    target: str
    copied: bool
    tables: dict[str, TableSummary]


def copy_ledger_to_postgres(source: Database, url: str) -> CopyResult:
    """The copy is atomic. `source` is locked against writes during the copy, and is not changed."""
    if not source.is_sqlite:
        raise InvalidInput("This ledger is on PostgreSQL already. To restore a backup, set database.url to its file.")
    if url.partition("://")[0] not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise InvalidInput("The target must be postgresql://USER:PASSWORD@HOST/NAME.")
    with closing(Database(url, Path(), source.busy_seconds)) as target:

        def copy_ledger(reader: sa.Connection, writer: sa.Connection) -> CopyResult:
            _disable_timeouts(writer)
            writer.exec_driver_sql(f"LOCK TABLE {', '.join(metadata.tables)} IN EXCLUSIVE MODE")
            samples = {name: writer.execute(table.select().limit(1)).first() for name, table in metadata.tables.items()}
            if used_tables := [name for name, row in samples.items() if row]:
                if (tables := _summarize_tables(writer)) != _summarize_tables(reader):
                    message = f"{target} is not empty: it has other rows in {', '.join(used_tables)}."
                    raise Conflict(f"{message} Move into a new database.", code="target_not_empty")
                return CopyResult(str(target), False, tables)
            tables = _copy_tables(reader, writer)
            # The ids of pruned rows must not be reused.
            last_ids = {row.name: row.seq for row in reader.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")}
            for table in _AUTOINCREMENT_TABLES:
                if last_id := max(last_ids.get(table.name, 0), writer.scalar(sa.func.max(table.c.id)) or 0):
                    writer.execute(sa.text(f"SELECT setval({_build_sequence_name_sql(table)}, {int(last_id)})"))
            writer.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")
            return CopyResult(str(target), True, tables)

        return source.write(lambda reader: target.write(partial(copy_ledger, reader), disable_timeout=True))


def create_backup(source: Database, path: Path) -> CopyResult:
    """Write a snapshot of `source` as a SQLite file, without blocking writers. `path` is created after verification."""
    if path.exists():
        raise InvalidInput(f"{path} exists, and a backup never overwrites a file. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as temp_directory:
            temp_path = Path(temp_directory, "draft.db").absolute()
            temp_path.touch(0o600)
            tables = (_copy_sqlite_to_file if source.is_sqlite else _dump_postgres_to_file)(source, temp_path)
            with closing(sqlite3.connect(temp_path)) as connection:
                # Without WAL, the backup is a single file and can be read from a read-only directory.
                connection.execute("PRAGMA journal_mode=DELETE")
                if (check_result := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                    raise PanguanError(f"The backup failed its integrity check: {check_result}", code="copy_differs")
            with temp_path.open("rb+") as file:
                os.fsync(file.fileno())
            temp_path.rename(path)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
    return CopyResult(str(path), True, tables)


def _open_sqlite_file(path: Path) -> Database:
    return Database(f"sqlite:///{path.name}", path.parent)


def _copy_sqlite_to_file(source: Database, temp_path: Path) -> dict[str, TableSummary]:
    def copy_pages(reader: sa.Connection) -> dict[str, TableSummary]:
        # The checksums and the pages come from one transaction.
        reader.exec_driver_sql("BEGIN")
        tables = _summarize_tables(reader)
        driver: Any = reader.connection.dbapi_connection
        try:
            with closing(sqlite3.connect(temp_path)) as file:
                driver.backup(file)
        except sqlite3.Error as error:
            raise PanguanError(f"The backup could not be written: {error}.", code="backup_failed") from None
        return tables

    tables = source.read(copy_pages)
    with closing(_open_sqlite_file(temp_path)) as target:
        target.read(lambda connection: _verify_tables(connection, tables))
    return tables


def _dump_postgres_to_file(source: Database, temp_path: Path) -> dict[str, TableSummary]:
    def copy_ledger(reader: sa.Connection, writer: sa.Connection) -> dict[str, TableSummary]:
        reader.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        _disable_timeouts(reader)
        tables = _copy_tables(reader, writer)
        for table in _AUTOINCREMENT_TABLES:
            last_id = reader.scalar(sa.text(f"SELECT pg_sequence_last_value({_build_sequence_name_sql(table)})")) or 0
            writer.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
            writer.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last_id))
        return tables

    with closing(_open_sqlite_file(temp_path)) as target:
        return source.read(lambda reader: target.write(partial(copy_ledger, reader)))


def _disable_timeouts(postgres: sa.Connection) -> None:
    postgres.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    postgres.exec_driver_sql("SET LOCAL statement_timeout = 0")


def _build_sequence_name_sql(table: sa.Table) -> str:
    return f"pg_get_serial_sequence('{table.name}', 'id')"


def _copy_tables(reader: sa.Connection, writer: sa.Connection) -> dict[str, TableSummary]:
    def copy_rows(table: sa.Table) -> Iterator[Sequence[Any]]:
        names = table.c.keys()
        for rows in _iter_row_pages(reader, table):
            insert_rows(writer, table, [dict(zip(names, row, strict=True)) for row in rows])
            yield rows

    tables = {name: _summarize_rows(copy_rows(table)) for name, table in metadata.tables.items()}
    _verify_tables(writer, tables)
    return tables


def _verify_tables(connection: sa.Connection, expected: dict[str, TableSummary]) -> None:
    for name, actual in _summarize_tables(connection).items():
        if actual != expected[name]:
            message = f"The copy of {name} differs ({actual}, not {expected[name]}), so it was not kept."
            raise PanguanError(message, code="copy_differs")


def _summarize_tables(connection: sa.Connection) -> dict[str, TableSummary]:
    return {name: _summarize_rows(_iter_row_pages(connection, table)) for name, table in metadata.tables.items()}


def _iter_row_pages(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Any]]:
    with connection.execute(table.select().execution_options(yield_per=_ROWS_PER_PAGE)) as result:
        yield from result.partitions()


def _summarize_rows(pages: Iterator[Sequence[Any]]) -> TableSummary:
    """The checksum is the sum of the row hashes, because the two databases order rows differently."""
    row_count = hash_sum = 0
    encode = msgspec.json.Encoder().encode
    for rows in pages:
        row_count += len(rows)
        for row in rows:
            encoded = encode(tuple(row))
            if b"\\u0000" in encoded:
                encoded = encode([replace_nul_characters(value) if isinstance(value, str) else value for value in row])
            hash_sum += int.from_bytes(hashlib.sha256(encoded).digest()[:16])
    return TableSummary(row_count, f"{hash_sum % 2**128:032x}")
