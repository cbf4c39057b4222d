"""The rule engine: a pure function from a policy and a subject to a decision. Time and signals are in the subject."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from panguan.matching.personal.detector import apply_mask
from panguan.models import VERDICT_BY_ACTION, Action, Decision, Finding, ReplaySnapshot, Signal, Span, Subject, Verdict
from panguan.policy.arbitration import Rule
from panguan.policy.compiler import Policy, RuleGroup
from panguan.policy.cooccurrence import LocatedHit
from panguan.policy.dates import convert_timestamp_to_date
from panguan.policy.expressions import UNKNOWN, Expression, Scope, Unevaluable
from panguan.policy.facts import BoundFacts, rewrite_strings
from panguan.policy.loader import load_definition
from panguan.policy.overrides import apply_overrides, get_strictest_action
from panguan.policy.replay_snapshot import build_snapshot
from panguan.policy.schema import ExtensionSchema
from panguan.policy.scoring import ScoreCalculator, ScoreResult
from panguan.policy.source_bundle import PolicySource
from panguan.policy.word_lists import KEYWORDS, RISK_WORDS, PersonalDataSpan, find_personal_data_spans

# The most hits that a decision lists as findings. Further hits still affect its action and are still masked.
MAX_HITS = 100
REPLY_MASK = "*"


class RuleEngine:
    """Evaluates subjects without recording them: `RuleEngine.from_file(path).evaluate(text)`."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        # The only upward import: a policy file may use any feature's section, and users pass only its path.
        from panguan.extensions import EXTENSIONS

        path = Path(path)
        name = "default" if path.stem == "config" else path.stem
        return cls.from_source(name, PolicySource.from_path(path), EXTENSIONS)

    @classmethod
    def from_source(cls, name: str, source: PolicySource, extension_types: Sequence[type[ExtensionSchema]]) -> Self:
        return cls(Policy(name, load_definition(source, extension_types)))

    def evaluate(self, content: str | Subject | None = None, **fields: Any) -> Decision:
        """Return the decision for a Subject, or for its fields: `evaluate(text, facts=..., stage=...)`."""
        subject = content if isinstance(content, Subject) else Subject(content, **fields)
        facts = self.policy.facts.bind_values(subject.facts)
        hits = self.policy.word_lists.find_hits(subject.content, facts.texts, subject.stage)
        return _Evaluation(self.policy, subject, facts, hits).compute_decision()

    def extract_features(self, findings: Iterable[Finding]) -> list[str]:
        """Return the features for a trained model: the lists and rules in `findings` that run before the model."""
        return self.policy.extract_features(findings)

    def build_replay_snapshot(self, subject: Subject, masked_subject: Subject) -> tuple[ReplaySnapshot, list[str]]:
        """Return the results that a replay cannot recompute from `masked_subject`, the stored form of `subject`.

        The second item lists the values from masked variables that reasons and outputs may quote.
        """
        policy = self.policy
        facts = policy.facts.bind_values(subject.facts)
        hits = policy.word_lists.find_hits(subject.content, facts.texts, subject.stage)
        evaluation = _Evaluation(policy, subject, facts, hits)
        signals = evaluation.compute_decision().signals
        return build_snapshot(policy, subject, masked_subject, facts.texts, evaluation.hits, evaluation.scope, signals)


