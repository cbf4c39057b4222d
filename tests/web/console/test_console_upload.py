import base64
import io
import re

import openpyxl
import pytest

from tests.console_helpers import XSS_PAYLOAD, ConsoleClient, extract_hidden_fields, extract_page_text
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, SAMPLE_CONFIG, query_ledger


@pytest.fixture
def console_client(make_client):
    return ConsoleClient(make_client(SAMPLE_CONFIG + "server: {limits: {upload_bytes: 20000, upload_rows: 3}}"))


def upload_file(console_client, data, name="稿件.csv", **fields):
    return console_client.post("/upload", file=(io.BytesIO(data), name), **fields)


def parse_result_rows(page):
    data = base64.b64decode(re.search(r'base64,([^"]*)"', page.text)[1])
    header, *rows = openpyxl.load_workbook(io.BytesIO(data)).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_selected_column_is_judged_and_the_rows_are_returned(console_client, tmp_path, encoding):
    csv = f"编号,正文,改稿\n007,{REJECTED_TEXT},{PASSING_TEXT}\n008,{PASSING_TEXT},{REJECTED_TEXT}\n"
    page = upload_file(console_client, csv.encode(encoding))
    assert 'value="正文" required checked' in page.text and query_ledger(tmp_path, "SELECT id FROM decisions") == []
    rows = parse_result_rows(console_client.post("/upload", extract_hidden_fields(page), column="改稿"))
    assert [(row["编号"], row["decision"]) for row in rows] == [("007", "pass"), ("008", "reject")]


def test_a_workbooks_sheet_can_be_named(console_client):
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    for sheet, text in ((workbook.active, PASSING_TEXT), (workbook.create_sheet("二月"), REJECTED_TEXT)):
        sheet.append(["正文"])
        sheet.append([text])
    workbook.save(data)
    page = upload_file(console_client, data.getvalue(), "a.xlsx", sheet="二月")
    rows = parse_result_rows(console_client.post("/upload", extract_hidden_fields(page), column="正文"))
    assert [row["decision"] for row in rows] == ["reject"]


@pytest.mark.parametrize(
    ("data", "status", "expected_message"),
    [
        pytest.param(b"a\n" * 10_001, 413, "19.5 KB", id="just over"),
        pytest.param(b"a\n" * 100_000, 413, "19.5 KB", id="far over"),
        pytest.param(b"", 422, "not empty", id="empty"),
        pytest.param(b"PK\x03\x04junk", 422, "not a workbook", id="damaged"),
    ],
)
def test_unusable_file_is_refused_with_the_reason(console_client, data, status, expected_message):
    page = upload_file(console_client, data)
    assert page.status_code == status and expected_message in extract_page_text(page)


def test_too_many_rows_are_refused_before_any_is_judged(console_client, tmp_path):
    form = extract_hidden_fields(upload_file(console_client, "正文\n一\n二\n三\n四\n".encode()))
    page = console_client.post("/upload", form, column="正文")
    assert "more than 3 rows" in extract_page_text(page) and query_ledger(tmp_path, "SELECT id FROM decisions") == []


def test_markup_in_a_file_or_its_name_is_escaped(console_client):
    page = upload_file(console_client, f"<b>id\tcontent\n1\t{XSS_PAYLOAD}\n".encode(), "<b>.tsv")
    assert "&lt;img" in page.text and "<b>id" not in page.text and "<b>.tsv" not in page.text


@pytest.mark.parametrize(
    ("heading", "column_type", "source"),
    [("topic", "", "model"), ("点子", "topics", "model"), ("topic", "texts", "submitted"), ("点子", "", "submitted")],
)
def test_topic_column_is_sent_to_the_model(make_client, mock_llm, tmp_path, heading, column_type, source):
    console_client = ConsoleClient(make_client(SAMPLE_CONFIG, model=mock_llm))
    page = upload_file(console_client, f"编号,{heading}\n1,修仙\n".encode())
    page = console_client.post("/upload", extract_hidden_fields(page), column=heading, holds=column_type)
    assert len(parse_result_rows(page)) == 1
    assert query_ledger(tmp_path, "SELECT source FROM decisions") == [(source,)]


def test_too_many_topics_are_refused_before_any_model_call(make_client, mock_llm):
    console_client = ConsoleClient(make_client(SAMPLE_CONFIG, model=mock_llm))
    form = extract_hidden_fields(upload_file(console_client, ("topic\n" + "修仙\n" * 51).encode()))
    page = console_client.post("/upload", form, column="topic")
    assert "more than 50 rows" in extract_page_text(page) and mock_llm.requests == []
