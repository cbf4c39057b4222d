"""API keys. Only a hash of each is stored."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from secrets import token_urlsafe
from typing import Any

import sqlalchemy as sa

from panguan.auth import LOCAL_CALLER, Caller, Role
from panguan.database import Database, keys
from panguan.errors import InvalidInput, NotFound
from panguan.settings import RateLimits
from panguan.timestamps import format_timestamp

# A change to a key waits this long before it returns, so that it then applies in every process.
KEY_CACHE_TTL_SECONDS = 0.2


def hash_api_key(key: str) -> str:
    # A key is 256 random bits, so it needs no slow password hash.
    return hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()


class ApiKeyStore:
    def __init__(self, database: Database, default_limits: RateLimits) -> None:
        self._database = database
        self._default_limits = default_limits
        self._callers_by_digest: dict[str, Caller | None] = {}
        self._cache_expires_at = 0.0

    def get_callers_by_digest(self) -> dict[str, Caller | None]:
        """A revoked key maps to None, so that revoking the last key does not disable authentication."""
        now = time.monotonic()
        if now >= self._cache_expires_at:
            rows = self._database.fetch_rows(keys.select(), is_key_lookup=True)
            self._callers_by_digest = {row.digest: None if row.revoked_at else self._build_caller(row) for row in rows}
            self._cache_expires_at = now + KEY_CACHE_TTL_SECONDS
        return self._callers_by_digest

    def create_key(
        self, name: str, role: Role, *, trusted: bool = False, policies: Sequence[str] = (), **limits: int | None
    ) -> str:
        """Return the new key, which cannot be retrieved later. `limits` are those of `set_limits`."""
        if not re.fullmatch(r"[\w.@-]{1,64}", name) or name == LOCAL_CALLER.name:
            raise InvalidInput(f'A key name must be 1 to 64 letters, digits or . _ - @, and not "{LOCAL_CALLER.name}".')
        if policies and role == "reviewer":
            raise InvalidInput("A reviewer key reads and reviews every policy's decisions, so it takes no --policy.")
        key = f"pg-{token_urlsafe(32)}"
        row = {"name": name, "digest": hash_api_key(key), "role": role, "created_at": format_timestamp()}
        policies_json = json.dumps(list(policies), ensure_ascii=False) if policies else None
        insert = self._database.build_upsert(keys).values(**row, trusted=trusted, policies=policies_json, **limits)
        if not self._write_and_await_cache_expiry(insert.on_conflict_do_nothing()):
            raise InvalidInput(f'A key named "{name}" exists. Use another name, or run `panguan keys rotate {name}`.')
        return key

    def rotate_key(self, name: str) -> str:
        """Replace the key of the caller `name`, which keeps its decisions and sessions. The old key stops working."""
        key = f"pg-{token_urlsafe(32)}"
        self._update_key(name, digest=hash_api_key(key), revoked_at=None)
        return key

    def revoke_key(self, name: str) -> None:
        self._update_key(name, revoked_at=format_timestamp())

    def set_limits(self, name: str, **limits: int) -> None:
        """Takes `requests_per_minute` and `daily_tokens`. 0 resets a limit to the server's default."""
        self._update_key(name, **{column: value or None for column, value in limits.items()})

    def list_keys(self) -> list[dict[str, Any]]:
        query = sa.select(*(column for column in keys.c if column.name != "digest")).order_by(keys.c.created_at)
        rows = self._database.read(lambda connection: connection.execute(query).mappings().all())
        return [{**row, "policies": json.loads(row["policies"] or "null")} for row in rows]

    def _update_key(self, name: str, **values: Any) -> None:
        if not self._write_and_await_cache_expiry(keys.update().where(keys.c.name == name).values(**values)):
            raise NotFound(f'No key is named "{name}". `panguan keys list` shows them.')

    def _write_and_await_cache_expiry(self, statement: Any) -> bool:
        changed_name = self._database.write(lambda connection: connection.scalar(statement.returning(keys.c.name)))
        time.sleep(KEY_CACHE_TTL_SECONDS)
        return changed_name is not None

    def _build_caller(self, row: Any) -> Caller:
        policies = tuple(json.loads(row.policies)) if row.policies else None
        rate = row.requests_per_minute or self._default_limits.requests_per_minute
        budget = row.daily_tokens or self._default_limits.daily_tokens
        return Caller(row.name, row.role, row.trusted, policies, rate, budget)
