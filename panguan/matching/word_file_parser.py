"""Parses word list files."""

import re

_CELL = re.compile(r'[ \u3000]*"((?:[^"\n]|"")*)"[ \u3000]*(?=[,，、;；|\t]|$)|([^,，、;；|\t]+)')
_PADDING = re.compile(r"^[\s\ufeff\u200b]+|(?<![\s\ufeff\u200b])[\s\ufeff\u200b]+$")
# Excel reads this first line as the name of the delimiter, and some exports write it.
_DELIMITER_HINT = re.compile(r"sep=.?")
_TRAILING_COMMENT = re.compile(r'\s#\s[^"]*$')
# A space may be part of an entry (代开 发票), but four or more space-separated Chinese words are a list.
_SPACED_WORDS = re.compile(r"[\u3400-\u9fff]{2,}(?:\s+[\u3400-\u9fff]{2,}){3,}")


def parse_words(text: str) -> list[str]:
    """The distinct words in order. Newlines, commas, semicolons, bars and tabs delimit them, with CSV quoting."""
    words = []
    for line in map(_strip_padding, text.replace("\xa0", " ").splitlines()):
        if not line.startswith(("#", "```")) and not _DELIMITER_HINT.fullmatch(line):
            for quoted, unquoted in _CELL.findall(_TRAILING_COMMENT.sub("", line)):
                cell = _strip_padding(quoted.replace('""', '"') or unquoted)
                words += cell.split() if unquoted and _SPACED_WORDS.fullmatch(cell) else [cell]
    return [word for word in dict.fromkeys(words) if word]


def _strip_padding(text: str) -> str:
    return _PADDING.sub("", text)
