"""The decorator for a tool function: its call is judged before it runs, and its result before it is returned."""

import functools
import inspect
import os
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from typing import Any, cast

import msgspec

from panguan.auth import generate_request_id
from panguan.errors import InvalidInput, PanguanError
from panguan.models import Action, Decision, Verdict


class ToolStopped(PanguanError):
    """The guard prevented a tool from running or, if `ran` is true, withheld its result from the caller."""

    status = 403
    code = "tool_stopped"

    def __init__(self, message: str, decision: Decision | None = None, ran: bool = False) -> None:
        super().__init__(message)
        self.decision = decision
        self.ran = ran


class ToolRefused(ToolStopped):
    code = "tool_refused"


class ReviewRequired(ToolStopped):
    code = "review_required"


class ConfirmationRequired(ToolStopped):
    """Ask the user, then make the same call inside `guard_context(confirm_token=error.token)`."""

    code = "confirmation_required"

    @property
    def token(self) -> str | None:
        return self.decision.confirm_token if self.decision else None


class GuardFailed(ToolStopped):
    """No decision could be made or recorded. `__cause__` says why."""

    status = 503
    code = "guard_failed"


_ERROR_TYPE_BY_ACTION = {Action.CONFIRM: ConfirmationRequired, Action.ESCALATE: ReviewRequired}
_Judge = Callable[..., Decision]
_PASSTHROUGH_TYPES = (bytes, bytearray, memoryview, Decimal)
# The fields of the open `guard_context` blocks, and their lists of decisions.
_guard_state: ContextVar[tuple[Mapping[str, Any], tuple[list[Decision], ...]]] = ContextVar("guard", default=({}, ()))


@contextmanager
def guard_context(**fields: Any) -> Iterator[list[Decision]]:
    """Pass `trace_id`, `confirm_token` and facts such as `user_id` to the guarded calls of this thread or task.

    They are not tool arguments, because a model could write those. Yields the decisions made in the block.
    """
    outer_fields, collectors = _guard_state.get()
    decisions: list[Decision] = []
    reset_token = _guard_state.set(({**outer_fields, **fields}, (*collectors, decisions)))
    try:
        yield decisions
    finally:
        _guard_state.reset(reset_token)


def guard_tool[Tool: Callable[..., Any]](
    judge: _Judge, tool: Tool, policy: str, name: str | None, ignore: Iterable[str], facts: Mapping[str, Any]
) -> Tool:
    """`ignore` names the arguments that are not judged, such as a connection."""
    name = name or getattr(tool, "__name__", None)
    if not name:
        raise InvalidInput(f"The tool, a {type(tool).__name__}, has no __name__. Pass name=.")
    if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise InvalidInput(f"{name} yields, so its result cannot be judged before it is used. Return a list.")
    # The default format raises NameError for an annotation whose name is imported only under TYPE_CHECKING.
    signature = inspect.signature(tool, annotation_format=Format.FORWARDREF)
    ignored_parameters = {ignore} if isinstance(ignore, str) else set(ignore)
    ignored_parameters |= {"self", "cls"}.intersection(list(signature.parameters)[:1])
    create_invocation = functools.partial(_Invocation, functools.partial(judge, policy=policy), name, facts)

    @functools.wraps(tool)
    def call_tool(*args: Any, **kwargs: Any) -> Any:
        invocation = create_invocation()
        arguments = signature.bind(*args, **kwargs)
        invocation.check_arguments(arguments, ignored_parameters)
        return invocation.check_result(tool(*arguments.args, **arguments.kwargs))

    @functools.wraps(tool)
    async def call_tool_async(*args: Any, **kwargs: Any) -> Any:
        from asyncio import to_thread

        invocation = create_invocation()
        arguments = signature.bind(*args, **kwargs)
        await to_thread(invocation.check_arguments, arguments, ignored_parameters)
        return await to_thread(invocation.check_result, await tool(*arguments.args, **arguments.kwargs))

    is_async = any(map(inspect.iscoroutinefunction, (tool, type(tool).__call__)))
    return cast(Tool, call_tool_async if is_async else call_tool)


