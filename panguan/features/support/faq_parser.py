"""Splits a Markdown or text document into passages: a heading or a question, with the sentences below it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from panguan.features.support.reply_validator import split_sentences

_MARKDOWN_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
_YAML_HEADER_PATTERN = re.compile(r"\A\s*---[ \t]*\n(?:[\w-]+:.*\n)(?:.+\n)*?---[ \t]*\n")
_INVISIBLE_CHARACTER_PATTERN = re.compile("[\u200b\u200c\u200d\u2060\ufeff\x00\x1a]")
# Chinese documents often have no space, or a full-width space, after the `#` of a heading.
_HEADING_PATTERN = re.compile(r"^[^\S\n]*([#＃]{1,6})[^\S\n]*(?=[^#＃\s])", re.MULTILINE)
_QUESTION_PATTERN = re.compile(r"(?:(?:[QqＱ]|问题?)\s*\d*\s*[:：.、]\s*(.+)|(?:\d+[.、]\s*)?([^。]{2,40}[?？]))")
_ANSWER_PREFIX_PATTERN = re.compile(r"^(?:[AaＡ]|回?答案?)\s*\d*\s*[:：]\s*")
_TERMINAL_PUNCTUATION = tuple("。！？；：!?;:.”」』")


class Passage(NamedTuple):
    file_name: str
    title: str
    sentences: list[str]


def parse_passages(file_name: str, text: str) -> list[Passage]:
    text = _YAML_HEADER_PATTERN.sub("", _INVISIBLE_CHARACTER_PATTERN.sub("", text))
    text = _HEADING_PATTERN.sub(lambda match: "#" * len(match[1]) + " ", text)
    passages: list[Passage] = []
    for is_title, block in _iter_blocks(_MARKDOWN_PARSER.parse(text)):
        if is_title:
            passages.append(Passage(file_name, block, []))
        elif passages and passages[-1].title:
            passages[-1].sentences.extend(split_sentences(block))
        else:
            # Before the first title, each paragraph is a separate passage.
            passages.append(Passage(file_name, "", split_sentences(block)))
    return [passage for passage in passages if passage.sentences]


def _iter_blocks(tokens: list[Token]) -> Iterator[tuple[bool, str]]:
    """Yield (is_title, text) for each heading, question, paragraph, list item and table row."""
    header: list[str] = []
    row: list[str] = []
    for previous, token in pairwise(tokens):
        if token.type == "tr_close":
            if previous.type == "th_close":
                header = row
            elif title := _parse_question(row[0]):
                yield from [(True, title), (False, _ensure_terminal_punctuation("，".join(row[1:])))]
            else:
                cells = (f"{name}：{cell}" for name, cell in zip(header, row, strict=True) if cell)
                yield False, _ensure_terminal_punctuation("，".join(cells))
            row = []
        elif token.type == "inline":
            text = _extract_inline_text(token)
            if previous.type in ("th_open", "td_open"):
                row.append(text)
            elif previous.type == "heading_open" or re.fullmatch(r"\*\*[^*。]+\*\*|【[^】]+】", token.content):
                yield True, _parse_question(text) or text
            else:
                yield from _split_paragraph(text)


def _split_paragraph(text: str) -> Iterator[tuple[bool, str]]:
    body = ""
    for line in map(str.strip, text.split("\n")):
        continues_sentence = body and not body.endswith(_TERMINAL_PUNCTUATION) and line.endswith(("?", "？"))
        if not continues_sentence and (title := _parse_question(line)):
            yield from [(False, _ensure_terminal_punctuation(body)), (True, title)]
            body = ""
        else:
            body += " " * (body[-1:].isascii() and line[:1].isascii()) + _ANSWER_PREFIX_PATTERN.sub("", line)
    yield False, _ensure_terminal_punctuation(body)


def _parse_question(line: str) -> str | None:
    match = _QUESTION_PATTERN.fullmatch(line)
    return (match[1] or match[2]) if match else None


def _ensure_terminal_punctuation(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith(_TERMINAL_PUNCTUATION) else text + ("." if text.isascii() else "。")


def _extract_inline_text(inline: Token) -> str:
    parts, strikethrough_depth = [], 0
    for child in inline.children or ():
        strikethrough_depth += {"s_open": 1, "s_close": -1}.get(child.type, 0)
        if child.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif child.type in ("text", "code_inline") and not strikethrough_depth:
            # Markdown does not remove the `**` if bold text ends in Chinese punctuation.
            parts.append(child.content.replace("**", ""))
    return " ".join(filter(None, re.split(r"[^\S\n]+", "".join(parts))))
