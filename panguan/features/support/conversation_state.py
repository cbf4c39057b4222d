"""The facts that a conversation has collected about one order, and the source of each."""

from typing import Any, Self

import msgspec
from msgspec import Struct

from panguan.features.support.compiled_config import CompiledSupportConfig
from panguan.features.support.fact_extraction import ExtractedValue
from panguan.features.support.orders import Order
from panguan.features.support.spec import ORDER_FACT_PREFIX, ORDER_ID_FACT

_ValuesByFact = dict[str, ExtractedValue]


class ConversationState(Struct, omit_defaults=True):
    # Identifies the order even if its id is stored masked.
    order_key: str | None = msgspec.field(default=None, name="key")
    order: Order = msgspec.field(default_factory=Order)
    extracted_values: _ValuesByFact = msgspec.field(default_factory=dict, name="said")
    requested_facts: list[str] = msgspec.field(default_factory=list, name="asked")
    # The fact that the previous reply asked for.
    awaited_fact: str | None = msgspec.field(default=None, name="awaited")

    @classmethod
    def from_session_state(cls, compiled: CompiledSupportConfig, session_state: dict[str, Any]) -> Self:
        """Return an empty state if the policy has changed and no longer accepts the stored facts."""
        state = msgspec.convert(session_state, cls)
        message_values = {name: extracted.value for name, extracted in state.extracted_values.items()}
        for name, value in [*state.order.values.items(), *message_values.items()]:
            if name not in compiled.extractors or compiled.extractors[name].coerce_value(value) is None:
                return cls()
        if any(name not in compiled.config.understand for name in [*state.requested_facts, *message_values]):
            return cls()
        if state.order.verification_status == "verified":
            # The order may have changed since it was verified.
            state.order.verification_status = "remembered"
        return state

    @property
    def order_id(self) -> str | None:
        extracted_id = self.extracted_values.get(ORDER_ID_FACT)
        return self.order.id or (extracted_id.value if extracted_id and extracted_id.is_confident else None)

    def is_different_order(self, compiled: CompiledSupportConfig, key: str | None, values: _ValuesByFact) -> bool:
        """Compare the order `key` and the identifying facts among the `values` of this turn with the stored ones."""
        if key and self.order_key:
            return key != self.order_key
        names = (name for name in values.keys() & self.extracted_values if compiled.extractors[name].spec.identifies)
        return any(self.extracted_values[name].value != values[name].value for name in names)

    def merge_extracted_values(
        self, compiled: CompiledSupportConfig, pattern_values: _ValuesByFact, model_values: dict[str, Any]
    ) -> list[str]:
        """Merge the values of this turn, and return the names of the facts that are carried from earlier turns.

        A model value supplies a missing fact or makes a pattern value unconfident. It never replaces a pattern value.
        """
        has_answer = any(extracted.is_confident for extracted in pattern_values.values())
        previous_values, self.extracted_values, carried_facts = self.extracted_values, {}, []
        for extractor in compiled.message_extractors:
            name, spec, model_value = extractor.name, extractor.spec, model_values.get(extractor.name)
            previous = previous_values.get(name)
            if previous and spec.lasts == "question":
                is_confident = previous.is_confident and has_answer
                previous = ExtractedValue(previous.value, is_confident) if self.awaited_fact else None
            if name in pattern_values:
                value, is_confident = pattern_values[name]
                model_agrees = model_value in (None, value) or (model_value in spec.alike and value in spec.alike)
                self.extracted_values[name] = ExtractedValue(value, is_confident and model_agrees)
            elif previous and (previous.is_confident or model_value is None):
                self.extracted_values[name] = previous
                carried_facts.append(name)
            elif model_value is not None:
                self.extracted_values[name] = ExtractedValue(model_value, False)
        return carried_facts

    def build_facts(self, carried_facts: list[str]) -> dict[str, Any]:
        """Return facts by dotted name. Only a confident value of this turn overrides an order, if it is untrusted."""
        order = self.order
        message_values = {}
        for name, extracted in self.extracted_values.items():
            overrides_order = not order.is_trusted and extracted.is_confident and name not in carried_facts
            if name not in order.unreadable and (name not in order.values or overrides_order):
                message_values[name] = extracted
        values = order.values | {name: extracted.value for name, extracted in message_values.items()}
        order_facts = [name for name in values if name.startswith(ORDER_FACT_PREFIX)]
        return values | {
            "chat.order": order.verification_status,
            "chat.claimed": [name for name in order_facts if name in message_values or not order.is_trusted],
            "chat.doubtful": [name for name, extracted in message_values.items() if not extracted.is_confident],
            "chat.carried": [name for name in carried_facts if name in message_values],
            "chat.unreadable": order.unreadable,
            "chat.asked": list(self.requested_facts),
        }
