"""Compiles a PolicyDefinition to a Policy, and runs the checks that the schema cannot express."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from panguan.errors import InvalidInput
from panguan.matching.personal.detector import PERSONAL_DATA_TYPES
from panguan.models import Action, Finding, PolicyRef, Stage
from panguan.policy.arbitration import Arbiter, Rule
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.expressions import ConditionBatch, Environment, Expression
from panguan.policy.facts import BUILT_IN_VARIABLE_TYPES, FactSchema
from panguan.policy.loader import PolicyDefinition
from panguan.policy.messages import MESSAGE_TEMPLATES
from panguan.policy.risk_profile import RiskEvaluator, get_risk_variable_types
from panguan.policy.schema import ALL_STAGES, ExtensionSchema, FactSpec, RuleSpec
from panguan.policy.scoring import ScoreCalculator, check_unused_scoring_keys
from panguan.policy.word_lists import PolicyWordLists, compute_short_hash
from panguan.policy.yaml_parser import KeyPath

if TYPE_CHECKING:
    from panguan.matching.scorer.model import Scorer


class PolicyExtension[RuntimeT](ExtensionSchema):
    """A top-level YAML section that belongs to a feature. `Policy.get_extension` returns its runtime."""

    def get_declared_facts(self) -> dict[str, FactSpec]:
        """Return the facts that the extension adds to those of the policy."""
        return {}

    def get_declared_signals(self) -> list[str]:
        """Return the keys that the feature sets in `Subject.signals`. Rules read them as `signals.NAME`."""
        return []

    @abstractmethod
    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> RuntimeT:
        """Validate the section against the rest of `policy`, and compile it."""


class RuleGroup:
    def __init__(self, environment: Environment, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.conditions = ConditionBatch(environment, [rule.when for rule in rules])


class StagePlan:
    """The rules of one stage, grouped in the order in which their variables become available."""

    def __init__(self, policy: Policy, stage: Stage) -> None:
        self.rules = [rule for rule in policy.rules if stage in rule.spec.stage]
        groups: dict[str, list[Rule]] = {"points": [], "plain": [], "model": [], "shadow": []}
        for rule in self.rules:
            group = "points" if rule.spec.points is not None else "model" if _uses_models(rule.when) else "plain"
            groups["shadow" if rule.spec.shadow else group].append(rule)
        self.point_rules, self.plain_rules, self.model_rules, self.shadow_rules = (
            RuleGroup(policy.environment, rules) if rules else None for rules in groups.values()
        )
        self.scoring = policy.scoring if stage == "output" else None
        risk, fallback = policy.risk_evaluator, policy.fallback_rule
        self.risk_evaluator = risk if risk and stage in risk.spec.stage else None
        self.fallback_rule = fallback if fallback and stage in fallback.spec.stage else None
        other_stage_conditions = {rule.when for rule in policy.rules} - {rule.when for rule in self.rules}
        expressions = set(policy.environment.compiled_expressions.values()) - other_stage_conditions
        uses_pii = any("pii" in expression.referenced_variables for expression in expressions)
        self.needs_personal_data_scan = bool(policy.spec.pii) or uses_pii
        self.has_conditions = bool(self.rules or self.risk_evaluator or self.fallback_rule or policy.models)


def _uses_models(expression: Expression) -> bool:
    return any(name.startswith("models.") for name in expression.referenced_variables)


class Policy:
    def __init__(self, name: str, definition: PolicyDefinition) -> None:
        self.name = name
        self.definition = definition
        self.ref = PolicyRef(name, definition.version)
        self.spec = spec = definition.spec
        self.messages = {key: texts[spec.language == "en"] for key, texts in MESSAGE_TEMPLATES.items()}
        diagnostics = Diagnostics(definition.tree)

        extensions = [extension for extension in definition.extensions if isinstance(extension, PolicyExtension)]
        declared = {name: fact for extension in extensions for name, fact in extension.get_declared_facts().items()}
        self.facts = FactSchema(declared | spec.facts, spec.timezone, diagnostics)
        self.signal_names = [name for extension in extensions for name in extension.get_declared_signals()]
        self.scoring = ScoreCalculator(spec, self.messages, diagnostics) if spec.evaluation.weights else None
        if self.scoring is None:
            check_unused_scoring_keys(spec, diagnostics)
        self.models = self._load_models(diagnostics)
        self.model_keys = {name: compute_short_hash(file.text) for name, file in spec.models.items()}
        diagnostics.raise_if_errors()

        self.environment = self._build_environment()
        self.early_derivations, self.late_derivations = self._compile_derivations(diagnostics)
        self.risk_evaluator = RiskEvaluator(self.environment, spec.risk, diagnostics) if spec.risk else None
        self.rules = self._compile_rules(diagnostics)
        self.fallback_rule = self._compile_fallback_rule(diagnostics)
        self._check_model_references(diagnostics)
        self.arbiter = Arbiter(self.environment, spec, self.messages, diagnostics)
        diagnostics.raise_if_errors()

        self.word_lists = PolicyWordLists(spec, self.messages, diagnostics)
        self.stage_plans = {stage: StagePlan(self, stage) for stage in ALL_STAGES}
        self.extension_runtimes: dict[str, Any] = {}
        for extension in extensions:
            with diagnostics.capture_errors((extension.key,), extension.key):
                self.extension_runtimes[extension.key] = extension.build_runtime(self, diagnostics)
        diagnostics.raise_if_errors()
        expressions = self.environment.compiled_expressions.values()
        self.referenced_variables = {name for expression in expressions for name in expression.referenced_variables}
        tested_names = {name for expression in expressions for name in expression.get_tested_members("given")}
        # The variables other than facts that a condition tests with `"name" in given`.
        self.presence_checked_variables = sorted(tested_names - self.facts.specs.keys())

    def get_extension[RuntimeT](self, extension_type: type[PolicyExtension[RuntimeT]]) -> RuntimeT | None:
        """Return the runtime of `extension_type`, or None if the policy does not have its section."""
        return self.extension_runtimes.get(extension_type.key)

    def require_extension[RuntimeT](self, extension_type: type[PolicyExtension[RuntimeT]]) -> RuntimeT:
        if (runtime := self.get_extension(extension_type)) is None:
            raise InvalidInput(f'The policy "{self.name}" has no `{extension_type.key}` section.')
        return runtime

    def extract_features(self, findings: Iterable[Finding]) -> list[str]:
        late_groups = [plan.model_rules for plan in self.stage_plans.values() if plan.model_rules]
        late_ids = {rule.id for group in late_groups for rule in group.rules}
        feature_ids = {*self.word_lists.specs, *(rule.id for rule in self.rules)} - late_ids
        fired_ids = {item.rule for item in findings if item.action and not (item.shadow or item.unevaluable)}
        return sorted(fired_ids & feature_ids)

    def _load_models(self, diagnostics: Diagnostics) -> dict[str, Scorer]:
        models = {}
        for name, file in self.spec.models.items():
            from panguan.matching.scorer.model import Scorer

            with diagnostics.capture_errors(("models", name), file.name):
                if not (name.isascii() and name.isidentifier()):
                    raise ValueError(f'the model\'s name "{name}" must be ASCII letters, digits and _.')
                models[name] = Scorer.loads(file.text)
        return models

    def _build_environment(self) -> Environment:
        spec, facts = self.spec, self.facts
        variables = {name: fact.type for name, fact in facts.specs.items() if fact.type != "map"}
        optional_types = {f"models.{name}": "number" for name in spec.models}
        optional_types |= {f"signals.{name}": "number" for name in self.signal_names}
        optional_types |= {"score": "number"} if self.scoring else {}
        optional_types |= get_risk_variable_types(spec.risk) if spec.risk else {}
        lists = ["risk_words", *spec.lists]
        names = [*facts.specs, *facts.group_names, *optional_types, "content"]
        allowed = {"hits": lists, "weak_hits": lists, "pii": PERSONAL_DATA_TYPES, "given": names, "stage": ALL_STAGES}
        return Environment(variables | optional_types | BUILT_IN_VARIABLE_TYPES, {**facts.allowed_values, **allowed})

    def _compile_derivations(self, diagnostics: Diagnostics) -> tuple[dict[str, Expression], dict[str, Expression]]:
        """Return the (early, late) derivations. A late one depends on `score` or `risk.*`, so it runs after them."""
        early: dict[str, Expression] = {}
        late: dict[str, Expression] = {}
        pending = {name: fact.derive for name, fact in self.facts.specs.items() if fact.derive}
        for name in list(pending):
            with diagnostics.capture_errors(("facts", name, "derive"), f'fact "{name}"'):
                expression = self.environment.compile_expression(pending[name])
                if undeclared := pending.keys() & expression.referenced_variables:
                    raise ValueError(f'it is derived from "{min(undeclared)}", which must be declared above it.')
                sources = expression.referenced_variables
                is_late = any(source == "score" or source.startswith("risk.") or source in late for source in sources)
                (late if is_late else early)[name] = expression
            del pending[name]
        return early, late

    def _compile_rules(self, diagnostics: Diagnostics) -> list[Rule]:
        rules, seen_ids = [], set()
        for index, spec in enumerate(self.spec.rules):
            with diagnostics.capture_errors(("rules", index), f'rule "{spec.id}"'):
                if spec.id in seen_ids:
                    raise ValueError("another rule has this id. Rename one.")
                seen_ids.add(spec.id)
                if spec.action is None and (spec.points is None or spec.level == "soft" or spec.set):
                    raise ValueError(f"it needs an action ({', '.join(Action)}), or points alone.")
                with diagnostics.capture_errors(("rules", index, "when"), f'rule "{spec.id}"'):
                    self.environment.compile_condition(spec.when)
                    with diagnostics.capture_errors(("rules", index, "reason"), f'rule "{spec.id}"'):
                        if spec.enabled:
                            rules.append(Rule(self.environment, spec, self.messages["fired"].format(when=spec.when)))
        return rules

    def _check_model_references(self, diagnostics: Diagnostics) -> None:
        """Models use the fired rules as features, so they run last, and only a rule's action can depend on them."""
        spec = self.spec
        texts: dict[KeyPath, str | None] = {("facts", name): fact.derive for name, fact in spec.facts.items()}
        texts |= {("rules", index): rule.when for index, rule in enumerate(spec.rules) if rule.points is not None}
        for index, condition in enumerate(spec.risk.conditions if spec.risk else ()):
            texts["risk", "conditions", index] = condition.when
        for location, text in texts.items():
            if (expression := self.environment.compiled_expressions.get(text or "")) and _uses_models(expression):
                message = "models run last, so only a rule with an action and no points can read them."
                diagnostics.add_error(location, message)

    def _compile_fallback_rule(self, diagnostics: Diagnostics) -> Rule | None:
        outcome = self.spec.otherwise
        if outcome.action in (None, Action.ALLOW) and not (outcome.reason or outcome.set or outcome.ticket):
            return None
        fields = dict(outcome) | {"id": "otherwise", "when": "true", "action": outcome.action or "allow"}
        spec = RuleSpec.model_validate(fields)
        with diagnostics.capture_errors(("otherwise",), "otherwise"):
            return Rule(self.environment, spec, self.messages["otherwise"])
        return None
