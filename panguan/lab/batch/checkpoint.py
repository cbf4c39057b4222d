"""The file OUT.resume, which has the run id of an unfinished output. The ledger has the progress of that run."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import portalocker

from panguan.auth import generate_request_id
from panguan.errors import Conflict, InvalidInput
from panguan.lab.tables.writers import remove_partial_files


def compute_job_fingerprint(path: Path, *settings: object) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr(settings).encode())
    return digest.hexdigest()


@contextmanager
def open_checkpoint(output: Path, fingerprint: str) -> Iterator[tuple[str, bool]]:
    """Yield the run id, and whether it resumes a run with the same `fingerprint`. A normal exit ends the run."""
    path = output.with_name(output.name + ".resume")
    try:
        file = path.open("a+b")
    except OSError as error:
        raise InvalidInput(f"{output}: cannot be written: {error.strerror}") from error
    with file:
        try:
            portalocker.lock(file, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
        except portalocker.LockException:
            raise Conflict(f"Another batch is writing {output}. Wait for it, or choose another output.") from None
        file.seek(0)
        checkpoint = file.read(200).decode(errors="replace")
        if checkpoint:
            remove_partial_files(output)
        match = re.fullmatch(rf"{fingerprint} (\w+)\n", checkpoint)
        run_id = match[1] if match else generate_request_id()
        if not match:
            file.truncate(0)
            file.write(f"{fingerprint} {run_id}\n".encode())
            file.flush()
            os.fsync(file.fileno())
        yield run_id, bool(match)
        # Windows cannot delete an open file, so the checkpoint is emptied while it is still locked.
        file.truncate(0)
    with suppress(OSError):
        path.unlink()
