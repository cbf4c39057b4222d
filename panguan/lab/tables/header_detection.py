"""Detects the header among the first rows of a table, below any title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from panguan.errors import InvalidInput
from panguan.lab.tables.base import DEFAULT_COLUMN_NAME
from panguan.lab.tables.column_aliases import HEADER_ALIASES, normalize_name
from panguan.validation import quote_text

SAMPLE_ROW_COUNT = 50
_MAX_TITLE_ROWS = 10
_SENTENCE_PATTERN = re.compile(r"[，。！？；…,!?\n]|\.$|\S+(?: \S+){3}|[\u4e00-\u9fff]{9}|.{41}")
_IDENTIFIER_PATTERN = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class SampleRow(NamedTuple):
    """A row that is not empty."""

    line_number: int
    cells: list[str]

    @property
    def non_empty_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


class Header(NamedTuple):
    line_number: int
    column_names: list[str]
    is_synthetic: bool = False
    """The file has no header, and its data starts at `line_number`."""


def find_header_by_names(sample: Sequence[SampleRow], required_columns: Sequence[str]) -> SampleRow | None:
    """Return the row that contains `required_columns` or, if that is empty, a conventional column name."""
    names = {normalize_name(name) for name in required_columns} or HEADER_ALIASES
    match_counts = [len(names & {normalize_name(cell) for cell in row.cells if len(cell) < 500}) for row in sample]
    if not any(match_counts):
        return None
    index = match_counts.index(max(match_counts) if required_columns else next(filter(None, match_counts)))
    widths = [len(row.non_empty_cells) for row in sample]
    row, width = sample[index], widths[index]
    for later_index in range(index + 1, min(len(sample), _MAX_TITLE_ROWS + 1)):
        # A title or an export note may also contain a column name. The table below it is wider.
        is_separated = _is_separated_header_candidate(sample, later_index) or (later_index == index + 1 and width == 1)
        is_wider = width < min(widths[later_index], _get_most_common_width(sample[later_index:]))
        if match_counts[later_index] >= match_counts[index] and is_separated and is_wider:
            return sample[later_index]
    if index and all(name.isdigit() for name in names) and widths[0] >= width:
        # A numeric name is more likely a column position, and the row that contains it is data.
        return None
    if index == 0 or (required_columns and (width > 1 or index <= 3)):
        return row
    # A data cell may also be "内容", so the rows above must look like titles: narrower, or followed by an empty row.
    if width == 1:
        return row if index == 1 and widths[0] == 1 else None
    is_separated = index <= _MAX_TITLE_ROWS and _is_separated_header_candidate(sample, index)
    return row if max(widths[:index]) < width or is_separated else None


def detect_header(sample: Sequence[SampleRow], required_columns: Sequence[str], name: str) -> Header:
    if row := find_header_by_names(sample, required_columns):
        return Header(*row)
    width = max(_get_most_common_width(sample), len(sample[0].non_empty_cells))
    if width > 1:
        return Header(*next(row for row in sample if len(row.non_empty_cells) > max(1, width // 2)))
    first_row, (title,) = sample[0], sample[0].non_empty_cells
    if _SENTENCE_PATTERN.search(title.strip()):
        column_names = [DEFAULT_COLUMN_NAME if cell.strip() else "" for cell in first_row.cells]
        return Header(first_row.line_number, column_names, is_synthetic=True)
    lengths = [len(row.non_empty_cells[0]) for row in sample[1:]]
    is_short = lengths and 2 * len(title.strip()) <= median(lengths)
    if required_columns or _IDENTIFIER_PATTERN.fullmatch(title.strip()) or is_short:
        return Header(*first_row)
    raise InvalidInput(
        f"{name}:{first_row.line_number}: {quote_text(title)} could be the column's name or its first text. "
        f"If it is the name, give it with --column; if not, add a first row that says {DEFAULT_COLUMN_NAME}."
    )


def _is_separated_header_candidate(sample: Sequence[SampleRow], index: int) -> bool:
    """Return whether `sample[index]` follows an empty row and, like a header, contains no number."""
    row = sample[index]
    return row.line_number > sample[index - 1].line_number + 1 and not any(map(str.isdigit, row.cells))


def _get_most_common_width(sample: Sequence[SampleRow]) -> int:
    return Counter(len(row.non_empty_cells) for row in sample).most_common(1)[0][0]
