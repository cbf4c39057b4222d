"""Decodes the files that users supply, and detects their encoding."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

import chardet
import msgspec

from panguan.errors import InvalidInput

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs"]
_SAMPLE_BYTES = 1 << 16
# A byte below 0x30 is always a whole character in UTF-8, GB18030 and Big5, so a sample may end with one.
_POSSIBLE_MULTIBYTE_BYTES = bytes(range(0x30, 0x100))
# With the ASCII bytes that can end its last character, and one separator.
_NON_ASCII_RUN = re.compile(rb"(?:[\x80-\xff][\x00-\x7f]?)++[\x00-\x7f]?")
# Marks undecodable bytes with a lone surrogate, which valid text cannot contain, unlike U+FFFD.
_SURROGATE_ERROR_HANDLER = "panguan.surrogate"
codecs.register_error(_SURROGATE_ERROR_HANDLER, lambda error: ("\udfff", cast(UnicodeDecodeError, error).end))


def decode_bytes(data: bytes, name: str) -> str:
    with _decode_stream(BytesIO(data), name) as text_file:
        return text_file.read()


def read_text(path: Path) -> str:
    try:
        return decode_bytes(path.read_bytes(), str(path))
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from error


@contextmanager
def open_text(path: Path, name: str | None = None) -> Iterator[TextIO]:
    """Stream a file of any size, without its BOM and with its line endings unchanged. Errors refer to it as `name`."""
    name = name or str(path)
    try:
        binary_file = path.open("rb")
    except OSError as error:
        raise InvalidInput(f"{name}: {error.strerror}") from error
    with binary_file, _decode_stream(binary_file, name) as text_file:
        yield text_file


@contextmanager
def _decode_stream(binary_file: BinaryIO, name: str) -> Iterator[TextIO]:
    sample = _read_sample(binary_file)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise InvalidInput(f"{name}: not text in UTF-8, UTF-16, GBK or Big5. Save it again as UTF-8.")
    binary_file.seek(0)
    text_file = TextIOWrapper(binary_file, encoding, newline="")
    try:
        if text_file.read(1) != "\ufeff":
            text_file.seek(0)
        yield text_file
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{name}:{_find_first_undecodable_line(binary_file, encoding)}: the file starts as {encoding.upper()} but "
            "this line is not: it is damaged, or two encodings are mixed. Fix the line and save as UTF-8."
        ) from error


def _read_sample(file: BinaryIO) -> bytes:
    """Read the first non-ASCII characters, because ASCII is the same in UTF-8, GBK and Big5."""
    sample = file.read(_SAMPLE_BYTES)
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return sample[:2]
    while sample and sample.isascii():
        sample = file.read(_SAMPLE_BYTES)
    sample += file.read(_SAMPLE_BYTES) + file.readline(16 * _SAMPLE_BYTES)
    if file.read(1):
        sample = sample.rstrip(_POSSIBLE_MULTIBYTE_BYTES)
    return b"".join(_NON_ASCII_RUN.findall(sample))


def _find_first_undecodable_line(binary_file: BinaryIO, encoding: str) -> int:
    # A text stream decodes ahead in blocks, so the UnicodeDecodeError does not identify the line.
    binary_file.seek(0)
    lines = TextIOWrapper(binary_file, encoding, errors=_SURROGATE_ERROR_HANDLER)
    return next((number for number, line in enumerate(lines, 1) if "\udfff" in line), 1)


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
