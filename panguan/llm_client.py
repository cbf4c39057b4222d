"""The client for any OpenAI-compatible server. Each call has a deadline, and a failed call raises ModelError."""

import contextlib
import random
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any, cast

import msgspec
import requests
import urllib3

from panguan.errors import InvalidInput
from panguan.http_client import NETWORK_ERRORS, READ_SIZE, DeadlineAdapter, close_response
from panguan.llm import responses
from panguan.llm.errors import ModelError, classify_api_error, classify_network_error
from panguan.llm.responses import strip_reasoning
from panguan.llm.results import Choice, ToolCall, Usage, join_tool_calls, sum_usage
from panguan.llm.settings import ModelSettings
from panguan.llm.streaming import Stream

__all__ = [
    "Choice",
    "Completion",
    "LLMClient",
    "ModelError",
    "ModelSettings",
    "Stream",
    "ToolCall",
    "Usage",
    "join_tool_calls",
    "strip_reasoning",
    "sum_usage",
]

Messages = Sequence[Mapping[str, Any]]
type _Parser[T] = Callable[[urllib3.HTTPResponse], T]


class Embeddings(msgspec.Struct):
    vectors: list[list[float]]
    model: str
    usage: Usage


class Completion(msgspec.Struct):
    text: str
    finish_reason: str | None
    model: str
    usage: Usage
    elapsed_ms: float


class Reply(msgspec.Struct):
    """Other response fields are dropped, because logprobs, audio or token ids can leak the judged text."""

    id: str
    model: str
    choices: list[Choice]
    usage: Usage
    elapsed_ms: float


