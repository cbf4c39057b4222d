"""Upload: judges the rows of a spreadsheet and returns them with their decisions.

Between the steps the form contains the file, so the server stores no unmasked copy and any node can run the next step.
"""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from panguan.concurrency import run_in_threadpool
from panguan.errors import InvalidInput, PanguanError
from panguan.web.console.i18n import t
from panguan.web.console.request_context import get_caller, get_form_field, get_service
from panguan.web.console.template_filters import build_too_large_error

if TYPE_CHECKING:
    from panguan.lab.tables import Table

blueprint = Blueprint("upload", __name__)
_PREVIEW_ROWS = 5
# Each topic needs a model call, and all calls must finish within one request.
_MAX_TOPIC_ROWS = 50


@blueprint.route("/upload", methods=["GET", "POST"])
def show_page() -> ResponseReturnValue:
    context: dict[str, Any] = {"limits": get_service().limits, "max_topic_rows": _get_max_rows(topics=True)}
    if request.method == "POST":
        try:
            name, data = _read_upload()
            context |= {"name": name, "data": base64.b64encode(data).decode()}
            with _open_upload(name, data) as table:
                context |= _build_preview(table)
                if get_form_field("step") == "judge":
                    context |= _judge_upload(table)
        except PanguanError as error:
            return render_template("upload.html", error=error, **context), error.status
    return render_template("upload.html", **context)


def _read_upload() -> tuple[str, bytes]:
    if upload := request.files.get("file"):
        name, data = upload.filename or "", upload.read()
    else:
        name, data = get_form_field("name"), b""
        with suppress(ValueError):
            data = base64.b64decode(get_form_field("data"))
    if not (name and data):
        raise InvalidInput(t("请选择一个有内容的文件。", "Choose a file that is not empty."))
    if len(data) > (max_bytes := get_service().limits.upload_bytes):
        raise build_too_large_error(max_bytes)
    return name[-200:], data


@contextmanager
def _open_upload(name: str, data: bytes) -> Iterator[Table]:
    from panguan.lab.tables import open_table

    with TemporaryDirectory() as directory:
        path = Path(directory, "upload")
        path.write_bytes(data)
        heading, sheet = get_form_field("heading") or None, get_form_field("sheet") or None
        yield run_in_threadpool(open_table, path, [heading], sheet, name=name)


def _build_preview(table: Table) -> dict[str, Any]:
    from panguan.lab.tables import format_cell

    rows = [[format_cell(row.cells.get(key)) for key in table.header] for row in islice(table, _PREVIEW_ROWS)]
    column = get_form_field("column")
    with suppress(InvalidInput):
        column = column or table.text_column(get_form_field("heading") or None)
    return {"header": table.header, "rows": rows, "column": column}


def _get_max_rows(topics: bool) -> int:
    rows = get_service().limits.upload_rows
    return min(rows, _MAX_TOPIC_ROWS) if topics else rows


def _judge_upload(table: Table) -> dict[str, Any]:
    from panguan.lab.batch import Options, judge_table
    from panguan.lab.tables.column_aliases import TOPIC_ALIASES, normalize_name

    if not (column := get_form_field("column")):
        raise InvalidInput(t("请选择要判的那一列。", "Pick the column to judge."))
    result, suffix, column_type = io.BytesIO(), get_form_field("suffix") or ".xlsx", get_form_field("holds")
    topics = column_type == "topics" if column_type else normalize_name(column) in TOPIC_ALIASES
    options = Options(policy=get_form_field("policy") or "default", column=column, topics=topics)
    judge_service, max_rows = get_service().judge_service, _get_max_rows(topics)
    summary = judge_table(judge_service, get_caller(), table, result, options, suffix=suffix, max_rows=max_rows)
    name = f"{PurePath(table.name).stem}-{t('已判', 'judged')}{suffix}"
    return {"summary": summary, "result_name": name, "result": base64.b64encode(result.getvalue()).decode()}
