"""Reads XLSX, XLS and ODS. The whole sheet is loaded into memory."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine
from python_calamine import CalamineSheet, CalamineWorkbook

from panguan.errors import InvalidInput
from panguan.lab.tables.base import Row, Table, format_cell, suggest_name
from panguan.lab.tables.column_aliases import normalize_name
from panguan.lab.tables.header_detection import SAMPLE_ROW_COUNT, SampleRow, detect_header, find_header_by_names
from panguan.validation import format_name_list, quote_text


class WorkbookTable(Table):
    def __init__(self, path: Path, name: str, required_columns: Sequence[str], sheet: str | None) -> None:
        try:
            # With a file object, calamine detects the format from the content and not from the extension.
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                self._worksheet = _select_sheet(workbook, name, required_columns, sheet)
        except calamine.PasswordError as error:
            raise InvalidInput(f"{name}: the workbook has a password. Save a copy without it.") from error
        except calamine.CalamineError as error:
            if "Cell limit" in str(error):
                raise InvalidInput(
                    f"{name}: a sheet is too large ({error}). Delete stray cells far from the table, or save as .csv."
                ) from error
            raise InvalidInput(
                f"{name}: not a workbook that can be read ({error}). It may be damaged, or have a password. "
                "Save it again as .xlsx or .csv."
            ) from error
        self.sheet = self._worksheet.name
        if not (sample := _read_sample_rows(self._worksheet)):
            raise InvalidInput(f"{name}: sheet {quote_text(self._worksheet.name)} is empty.")
        header = detect_header(sample, required_columns, name)
        self._first_data_line = header.line_number + (not header.is_synthetic)
        super().__init__(path, name, header.column_names)

    def __iter__(self) -> Iterator[Row]:
        last_line = self._worksheet.total_height + 1
        for line_number, cells in _iter_non_empty_rows(self._worksheet):
            if line_number >= self._first_data_line:
                self._progress = min(1.0, line_number / last_line)
                yield Row(line_number, dict(zip(self.header, cells, strict=True)))
        self._progress = 1.0


def _select_sheet(workbook: CalamineWorkbook, name: str, columns: Sequence[str], title: str | None) -> CalamineSheet:
    """Return the sheet `title`, else the only visible one that has `columns`: one of several would lose rows."""
    if title is not None:
        titles = workbook.sheet_names
        if not (matches := [other for other in titles if normalize_name(other) == normalize_name(title)]):
            hint = f"{suggest_name(title, titles)} The sheets are {format_name_list(titles)}."
            raise InvalidInput(f"{name}: no sheet {quote_text(title)}.{hint}")
        return workbook.get_sheet_by_name(title if title in titles else matches[0], load_merged_cells=False)
    sheets = [
        workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        for metadata in workbook.sheets_metadata
        if metadata.typ == calamine.SheetTypeEnum.WorkSheet and metadata.visible == calamine.SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if _read_sample_rows(sheet)]
    sheets = [sheet for sheet in sheets if find_header_by_names(_read_sample_rows(sheet), columns)] or sheets
    if not sheets:
        raise InvalidInput(f"{name}: the workbook is empty.")
    if len(sheets) > 1:
        sheet_names = format_name_list([sheet.name for sheet in sheets])
        raise InvalidInput(f"{name}: the rows could be in any of the sheets {sheet_names}. Name one with --sheet.")
    return sheets[0]


def _read_sample_rows(sheet: CalamineSheet) -> list[SampleRow]:
    rows = islice(_iter_non_empty_rows(sheet), SAMPLE_ROW_COUNT)
    return [SampleRow(line_number, list(map(format_cell, cells))) for line_number, cells in rows]


def _iter_non_empty_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    if sheet.start is None:
        return
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for line_number, cells in enumerate(rows, 1):
        if any(not isinstance(cell, str) or cell.strip() for cell in cells):
            yield line_number, [cell if type(cell) is str else _convert_cell(cell) for cell in cells]


def _convert_cell(cell: object) -> object:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        # Workbooks store 12 as 12.0. Decimal gives a long number the digits that the spreadsheet shows.
        return int(cell) if abs(cell) < 1e15 else int(Decimal(repr(cell)))
    return cell
