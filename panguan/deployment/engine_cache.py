"""The compiled policy versions of this process, and which of them serve requests."""

import threading
from dataclasses import replace
from typing import NamedTuple

from panguan.concurrency import run_in_threadpool
from panguan.extensions import EXTENSIONS
from panguan.policy.compiler import Policy
from panguan.policy.loader import PolicyDefinition, load_definition
from panguan.rules import RuleEngine
from panguan.store.policy_versions import Deployment, PolicyChange, PolicyVersionStore

_MAX_INACTIVE_ENGINES = 4


class ServingEngines(NamedTuple):
    active: RuleEngine
    canary: RuleEngine | None
    canary_share: float


class EngineCache:
    def __init__(self, versions: PolicyVersionStore) -> None:
        self.versions = versions
        # By policy name, like the other public dicts. Entries are immutable, so requests read them without a lock.
        self.serving: dict[str, ServingEngines] = {}
        # Why the policy's file, or a version that another process published, does not serve in this process.
        self.load_errors: dict[str, str] = {}
        self.failed_deployments: dict[str, Deployment] = {}
        # The version of each file that looks truncated. Publishing that version explicitly clears its error.
        self.suspect_versions: dict[str, str] = {}
        self._engines: dict[tuple[str, str], RuleEngine] = {}
        self._locks: dict[str, threading.RLock] = {}

    def get_lock(self, name: str) -> threading.RLock:
        return self._locks.setdefault(name, threading.RLock())

    def compile_definition(self, name: str, definition: PolicyDefinition) -> RuleEngine:
        return self._engines.get((name, definition.version)) or RuleEngine(run_in_threadpool(Policy, name, definition))

    def add_engine(self, engine: RuleEngine) -> RuleEngine:
        """Cache `engine`. The most recent inactive engines stay compiled too, so that a rollback is fast."""
        engine_key = engine.policy.name, engine.policy.ref.version
        self._engines.pop(engine_key, None)
        self._engines[engine_key] = engine
        in_use = {cached for serving in self.serving.copy().values() for cached in (serving.active, serving.canary)}
        inactive_keys = [key for key, cached in self._engines.copy().items() if cached not in in_use]
        for key in inactive_keys[:-_MAX_INACTIVE_ENGINES]:
            self._engines.pop(key, None)
        return engine

    def load_engine(self, name: str, version: str) -> RuleEngine:
        if engine := self._engines.get((name, version)):
            return engine
        definition = run_in_threadpool(load_definition, self.versions.load_source(name, version), EXTENSIONS)
        # A stored version keeps its hash, even if a secret that it reads from the environment has changed.
        return self.add_engine(self.compile_definition(name, replace(definition, version=version)))

    def serve_deployment(self, deployment: Deployment) -> None:
        """Serve a `deployment` that is already stored."""
        self._set_serving_engines(deployment.name, self._load_serving_engines(deployment))

    def apply_deployment(
        self,
        before: Deployment | None,
        after: Deployment,
        changes: list[PolicyChange],
        new_definition: PolicyDefinition | None = None,
    ) -> Deployment:
        """Store and serve `after`. Raise Conflict if the stored deployment is no longer `before`."""
        with self.get_lock(after.name):
            # Compile first, so that a version that fails to load never becomes active.
            serving = self._load_serving_engines(after)
            self.versions.update_deployment(before, after, changes, new_definition)
            self._set_serving_engines(after.name, serving)
        return after

    def _load_serving_engines(self, deployment: Deployment) -> ServingEngines:
        active = self.load_engine(deployment.name, deployment.active)
        canary = self.load_engine(deployment.name, deployment.canary) if deployment.canary else None
        return ServingEngines(active, canary, deployment.canary_share or 0.0)

    def _set_serving_engines(self, name: str, serving: ServingEngines) -> None:
        self.serving[name] = serving
        if self.failed_deployments.pop(name, None):
            self.load_errors.pop(name, None)
        versions = [engine.policy.ref.version for engine in (serving.active, serving.canary) if engine]
        if self.suspect_versions.get(name) in versions:
            del self.suspect_versions[name]
            self.load_errors.pop(name, None)
