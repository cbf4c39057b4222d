import csv
import datetime
import io
import json
import random
import re
import tracemalloc

import openpyxl
import pytest

from panguan.errors import InvalidInput
from panguan.lab.tables import excel_writer, open_table, read_texts, write_table
from panguan.lab.tables.writers import OUTPUT_SUFFIXES

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "{=1}"]


@pytest.fixture
def convert_file(tmp_path):
    def convert_file(text, name, suffix, **values):
        (tmp_path / name).write_bytes(text.encode())
        table = open_table(tmp_path / name)
        with write_table(tmp_path / f"out{suffix}", list(values), table) as writer:
            for row in table:
                writer.write(values, row)
        return tmp_path / f"out{suffix}"

    return convert_file


def write_rows(suffix, columns, rows):
    file = io.BytesIO()
    with write_table(file, columns, suffix=suffix) as writer:
        for row in rows:
            writer.write(dict(zip(columns, row, strict=True)))
    file.seek(0)
    return file


def parse_csv_rows(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def read_sheet_rows(file):
    return list(openpyxl.load_workbook(file).active.values)


def test_input_columns_are_kept_and_colliding_added_columns_are_prefixed(convert_file):
    output_path = convert_file(
        "id,text,,text ,panguan_id\n007,a,x,-5,p\n8,b,c,d,e,f\n", "a.csv", ".csv", id=1, hits=["赌博"]
    )
    assert parse_csv_rows(output_path.read_bytes()) == [
        ["id", "text", "", "text ", "panguan_id", "panguan_panguan_id", "hits"],
        ["007", "a", "x", "-5", "p", "1", '["赌博"]'],
        ["8", "b", "c", "d", "e,f", "1", '["赌博"]'],
    ]


def test_jsonl_records_keep_their_source_text(convert_file):
    source_text = r'{"z": 1.10, "id": 123456789012345678901234567890, "text": "\u4f60", "e": 1E3 '
    output_path = convert_file(source_text + '}\n{"text": "cut\n{ }\n', "a.jsonl", ".jsonl", id=7, decision="pass")
    first, broken, empty = output_path.read_text(encoding="utf-8").splitlines()
    assert first == source_text + ',"panguan_id":7,"decision":"pass"}'
    assert json.loads(broken) == {"panguan_input": '{"text": "cut', "id": 7, "decision": "pass"}
    assert json.loads(empty) == {"id": 7, "decision": "pass"}


def test_late_keys_and_invalid_lines_are_written_to_csv(convert_file):
    output_path = convert_file(
        '{"text": "a"}\n' * 1500 + '{"text": "b", "late": {"k": 1}}\noops\n', "a.jsonl", ".csv", n=1
    )
    rows = parse_csv_rows(output_path.read_bytes())
    assert [rows[0], *rows[-2:]] == [["text", "late", "n"], ["b", '{"k":1}', "1"], ["oops", "", "1"]]


def test_csv_cells_never_become_formulas():
    texts = FORMULAS[:-1]
    rows = parse_csv_rows(write_rows(".csv", ["=head"], [[cell] for cell in [*texts, -3, "-1.5", "a=b"]]).read())
    assert [cell for (cell,) in rows] == ["'=head", *("'" + text for text in texts), "-3", "-1.5", "a=b"]


def test_xlsx_cells_never_become_formulas():
    texts = [*FORMULAS, "http://example.com", "<r></r></is></c><c><f>1</f></c><c><is><r></r>"]
    sheet = openpyxl.load_workbook(write_rows(".xlsx", ["=head"], [[text] for text in texts])).active
    assert {cell.data_type for (cell,) in sheet.rows} == {"s"}
    assert [cell.replace("_x000D_", "\r") for (cell,) in sheet.values] == ["=head", *texts]


def test_xlsx_keeps_values():
    timestamp = datetime.datetime(2024, 1, 2, 3, 4, 5)
    cells = ["007", "12", -3, 1.5, True, timestamp, 10**18 + 1, float("inf"), datetime.date(1800, 1, 1), None]
    rows = read_sheet_rows(write_rows(".xlsx", list("abcdefghij"), [cells]))
    assert rows[1] == ("007", "12", -3, 1.5, True, timestamp, "1000000000000000001", "inf", "1800-01-01", None)


def test_csv_numbers_become_xlsx_numbers_only_when_they_look_the_same(convert_file):
    output_path = convert_file(
        "text,a,b,c,d,e\n007,-5,-3.50,13800138000,110101199001011234,1e5\n", "a.csv", ".xlsx", n="1"
    )
    assert read_sheet_rows(output_path)[1] == ("007", -5, -3.5, "13800138000", "110101199001011234", "1e5", "1")


def test_long_text_continues_in_overflow_cells():
    text = "长" + "😀" * 40_000
    first_chunk, next_cell, *overflow_chunks = read_sheet_rows(write_rows(".xlsx", ["text", "n"], [[text, 1]]))[1]
    assert next_cell == 1 and first_chunk.endswith("continued in C2]")
    assert all(len(chunk.encode("utf-16-le")) // 2 <= 32_767 for chunk in [first_chunk, *overflow_chunks])
    assert re.sub(r"\[续见 .*?\]", "", "".join([first_chunk, *overflow_chunks])) == text


def test_rows_over_the_sheet_limit_continue_in_a_new_sheet(monkeypatch):
    monkeypatch.setattr(excel_writer, "MAX_ROWS", 3)
    workbook = openpyxl.load_workbook(write_rows(".xlsx", ["n"], [[n] for n in range(4)]))
    assert [[cell for (cell,) in sheet.values] for sheet in workbook] == [["n", 0, 1], ["n", 2, 3]]


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
def test_any_text_round_trips(tmp_path, suffix):
    rng = random.Random(4)
    parts = [*'修a,;|"\t\r\n \0\x01\x1b\u2028\uffff😀<&\\=', "_x0041_", "\r\n"]
    texts = ["文" + "".join(rng.choices(parts, k=rng.randint(0, 12))) for _ in range(300)]
    for columns in (["text"], ["n", "text"]):
        with write_table(tmp_path / f"out{suffix}", columns) as writer:
            for text in texts:
                writer.write({"n": 1, "text": text})
        assert list(read_texts(tmp_path / f"out{suffix}")) == texts


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
def test_failed_run_leaves_the_old_file(tmp_path, suffix):
    (output_path := tmp_path / f"out{suffix}").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_table(output_path, ["a"]) as writer:
        writer.write({"a": 1})
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [output_path] and output_path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("name", "message"), [("out.xls", r"\.xlsx"), ("missing/out.csv", "cannot be written"), ("in.csv", "the input")]
)
def test_invalid_target_is_rejected_before_any_row(tmp_path, name, message):
    (tmp_path / "in.csv").write_bytes(b"text\na\n")
    with pytest.raises(InvalidInput, match=message), write_table(tmp_path / name, [], open_table(tmp_path / "in.csv")):
        pytest.fail("the target was accepted")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".txt"])
def test_memory_does_not_grow_with_the_file(tmp_path, suffix):
    def measure_peak_bytes(row_count):
        (path := tmp_path / f"in{suffix}").write_bytes(f'"{"很长的一句话。" * 30}"\n'.encode() * row_count)
        tracemalloc.start()
        try:
            table = open_table(path)
            with write_table(tmp_path / "out.csv", ["n"], table) as writer:
                for row in table:
                    writer.write({"n": 1}, row)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_bytes(2000) * 1.2 > measure_peak_bytes(10_000)
