"""Stores the complete source of each policy version. The database is the only record of which version is active."""

from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from panguan.database import Database, policies, policy_changes, policy_versions
from panguan.errors import Conflict, InvalidInput, NotFound
from panguan.policy.loader import PolicyDefinition
from panguan.policy.source_bundle import PolicySource
from panguan.timestamps import format_timestamp

PolicyChangeType = Literal["publish", "rollback", "canary", "promote", "drop"]


class Deployment(Struct, frozen=True):
    name: str
    active: str
    # The version of the policy's file when it was last read. The file is published only when its version changes.
    file_version: str | None = None
    canary: str | None = None
    canary_share: float | None = None


class PolicyChange(Struct, frozen=True):
    version: str
    change: PolicyChangeType
    author: str
    reason: str
    created_at: str = ""


class PolicyVersionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load_deployments(self) -> dict[str, Deployment]:
        return {row.name: Deployment(*row) for row in self._database.fetch_rows(policies.select(), is_key_lookup=True)}

    def load_source(self, name: str, version: str) -> PolicySource:
        columns = policy_versions.c
        query = sa.select(columns.source).where(columns.name == name, columns.version == version)
        if not (rows := self._database.fetch_rows(query)):
            raise _build_missing_version_error(name, version)
        return PolicySource.loads(rows[0].source)

    def list_changes(self, name: str) -> list[PolicyChange]:
        """Newest first."""
        columns = (policy_changes.c[field] for field in PolicyChange.__struct_fields__)
        query = sa.select(*columns).where(policy_changes.c.name == name).order_by(policy_changes.c.id.desc())
        return [PolicyChange(*row) for row in self._database.fetch_rows(query)]

    def find_previous_version(self, name: str) -> str | None:
        """Return the previously active version. A rollback pops the history, so the next rollback goes further back."""
        stack: list[str] = []
        for entry in reversed(self.list_changes(name)):
            if entry.change == "rollback" and entry.version in stack:
                del stack[len(stack) - stack[::-1].index(entry.version) :]
            elif entry.change in ("publish", "promote", "rollback") and stack[-1:] != [entry.version]:
                stack.append(entry.version)
        return stack[-2] if len(stack) > 1 else None

    def resolve_version_prefix(self, name: str, prefix: str) -> str:
        versions = {change.version for change in self.list_changes(name) if change.version.startswith(prefix)}
        if len(versions) > 1:
            raise InvalidInput(f'Several versions of "{name}" begin with "{prefix}": {", ".join(sorted(versions))}.')
        if not versions:
            raise _build_missing_version_error(name, prefix)
        return versions.pop()

    def update_deployment(
        self,
        expected: Deployment | None,
        deployment: Deployment,
        changes: list[PolicyChange],
        definition: PolicyDefinition | None = None,
    ) -> None:
        """Replace `expected` by `deployment`, and store `definition`. Raise Conflict if `expected` is out of date."""
        values = asdict(deployment)
        source = definition and definition.source.dumps()

        def write_deployment(connection: sa.Connection) -> None:
            statement: Any = self._database.build_upsert(policies).values(values).on_conflict_do_nothing()
            if expected:
                conditions = (policies.c[field].is_not_distinct_from(getattr(expected, field)) for field in values)
                statement = policies.update().where(*conditions).values(values)
            if connection.scalar(statement.returning(policies.c.name)) is None:
                message = f'The policy "{deployment.name}" was changed concurrently. Read it again, then retry.'
                raise Conflict(message, code="policy_changed")
            if definition:
                insert = self._database.build_upsert(policy_versions).on_conflict_do_nothing()
                connection.execute(insert, {"name": deployment.name, "version": definition.version, "source": source})
            for change in changes:
                row = asdict(change) | {"name": deployment.name, "created_at": format_timestamp()}
                connection.execute(policy_changes.insert(), row)

        self._database.write(write_deployment)


def _build_missing_version_error(name: str, version: str) -> NotFound:
    return NotFound(f'The policy "{name}" has no version {version[:40]}. `panguan policy list {name}` shows them.')