class LLMClient:
    """Safe to share between threads and greenlets. It opens no connection until the first call."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._adapter = DeadlineAdapter(settings.base_url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "panguan"}
        if key := settings.api_key.get_secret_value():
            self._headers["Authorization"] = f"Bearer {key}"
        self._url_by_path: dict[str, str | None] = {}

    def complete(self, messages: Messages, **params: Any) -> Completion:
        """Return the text of the first choice. `params` override the settings, and a value of None is not sent."""
        settings = self.settings
        max_tokens = params.pop("max_tokens", settings.max_tokens)
        params = {settings.max_tokens_field: max_tokens, "temperature": settings.temperature, **params}
        reply = self.chat({name: value for name, value in params.items() if value is not None} | {"messages": messages})
        choice = reply.choices[0]
        if choice.refusal or choice.finish_reason == "content_filter":
            raise ModelError("model_refused", upstream_status=200, usage=reply.usage)
        if not choice.content or choice.content.isspace():
            if choice.finish_reason == "length":
                detail = f"{'reasoning' if choice.reasoning else 'it'} used up max_tokens; raise llm.max_tokens"
            else:
                detail = "it called a tool" if choice.tool_calls else "its content is null or empty"
            raise ModelError("model_empty", detail, upstream_status=200, usage=reply.usage)
        return Completion(choice.content, choice.finish_reason, reply.model, reply.usage, reply.elapsed_ms)

    def complete_json(self, messages: Messages, **params: Any) -> tuple[dict[str, Any], Completion]:
        """Return one JSON object. The caller must validate its keys and values."""
        if not any(map(_has_json_keyword, messages)):
            # Providers reject JSON mode unless the prompt mentions JSON. Some templates allow only one system message.
            instruction = "Answer with one JSON object."
            if messages and messages[0].get("role") == "system" and isinstance(messages[0].get("content"), str):
                instruction, messages = f"{messages[0]['content']}\n{instruction}", messages[1:]
            messages = [{"role": "system", "content": instruction}, *messages]
        if self.settings.json_mode:
            params.setdefault("response_format", {"type": "json_object"})
        completion = self.complete(messages, **params)
        is_truncated = completion.finish_reason == "length"
        value = None if is_truncated else responses.extract_json_object(completion.text)
        if value is None:
            detail = "it was cut off; raise llm.max_tokens" if is_truncated else "it is not one JSON object"
            raise ModelError("model_bad_reply", detail, upstream_status=200, usage=completion.usage)
        return value, completion

    def chat(self, body: Mapping[str, Any]) -> Reply:
        """Send the request `body`. The settings add only `extra_body`, and `model` if `body` has none."""
        start_time = time.monotonic()
        request, model = self._build_request_body(body)
        request.pop("stream", None)
        request.pop("stream_options", None)
        read_chunk = partial(responses.read_complete_chunk, settings=self.settings, model=model)
        chunk = self._send_with_retries("chat/completions", request, read_chunk)
        elapsed_ms = (time.monotonic() - start_time) * 1000
        return Reply(chunk.id, chunk.model, chunk.choices, chunk.usage or Usage(), elapsed_ms)

    def stream(self, body: Mapping[str, Any]) -> Stream:
        """Like `chat`, but streamed. Only this method retries and raises HTTP errors; the Stream never retries."""
        request, model = self._build_request_body(body)
        request["stream"] = True
        options = request.get("stream_options") or {}
        if self.settings.stream_usage and isinstance(options, dict):
            request["stream_options"] = {**options, "include_usage": True}
        open_stream = partial(Stream, settings=self.settings, model=model, start_time=time.monotonic())
        return self._send_with_retries("chat/completions", request, open_stream)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector per text, in order."""
        return self.create_embeddings(texts).vectors

    def create_embeddings(self, texts: Sequence[str]) -> Embeddings:
        """Like `embed`, with the token usage. Each batch of `embedding_batch` texts is a call with its own deadline."""
        settings = self.settings
        model = settings.embedding_model or settings.model
        # `prices` applies only to the configured model.
        prices = settings.prices if model == settings.model else None
        vectors: list[list[float]] = []
        usages: list[Usage] = []
        try:
            for batch in batched(texts, settings.embedding_batch, strict=False):
                body = self._fetch_body("embeddings", {"model": model, "input": batch})
                if isinstance(body.usage, dict):
                    usages.append(responses.parse_usage({"completion_tokens": 0} | body.usage, prices) or Usage())
                vectors += body.get_vectors(len(batch), len(vectors[0]) if vectors else None)
        except ModelError as error:
            error.usage = sum_usage(usages)  # The provider charges for the earlier batches.
            raise
        return Embeddings(vectors, model, sum_usage(usages))

    def list_models(self) -> list[str]:
        """Return the ids of the server's models."""
        if (items := self._fetch_body("models", None).data) is None:
            raise ModelError("model_bad_reply", "it has no data", upstream_status=200)
        return [item.id for item in items if item.id]

    def close(self) -> None:
        self._adapter.close()

    def _build_request_body(self, body: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        request: dict[str, Any] = {**self.settings.extra_body, **body}
        if model := request.get("model") or self.settings.model:
            request["model"] = model
        return request, str(model)

    def _fetch_body(self, path: str, body: Mapping[str, Any] | None) -> responses.ResponseBody:
        return self._send_with_retries(path, body, partial(responses.read_body, settings=self.settings))

    def _prepare_request(self, path: str, body: Mapping[str, Any] | None) -> requests.PreparedRequest:
        if not self.settings.base_url:
            raise ModelError("model_not_configured")
        request = requests.PreparedRequest()
        if path not in self._url_by_path:
            base, _, query = self.settings.base_url.partition("?")
            request.prepare_url(f"{base}/{path}", query)
            self._url_by_path[path] = request.url
        request.method, request.url, request.headers = "GET", self._url_by_path[path], cast(Any, self._headers)
        if body is not None:
            try:
                request.method, request.body = "POST", msgspec.json.encode(body)
            except UnicodeError, RecursionError:
                raise InvalidInput("The request contains a lone surrogate or is nested too deeply.") from None
            request.headers = cast(Any, {**self._headers, "Content-Length": str(len(request.body))})
        return request

    def _send_with_retries[T](self, path: str, body: Mapping[str, Any] | None, parse_response: _Parser[T]) -> T:
        settings = self.settings
        deadline = time.monotonic() + settings.timeout
        request = self._prepare_request(path, body)
        attempt = 0
        while True:
            try:
                return self._send_request(request, deadline, parse_response)
            except ModelError as error:
                failure = error
            except NETWORK_ERRORS as error:
                failure = classify_network_error(error, f"llm.timeout is {settings.timeout:g} s")
            backoff_seconds = min(settings.backoff * 2**attempt, 8) * random.uniform(0.5, 1)
            delay_seconds = max(failure.retry_after or 0, backoff_seconds)
            if not failure.retryable or attempt == settings.retries or time.monotonic() + delay_seconds >= deadline:
                raise failure
            time.sleep(delay_seconds)
            attempt += 1

    def _send_request[T](self, request: requests.PreparedRequest, deadline: float, parse_response: _Parser[T]) -> T:
        remaining_seconds = max(deadline - time.monotonic(), 0.001)
        timeout: Any = urllib3.Timeout(remaining_seconds, connect=self.settings.connect_timeout, read=remaining_seconds)
        response = cast(urllib3.HTTPResponse, self._adapter.send(request, stream=True, timeout=timeout))
        try:
            if response.status == 200:
                return parse_response(response)
            body = b""
            # The status code identifies the cause even if the body never arrives.
            with contextlib.suppress(*NETWORK_ERRORS):
                body = response.read(READ_SIZE, decode_content=True)
            raise classify_api_error(body, response.status, response.headers, self.settings)
        except BaseException:
            close_response(response)
            raise


def _has_json_keyword(message: Mapping[str, Any]) -> bool:
    content = message.get("content")
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return any(isinstance(text, str) and "json" in text.lower() for text in texts)
