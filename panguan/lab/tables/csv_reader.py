"""Reads CSV, TSV, and plain text with one subject per line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from panguan.errors import InvalidInput
from panguan.lab.tables.base import DEFAULT_COLUMN_NAME, Row, Table
from panguan.lab.tables.header_detection import SAMPLE_ROW_COUNT, SampleRow, detect_header, find_header_by_names

# Far above the length of any text that can be evaluated. It limits how much input an unclosed quote consumes.
MAX_CELL_CHARS = 16_000_000
_SEPARATORS = ",\t;|"
# Decoded text never contains a lone surrogate, so with this separator a single column is not split at its commas.
_NO_SEPARATOR = "\ud800"
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


class PlainTextTable(Table):
    def __iter__(self) -> Iterator[Row]:
        with self._open_file() as file:
            for line_number, line in enumerate(file, 1):
                if not line.isspace():
                    yield Row(line_number, {DEFAULT_COLUMN_NAME: line.rstrip("\r\n")})


class DelimitedTable(Table):
    has_typed_cells = False
    separator: str

    def __init__(self, path: Path, name: str, head_lines: list[str], required_columns: Sequence[str]) -> None:
        if directive := _SEPARATOR_DIRECTIVE.fullmatch(head_lines[0]):
            head_lines = ["\n", *head_lines[1:]]
        self.separator = directive[1] if directive else _detect_separator(head_lines, required_columns)
        sample = _read_sample_rows(head_lines, self.separator)
        if not sample:
            raise InvalidInput(f"{name}: the file is empty.")
        self._detected_header = detect_header(sample, required_columns, name)
        header_line = head_lines[self._detected_header.line_number - 1]
        self._skip_initial_space = 0 < header_line.count(self.separator + " ") == header_line.count(self.separator)
        super().__init__(path, name, self._detected_header.column_names)

    def __iter__(self) -> Iterator[Row]:
        header, width = self.header, len(self.header)
        header_line = line = self._detected_header.line_number
        with self._open_file() as file:
            lines = islice(file, header_line - 1, None)
            # Only a strict reader detects a stray quote. A lenient one merges the following rows into one cell.
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self._skip_initial_space, strict=True)
            try:
                if not self._detected_header.is_synthetic:
                    next(reader, None)
                    line = header_line + reader.line_num
                for cells in reader:
                    if cells and (cells[0].strip() or "".join(cells).strip()):
                        if len(cells) == width:
                            yield Row(line, dict(zip(header, cells)))  # noqa: B905
                        else:
                            yield self._build_ragged_row(line, cells)
                    line = header_line + reader.line_num
            except csv.Error as error:
                raise InvalidInput(f"{self.name}:{line}: {_describe_csv_error(error)}") from error

    def _build_ragged_row(self, line: int, cells: list[str]) -> Row:
        width, error = len(self.header), None
        if "".join(cells[width:]).strip():
            error = (
                f"{self.name}:{line}: {len(cells)} cells under {width} headings. "
                f"Put quotes around a text that contains {self.separator!r}, or add the missing heading."
            )
            cells[width - 1 :] = [self.separator.join(cells[width - 1 :])]
        # A missing cell is None, not "": the row may be the remainder of a cell with an unquoted line break.
        return Row(line, dict(zip_longest(self.header, cells[:width])), error)


def is_delimited_table(head_lines: list[str], required_columns: Sequence[str]) -> bool:
    """Whether a text file is a table under another extension, such as Excel's "Unicode text"."""
    separator = _detect_separator(head_lines, required_columns)
    sample = _read_sample_rows(head_lines, separator)
    header = find_header_by_names(sample, required_columns)
    if header is None:
        return bool(required_columns) and separator == "\t"
    is_rectangular = all(len(row.cells) == len(header.cells) for row in sample)
    return bool(required_columns) or (len(header.cells) > 1 and (separator == "\t" or is_rectangular))


def _read_sample_rows(head_lines: list[str], separator: str) -> list[SampleRow]:
    # The limit is process-wide, so it is never lowered.
    csv.field_size_limit(max(MAX_CELL_CHARS, csv.field_size_limit()))
    reader = csv.reader(head_lines, delimiter=separator, skipinitialspace=True)
    sample: list[SampleRow] = []
    line_number = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                sample.append(SampleRow(line_number, cells))
            if len(sample) == SAMPLE_ROW_COUNT:
                break
            line_number = reader.line_num + 1
    except csv.Error:
        pass  # DelimitedTable.__iter__ reports the error with its line number.
    return sample


def _detect_separator(head_lines: list[str], required_columns: Sequence[str]) -> str:
    samples = {separator: sample for separator in _SEPARATORS if (sample := _read_sample_rows(head_lines, separator))}
    # Retry with the conventional names, so that the error for a misspelled name lists the real columns.
    for names in (required_columns, ()):
        headers = {separator: find_header_by_names(sample, names) for separator, sample in samples.items()}
        if widths := {separator: len(header.cells) for separator, header in headers.items() if header}:
            separator = max(widths, key=widths.__getitem__)
            return separator if widths[separator] > 1 else _NO_SEPARATOR
    scores = {}
    for separator, sample in samples.items():
        width, row_count = Counter(len(row.cells) for row in sample[1:] or sample).most_common(1)[0]
        fraction = row_count / max(1, len(sample) - 1)
        if len(sample[0].cells) > 1 or (width > 1 and row_count > 1 and fraction >= 0.8):
            scores[separator] = (len(sample[0].cells) == width, fraction, width)
    return max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)


def _describe_csv_error(error: csv.Error) -> str:
    fix = 'Put quotes around the whole cell and double those inside it (""), or save the file again from a spreadsheet.'
    if "field limit" in str(error):
        return f"a cell is over {MAX_CELL_CHARS:,} characters, or a quote in this row is never closed. {fix}"
    if "end of data" in str(error):
        return f"a quote in this row is never closed. {fix}"
    return f"a quote in this row is not closed where its cell ends. {fix}"
