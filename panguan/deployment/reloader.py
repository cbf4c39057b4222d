"""Publishes changed policy files, and follows the versions that other processes publish."""

import logging
from contextlib import suppress

from msgspec.structs import replace

from panguan.concurrency import run_in_threadpool
from panguan.deployment.engine_cache import EngineCache
from panguan.deployment.file_watcher import FileSignature, FileWatcher, read_signature, wait_until_stable
from panguan.deployment.policy_files import PolicyFiles
from panguan.deployment.truncation_check import detect_truncation
from panguan.errors import Conflict, NotFound, PanguanError, PolicyError
from panguan.evaluation.case_runner import require_passing_cases
from panguan.extensions import EXTENSIONS
from panguan.policy.loader import PolicyDefinition, load_definition
from panguan.policy.source_bundle import PolicySource
from panguan.rules import RuleEngine
from panguan.store.policy_versions import Deployment, PolicyChange

# The author of the versions that are published from a changed file.
FILE_AUTHOR = "file"
_log = logging.getLogger(__name__)


class PolicyReloader:
    def __init__(self, policy_files: PolicyFiles, cache: EngineCache, publishes_file_changes: bool) -> None:
        """Nodes that share a database have different files. They disable `publishes_file_changes`, so that a file
        can add a new policy but not change one.
        """
        self._policy_files = policy_files
        self._cache = cache
        self._versions = cache.versions
        self._watchers: dict[str, FileWatcher] = {}
        self.publishes_file_changes = publishes_file_changes
        self.failure_count = 0

    def poll_changes(self) -> None:
        """Publish the changed files that are stable, and load the versions that other processes have published."""
        self._poll_files()
        for deployment in filter(self._is_outdated, self._versions.load_deployments().values()):
            self._reload_deployment(deployment.name)

    def _poll_files(self) -> None:
        cache, files = self._cache, self._policy_files
        user_paths, paths = files.get_paths(include_shipped=False), files.get_paths()
        for name, path in paths.items():
            watcher = self._watchers.setdefault(name, FileWatcher())
            if (name in user_paths or name in cache.serving) and watcher.needs_reload(path):
                if name in cache.serving or name in cache.load_errors or not files.matches_shipped_file(path):
                    self.publish_file_if_changed(name)
                else:
                    # An unedited copy of a shipped policy is loaded on first use, to save time and memory.
                    watcher.skip_observed_change()
        for name in cache.load_errors.keys() - paths.keys() - cache.failed_deployments.keys():
            cache.load_errors.pop(name, None)

    def _is_outdated(self, deployment: Deployment) -> bool:
        if (serving := self._cache.serving.get(deployment.name)) is None:
            return False
        if failed_deployment := self._cache.failed_deployments.get(deployment.name):
            return deployment != failed_deployment
        active, canary, share = serving
        expected = deployment.active, deployment.canary, deployment.canary_share or 0.0
        return (active.policy.ref.version, canary and canary.policy.ref.version, share) != expected

    def _reload_deployment(self, name: str) -> None:
        with self._cache.get_lock(name):
            deployment = self._versions.load_deployments()[name]
            try:
                self._cache.serve_deployment(deployment)
            except (PolicyError, NotFound) as error:
                self._cache.failed_deployments[name] = deployment
                self._record_load_error(name, f"The published version does not load here: {error.message}")

    def publish_file_if_changed(self, name: str) -> None:
        """Publish the policy's file if it changed since it was last loaded. An invalid file changes nothing."""
        if (path := self._policy_files.get_paths().get(name)) is None:
            return
        with self._cache.get_lock(name):
            watcher = self._watchers.setdefault(name, FileWatcher())
            signature = watcher.read_current_signature(path)
            if signature != watcher.loaded_signature:
                # Every worker detects the change. The first one publishes it, and the others retry at the next poll.
                with suppress(Conflict):
                    watcher.loaded_signature = self._sync_file(name, self._policy_files.open_source(path), signature)

    def _sync_file(self, name: str, source: PolicySource, initial_signature: FileSignature) -> FileSignature:
        """Load and publish `source`, or record its error. Return the signature of the files as they were read."""
        signature = None
        self._cache.suspect_versions.pop(name, None)
        try:
            definition = run_in_threadpool(load_definition, source, EXTENSIONS)
            signature = _get_signature_at_load(source, initial_signature)
            self._publish_file(name, definition, signature)
            if name not in self._cache.failed_deployments:
                self._cache.load_errors.pop(name, None)
        except PolicyError as error:
            self._record_load_error(name, error.message)
        except PanguanError:
            raise
        except Exception as error:
            self._record_load_error(name, f"{source.entry}: {error!r}")
        return signature or _get_signature_at_load(source, initial_signature)

    def _publish_file(self, name: str, definition: PolicyDefinition, signature: FileSignature) -> None:
        version, before = definition.version, self._versions.load_deployments().get(name)
        if before and (before.file_version == version or not self.publishes_file_changes):
            return
        engine = self._cache.compile_definition(name, definition)
        require_passing_cases(engine)
        if before and not wait_until_stable(signature):
            raise Conflict("The file is still being written.")
        if before and (warning := self.get_truncation_warning(before, engine)):
            self._cache.suspect_versions[name] = version
            raise PolicyError(warning)
        after = Deployment(name, version, version)
        reason = f"{definition.source.entry} {'changed' if before else 'was added'}"
        if overwritten := before and self._find_overwritten_change(before, version):
            reason += f"; it replaces {overwritten.version}, which {overwritten.author} published from elsewhere"
            _log.warning('The policy "%s": %s. `panguan policy diff %s` shows what changed.', name, reason, name)
        changes = [PolicyChange(version, "publish", FILE_AUTHOR, reason)]
        if before and before.canary:
            if before.canary == before.file_version and version != before.active:
                # The file is the canary, so an edit to it replaces the canary.
                after = replace(before, file_version=version, canary=version)
                changes = [PolicyChange(version, "canary", FILE_AUTHOR, reason)]
            elif version == before.active:
                changes = [PolicyChange(before.canary, "drop", FILE_AUTHOR, reason)]
        elif before and before.active == version:
            changes = []
        self._cache.add_engine(engine)
        self._cache.apply_deployment(before, after, changes, definition)
        if before and changes:
            _log.info('The policy "%s": %s of version %s.', name, changes[0].change, changes[0].version)

    def _find_overwritten_change(self, before: Deployment, version: str) -> PolicyChange | None:
        """Return the change that the file's `version` overwrites, if it was published from the console or a copy."""
        if before.active in (before.file_version, version) or (before.canary and before.canary == before.file_version):
            return None
        changes = (change for change in self._versions.list_changes(before.name) if change.version == before.active)
        change = next(changes, None)
        return change if change and change.change in ("publish", "promote") and change.author != FILE_AUTHOR else None

    def get_truncation_warning(self, deployment: Deployment, engine: RuleEngine) -> str | None:
        """Return why the file that `engine` was compiled from must be published explicitly, or None."""
        if engine.policy.ref.version in (deployment.active, deployment.canary):
            return None
        old_source = self._versions.load_source(deployment.name, deployment.file_version or deployment.active)
        warning = run_in_threadpool(detect_truncation, old_source, engine.policy)
        return warning and f"{warning} If that is intended, run `panguan policy publish {deployment.name}`."

    def _record_load_error(self, name: str, message: str) -> None:
        self._cache.load_errors[name] = message
        self.failure_count += 1
        if name in self._versions.load_deployments():
            _log.error('The policy "%s" keeps its last good version:\n%s', name, message)


def _get_signature_at_load(source: PolicySource, initial_signature: FileSignature) -> FileSignature:
    """Prefer `initial_signature`, which was taken before the read, so that a save during the read is not missed."""
    return {path: initial_signature.get(path, state) for path, state in read_signature(source.watched_paths).items()}
