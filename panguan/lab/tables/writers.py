"""Streams output rows: the columns of the input, then the added columns."""

import glob
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from panguan.errors import InvalidInput
from panguan.lab.tables.base import Row, Table, format_cell

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_FORMULA_START = re.compile(r"[\t\r]|[\s\0]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?")


class TableWriter(ABC):
    @abstractmethod
    def write(self, values: Mapping[str, Any], row: Row | None = None) -> None:
        """Write the input's `row`, if any, followed by `values`. A column that `values` lacks stays empty."""


@contextmanager
def write_table(
    target: Path | str | IO[bytes], columns: Sequence[str], source: Table | None = None, *, suffix: str | None = None
) -> Iterator[TableWriter]:
    """Write `columns`, after those of `source`, in the format of `suffix` or else of the path's extension.

    A path changes only when the block ends without an error. A file object stays open.
    """
    suffix = resolve_output_suffix(target, source, suffix)
    if isinstance(target, Path | str):
        with write_atomically(Path(target)) as file, write_table(file, columns, source, suffix=suffix) as writer:
            yield writer
    elif suffix == ".jsonl":
        yield _JsonLinesWriter(target)
    elif suffix == ".xlsx":
        from panguan.lab.tables.excel_writer import XlsxRowWriter

        untyped_count = len(source.header) if source and not source.has_typed_cells else 0
        with closing(XlsxRowWriter(target, untyped_count)) as xlsx_writer:
            yield _TabularWriter(xlsx_writer.append_row, columns, source)
    else:
        yield _TabularWriter(_create_delimited_appender(target, "," if suffix == ".csv" else "\t"), columns, source)


def resolve_output_suffix(target: Path | str | IO[bytes], source: Table | None, suffix: str | None = None) -> str:
    """Validate `target`, and return the suffix of its output format."""
    path = Path(target) if isinstance(target, Path | str) else None
    suffix = "." + (suffix or (path.suffix if path else "")).lower().lstrip(".")
    if suffix not in OUTPUT_SUFFIXES:
        prefix = f"{path}: " if path else ""
        raise InvalidInput(f"{prefix}cannot write this format. End the name in one of {', '.join(OUTPUT_SUFFIXES)}.")
    if path and path.exists() and not path.is_file():
        raise InvalidInput(f"{path}: not a file. Choose another name for the output.")
    if path and source and path.exists() and path.samefile(source.path):
        raise InvalidInput(f"{path}: the output would replace the input. Choose another name for it.")
    return suffix


def remove_partial_files(path: Path) -> None:
    """Remove the temporary files that killed writers of `path` left."""
    for temp_path in path.parent.glob(f"{glob.escape(path.name[:60])}.{'[0-9a-f]' * 8}.part"):
        temp_path.unlink(missing_ok=True)


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    temp_path = path.with_name(f"{path.name[:60]}.{secrets.token_hex(4)}.part")
    try:
        file = temp_path.open("xb", buffering=1 << 16)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be written: {error.strerror}") from error
    try:
        with file:
            if path.exists():
                temp_path.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        temp_path.unlink(missing_ok=True)
        raise
    try:
        temp_path.replace(path)
    except OSError as error:
        hint = f"Is it open in a spreadsheet? The result is in {temp_path}."
        raise InvalidInput(f"{path}: cannot be replaced ({error.strerror}). {hint}") from error


def _deduplicate_column_names(input_names: Collection[str], added_names: Collection[str]) -> list[str]:
    """Return `added_names`, with the prefix panguan_ on each name that collides with `input_names`."""
    names: list[str] = []
    for name in added_names:
        if name in input_names:
            while name in input_names or name in added_names or name in names:
                name = f"panguan_{name}"
        names.append(name)
    return names


class _JsonLinesWriter(TableWriter):
    def __init__(self, file: IO[bytes]) -> None:
        self._write_bytes = file.write
        self._encode_json = msgspec.json.Encoder(enc_hook=dict).encode
        self._cached_keys: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
        self._cached_output_names: list[str] = []

    def write(self, values: Mapping[str, Any], row: Row | None = None) -> None:
        if row is None:
            self._write_bytes(self._encode_json(values) + b"\n")
            return
        cells, source = row.cells, row.source
        if source is not None and row.error is not None:
            cells, source = {"panguan_input": source}, None
        # Splice `values` into the source text, so that the input record keeps its original formatting.
        record_json = self._encode_json(cells) if source is None else source.encode()
        if not values:
            self._write_bytes(record_json + b"\n")
            return
        if not cells.keys().isdisjoint(values):
            if (keys := (tuple(cells), tuple(values))) != self._cached_keys:
                self._cached_keys, self._cached_output_names = keys, _deduplicate_column_names(cells, values)
            values = dict(zip(self._cached_output_names, values.values()))  # noqa: B905
        self._write_bytes(b"".join((record_json[:-1], b"," if cells else b"", self._encode_json(values)[1:], b"\n")))


class _TabularWriter(TableWriter):
    def __init__(self, append_row: Callable[[list[Any]], None], columns: Sequence[str], source: Table | None) -> None:
        if source:
            source.load_full_header()
        self._append_row = append_row
        self._source_columns = source.header if source else []
        self._added_columns = list(columns)
        append_row([*(source.raw_header if source else ()), *_deduplicate_column_names(self._source_columns, columns)])

    def write(self, values: Mapping[str, Any], row: Row | None = None) -> None:
        cells = [*map((row.cells if row else {}).get, self._source_columns), *map(values.get, self._added_columns)]
        if row and row.error is not None and row.source is not None:
            cells[0] = row.source
        self._append_row(cells)


def _create_delimited_appender(file: IO[bytes], separator: str) -> Callable[[list[Any]], None]:
    # Without a BOM, Excel reads the file in the system's code page.
    file.write("\ufeff".encode())

    # The formula check visits each cell anyway, and for long texts this function is faster than csv.writer.
    def append_row(cells: list[Any]) -> None:
        fields = []
        for cell in cells:
            cell_type = type(cell)
            if cell_type is int or cell_type is float:
                fields.append(repr(cell))
                continue
            text = cell if cell_type is str else "" if cell is None else format_cell(cell)
            if text:
                if not text[0].isalnum() and _FORMULA_START.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
                    text = "'" + text
                if '"' in text:
                    text = '"' + text.replace('"', '""') + '"'
                elif "," in text or "\n" in text or "\r" in text or "\t" in text or ";" in text:
                    text = f'"{text}"'
            fields.append(text)
        file.write(((separator.join(fields) or '""') + "\r\n").encode(errors="backslashreplace"))

    return append_row
