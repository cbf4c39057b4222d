"""The configured model clients, and the accounting of one model call."""

from time import perf_counter
from typing import Any, Protocol

from panguan.errors import PanguanError, Unavailable
from panguan.llm_client import LLMClient, ModelError, Usage
from panguan.settings import Settings
from panguan.store.token_budgets import ModelCallInfo
from panguan.validation import format_suggestion


class LLMClients:
    """One client for the `llm` settings, and one for each entry of `llm.profiles`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        profiles = [] if settings.missing_model_reason else [(None, settings.llm), *settings.llm.profiles.items()]
        self._clients = {name: LLMClient(model_settings) for name, model_settings in profiles}

    @property
    def is_configured(self) -> bool:
        return bool(self._clients)

    def get_client(self, profile: str | None = None) -> LLMClient:
        if not self._clients:
            reason = self._settings.missing_model_reason
            raise Unavailable(f"No model is configured: {reason}.", code="model_not_configured")
        if profile not in self._clients:
            suggestion = format_suggestion(str(profile), self._settings.llm.profiles)
            raise Unavailable(f'llm.profiles has no model named "{profile}".{suggestion}', code="model_not_configured")
        return self._clients[profile]

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


class ModelResponse(Protocol):
    @property
    def model(self) -> str: ...

    @property
    def usage(self) -> Usage: ...


class ModelCall:
    """The model name, token usage and duration of one call. `DecisionPipeline.call_model` creates it."""

    client: LLMClient

    def __init__(self, messages: Any, prompt_version: str | None) -> None:
        self.model: str | None = None
        self.usage = Usage()
        # Stored with the attempt if the call fails after the model has responded.
        self.response_text: str | None = None
        self._messages = messages
        self._prompt_version = prompt_version
        self._has_response = self.is_charged = False
        self._start_time = perf_counter()
        self._end_time: float | None = None

    def track_response[ResponseT: ModelResponse](self, response: ResponseT) -> ResponseT:
        """Take the model name and the usage from `response`, and return it. For a stream, call it for each chunk."""
        self.model, self.usage = response.model, response.usage
        self._has_response, self._end_time = True, perf_counter()
        return response

    def track_error(self, error: PanguanError) -> None:
        if isinstance(error, ModelError) and not self._has_response:
            self.usage = error.usage or Usage()
            self._has_response = error.upstream_status == 200

    def take_info(self) -> ModelCallInfo:
        """Return the call for a ledger row. Only the first result has the usage, so that tokens are charged once."""
        if self.is_charged:
            return ModelCallInfo(self.model)
        self.is_charged = True
        if self.model is None:
            # The call was refused before it started.
            return ModelCallInfo(prompt_version=self._prompt_version)
        elapsed_ms = round(((self._end_time or perf_counter()) - self._start_time) * 1000, 1)
        messages = self._messages if self._has_response else None
        return ModelCallInfo(self.model, self.usage, elapsed_ms, self._prompt_version, messages)
