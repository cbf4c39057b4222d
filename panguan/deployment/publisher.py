"""Changes that an operator requests: publish, canary, promote, drop and rollback."""

import time

from msgspec.structs import replace

from panguan.deployment.policy_files import validate_policy_name
from panguan.deployment.registry import PolicyRegistry
from panguan.deployment.reloader import FILE_AUTHOR
from panguan.errors import Conflict, InvalidInput
from panguan.evaluation.case_runner import require_passing_cases
from panguan.policy.source_bundle import PolicySource
from panguan.rules import RuleEngine
from panguan.store.policy_versions import Deployment, PolicyChange, PolicyChangeType
from panguan.timestamps import format_timestamp

# For this long after a file is saved, `publish --canary` turns its active version into a canary.
_CANARY_REVERT_WINDOW_SECONDS = 3600


class PolicyPublisher:
    def __init__(self, registry: PolicyRegistry) -> None:
        self._registry = registry
        self._cache = registry.cache
        self._versions = registry.versions

    def publish_version(
        self,
        name: str,
        source: PolicySource,
        author: str,
        reason: str,
        canary_share: float | None = None,
        base_version: str | None = None,
    ) -> RuleEngine:
        """Publish `source` if its cases pass: for all traffic, or for the fraction `canary_share` of it.

        `base_version` is the version that the change was made from. Raise Conflict if another version is active now.
        """
        validate_policy_name(name)
        if canary_share is not None and not 0 < canary_share < 1:
            raise InvalidInput(f"The canary share must be above 0 and below 1, not {canary_share}.")
        engine = self._registry.compile_candidate(name, source)
        require_passing_cases(engine)
        change_type: PolicyChangeType = "publish" if canary_share is None else "canary"
        change = PolicyChange(engine.policy.ref.version, change_type, author, reason)
        is_policy_file = bool(source.root and self._registry.find_policy_by_path(source.root / source.entry) == name)
        with self._cache.get_lock(name):
            if not is_policy_file:
                # Otherwise a pending change to the file would later overwrite this version.
                self._registry.reloader.publish_file_if_changed(name)
            try:
                self._publish_engine(engine, change, canary_share, base_version, is_policy_file)
            except Conflict:
                # A server that watches the same file may just have published it.
                self._publish_engine(engine, change, canary_share, base_version, is_policy_file)
        return engine

    def _publish_engine(
        self, engine: RuleEngine, change: PolicyChange, share: float | None, base: str | None, is_policy_file: bool
    ) -> None:
        name, version, changes = engine.policy.name, change.version, [change]
        before = self._versions.load_deployments().get(name)
        if base and before and before.active != base:
            raise Conflict(f"The active version changed from {base[:64]} to {before.active}.", code="policy_changed")
        after = Deployment(name, version, version if is_policy_file else before.file_version if before else None)
        if share is not None:
            if before is None:
                raise InvalidInput(f'The policy "{name}" has no active version, so it cannot have a canary.')
            active = before.active
            if active == version:
                active = self._get_version_before_save(name, is_policy_file)
                reason = f"{version} runs as a canary instead"
                changes.insert(0, PolicyChange(active, "rollback", change.author, reason))
            after = replace(after, active=active, canary=version, canary_share=share)
        has_changed = before is None or replace(before, file_version=after.file_version) != after
        self._cache.add_engine(engine)
        self._cache.apply_deployment(before, after, changes if has_changed else [], engine.policy.definition)

    def _get_version_before_save(self, name: str, is_policy_file: bool) -> str:
        """Saving a file publishes it for all traffic before its author can request a canary."""
        last_change, previous_version = self._versions.list_changes(name)[0], self._versions.find_previous_version(name)
        is_recent = last_change.created_at > format_timestamp(time.time() - _CANARY_REVERT_WINDOW_SECONDS)
        if not (is_policy_file and previous_version and last_change.author == FILE_AUTHOR and is_recent):
            raise InvalidInput(f'This is the active version of "{name}" already. A canary must differ from it.')
        return previous_version

    def roll_back(self, name: str, author: str, reason: str, to: str | None = None) -> Deployment:
        """Activate the version `to`. Without `to`, drop the canary if there is one, or activate the previous one."""
        before = self._registry.get_stored_deployment(name)
        if to is None and before.canary:
            return self.end_canary(name, False, author, reason)
        to = self._versions.resolve_version_prefix(name, to) if to else self._versions.find_previous_version(name)
        if to is None:
            raise InvalidInput(f'The policy "{name}" has no earlier version.')
        after = Deployment(name, to, before.file_version)
        changes = [PolicyChange(to, "rollback", author, reason)] if after != before else []
        return self._cache.apply_deployment(before, after, changes)

    def end_canary(self, name: str, promote: bool, author: str, reason: str) -> Deployment:
        before = self._registry.get_stored_deployment(name)
        if before.canary is None:
            raise InvalidInput(f'The policy "{name}" has no canary. Start one with `panguan policy publish --canary`.')
        after = Deployment(name, before.canary if promote else before.active, before.file_version)
        change = PolicyChange(before.canary, "promote" if promote else "drop", author, reason)
        return self._cache.apply_deployment(before, after, [change])
