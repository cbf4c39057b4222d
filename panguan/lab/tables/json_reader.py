"""Reads JSON records: one per line, or an array in one document."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec

from panguan.errors import InvalidInput
from panguan.lab.tables.base import DEFAULT_COLUMN_NAME, Row, Table

_SAMPLE_RECORD_COUNT = 1000
_RECORD_SEPARATOR = re.compile(r"[\s,]*")
_LINE_BREAK = re.compile(r"[\r\n]\s*")
_decode_json = msgspec.json.Decoder().decode


def try_parse_json(line: str) -> object:
    try:
        return json.loads(line)
    except ValueError, RecursionError:
        return None


class JsonLinesTable(Table):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name, [])
        self._has_full_header = False
        self._collect_header(islice(self, _SAMPLE_RECORD_COUNT))
        if not self.header:
            first_row = next(iter(self), None)
            raise InvalidInput((first_row and first_row.error) or f"{name}: the file has no records.")

    def _build_column_keys(self, headings: list[str]) -> list[str]:
        return headings

    def _collect_header(self, rows: Iterable[Row]) -> None:
        self._set_header(list({key: None for row in rows for key in row.cells}))
        self._progress = 0.0

    def load_full_header(self) -> None:
        if not self._has_full_header:
            self._collect_header(self)
            self._has_full_header = True

    def __iter__(self) -> Iterator[Row]:
        with self._open_file() as file:
            for line_number, line in enumerate(file, 1):
                if source := line.strip():
                    yield self._parse_row(line_number, source)

    def _parse_row(self, line: int, source: str) -> Row:
        try:
            value = _decode_json(source)
        except ValueError, RecursionError, msgspec.DecodeError:
            # The standard library also accepts the NaN that Python programs write, and has clearer error messages.
            try:
                value = json.loads(source)
                msgspec.json.encode(value)
            except (ValueError, RecursionError) as error:
                return Row(line, {}, f"{self.name}:{line}: {_describe_json_error(error)}", source)
        if type(value) is dict:
            return Row(line, value, None, source)
        if type(value) is str:
            return Row(line, {DEFAULT_COLUMN_NAME: value})
        return Row(line, {}, f'{self.name}:{line}: not a record. Write it as {{"content": "…"}}.', source)


class JsonDocumentTable(JsonLinesTable):
    """Loads the whole file, then decodes record by record to keep the line number and source text of each."""

    def __iter__(self) -> Iterator[Row]:
        with self._open_file() as file:
            text = file.read().replace("\r\n", "\n").replace("\r", "\n").rstrip()
        in_array = text.lstrip().startswith("[")
        start = text.index("[") + 1 if in_array else 0
        decoder = json.JSONDecoder()
        line, counted_offset = 1, 0
        while True:
            start = separator.end() if (separator := _RECORD_SEPARATOR.match(text, start)) else start
            if text[start : start + 2] == ("]" if in_array else ""):
                break
            line += text.count("\n", counted_offset, start)
            counted_offset = start
            try:
                _, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                line = getattr(error, "lineno", line)
                raise InvalidInput(f"{self.name}:{line}: {_describe_json_error(error)}") from error
            self._progress = end / len(text)
            yield self._parse_row(line, _LINE_BREAK.sub(" ", text[start:end]))
            start = end
        self._progress = 1.0


def _describe_json_error(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at character {error.colno}). Fix or remove the record."
    if isinstance(error, UnicodeError):
        return "a \\u escape is half of a character, as when an emoji is cut in two. Remove the escape."
    return "the record is nested too deeply or contains a number that is too long. Simplify or remove it."
