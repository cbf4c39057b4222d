"""A table and its rows, whatever the file's format."""

import datetime
import difflib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import msgspec

from panguan.encoding import open_text
from panguan.errors import InvalidInput
from panguan.lab.tables.column_aliases import RANKED_TEXT_ALIASES, normalize_name
from panguan.validation import format_name_list, quote_text

# The column name for a file without a header.
DEFAULT_COLUMN_NAME = "content"


def format_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | dict | list | tuple):
        return msgspec.json.encode(value).decode()
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def suggest_name(name: str, known_names: Iterable[str]) -> str:
    """Unlike `format_suggestion`, ignore case and width, and match a two-character name with one wrong character."""
    originals = {normalize_name(known_name): known_name for known_name in known_names}
    closest = difflib.get_close_matches(normalize_name(name), originals, n=1, cutoff=0.5)
    return f" Did you mean {quote_text(originals[closest[0]])}?" if closest else ""


class Row(msgspec.Struct, gc=False):
    line: int
    """The number of the row's first line, as an editor or a spreadsheet shows it."""
    cells: dict[str, Any]
    """Values by column key. A JSON record has only its own keys, and the missing cells of a CSV row are None."""
    error: str | None = None
    """Why the row cannot be used."""
    source: str | None = None
    """The original text of a JSON record."""


class Table(ABC):
    """An iterable of rows. Each iteration reopens the file, so a table needs no closing."""

    # False for CSV, in which every cell is a string.
    has_typed_cells = True
    # The cell separator of a CSV or TSV file.
    separator: str | None = None
    # The sheet name, for a workbook.
    sheet: str | None = None

    def __init__(self, path: Path, name: str, headings: Sequence[str]) -> None:
        self.path = path
        self.name = name
        self._set_header(headings)
        self._progress = 0.0
        self._file: TextIO | None = None
        self._file_size = path.stat().st_size

    def _set_header(self, headings: Sequence[str]) -> None:
        self.raw_header = list(headings)
        """The headings as written: they may be padded, empty or repeated."""
        self.header = self._build_column_keys(self.raw_header)
        """A unique name for each column. These are the keys of `Row.cells`."""
        self._headings = dict(zip(self.header, headings, strict=True))

    def _build_column_keys(self, headings: list[str]) -> list[str]:
        keys: dict[str, None] = {}
        for number, heading in enumerate(headings, 1):
            key = heading.strip() or f"column {number}"
            while key in keys:
                key = f"{key} ({number})"
            keys[key] = None
        return list(keys)

    @abstractmethod
    def __iter__(self) -> Iterator[Row]: ...

    def load_full_header(self) -> None:  # noqa: B027
        """Make `header` cover every row. Only JSON needs this, because a late record may add a key."""

    @property
    def progress(self) -> float:
        """The fraction of the file that the current iteration has read, from 0 to 1."""
        return min(1.0, self._file.buffer.tell() / self._file_size) if self._file else self._progress

    @contextmanager
    def _open_file(self) -> Iterator[TextIO]:
        with open_text(self.path, self.name) as file:
            self._file, self._progress = file, 0.0
            try:
                yield file
            finally:
                self._file = None
        self._progress = 1.0

    def resolve_column(self, name: str) -> str:
        """Return the key of the column that the user's `name` refers to."""
        matches = self._find_matching_columns({normalize_name(name)})
        if not matches and name not in self.header:
            self.load_full_header()
            matches = self._find_matching_columns({normalize_name(name)})
        exact_keys = [key for key, heading in self._headings.items() if heading.strip() == name.strip()]
        matches = exact_keys or matches or [key for key in self.header if key == name]
        if not matches:
            raise self._build_column_error(f"no column {quote_text(name)}.{suggest_name(name, self.header)}")
        if len(matches) > 1:
            raise self._build_column_error(f"{len(matches)} columns are called {quote_text(name)}. Rename all but one.")
        return matches[0]

    def text_column(self, name: str | None = None) -> str:
        """Return the key of the column `name`, else of the only column, else of one with a conventional name."""
        if name is not None:
            return self.resolve_column(name)
        keys = [key for key, heading in self._headings.items() if heading.strip()]
        return keys[0] if len(keys) == 1 else self.find_column_by_aliases(RANKED_TEXT_ALIASES, "text", "--column")

    def find_column_by_aliases(self, ranked_aliases: Iterable[set[str]], role: str, option: str) -> str:
        matches = next(filter(None, map(self._find_matching_columns, ranked_aliases)), [])
        if len(matches) == 1:
            return matches[0]
        cause = f"cannot tell which column is the {role}"
        if matches:
            cause = f"the {role} could be in any of {format_name_list(matches)}"
        raise self._build_column_error(f"{cause}. Name it with {option}.")

    def text(self, row: Row, column: str) -> str:
        """Return the cell of `row` in `column` as text. An InvalidInput from here concerns only this row."""
        value = row.cells.get(column)
        if row.error is not None:
            raise InvalidInput(row.error)
        if type(value) is str:
            return value
        if value is None:
            fix = "Add it." if self.has_typed_cells else "Add it, or put quotes around a text that spans lines."
            raise InvalidInput(f"{self.name}:{row.line}: this row has no {quote_text(column)}. {fix}")
        if isinstance(value, dict | list):
            cause = f"{quote_text(column)} is a list or an object"
            raise InvalidInput(f"{self.name}:{row.line}: {cause}. Make it a string.")
        return format_cell(value)

    def _find_matching_columns(self, names: set[str]) -> list[str]:
        return [key for key, heading in self._headings.items() if normalize_name(heading) in names]

    def _build_column_error(self, message: str) -> InvalidInput:
        return InvalidInput(f"{self.name}: {message} The columns are {format_name_list(self.header)}.")