class _Evaluation:
    """The state of one evaluation. Each step adds findings, and the strictest effective action is the decision's."""

    def __init__(self, policy: Policy, subject: Subject, facts: BoundFacts, hits: list[LocatedHit]) -> None:
        self.policy = policy
        self.subject = subject
        self.plan = policy.stage_plans[subject.stage]
        self.bound_facts = facts
        self.findings: list[Finding] = []
        self.signals = dict(subject.signals)
        self.hits = hits
        self.personal_data_spans: list[PersonalDataSpan] = []
        # Dicts used as ordered sets.
        self.confident_list_names: dict[str, None] = {}
        self.risk_words: dict[str, None] = {}
        self.keywords: dict[str, None] = {}
        self.mask_spans_by_field: dict[str | None, list[Span]] = {}
        self.fired_rules: list[Rule] = []
        self.failed_rules: list[tuple[Rule, Unevaluable]] = []
        self.scope: Scope | None = None
        self.score_result: ScoreResult | None = None
        self.listed_hit_count = self.omitted_hit_count = 0
        self.needs_ticket = self.has_unknown_outcome = False

    def compute_decision(self) -> Decision:
        subject, plan = self.subject, self.plan
        self._scan_texts()
        effective_rules: list[Rule] = []
        if not subject.lists_only:
            if plan.has_conditions:
                self.scope = self._build_scope()
            if plan.scoring and subject.content is not None:
                self._score_content(plan.scoring, subject.content.strip())
            if self.scope:
                effective_rules = self._apply_rules(self.scope)
        if self.omitted_hit_count:
            reason = self.policy.messages["omitted"].format(count=self.omitted_hit_count)
            self.findings.append(Finding("omitted", None, reason))
        if subject.confirmed or subject.exhausted or subject.opinion:
            self.findings, effective_rules = apply_overrides(self.policy, subject, self.findings, effective_rules)
        return self._build_decision(effective_rules)

    def _scan_texts(self) -> None:
        word_lists, subject, texts = self.policy.word_lists, self.subject, self.bound_facts.texts
        if recall := subject.recall:
            self.hits = word_lists.merge_recorded_hits(self.hits, recall, subject.stage)
        if self.hits:
            self.hits += word_lists.find_combination_hits(self.hits, subject, texts)
            self._process_hits()
        if self.plan.needs_personal_data_scan:
            self.personal_data_spans = recall.personal if recall else find_personal_data_spans(subject.content, texts)
            self._process_personal_data()

    def _process_hits(self) -> None:
        word_lists = self.policy.word_lists
        listed_keys: set[tuple[str, bool]] = set()
        for hit, field in self.hits:
            name = hit.list_name
            if name == KEYWORDS:
                if hit.is_sure and field is None:
                    self.keywords[hit.word] = None
                continue
            spec = word_lists.specs[name]
            if hit.is_sure and not spec.shadow:
                self.confident_list_names[name] = None
                self.needs_ticket |= spec.ticket
                if name == RISK_WORDS:
                    self.risk_words[hit.word] = None
                elif spec.action is Action.MASK:
                    self.mask_spans_by_field.setdefault(field, []).append((hit.start, hit.end))
            if (spec.action or spec.shadow) and self._reserve_finding_slot(listed_keys, (name, hit.is_sure)):
                self.findings.append(word_lists.build_finding(hit, field))

    def _process_personal_data(self) -> None:
        messages, actions = self.policy.messages, self.policy.spec.pii
        listed_keys: set[tuple[str, bool]] = set()
        for pii_type, field, start, end in self.personal_data_spans:
            action = actions.get(pii_type)
            if action is Action.MASK:
                self.mask_spans_by_field.setdefault(field, []).append((start, end))
            if action and self._reserve_finding_slot(listed_keys, (pii_type, True)):
                template = messages["personal_masked" if action is Action.MASK else "personal"]
                reason = template.format(type=messages[pii_type])
                finding = Finding(f"pii.{pii_type}", action, reason, None, start, end, pii_type, "sure", field)
                self.findings.append(finding)

    def _reserve_finding_slot(self, listed_keys: set[tuple[str, bool]], key: tuple[str, bool]) -> bool:
        """After MAX_HITS, list only the first hit of each `key` (name, is_sure), since it determines the action."""
        if self.listed_hit_count >= MAX_HITS and key in listed_keys:
            self.omitted_hit_count += 1
            return False
        listed_keys.add(key)
        self.listed_hit_count += 1
        return True

    def _build_scope(self) -> Scope:
        policy, subject, referenced = self.policy, self.subject, self.policy.referenced_variables
        values = self.bound_facts.values
        values["hits"] = list(self.confident_list_names)
        values["stage"] = subject.stage
        values["given"] = self.bound_facts.provided_names
        values["pii"] = list({span[0]: None for span in self.personal_data_spans}) if self.personal_data_spans else []
        if "weak_hits" in referenced:
            values["weak_hits"] = self._get_hit_list_names(is_sure=False)
        if subject.content is not None:
            values["content"] = subject.content.replace("\0", "\ufffd")
            values["length"] = len(subject.content.strip())
        if "now" in referenced:
            values["now"] = datetime.fromtimestamp(subject.now, UTC)
        if "today" in referenced:
            today = convert_timestamp_to_date(subject.now, policy.spec.timezone)
            values["today"], self.bound_facts.display_values["today"] = today.toordinal(), today
        for name in policy.signal_names:
            if name in self.signals and self.signals[name].value is not None:
                values[f"signals.{name}"] = self.signals[name].value
        scope = Scope(policy.environment, values, self.bound_facts.display_values)
        if subject.recall:
            scope.set_recorded_outcomes(subject.recall.masked, subject.recall.outcomes)
        if policy.presence_checked_variables or policy.early_derivations:
            self._derive_facts(scope, policy.early_derivations)
        if self.plan.risk_evaluator:
            self.signals["risk"] = self.plan.risk_evaluator.compute_signal(scope, self.bound_facts.provided_names)
            self.has_unknown_outcome |= scope.has_unknown_outcome
        return scope

    def _get_hit_list_names(self, is_sure: bool) -> list[str]:
        names = {hit.list_name: None for hit, _ in self.hits if hit.is_sure == is_sure and hit.list_name != KEYWORDS}
        return list(names)

    def _update_provided_names(self, scope: Scope) -> None:
        provided_names = self.bound_facts.provided_names
        for name in self.policy.presence_checked_variables:
            if name in scope.values and name not in provided_names:
                provided_names.append(name)
                scope.set_variable("given", provided_names)

    def _derive_facts(self, scope: Scope, derivations: dict[str, Expression]) -> None:
        self._update_provided_names(scope)
        for name, expression in derivations.items():
            if name not in self.bound_facts.provided_names:
                outcome = scope.evaluate_expression(expression)
                self.has_unknown_outcome |= outcome is UNKNOWN
                value = None if isinstance(outcome, Unevaluable) else self.policy.facts.coerce_value(name, outcome)
                if value is not None:
                    scope.set_variable(name, value)
                elif outcome is not None:
                    # A derivation that returns null keeps the default. A failed derivation must not.
                    scope.remove_variable(name)

    def _score_content(self, scoring: ScoreCalculator, trimmed_content: str) -> None:
        scores = scoring.compute_dimension_scores(trimmed_content, self.keywords, bool(self.risk_words))
        self.score_result = scoring.compute_total(scores, 0.0)
        if scope := self.scope:
            scope.set_variable("score", self.score_result.total)
            if self.plan.point_rules:
                self._evaluate_rule_group(self.plan.point_rules, scope)
                points = sum([rule.spec.points or 0.0 for rule in self.fired_rules])
                self.score_result = scoring.compute_total(scores, points)
                scope.set_variable("score", self.score_result.total)
        self.findings += scoring.build_defect_findings(trimmed_content, self.subject.defects)
        if self.score_result.threshold_finding:
            self.findings.append(self.score_result.threshold_finding)

    def _evaluate_rule_group(self, group: RuleGroup, scope: Scope) -> None:
        outcomes = scope.evaluate_conditions(group.conditions)
        if outcomes.count(False) < len(outcomes):
            for rule, outcome in zip(group.rules, outcomes, strict=True):
                if outcome is True:
                    self.fired_rules.append(rule)
                elif outcome is not False:
                    self.failed_rules.append((rule, outcome if isinstance(outcome, Unevaluable) else Unevaluable("")))

    def _apply_rules(self, scope: Scope) -> list[Rule]:
        """Return the effective rules: the hard rules that fired, and the soft rules that won the arbitration."""
        policy, plan = self.policy, self.plan
        if policy.presence_checked_variables or policy.late_derivations:
            self._derive_facts(scope, policy.late_derivations)
        if plan.point_rules and self.score_result is None:
            # Without a score, the points of these rules have no effect, but their actions still apply.
            self._evaluate_rule_group(plan.point_rules, scope)
            self.fired_rules = [rule for rule in self.fired_rules if rule.action]
            self.failed_rules = [failure for failure in self.failed_rules if failure[0].action]
        if plan.plain_rules:
            self._evaluate_rule_group(plan.plain_rules, scope)
        if policy.models and self.subject.content is not None:
            self._run_models(scope, self.subject.content)
        if plan.model_rules:
            self._evaluate_rule_group(plan.model_rules, scope)
        if plan.fallback_rule and not any(rule.action for rule in self.fired_rules):
            self.fired_rules.append(plan.fallback_rule)
        effective_rules = self._resolve_effective_rules(scope) if self.fired_rules or self.failed_rules else []
        if plan.shadow_rules:
            self._evaluate_shadow_rules(plan.shadow_rules, scope)
        return effective_rules

    def _run_models(self, scope: Scope, content: str) -> None:
        findings = self.findings + [Finding(rule.id, rule.action, "") for rule in self.fired_rules]
        features = self.policy.extract_features(findings) if findings else []
        snapshot = self.subject.recall
        for name, model in self.policy.models.items():
            recorded_score = snapshot and snapshot.outcomes.get(self.policy.model_keys[name])
            value, spans = recorded_score or model.score(content, features)
            self.signals[name] = Signal(value, [(start, end) for start, end in spans])
            scope.set_variable(f"models.{name}", value)
        self._update_provided_names(scope)

    def _resolve_effective_rules(self, scope: Scope) -> list[Rule]:
        soft_rules = [rule for rule in self.fired_rules if rule.spec.level == "soft"]
        winners, finding = self.policy.arbiter.select_winners(soft_rules, scope) if soft_rules else ([], None)
        effective_rules = [rule for rule in self.fired_rules if rule.spec.level == "hard" or rule in winners]
        for rule in self.fired_rules:
            self.findings.append(self._build_rule_finding(rule, scope, rule not in effective_rules))
        if finding:
            self.findings.append(finding)
        max_priority = max([rule.spec.priority for rule in soft_rules], default=None)
        for rule, failure in self.failed_rules:
            if rule.spec.level == "hard" or max_priority is None or rule.spec.priority >= max_priority:
                self.has_unknown_outcome |= failure is UNKNOWN
                self.findings.append(self._build_unevaluable_finding(rule, failure, scope))
        self.needs_ticket |= any(rule.spec.ticket for rule in effective_rules)
        self._process_referenced_hits(effective_rules)
        return effective_rules

    def _build_rule_finding(self, rule: Rule, scope: Scope, overruled: bool = False) -> Finding:
        spec, reason = rule.spec, rule.reason.render_text(scope)
        return Finding(
            rule.id, rule.action, reason, points=spec.points, owner=spec.owner, shadow=spec.shadow, overruled=overruled
        )

    def _build_unevaluable_finding(self, rule: Rule, failure: Unevaluable, scope: Scope) -> Finding:
        messages, spec = self.policy.messages, rule.spec
        if failure is UNKNOWN:
            causes = [messages["masked"]]
        else:
            causes = [self._describe_missing_value(name, scope) for name in scope.get_missing_variables(rule.when)]
        cause = messages["comma"].join(dict.fromkeys(causes)) or failure.cause or rule.when.text
        reason = messages["unevaluable"].format(rule=rule.id, cause=cause)
        return Finding(rule.id, Action.ESCALATE, reason, owner=spec.owner, shadow=spec.shadow, unevaluable=True)

    def _describe_missing_value(self, name: str, scope: Scope) -> str:
        policy, messages = self.policy, self.policy.messages
        if name in self.bound_facts.provided_names:
            return messages["mistyped"].format(name=name, expected=policy.facts.describe_expected_type(name))
        signal_name = "risk" if name.startswith("risk.") else name.removeprefix("signals.")
        if (signal := self.signals.get(signal_name)) and signal.error:
            return messages["failed"].format(name=signal_name, error=signal.error)
        derivation = policy.early_derivations.get(name) or policy.late_derivations.get(name)
        sources = scope.get_missing_variables(derivation) if derivation else []
        return self._describe_missing_value(sources[0], scope) if sources else messages["missing"].format(name=name)

    def _process_referenced_hits(self, effective_rules: list[Rule]) -> None:
        """Report the hits that `effective_rules` test in lists with no action, and mask what `mask` rules test."""
        word_lists = self.policy.word_lists
        tested_lists = {name for rule in effective_rules for name in rule.tested_lists}
        mask_conditions = [rule.when for rule in effective_rules if rule.action is Action.MASK]
        masked_lists = {name for condition in mask_conditions for name in condition.get_tested_members("hits")}
        listed_keys: set[tuple[str, bool]] = set()
        for hit, field in self.hits if tested_lists else ():
            name = hit.list_name
            if name in tested_lists and not (spec := word_lists.specs[name]).shadow:
                if spec.action is None and self._reserve_finding_slot(listed_keys, (name, hit.is_sure)):
                    self.findings.append(word_lists.build_finding(hit, field))
                if name in masked_lists and hit.is_sure:
                    self.mask_spans_by_field.setdefault(field, []).append((hit.start, hit.end))
        for condition in mask_conditions:
            spans = self.personal_data_spans if "pii" in condition.referenced_variables else ()
            for pii_type, field, start, end in spans:
                if pii_type in (condition.get_tested_members("pii") or (pii_type,)):
                    self.mask_spans_by_field.setdefault(field, []).append((start, end))

    def _evaluate_shadow_rules(self, group: RuleGroup, scope: Scope) -> None:
        # Shadow rules also see the hits of shadow lists, so that a new rule can be tested with a new list.
        scope.set_variable("hits", self._get_hit_list_names(is_sure=True))
        for rule, outcome in zip(group.rules, scope.evaluate_conditions(group.conditions), strict=True):
            if isinstance(outcome, Unevaluable):
                self.findings.append(self._build_unevaluable_finding(rule, outcome, scope))
            elif outcome:
                self.findings.append(self._build_rule_finding(rule, scope))
        scope.set_variable("hits", list(self.confident_list_names))

    def _build_decision(self, effective_rules: list[Rule]) -> Decision:
        subject, score, action = self.subject, self.score_result, get_strictest_action(self.findings)
        verdict = VERDICT_BY_ACTION[action]
        decision = Decision(
            None,
            None,
            None,
            subject.content,
            "submitted",
            verdict,
            action,
            score.total if score else None,
            score.scores.copy() if score else {},
            score.weighted.copy() if score else {},
            list(self.risk_words),
            list(self.keywords),
            self.findings,
            {},
            self.policy.ref,
            subject.stage,
            self.signals,
            ticket=self.needs_ticket,
            unknown=self.has_unknown_outcome,
        )
        # Reversed, so that the earlier rule wins when two rules set the same output key.
        for rule in reversed(effective_rules):
            if self.scope and (rule.action is action or verdict is Verdict.PASS):
                decision.outputs.update(rule.render_outputs(self.scope))
        if self.mask_spans_by_field:
            self._apply_masks(decision)
        return decision

    def _apply_masks(self, decision: Decision) -> None:
        spans = self.mask_spans_by_field
        if None in spans:
            decision.mask_spans = sorted(set(spans[None]))
            decision.content = apply_mask(self.subject.content or "", decision.mask_spans, REPLY_MASK)
        if spans.keys() - {None}:
            decision.facts = rewrite_strings(
                self.subject.facts, lambda field, text: apply_mask(text, spans.get(field, ()), REPLY_MASK)
            )