class _Invocation:
    """One call of a guarded tool."""

    def __init__(self, judge: _Judge, name: str, facts: Mapping[str, Any]) -> None:
        fields, self._decision_collectors = _guard_state.get()
        self._tool_name = name
        self._facts = {**facts, **fields, "tool_name": name}
        self._confirm_token = self._facts.pop("confirm_token", None)
        self._judge = functools.partial(judge, trace_id=self._facts.pop("trace_id", None) or generate_request_id())

    def check_arguments(self, arguments: inspect.BoundArguments, ignored_parameters: set[str]) -> None:
        """Judge `arguments`, and mask them in place."""
        with self._fail_closed(ran=False):
            arguments.apply_defaults()
            containers = _get_argument_containers(arguments, ignored_parameters)
            params = {key: _to_json_data(container[key]) for key, container in containers.items()}
            facts = self._facts | {"params": params}
            decision = self._require_pass(stage="action", facts=facts, confirm_token=self._confirm_token)
            if decision.facts:
                for key, container in containers.items():
                    if (masked := decision.facts["params"][key]) != params[key]:
                        container[key] = masked

    def check_result(self, result: Any) -> Any:
        with self._fail_closed(ran=True):
            if isinstance(result, str):
                decision = self._require_pass(stage="tool_result", facts=self._facts, content=result)
                return decision.content if decision.mask_spans else result
            judged = {"value": _to_json_data(result)}
            decision = self._require_pass(stage="tool_result", facts=self._facts | {"result": judged})
            masked = decision.facts["result"] if decision.facts else judged
            return result if masked == judged else masked["value"]

    def _require_pass(self, **request: Any) -> Decision:
        decision = self._judge(**request)
        for decisions in self._decision_collectors:
            decisions.append(decision)
        if decision.decision is Verdict.PASS:
            return decision
        error_type = _ERROR_TYPE_BY_ACTION.get(decision.action, ToolRefused)
        reasons = [finding.reason for finding in decision.effective_findings if finding.action is decision.action]
        message = f"{self._tool_name}: {' '.join(dict.fromkeys(reasons))}"
        raise error_type(message, decision, decision.stage == "tool_result")

    @contextmanager
    def _fail_closed(self, ran: bool) -> Iterator[None]:
        try:
            yield
        except ToolStopped:
            raise
        except Exception as error:
            outcome = "ran, but its result is withheld" if ran else "did not run"
            raise GuardFailed(f"{self._tool_name} {outcome}, because the guard failed: {error}", ran=ran) from error


def _get_argument_containers(arguments: inspect.BoundArguments, ignored_names: set[str]) -> dict[str, dict[str, Any]]:
    """Map each parameter name to the dict that contains its value. Keys of `**kwargs` count as parameters."""
    values = arguments.arguments
    containers = dict.fromkeys(values, values)
    for name, parameter in arguments.signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and containers.keys().isdisjoint(values[name].keys() - {name}):
            del containers[name]
            containers |= dict.fromkeys(values[name], values[name])
    return {name: container for name, container in containers.items() if name not in ignored_names}


def _to_json_data(value: Any) -> Any:
    """Convert `value` to JSON data that rules can read completely: bytes become text, and a Decimal a number."""
    data = msgspec.to_builtins(value, str_keys=True, enc_hook=_encode_custom_type, builtin_types=_PASSTHROUGH_TYPES)
    return _convert_passthrough_values(data)


def _convert_passthrough_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _convert_passthrough_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_passthrough_values(item) for item in value]
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode("utf-8", "backslashreplace")
    return float(value) if isinstance(value, Decimal) else value


def _encode_custom_type(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    raise InvalidInput(f"a {type(value).__name__} cannot be judged. Use plain data, or name the argument in ignore=.")
