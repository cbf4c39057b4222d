import datetime
import zipfile

import openpyxl
import pytest

from panguan.errors import InvalidInput
from panguan.lab.tables import open_table, read_labelled, read_texts

TEXTS = ["今天天气很好，出门走走。", 'He said "hi", twice']
CLEAN = 'id,正文\n1,今天天气很好，出门走走。\n2,"He said ""hi"", twice"\n'
TABS = 'id\t正文\n1\t今天天气很好，出门走走。\n2\tHe said "hi", twice\n'
SEMICOLONS = TABS.replace("\t", ";")
RECORDS = ['{"id": 1, "正文": "今天天气很好，出门走走。"}', r'{"id": 2, "正文": "He said \"hi\", twice"}']
JSONL = "\n".join(RECORDS)


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="in.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_file


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(name="in.xlsx", hidden=(), **sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / name)
        return tmp_path / name

    return write_workbook


FILE_VARIANTS = {
    "clean.csv": CLEAN,
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": SEMICOLONS,
    "tabs.csv": TABS,
    "sep.csv": "sep=;\n" + SEMICOLONS,
    "title.csv": "三月脚本\n\n" + CLEAN,
    "padded-title.csv": "三月脚本;\n;\n" + SEMICOLONS,
    "title-like-a-column.csv": "正文\n" + CLEAN,
    "metadata.csv": "导出人,小王\n日期,2024-01-01\n\n" + CLEAN,
    "note-like-a-column.csv": "内容,三月脚本,\n,,\n" + CLEAN.replace("\n", ",x\n"),
    "empty-rows.csv": "\n" + CLEAN.replace("\n2", "\n,\n  \n\n2") + ",\n",
    "empty-columns.csv": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padded.csv": CLEAN.replace("id,正文", " id ,\u3000正文 "),
    "spaced.csv": CLEAN.replace("id,", "id, ").replace("1,", "1, ").replace("2,", "2, "),
    "short-rows.csv": CLEAN.replace("正文", "正文,note,note"),
    "one-column.csv": "正文\n" + "\n".join(TEXTS),
    "one-column-quoted.csv": '正文\n今天天气很好，出门走走。\n"He said ""hi"", twice"',
    "one-column-title.csv": "三月脚本\n正文\n" + "\n".join(TEXTS),
    "unicode-text.txt": TABS,
    "really-csv.xlsx": CLEAN,
    "really-csv.jsonl": CLEAN,
    "really-jsonl.csv": JSONL,
    "lines.jsonl": JSONL + "\n\n",
    "lines.json": JSONL,
    "array.json": f"[{','.join(RECORDS)}]",
    "array.jsonl": f"[\n{RECORDS[0]},\n{RECORDS[1]}\n]\n",
    "indented.jsonl": JSONL.replace("{", "{\n  ").replace("}", "\n}"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_every_file_variant_gives_the_same_texts(write_file, name, encoding):
    path = write_file(FILE_VARIANTS[name], name, encoding)
    assert list(read_texts(path)) == list(read_texts(path, "正文")) == TEXTS


@pytest.mark.parametrize(
    ("name", "text", "texts"),
    [
        ("a.txt", "内容\n\nb, c\n", ["内容", "b, c"]),
        ("a.txt", '"quoted\n[1] note\n', ['"quoted', "[1] note"]),
        ("a.csv", "你好，世界。\n再见\n", ["你好，世界。", "再见"]),
        ("a.csv", "anything\na, b\nc\n", ["a, b", "c"]),
        ("a.csv", "正文\na,b\nc,d\ne,f\n", ["a,b", "c,d", "e,f"]),
        ("a.csv", "line\nfirst\nsecond\n内容\nlast\n", ["first", "second", "内容", "last"]),
        ("a.csv", "Prompt,TEXT\na,b\n", ["b"]),
        ("a.csv", "id,text\n", []),
        ("a.json", '["a", "b"]', ["a", "b"]),
        ("a.jsonl", '{"text": "a", "score": NaN}\n{"text": 110}', ["a", "110"]),
    ],
)
def test_no_text_is_lost_or_split(write_file, name, text, texts):
    assert list(read_texts(write_file(text, name))) == texts


@pytest.mark.parametrize(
    ("name", "text", "column", "message"),
    [
        ("a.csv", CLEAN, "正问", "Did you mean '正文'.*columns are 'id', '正文'"),
        ("a.csv", "id,备注\n1,内容\n2,好\n", None, "--column.*'id', '备注'"),
        ("a.csv", "标题\n\nid;备注\n1;a\n2;b\n", None, "'id', '备注'"),
        ("a.csv", "text,text\na,b\n", "text", "2 columns are called"),
        ("a.csv", "text,正文\na,b\n", None, "could be in any of"),
        ("a.csv", "赌博\n刷单\n", None, "a.csv:1: .*name or its first text"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,"open\n3,c\n', None, "a.csv:4: .*never closed"),
        ("a.csv", 'id,text\n1,"open\n2,b\n3,"c"\n', None, "a.csv:2: a quote"),
        ("a.csv", "id,text\n1,a,b\n", None, "a.csv:2: 3 cells under 2"),
        ("a.csv", "id,text\n1,two\nlines\n", None, "a.csv:3: .*spans lines"),
        ("a.csv", " \n", None, "empty"),
        ("a.csv", "i\0d\0,\0t\0", None, "UTF-16"),
        ("a.csv", "```csv\n" + CLEAN + "```", None, "code fence"),
        ("a.xls", "<html><table></table></html>", None, "web page"),
        ("a.xlsx", "PK\3\4cut off", None, "damaged"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', None, "a.json:2: not valid JSON"),
        ("a.json", '{"items": [{"text": "a"}]}', None, "is a list"),
        ("a.jsonl", '{"text": "a"}\n{"text": null}', None, "a.jsonl:2: .*no 'text'"),
        ("a.txt", "hello\n", "正文", "no column '正文'"),
    ],
)
def test_ambiguous_or_invalid_files_are_rejected_with_the_cause(write_file, name, text, column, message):
    with pytest.raises(InvalidInput, match=message):
        list(read_texts(write_file(text, name), column))


def test_row_line_numbers_match_the_file(write_file):
    long_text = "长" * 200_000
    table = open_table(write_file(f'标题\n\nid,text,,id\n007,"a\r\nb",x,1\n\n8,{long_text},,2\n'))
    assert table.raw_header == ["id", "text", "", "id"]
    assert [(row.line, *row.cells.values()) for row in table] == [
        (4, "007", "a\r\nb", "x", "1"),
        (7, "8", long_text, "", "2"),
    ]


def test_invalid_record_does_not_affect_other_records(write_file):
    lines = ['{"text": "cut', '{"text": "a"}', "[1]", r'{"text": "\ud83d"}', "[" * 100_000, '{"text": "b"}']
    rows = list(open_table(write_file("\n".join(lines), "a.jsonl")))
    assert [row.cells for row in rows if row.error is None] == [{"text": "a"}, {"text": "b"}]
    assert [row.line for row in rows if row.error and f"a.jsonl:{row.line}: " in row.error] == [1, 3, 4, 5]


def test_key_that_first_appears_late_can_be_named(write_file):
    assert open_table(write_file('{"a": 1}\n' * 2000 + '{"b": "x"}', "a.jsonl"), ["b"]).header == ["a", "b"]


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
def test_progress_rises_to_one(write_file, name):
    table = open_table(write_file('"一行不长不短的文字。"\n' * 5000, name))
    progress_values = [table.progress for _ in table]
    assert progress_values == sorted(progress_values)
    assert progress_values[0] < 0.1 and 0.4 < progress_values[2500] < 0.6 and table.progress == 1


def test_error_uses_the_original_name_of_an_upload(write_file):
    with pytest.raises(InvalidInput, match=r"^脚本\.csv: no column"):
        open_table(write_file(CLEAN, "tmp123"), ["x"], name="脚本.csv")


def test_workbook_cells_keep_their_types_and_row_numbers(write_workbook):
    day = datetime.date(2024, 1, 2)
    rows = [[], [], [None, "标题"], [None, "id", "正文", "day"], [None, "007", 110, day], [], [None, 1.5, "#N/A"]]
    table = open_table(write_workbook("wrong.csv", 说明=[["读我"]], 数据=rows))
    assert [(row.line, *row.cells.values()) for row in table] == [(5, "007", 110, day), (7, 1.5, "#N/A", "")]
    assert [table.text(row, "正文") for row in table] == ["110", "#N/A"]


def test_two_data_sheets_require_the_sheet_option(write_workbook):
    sheets = {"一月": [["text"], ["a"]], "二月": [["text"], ["b"]]}
    with pytest.raises(InvalidInput, match=r"'一月', '二月'.*--sheet"):
        open_table(write_workbook(**sheets))
    with pytest.raises(InvalidInput, match="no sheet '三月'"):
        open_table(write_workbook(**sheets), sheet="三月")
    assert list(read_texts(write_workbook(**sheets), sheet="二月")) == ["b"]
    assert list(read_texts(write_workbook(hidden=["二月"], **sheets))) == ["a"]


def test_ods_is_read(tmp_path):
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p>'
        "</table:table-cell></table:table-row>"
        for text in ["正文", "你好"]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<o><table:table table:name="S">{rows}</table:table></o>')
    assert list(read_texts(tmp_path / "a.ods")) == ["你好"]


@pytest.mark.parametrize(
    "pair",
    [
        "1/0",
        "1.0/0.0",
        "TRUE/false",
        "Yes/No",
        "是/否",
        "unsafe/safe",
        "review/pass",
        "拒绝/通过",
        "违规/ 正常",
        "１/０",
    ],
)
def test_common_label_spellings_are_parsed(write_file, pair):
    path = write_file("text,标签\na,{}\nb,{}\n".format(*pair.split("/")))
    assert list(read_labelled(path)) == [(2, "a", True), (3, "b", False)]


def test_label_without_text_is_rejected(write_file):
    with pytest.raises(InvalidInput, match=r"in\.csv:3: a label with no text"):
        list(read_labelled(write_file("id,text,label\n1,a,1\n合计,,1\n")))


def test_sheet_with_a_stray_last_cell_is_rejected(write_workbook):
    workbook = openpyxl.load_workbook(path := write_workbook(data=[["text"], ["a"]]))
    workbook["data"]["XFD1048576"] = "x"
    workbook.save(path)
    with pytest.raises(InvalidInput, match="stray cells"):
        open_table(path)


def test_yes_under_a_heading_such_as_safe_is_harmless(write_file):
    path = write_file('{"text": "a", "is_safe": true}\n{"text": "b", "is_safe": 0}', "a.jsonl")
    assert list(read_labelled(path, label="is_safe")) == [(1, "a", False), (2, "b", True)]


@pytest.mark.parametrize("label", ["2", "0.5", "1,000", "maybe", ""])
def test_unknown_labels_are_rejected(write_file, label):
    with pytest.raises(InvalidInput, match=r"in\.csv:3: .*label"):
        list(read_labelled(write_file(f"text;label\na;1\nb;{label}\n")))


def test_numeric_column_name_does_not_select_a_data_row_as_the_header(write_file):
    with pytest.raises(InvalidInput, match="正文"):
        open_table(write_file(CLEAN), ["2"])
