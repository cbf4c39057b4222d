"""Selects the policy version of a request, and creates its DecisionPipeline."""

from dataclasses import dataclass
from typing import Protocol

from panguan.auth import RequestContext
from panguan.pipeline.model_calls import LLMClients
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.rules import RuleEngine
from panguan.settings import Settings
from panguan.store.repositories import Repositories


class EngineProvider(Protocol):
    def get_engine(self, name: str, share_key: str | None = None) -> RuleEngine: ...

    def get_engine_for_version(self, name: str, version: str) -> RuleEngine: ...


@dataclass(frozen=True)
class PipelineFactory:
    settings: Settings
    store: Repositories
    llm_clients: LLMClients
    policies: EngineProvider

    def create_pipeline(self, request: RequestContext, policy_name: str, text: str | None = None) -> DecisionPipeline:
        """Under a canary, the same user, session, trace, external id or `text` always gets the same version."""
        request.caller.require_policy(policy_name)
        canary_key = request.user_id or request.session_id or request.trace_id or request.external_id or text
        engine = self.policies.get_engine(policy_name, canary_key or request.request_id)
        return DecisionPipeline(request, engine, self.settings, self.store, self.llm_clients)
