"""How two versions of a policy differ, file by file."""

import difflib
from typing import Literal

from msgspec import Struct

from panguan.concurrency import run_in_threadpool
from panguan.policy.source_bundle import PolicySource

MAX_DIFF_LINES = 2_000
_MAX_LINE_LENGTH = 1_000
_ENVIRONMENT_FILE_NAME = "(environment)"
_Status = Literal["added", "removed", "changed"]


class FileDiff(Struct):
    name: str
    status: _Status
    added: int
    removed: int
    # A unified diff with no file header: each line starts with @, +, - or a space. At most MAX_DIFF_LINES.
    lines: list[str]
    truncated: bool = False


def diff_sources(old: PolicySource | None, new: PolicySource) -> list[FileDiff]:
    """Return the files that differ, without settings or credentials. A source on disk must already be loaded."""
    return run_in_threadpool(_compute_file_diffs, old, new)


def _compute_file_diffs(old: PolicySource | None, new: PolicySource) -> list[FileDiff]:
    before, after = _get_file_texts(old) if old else {}, _get_file_texts(new)
    if old and old.entry not in after and new.entry not in before:
        before[new.entry] = before.pop(old.entry)
    files = (_diff_file(name, before.get(name), after.get(name)) for name in after | before)
    return [file for file in files if file.lines or file.status != "changed"]


def _get_file_texts(source: PolicySource) -> dict[str, str]:
    stored = PolicySource.loads(source.dumps())
    variables = "\n".join(f"{name}={value}" for name, value in sorted(stored.variables.items()))
    return stored.files | ({_ENVIRONMENT_FILE_NAME: variables} if variables else {})


def _diff_file(name: str, before: str | None, after: str | None) -> FileDiff:
    old, new = ((text or "").strip("\n").splitlines() for text in (before, after))
    lines = [] if old == new else list(difflib.unified_diff(old, new, lineterm=""))[2:]
    status: _Status = "added" if before is None else "removed" if after is None else "changed"
    added_count, removed_count = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    shown = [line[:_MAX_LINE_LENGTH] + "…" * (len(line) > _MAX_LINE_LENGTH) for line in lines[:MAX_DIFF_LINES]]
    return FileDiff(name, status, added_count, removed_count, shown, len(lines) > MAX_DIFF_LINES)
