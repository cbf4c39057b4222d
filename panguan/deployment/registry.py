"""The policy version that serves each request."""

import zlib

from panguan.deployment.engine_cache import EngineCache, ServingEngines
from panguan.deployment.policy_files import PolicyFiles
from panguan.deployment.reloader import PolicyReloader
from panguan.errors import PolicyError
from panguan.rules import RuleEngine
from panguan.settings import Settings
from panguan.store.policy_versions import Deployment, PolicyVersionStore


class PolicyRegistry(PolicyFiles):
    def __init__(self, settings: Settings, versions: PolicyVersionStore, publishes_file_changes: bool) -> None:
        super().__init__(settings)
        self.versions = versions
        self.cache = EngineCache(versions)
        self.load_errors = self.cache.load_errors
        self.reloader = PolicyReloader(self, self.cache, publishes_file_changes)

    def get_engine_for_version(self, name: str, version: str) -> RuleEngine:
        return self.cache.load_engine(name, version)

    def get_engine(self, name: str, share_key: str | None = None) -> RuleEngine:
        """Return the active version, or the canary if `share_key` is in its share. First use publishes the file."""
        active, canary, share = self.cache.serving.get(name) or self._load_on_first_use(name)
        if canary and share_key and zlib.crc32(share_key.encode("utf-8", "surrogatepass")) < share * 2**32:
            return canary
        return active

    def get_loaded_versions(self) -> dict[str, str]:
        """Return the active version of each policy that this process has loaded."""
        return {name: serving.active.policy.ref.version for name, serving in self.cache.serving.copy().items()}

    def list_names(self) -> list[str]:
        return list(dict.fromkeys([*self.get_paths(), *self.versions.load_deployments()]))

    def get_deployment(self, name: str) -> Deployment:
        """Return the deployment that a request would use, loading the policy if necessary."""
        self.get_engine(name)
        return self.versions.load_deployments()[name]

    def get_stored_deployment(self, name: str) -> Deployment:
        """Like `get_deployment`, but without loading the active version: a rollback may be replacing a broken one."""
        self.reloader.publish_file_if_changed(name)
        if deployment := self.versions.load_deployments().get(name):
            return deployment
        if name not in (paths := self.get_paths()):
            raise self.build_unknown_policy_error(name)
        raise PolicyError(self.load_errors.get(name, f"{paths[name]} is still being written."))

    def _load_on_first_use(self, name: str) -> ServingEngines:
        if name not in self.list_names():
            raise self.build_unknown_policy_error(name)
        with self.cache.get_lock(name):
            if name not in self.cache.serving:
                self.cache.serve_deployment(self.get_stored_deployment(name))
        return self.cache.serving[name]
