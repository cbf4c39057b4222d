"""Expands files, directories, glob patterns and in-memory rounds into logs, one at a time."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from panguan.encoding import read_text
from panguan.errors import InvalidInput
from panguan.features.board.round_parser import Round, parse_round

RoundRecords = Iterable[Mapping[str, Any]]
LogSource = str | os.PathLike[str] | RoundRecords
LogSources = LogSource | Iterable[LogSource] | Mapping[str, LogSource]
# `lab.tables.open_table`, which belongs to a higher layer. Its rows have `cells`, `line` and `error`.
TableOpener = Callable[..., Iterable[Any]]

_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MAX_IN_MEMORY_FILE_BYTES = 4 << 20
_json_decoder = msgspec.json.Decoder()


def iter_logs(
    logs: LogSources, open_table: TableOpener, on_skip: Callable[[str], None]
) -> Iterator[tuple[str, Iterator[Round]]]:
    """Yield the name and the rounds of each log. Iterating the rounds of an invalid log raises InvalidInput.

    `on_skip` receives each file in a directory that is not a log.
    """
    seen: set[int] = set()
    for name, log in _iter_named_logs(logs):
        if not isinstance(log, str | os.PathLike):
            yield name, _parse_round_records(name, log)
            continue
        for path in _expand_path(os.fspath(log), on_skip):
            # Two arguments may name one file, which is still one run.
            if (key := hash(os.path.normcase(os.path.realpath(path)))) not in seen:
                seen.add(key)
                yield path, _read_file_rounds(path, open_table)


def _iter_named_logs(logs: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(logs, Mapping):
        return ((str(name), log) for name, log in logs.items())
    if not isinstance(logs, str | os.PathLike | Iterable):
        raise InvalidInput("Give a path, a list of rounds, or a list or a dict of those.")
    items = iter([logs] if isinstance(logs, str | os.PathLike) else logs)
    head = list(islice(items, 1))
    is_single_log = head and isinstance(head[0], Mapping)
    runs: Iterable[Any] = [chain(head, items)] if is_single_log else chain(head, items)
    return ((f"run {number}", log) for number, log in enumerate(runs, 1))


def _expand_path(pattern: str, on_skip: Callable[[str], None]) -> Iterator[str]:
    # An existing file such as run[1].json is not a pattern. Path.glob would refuse an absolute pattern.
    matches = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    has_file = False
    for match in matches:
        for path in _walk_directory(match, on_skip) if Path(match).is_dir() else [match]:
            has_file = True
            yield path
    if not has_file:
        cause = "the directory contains no logs" if matches else "no such file or directory, and no file matches it"
        raise InvalidInput(f"{pattern}: {cause}.")


def _walk_directory(directory: str, on_skip: Callable[[str], None]) -> Iterator[str]:
    def raise_error(error: OSError) -> None:
        raise InvalidInput(f"{error.filename}: {error.strerror}")

    for parent, directories, files in os.walk(directory, onerror=raise_error):
        directories[:] = sorted(name for name in directories if not name.startswith("."))
        for name in directories:
            if (link := Path(parent, name)).is_symlink():
                on_skip(str(link))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.suffix.lower() in _LOG_SUFFIXES or _is_log_candidate(path):
                yield str(path)
            else:
                on_skip(str(path))


def _is_log_candidate(path: Path) -> bool:
    """Check the content, not the extension. An empty or unreadable file counts, so that its error is reported."""
    try:
        if not path.is_file():
            return True
        with path.open("rb") as file:
            # Without NUL bytes, the ASCII keys are the same in UTF-16 as in the other encodings.
            prefix = file.read(4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    except OSError:
        return True
    return not prefix or re.match(rb'[\[{].*"(user|assistant|usage)"\s*:', prefix, re.DOTALL) is not None


def _parse_round_records(name: str, records: object) -> Iterator[Round]:
    if not isinstance(records, Iterable):
        raise InvalidInput(f"{name}: not a list of rounds.")
    for number, record in enumerate(records, 1):
        yield _parse_round_with_location(record, f"{name}: round {number}")


def _read_file_rounds(name: str, open_table: TableOpener) -> Iterator[Round]:
    path, rounds = Path(name), []
    # A table reads its file three times, so it is only for a log that is large, irregular or invalid.
    with suppress(ValueError, RecursionError, msgspec.DecodeError, OSError, InvalidInput):
        if path.is_file() and path.stat().st_size <= _MAX_IN_MEMORY_FILE_BYTES:
            text = read_text(path).lstrip()
            records = _json_decoder.decode(text) if text.startswith("[") else _json_decoder.decode_lines(text)
            rounds = [parse_round(record) for record in records]
    if rounds:
        yield from rounds
        return
    for row in open_table(name, name=name):
        if row.error:
            raise InvalidInput(row.error.replace('{"content": "…"}', '{"user": "…", "assistant": "…"}'))
        yield _parse_round_with_location(row.cells, f"{name}:{row.line}")


def _parse_round_with_location(record: object, location: str) -> Round:
    try:
        return parse_round(record)
    except ValueError as error:
        raise InvalidInput(f"{location}: {error}") from None
