"""The `support` extension: the facts that it declares, and its compiled form."""

from typing import TYPE_CHECKING

from panguan.features.support.spec import CHAT_MODES, ORDER_ID_FACT, VERIFICATION_STATUSES, SupportSpec
from panguan.policy.compiler import Policy, PolicyExtension
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import FactSpec

if TYPE_CHECKING:
    from panguan.features.support.compiled_config import CompiledSupportConfig

_LIST_FACTS = ("chat.claimed", "chat.unreadable", "chat.doubtful", "chat.carried", "chat.asked", "chat.done")


class SupportConfig(SupportSpec, PolicyExtension["CompiledSupportConfig"]):
    key = "support"

    def get_declared_facts(self) -> dict[str, FactSpec]:
        return {
            ORDER_ID_FACT: FactSpec(type="string"),
            "chat.mode": FactSpec(type="string", one_of=list(CHAT_MODES), default=self.mode, internal=True),
            "chat.order": FactSpec(type="string", one_of=list(VERIFICATION_STATUSES), default="none", internal=True),
            "chat.proposed": FactSpec(type="string", default="", internal=True),
            "chat.has_source": FactSpec(type="boolean", default=False, internal=True),
            **dict.fromkeys(_LIST_FACTS, FactSpec(type="list", default=[], internal=True)),
        }

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> CompiledSupportConfig:
        from panguan.features.support.compiled_config import CompiledSupportConfig

        return CompiledSupportConfig(self, policy, diagnostics)
