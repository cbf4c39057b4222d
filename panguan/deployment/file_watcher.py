"""Detects when a policy's files have changed and are no longer being written."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# How long a changed file must stay unchanged before it is published, so that a partial write is never published.
DEBOUNCE_SECONDS = 0.5

# Each file's modification time in nanoseconds, size and inode; None for a missing file.
FileSignature = dict[Path, tuple[int, int, int] | None]


def read_signature(paths: Iterable[Path]) -> FileSignature:
    signature: FileSignature = dict.fromkeys(paths)
    for path in signature:
        with suppress(OSError):
            stat = path.stat()
            signature[path] = stat.st_mtime_ns, stat.st_size, stat.st_ino
    return signature


def wait_until_stable(signature: FileSignature) -> bool:
    """Sleep until the newest file is DEBOUNCE_SECONDS old, and return whether `signature` is still current."""
    ages = [time.time() - state[0] / 1e9 for state in signature.values() if state]
    # A modification time in the future comes from another machine's clock, so it is ignored.
    time.sleep(DEBOUNCE_SECONDS - min([DEBOUNCE_SECONDS, *(age for age in ages if age >= 0)]))
    return read_signature(signature) == signature


class FileWatcher:
    """Watches the files of one policy. `loaded_signature` is their state at the last load, even a failed one."""

    def __init__(self) -> None:
        self.loaded_signature: FileSignature = {}
        self._observed_signature: FileSignature = {}
        self._observed_at = 0.0
        self._skipped_signature: FileSignature = {}

    def read_current_signature(self, entry: Path) -> FileSignature:
        return read_signature({entry, *self.loaded_signature})

    def needs_reload(self, entry: Path) -> bool:
        now, signature = time.monotonic(), self.read_current_signature(entry)
        if signature != self._observed_signature:
            self._observed_signature, self._observed_at, self._skipped_signature = signature, now, {}
        is_stable = now - self._observed_at >= DEBOUNCE_SECONDS
        return is_stable and signature not in (self.loaded_signature, self._skipped_signature)

    def skip_observed_change(self) -> None:
        """Make `needs_reload` return False until the files change again."""
        self._skipped_signature = self._observed_signature
