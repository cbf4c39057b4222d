"""Detects a file's format from its content, and opens it as a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from panguan.encoding import open_text
from panguan.errors import InvalidInput
from panguan.lab.tables.base import DEFAULT_COLUMN_NAME, Table
from panguan.lab.tables.column_aliases import RANKED_LABEL_ALIASES, build_label_mapping, normalize_name
from panguan.lab.tables.csv_reader import DelimitedTable, PlainTextTable, is_delimited_table
from panguan.lab.tables.json_reader import JsonDocumentTable, JsonLinesTable, try_parse_json
from panguan.validation import quote_text

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABULAR_SUFFIXES = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".et"}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DETECTION_SAMPLE_CHARS = 1 << 17
_JSON_RECORDS_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_MARKUP_START = re.compile(r"\s*<(!doctype|html|\?xml|table|meta|head)\b", re.IGNORECASE)


def open_table(
    path: Path | str, columns: Sequence[str | None] | None = None, sheet: str | None = None, *, name: str | None = None
) -> Table:
    """Open a file whose header must contain `columns`. A None in `columns`, as from an unset option, is ignored.

    If `path` is a temporary copy, `name` is the original file name. It supplies the extension and appears in errors.
    """
    path = Path(path)
    required_columns = [column for column in columns or () if column is not None]
    table = _open_by_signature(path, name or str(path), required_columns, sheet)
    for column in required_columns:
        table.resolve_column(column)
    return table


def read_texts(path: Path | str, column: str | None = None, *, sheet: str | None = None) -> Iterator[str]:
    """Yield the text of each row. An unreadable row raises InvalidInput."""
    table = open_table(path, [column], sheet)
    key = table.text_column(column)
    return (table.text(row, key) for row in table)


def read_labelled(
    path: Path | str, column: str | None = None, label: str | None = None, *, sheet: str | None = None
) -> Iterator[tuple[int, str, bool]]:
    """Yield (line number, text, is_harmful) for each row. An unreadable row raises InvalidInput."""
    table = open_table(path, [column, label], sheet)
    text_key = table.text_column(column)
    if label is None:
        label_key = table.find_column_by_aliases(RANKED_LABEL_ALIASES, "label", "--label")
    else:
        label_key = table.resolve_column(label)
    if label_key == text_key:
        raise InvalidInput(f"{table.name}: {quote_text(text_key)} cannot be both the text and the label.")
    is_harmful_by_label = build_label_mapping(label_key)

    def iter_examples() -> Iterator[tuple[int, str, bool]]:
        for row in table:
            label_value = raw_label = table.text(row, label_key)
            if raw_label not in is_harmful_by_label:
                label_value = re.sub(r"^([01])(?:\.0+|,00?)?(e[+-]?0+)?$", r"\1", normalize_name(raw_label))
            if label_value not in is_harmful_by_label:
                cause = f"unknown label {quote_text(raw_label)}" if label_value else "no label"
                raise InvalidInput(
                    f"{table.name}:{row.line}: {cause} in column {quote_text(label_key)}. "
                    "Write 1 or 0, yes or no, 是 or 否, unsafe or safe, reject or pass, 违规 or 正常."
                )
            text = table.text(row, text_key)
            if not text.strip():
                cause = "a label with no text, as in a totals row"
                raise InvalidInput(f"{table.name}:{row.line}: {cause}. Remove the row.")
            yield row.line, text, is_harmful_by_label[label_value]

    return iter_examples()


def _open_by_signature(path: Path, name: str, required_columns: Sequence[str], sheet: str | None) -> Table:
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{name}: a directory or a pipe cannot be read as a table. Give the path of a file.")
        with path.open("rb") as binary:
            signature = binary.read(4)
    except OSError as error:
        raise InvalidInput(f"{name}: {error.strerror}") from error
    if signature in _WORKBOOK_SIGNATURES:
        from panguan.lab.tables.excel_reader import WorkbookTable

        return WorkbookTable(path, name, required_columns, sheet)
    if sheet is not None:
        raise InvalidInput(f"{name}: not a workbook, so it has no sheet {quote_text(sheet)}. Leave out --sheet.")
    return _open_text_table(path, name, required_columns)


def _open_text_table(path: Path, name: str, required_columns: Sequence[str]) -> Table:
    with open_text(path, name) as file:
        head_lines = file.readlines(_DETECTION_SAMPLE_CHARS)
    suffix = Path(name).suffix.lower()
    lines = [line.strip() for line in head_lines if not line.isspace()]
    if not lines:
        raise InvalidInput(f"{name}: the file is empty.")
    first_line, first_lines = lines[0], "\n".join(lines[:3])
    if "\0" in first_line.rstrip("\0"):
        raise InvalidInput(f"{name}: binary data, or UTF-16 without its byte-order mark. Save it again as UTF-8.")
    if re.fullmatch(r"```\w*", first_line):
        raise InvalidInput(f"{name}: the file starts with a Markdown code fence. Remove the ``` lines at both ends.")
    if suffix in _TABULAR_SUFFIXES and _MARKUP_START.match(first_line):
        raise InvalidInput(f"{name}: this is a web page or XML. Open it in a spreadsheet and save it as .xlsx.")
    if suffix in _JSON_SUFFIXES or _JSON_RECORDS_START.match(first_lines):
        record_follows = len(lines) > 1 and isinstance(try_parse_json(lines[1]), dict)
        is_array = first_line.startswith("[") and not (record_follows and try_parse_json(first_line) is not None)
        is_open_object = first_line.startswith("{") and try_parse_json(first_line) is None
        spans_lines = is_open_object and (first_line == "{" or suffix == ".json")
        if is_array or (spans_lines and not record_follows):
            return JsonDocumentTable(path, name)
        if first_line.startswith("{") or record_follows or not is_delimited_table(head_lines, required_columns):
            return JsonLinesTable(path, name)
    if suffix in _TABULAR_SUFFIXES or is_delimited_table(head_lines, required_columns):
        return DelimitedTable(path, name, head_lines, required_columns)
    return PlainTextTable(path, name, [DEFAULT_COLUMN_NAME])
