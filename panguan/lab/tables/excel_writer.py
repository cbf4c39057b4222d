"""Writes XLSX in constant memory. Content that exceeds a cell or a sheet continues in another one."""

import datetime
import math
import re
from collections.abc import Iterator
from functools import cache
from tempfile import TemporaryDirectory
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from panguan.errors import InvalidInput
from panguan.lab.tables.base import format_cell

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767
_CONTINUATION_MARKER_CHARS = 67
# No leading zero, and shorter than a phone number: a spreadsheet shows these digits unchanged.
_PLAIN_NUMBER = re.compile(r"(?!-0(?:\.0+)?$)-?(?:0|[1-9][0-9]{0,9})(?:\.([0-9]+))?")
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class XlsxRowWriter:
    """The first row is the header. The first `untyped_column_count` columns come from CSV, where numbers are text."""

    def __init__(self, file: IO[bytes], untyped_column_count: int) -> None:
        self._temp_directory = TemporaryDirectory(prefix="panguan-", ignore_cleanup_errors=True)
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": self._temp_directory.name}
        self._workbook = Workbook(file, options)
        self._untyped_column_count = untyped_column_count
        self._get_number_format = cache(lambda pattern: self._workbook.add_format({"num_format": pattern}))
        self._header: list[Any] | None = None
        self._row_index = 0

    def append_row(self, cells: list[Any]) -> None:
        if self._header is None:
            self._header = cells
            self._start_sheet(cells)
        elif self._row_index == MAX_ROWS:
            self._start_sheet(self._header)
            self.append_row(self._header)
        self._next_overflow_column = len(cells)
        self._check_column_limit()
        for column, cell in enumerate(cells):
            if cell is not None and cell != "":
                self._write_cell(column, cell)
        self._row_index += 1

    def close(self) -> None:
        with self._temp_directory:
            self._workbook.close()

    def _start_sheet(self, header: list[Any]) -> None:
        self._sheet = self._workbook.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        # In a column of the default width a date shows as ####.
        self._sheet.set_column(0, max(0, len(header) - 1), 20)
        self._row_index = 0

    def _write_cell(self, column: int, cell: Any) -> None:
        sheet, row, cell_type = self._sheet, self._row_index, type(cell)
        is_untyped = row > 0 and column < self._untyped_column_count
        if cell_type is bool:
            sheet.write_boolean(row, column, cell)
        elif cell_type is int and abs(cell) < 10**15:
            sheet.write_number(row, column, cell, self._get_number_format("0") if abs(cell) >= 10**11 else None)
        elif cell_type is float and math.isfinite(cell):
            sheet.write_number(row, column, cell)
        elif cell_type in _TIME_FORMATS and getattr(cell, "year", 1900) >= 1900 and not getattr(cell, "tzinfo", None):
            sheet.write_datetime(row, column, cell, self._get_number_format(_TIME_FORMATS[cell_type]))
        elif is_untyped and len(cell) <= 15 and (match := _PLAIN_NUMBER.fullmatch(cell)):
            number_format = match[1] and self._get_number_format("0." + "0" * len(match[1]))
            sheet.write_number(row, column, float(cell), number_format)
        else:
            self._write_text_with_overflow(column, format_cell(cell))

    def _write_text_with_overflow(self, column: int, text: str) -> None:
        # A lone surrogate would fail the whole file when it is closed.
        text = text.encode(errors="backslashreplace").decode()
        *leading_chunks, last_chunk = _split_cell_text(text)
        for chunk in leading_chunks:
            overflow_cell = xl_rowcol_to_cell(self._row_index, self._next_overflow_column)
            self._write_string(column, f"{chunk}[续见 continued in {overflow_cell}]")
            column = self._next_overflow_column
            self._next_overflow_column += 1
            self._check_column_limit()
        self._write_string(column, last_chunk)

    def _write_string(self, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter treats such a string as its own rich text, and would copy it into the XML unescaped.
            self._sheet.write_rich_string(self._row_index, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row_index, column, text)

    def _check_column_limit(self) -> None:
        if self._next_overflow_column > MAX_COLUMNS:
            raise InvalidInput(f"This table exceeds the XLSX limit of {MAX_COLUMNS:,} columns. Write CSV or JSONL.")


def _split_cell_text(text: str) -> Iterator[str]:
    """Yield chunks of `text` that each fit in a cell. Excel counts UTF-16 code units, so an emoji counts as two."""
    if len(text) > MAX_CELL_CHARS // 2:
        encoded, start = text.encode("utf-16-le"), 0
        while len(encoded) - start > 2 * MAX_CELL_CHARS:
            end = start + 2 * (MAX_CELL_CHARS - _CONTINUATION_MARKER_CHARS)
            # "ignore" leaves a split surrogate pair for the next chunk.
            chunk = encoded[start:end].decode("utf-16-le", "ignore")
            start += len(chunk.encode("utf-16-le"))
            yield chunk
        text = encoded[start:].decode("utf-16-le")
    yield text
