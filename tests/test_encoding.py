import random

import pytest

from panguan.encoding import decode_bytes, open_text, read_text
from panguan.errors import InvalidInput

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030"]
TEXTS = [
    "",
    "赌博",
    "赌博\r\n代开发票\r\n",
    "evaluation:\n  risk_words: [赌博, 刷单]\n",
    "人，\n",
    "😀🔥💰" * 10 + "加我微信",
    "★☆→①■※！？……" * 5 + "加微信",
    "# coding: gbk\n修仙",
]


def read_streamed(path):
    with open_text(path) as file:
        return file.read()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", TEXTS)
def test_small_files_read_the_same_in_every_encoding(tmp_path, text, encoding):
    path = tmp_path / "words.txt"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == read_streamed(path) == text


@pytest.mark.parametrize("text", ["賭博\r\n詐騙\r\n洗錢\r\n", "編號,劇情\n1,她回到家鄉，發現父親留下的祕密。\n"])
def test_big5_is_not_read_as_gbk(tmp_path, text):
    (path := tmp_path / "words.txt").write_bytes(text.encode("cp950"))
    assert read_text(path) == read_streamed(path) == text


def test_a_late_bad_byte_in_memory_names_its_line():
    with pytest.raises(InvalidInput, match=r"stdin:3: .*UTF-8"):
        decode_bytes("赌博\n毒品\n诈骗".encode()[:-1], "stdin")


def test_utf8_is_never_detected_as_gbk():
    rng = random.Random(1)
    for _ in range(500):
        text = "".join(rng.choices("赌博修仙，。😀❤️★→é°яa\n", k=rng.randint(1, 8)))
        assert decode_bytes(text.encode(), "f") == text


@pytest.mark.parametrize("encoding", [*ENCODINGS, "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_sample_may_end_inside_a_character(tmp_path, encoding, shift):
    text = "a" * shift + "修仙😀逆袭\r" * 120_000
    path = tmp_path / "big.txt"
    path.write_bytes((("\ufeff" if encoding == "utf-16-be" else "") + text).encode(encoding))
    assert read_streamed(path) == text


def test_gbk_after_a_long_ascii_start_is_recognised(tmp_path):
    text = "plain\n" * 100_000 + "禁止赌博\n"
    (path := tmp_path / "late.txt").write_bytes(text.encode("gbk"))
    assert read_streamed(path) == text


def test_late_bad_byte_names_its_line(tmp_path):
    (path := tmp_path / "mixed.txt").write_bytes("你好\ufffd\n".encode() * 50_000 + "赌博\n".encode("gbk") + b"end\n")
    with pytest.raises(InvalidInput, match=r"mixed\.txt:50001: .*UTF-8"):
        read_streamed(path)


@pytest.mark.parametrize("read_file", [read_text, read_streamed])
def test_binary_and_missing_files_are_rejected(tmp_path, read_file):
    with pytest.raises(InvalidInput, match=r"a\.png"):
        read_file(tmp_path / "a.png")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\xff\xff\x00")
    with pytest.raises(InvalidInput, match="not text"):
        read_file(tmp_path / "a.png")
