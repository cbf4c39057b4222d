"""Redaction before storage: masks personal data, and hashes ids that look like personal data."""

import hmac
from secrets import token_hex
from typing import Any

import sqlalchemy as sa

from panguan.database import Database, secrets
from panguan.matching.personal.detector import find_personal, hide
from panguan.policy.facts import rewrite_strings
from panguan.policy.word_lists import get_field_label


class Redactor:
    def __init__(self, database: Database, enabled: bool) -> None:
        self.enabled = enabled
        self._hmac_key = _get_or_create_hmac_key(database)

    def compute_hmac(self, *parts: str | bytes) -> str:
        """The result is the same on every node of this ledger, and cannot be computed without the ledger's secret."""
        encoded = [part if isinstance(part, bytes) else part.encode("utf-8", "surrogatepass") for part in parts]
        message = b"".join(b"%d:%s" % (len(part), part) for part in encoded)
        return hmac.digest(self._hmac_key, message, "sha256").hex()[:32]

    def mask_text(self, text: str) -> str:
        return hide(text) if self.enabled else text

    def mask_json(self, value: Any) -> Any:
        return rewrite_strings(value, mask_field_text) if self.enabled else value

    def pseudonymize_id(self, value: str | None) -> str | None:
        """Return the stored form of an id. A query by id must use it too."""
        return f"hash:{self.compute_hmac('id', value)}" if value and self.enabled and find_personal(value) else value


def mask_field_text(field: str, text: str) -> str:
    if text.isascii() and text.replace("_", "").isalpha() and field.endswith("#key"):
        return text
    label = get_field_label(field)
    return hide(label + text)[len(label) :]


def _get_or_create_hmac_key(database: Database) -> bytes:
    query = sa.select(secrets.c.value).where(secrets.c.name == "digest")

    def insert_key(connection: sa.Connection) -> str:
        insert = database.build_upsert(secrets).values(name="digest", value=token_hex(32))
        connection.execute(insert.on_conflict_do_nothing())
        return str(connection.scalar(query))

    return bytes.fromhex(database.read(lambda connection: connection.scalar(query)) or database.write(insert_key))
