"""decision.log: one JSON line per decision. It contains no subject text, and so omits reasons, which can quote it."""

import logging
from pathlib import Path

import msgspec
from concurrent_log_handler import ConcurrentRotatingFileHandler
from msgspec import Raw, Struct

from panguan.database import WriteUnit
from panguan.errors import PolicyError
from panguan.settings import LogSettings

_REQUIRED_COLUMNS = (
    *("request_id", "created_at", "policy", "policy_version", "stage", "source", "caller", "decision", "action"),
    *("total_score", "hit_risk_words", "hit_keywords", "rules_ms"),
)
_OPTIONAL_COLUMNS = "external_id trace_id model prompt_version prompt_tokens completion_tokens cost model_ms".split()


class _LoggedFinding(Struct, omit_defaults=True, gc=False):
    rule: str
    action: str | None
    start: int | None = None
    end: int | None = None
    via: str | None = None
    shadow: bool = False
    overruled: bool = False


_decode_findings = msgspec.json.Decoder(list[_LoggedFinding]).decode
_encode_lines = msgspec.json.Encoder().encode_lines


class DecisionLog:
    def __init__(self, settings: LogSettings, base_directory: Path) -> None:
        self.path = base_directory / settings.file
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PolicyError(f"log.file: cannot create the directory {self.path.parent}: {error.strerror}.") from None
        # Several processes write and rotate the same file.
        self._handler = ConcurrentRotatingFileHandler(
            self.path, maxBytes=int(settings.max_megabytes * 2**20), backupCount=settings.backups, encoding="utf-8"
        )

    def write_decisions(self, units: list[WriteUnit]) -> None:
        lines = []
        for unit in units:
            if row := unit.decision_row:
                line: dict[str, object] = {"id": unit.decision_id}
                for name in _REQUIRED_COLUMNS:
                    line[name] = row[name]
                for name in _OPTIONAL_COLUMNS:
                    if row[name] is not None:
                        line[name] = row[name]
                line["scores"], line["weighted"] = Raw(row["scores"]), Raw(row["weighted"])
                line["findings"] = _decode_findings(row["findings"])
                lines.append(line)
        if lines:
            self._handler.emit(logging.makeLogRecord({"msg": _encode_lines(lines)[:-1].decode()}))

    def close(self) -> None:
        self._handler.close()
