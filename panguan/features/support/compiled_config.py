"""A `support` section, validated against its policy and compiled."""

import re
from datetime import date
from typing import TYPE_CHECKING

from panguan.features.support.fact_extraction import ExtractedValue, FactExtractor
from panguan.features.support.llm_tasks import SupportPrompts
from panguan.features.support.reply_validator import ReplyValidator
from panguan.features.support.schemas import NEXT_ACTION_ASK
from panguan.features.support.spec import ORDER_FACT_PREFIX, ORDER_ID_FACT, FactExtractionConfig, SupportSpec
from panguan.matching.normalization import to_halfwidth
from panguan.matching.regex_set import RegexSet
from panguan.policy.arbitration import Rule
from panguan.policy.compiler import Policy
from panguan.policy.diagnostics import Diagnostics
from panguan.validation import format_suggestion

if TYPE_CHECKING:
    from panguan.features.support.faq_index import FaqIndex


class CompiledSupportConfig:
    def __init__(self, config: SupportSpec, policy: Policy, diagnostics: Diagnostics) -> None:
        self.config = config
        specs = policy.facts.specs
        order_facts = [name for name in specs if name.startswith(ORDER_FACT_PREFIX)]
        order_facts = [name for name in order_facts if not (specs[name].derive or specs[name].internal)]
        self.extractors: dict[str, FactExtractor] = {}
        for name in dict.fromkeys([*config.understand, *order_facts]):
            with diagnostics.capture_errors(("support", "understand", name), f'support.understand "{name}"'):
                if name not in specs:
                    raise ValueError(f"the policy declares no such fact.{format_suggestion(name, specs)}")
                extractor = FactExtractor(policy, name, config.understand.get(name) or FactExtractionConfig())
                if any(other.short_name == extractor.short_name for other in self.extractors.values()):
                    raise ValueError(f'two facts have the key "{extractor.short_name}" in `extracted`. Rename one.')
                self.extractors[name] = extractor
        self.order_fields = [name.removeprefix(ORDER_FACT_PREFIX) for name in order_facts]
        self.message_extractors = [self.extractors[name] for name in self.extractors if name in config.understand]
        with diagnostics.capture_errors(("support", "wording", "claims"), "support.wording.claims"):
            self.reply_validator = ReplyValidator(config.wording, policy.spec.language)
        # The order id must occur literally in the message, so the model does not extract it.
        model_extractors = [extractor for extractor in self.message_extractors if extractor.name != ORDER_ID_FACT]
        self.prompts = SupportPrompts(config, model_extractors, policy.spec.language)
        self._another_order_patterns = RegexSet(config.another_order) if config.another_order else None
        self.faq_index: FaqIndex | None = None
        if config.faq:
            from panguan.features.support import faq_index

            self.faq_index = faq_index.FaqIndex(config.faq, config.wording.max_length)
        self._check_rules(policy, diagnostics)

    def extract_facts(self, message: str, today: date, awaited_fact: str | None) -> dict[str, ExtractedValue]:
        """Extract facts by aliases and patterns. `awaited_fact` is the fact that the previous reply asked for."""
        text, extractors = to_halfwidth(message).strip(), self.message_extractors
        values = {extractor.name: extractor.extract_value(text, today, awaited_fact) for extractor in extractors}
        return {name: extracted for name, extracted in values.items() if extracted}

    def matches_another_order(self, message: str) -> bool:
        return bool(self._another_order_patterns and self._another_order_patterns.find_matches(to_halfwidth(message)))

    def _check_rules(self, policy: Policy, diagnostics: Diagnostics) -> None:
        config = self.config
        key_paths = {spec.id: ("rules", index) for index, spec in enumerate(policy.spec.rules)}
        rules = [*policy.stage_plans["input"].rules, *filter(None, [policy.fallback_rule])]
        for rule in rules:
            with diagnostics.capture_errors(key_paths.get(rule.id, ("otherwise",)), f'rule "{rule.id}"'):
                self._check_rule(policy, rule)
        with diagnostics.capture_errors(("support", "fallback"), "support.fallback"):
            self._check_reply_length(config.fallback)
        if config.mode != "auto" and not any(rule.spec.set.get("hold") for rule in rules if not rule.spec.shadow):
            diagnostics.add_error(("support", "mode"), f"mode {config.mode} needs a rule that sets `hold: true`.")

    def _check_rule(self, policy: Policy, rule: Rule) -> None:
        outputs = rule.spec.set
        if (action := outputs.get("next_action")) is None:
            return
        if not all(isinstance(outputs.get(key), str | None) for key in ("next_action", "reply", "refund_type", "asks")):
            raise ValueError("next_action, reply, refund_type and asks must be strings.")
        if not isinstance(outputs.get("eligible"), bool | None):
            raise ValueError("eligible must be true, false or null.")
        if not outputs.get("cite"):
            self._check_reply_length(outputs.get("reply") or rule.spec.reason or "")
        if action == NEXT_ACTION_ASK and outputs.get("asks") not in self.config.understand:
            raise ValueError(f"set `asks` to the fact that it asks for: {', '.join(self.config.understand)}.")
        required = {"chat.asked"} if action == NEXT_ACTION_ASK else set()
        if action in self.config.once:
            required = {"chat.order", "chat.done"}
        dependencies = set(rule.when.referenced_variables)
        for name, expression in reversed((policy.early_derivations | policy.late_derivations).items()):
            dependencies.update(expression.referenced_variables if name in dependencies else ())
        if missing := sorted(required - dependencies):
            raise ValueError(f"a rule that sets next_action to {action} must depend on {' and '.join(missing)}.")

    def _check_reply_length(self, template: str) -> None:
        length, limit = len(re.sub(r"\{[^{}]+\}", "", template)), self.config.wording.max_length
        if not 0 < length <= limit:
            raise ValueError(f"the reply has {length} characters; it must have 1 to {limit}.")
