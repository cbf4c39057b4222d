"""The `signals` extension: its YAML fields, and the signals that it declares."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from panguan.features.signals.spec import DUPLICATE_SIGNAL, OPINION_SIGNAL, DuplicateSpec, EmbeddingSpec, OpinionSpec
from panguan.policy.compiler import Policy, PolicyExtension
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.yaml_parser import to_python_value
from panguan.validation import format_suggestion

if TYPE_CHECKING:
    from panguan.features.signals.middleware import SignalsMiddleware


def _expand_boolean_shorthand(value: Any) -> Any:
    python_value = to_python_value(value)
    return ({} if python_value else None) if isinstance(python_value, bool) else value


class SignalsConfig(PolicyExtension["SignalsMiddleware"]):
    key = "signals"

    duplicate: Annotated[DuplicateSpec | None, BeforeValidator(_expand_boolean_shorthand)] = None
    meaning: dict[str, EmbeddingSpec] = {}
    second_opinion: OpinionSpec | None = None

    def get_declared_signals(self) -> list[str]:
        return [*([DUPLICATE_SIGNAL] if self.duplicate else []), *self.meaning]

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> SignalsMiddleware:
        from panguan.features.signals.middleware import SignalsMiddleware

        for name in self.meaning:
            if not (name.isascii() and name.isidentifier()):
                message = f'the name "{name}" must be ASCII letters, digits and _.'
                diagnostics.add_error(("signals", "meaning", name), message)
        reserved_names = {DUPLICATE_SIGNAL, OPINION_SIGNAL, "risk"}
        for name in policy.signal_names:
            if name in policy.models or (name in self.meaning and name in reserved_names):
                message = f'"{name}" is the name of a model or of another signal. Choose another.'
                diagnostics.add_error(("signals",), message)
        for index, case in enumerate(policy.spec.cases):
            for name in case.signals.keys() - {*policy.signal_names, *policy.models, OPINION_SIGNAL, "risk"}:
                message = f'unknown signal "{name}".{format_suggestion(name, policy.signal_names)}'
                diagnostics.add_error(("cases", index, "signals"), message)
        return SignalsMiddleware(policy, self.duplicate, self.meaning, self.second_opinion)
