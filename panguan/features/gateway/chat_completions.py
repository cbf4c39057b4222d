"""A chat completion: judge the request, call the model, judge its choices, and record before the response ends."""

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from panguan.auth import RequestContext
from panguan.errors import InvalidInput
from panguan.features.gateway.choice_filter import ChoiceFilter, build_withheld_choice
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.request_filter import evaluate_request_messages
from panguan.features.gateway.stream_filter import requires_buffering
from panguan.llm_client import Choice, LLMClient, ModelError, Usage
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.model_calls import ModelCall

# In its context, a wait for the model raises ClientDisconnectedError as soon as the client disconnects.
DisconnectWatcher = Callable[[], AbstractContextManager[None]]


class _Message(Struct):
    role: str
    content: str | list[str | dict[str, Any]] | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _ResponseFormat(Struct):
    type: str | None = None


class _ChatRequest(Struct):
    """The parameters that the gateway reads. It forwards all others unchanged."""

    messages: Annotated[list[_Message], Meta(min_length=1, max_length=4096)]
    model: str | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    response_format: _ResponseFormat | None = None
    safety_identifier: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    user: str | None = None


class ChatCompletionHandler:
    """Call `run_completion` or iterate `stream_choices`. `final_choices` then has each choice's unreleased part."""

    def __init__(
        self,
        pipelines: PipelineFactory,
        request_context: RequestContext,
        policy_name: str | None,
        body: dict[str, Any],
        watch_disconnect: DisconnectWatcher,
    ) -> None:
        try:
            request = msgspec.convert(body, _ChatRequest)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"{str(error)[:300]}.") from None
        user_id = request.user or request.safety_identifier
        request_context = msgspec.structs.replace(request_context, user_id=user_id[:200] if user_id else None)
        self.enforcement = Enforcement(pipelines, request_context, policy_name)
        self.is_streaming = bool(request.stream)
        self.include_usage = bool(request.stream_options and request.stream_options.include_usage)
        self.model = request.model or pipelines.settings.llm.model
        self.usage = Usage()
        self.final_choices: list[Choice] = []
        self._body = body
        self._watch_disconnect = watch_disconnect
        is_incremental = self.is_streaming and not requires_buffering(self.enforcement.policy)
        is_json = bool(request.response_format and request.response_format.type in ("json_object", "json_schema"))
        indexes = range(request.n or 1)
        self._filters = {index: ChoiceFilter(self.enforcement, index, is_incremental, is_json) for index in indexes}
        self._received_indexes: set[int] = set()

    def run_completion(self) -> None:
        if not self._filter_request():
            return
        with self._call_model() as model_call:
            with self._watch_disconnect():
                response = model_call.track_response(model_call.client.chat(self._body))
            self._feed_choices(response.choices)

    def stream_choices(self) -> Generator[list[Choice]]:
        """Yield the deltas that can be released as the model's chunks arrive. A list can be empty.

        The first list is empty, and is yielded once the model has accepted the request. Closing the generator closes
        the model's stream and records what was received.
        """
        if not self._filter_request():
            yield []
            return
        with self._call_model() as model_call:
            with self._watch_disconnect():
                chunks = model_call.client.stream(self._body)
            with chunks:
                yield []
                while not self._should_stop_reading():
                    with self._watch_disconnect():
                        chunk = next(chunks, None)
                    if chunk is None:
                        break
                    self.model = model_call.track_response(chunks).model
                    self._feed_choices(chunk.choices)
                    # One scan covers all buffered chunks, so a busy server does less work per chunk.
                    if not chunks.has_buffered_event:
                        yield self._release_choices()
                yield self._release_choices()

    @contextmanager
    def _call_model(self) -> Iterator[ModelCall]:
        """Judge and record the choices that the block receives, also after a failure or a client disconnect."""
        pipeline = self.enforcement.pipeline
        try:
            with pipeline.call_model(self._body["messages"]) as model_call:
                model_call.model = self.model
                try:
                    yield model_call
                except Exception, GeneratorExit:
                    self._judge_choices(model_call, is_aborted=True)
                    pipeline.commit_decisions()
                    raise
                if not (final_choices := self._judge_choices(model_call)):
                    raise ModelError("model_bad_reply", f"no choice has an index below n={len(self._filters)}")
        finally:
            # Outside `call_model`, so that the decisions on the request are recorded when it refuses the call.
            pipeline.commit_decisions()
        self.model, self.usage, self.final_choices = model_call.model or self.model, model_call.usage, final_choices

    def _judge_choices(self, model_call: ModelCall, is_aborted: bool = False) -> list[Choice]:
        return [self._filters[index].judge_choice(model_call, is_aborted) for index in sorted(self._received_indexes)]

    def _filter_request(self) -> bool:
        if evaluate_request_messages(self.enforcement, self._body["messages"], self._body):
            return True
        self.enforcement.pipeline.commit_decisions()
        self.usage = Usage(0, 0)
        self.final_choices = [build_withheld_choice(self.enforcement, index) for index in self._filters]
        return False

    def _feed_choices(self, deltas: list[Choice]) -> None:
        for delta in deltas:
            if choice_filter := self._filters.get(delta.index):
                self._received_indexes.add(delta.index)
                choice_filter.add_delta(delta)

    def _release_choices(self) -> list[Choice]:
        return [delta for choice_filter in self._filters.values() if (delta := choice_filter.release_delta())]

    def _should_stop_reading(self) -> bool:
        filters = self._filters.values()
        return any(choice.is_rejected for choice in filters) and all(choice.is_finished for choice in filters)


def list_models(client: LLMClient) -> list[str]:
    try:
        return client.list_models()
    except ModelError as error:
        # Some providers serve completions but no list.
        if error.code == "model_not_found" and client.settings.model:
            return [client.settings.model]
        raise
