"""Converts a move to a subject for the rule engine, and the resulting decision to the outcome of the move."""

from typing import Any

import msgspec
from msgspec import Struct

from panguan.errors import InvalidInput
from panguan.features.world.attribute_validation import AttributeValues, validate_attribute_value
from panguan.features.world.definition import COMMON_RULE_STEPS, WorldDefinition
from panguan.features.world.effects import ActionEffects
from panguan.features.world.entity_resolver import Binding, normalize_name
from panguan.features.world.keyword_move_parser import KeywordMoveParser
from panguan.features.world.schemas import MoveOutcome, MoveRequest, StepName
from panguan.features.world.spec import ENTITY_TYPES, WORLD, ActionSpec, SlotSpec
from panguan.features.world.state import AttributeChange, WorldState
from panguan.models import Decision, Finding, Subject, Verdict
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import CaseSpec
from panguan.validation import format_suggestion

_STEP_ORDER: tuple[StepName, ...] = ("schema", "binding", "common", "content", "world", "arbitration", "effects")


class PreparedMove(Struct):
    """A move that is ready for evaluation. `diff` is applied if it passes, and is None if the move is invalid."""

    subject: Subject
    action_type: str | None = None
    bindings: dict[str, Binding] = {}
    candidates: dict[str, list[Binding]] = {}
    diff: list[AttributeChange] | None = None


class _InvalidMoveError(Exception):
    """The arguments are the facts `move.failed` and `move.problem`, the message for the player."""


class MoveEvaluator:
    def __init__(self, world: WorldDefinition, diagnostics: Diagnostics) -> None:
        self.world = world
        self._effects = {name: ActionEffects(world, name, diagnostics) for name in world.actions}
        self._primary_verbs = {name: next(iter(action.verbs), name) for name, action in world.actions.items()}
        self.keyword_parser = KeywordMoveParser(world)
        fixed_ids = [*world.spec.watch, WORLD] if world.attribute_schemas[WORLD] else world.spec.watch
        self._fixed_bindings = {str(entity_id): str(entity_id) for entity_id in fixed_ids}
        self._soft_rule_ids = {rule.id for rule in world.policy.rules if rule.spec.level == "soft"}
        self._item_attributes = {
            entity_type: [name for name, attribute in attributes.items() if attribute.type == "item"]
            for entity_type, attributes in world.attribute_schemas.items()
        }

    def prepare_move(self, state: WorldState, move: MoveRequest) -> PreparedMove:
        """Does not modify `state`."""
        text = "\n".join(dict.fromkeys(filter(None, (move.raw_text, move.content)))) or None
        prepared = PreparedMove(Subject(text, stage="action"))
        try:
            name, action = self._resolve_action(move.action_type or "")
            prepared.action_type = name
            names, parameters = self._fill_slots(name, action, move)
            self._bind_roles(state, action, {"actor": move.actor, **names}, prepared)
        except _InvalidMoveError as error:
            failure_type, message = error.args
            prepared.subject = Subject(text, {"move": {"failed": failure_type, "problem": message}}, "input")
            return prepared
        ids_by_role = {role: binding.id for role, binding in prepared.bindings.items()}
        move_facts = self._build_move_facts(state, action, ids_by_role)
        ids_by_role |= self._fixed_bindings
        actor = ids_by_role["actor"]
        if location := state[actor]["place"]:
            ids_by_role["place"] = location
        facts: dict[str, Any] = {role: self._build_entity_facts(state, key, actor) for role, key in ids_by_role.items()}
        facts.update(action_type=name, move=move_facts)
        if parameters:
            facts["parameters"] = parameters
        try:
            cost = action.cost + move_facts.get("skill_cost", 0)
            prepared.diff = self._effects[name].compute_diff(state, ids_by_role, facts, cost)
        except ValueError as error:
            move_facts.update(failed="effects", problem=str(error)[:300])
        prepared.subject.facts, prepared.subject.confirmed = facts, move.confirmed
        return prepared

    def _build_move_error(self, failure_type: str, message_key: str, **fields: str) -> _InvalidMoveError:
        return _InvalidMoveError(failure_type, self.world.messages[message_key].format(**fields))

    def _resolve_action(self, action_type: str) -> tuple[str, ActionSpec]:
        if (name := self.world.actions_by_verb.get(normalize_name(action_type))) is None:
            actions = self.world.messages["comma"].join(self._primary_verbs.values())
            message_key = "no_action" if action_type else "unparsed"
            raise self._build_move_error("schema", message_key, name=action_type, actions=actions)
        return name, self.world.actions[name]

    def _fill_slots(self, name: str, action: ActionSpec, move: MoveRequest) -> tuple[dict[str, str], AttributeValues]:
        """Return the entity names to bind and the other parameters, each by role."""
        messages, verb = self.world.messages, self._primary_verbs[name]
        provided = {role: value for role, value in (move.parameters or {}).items() if value not in (None, "")}
        unexpected = provided.keys() - action.parameters.keys()
        if move.target:
            provided["target"] = move.target
        if unexpected := unexpected or provided.keys() - action.slots.keys():
            raise self._build_move_error("schema", "extra", action=verb, name=min(unexpected))
        if action.speech and not (move.content or move.raw_text or "").strip():
            raise self._build_move_error("schema", "no_words", action=verb)
        names, parameters = {}, {}
        for role, slot in action.slots.items():
            if role not in provided:
                if not slot.optional:
                    expected = messages["slot"].format(type=messages[slot.type], name=role)
                    raise self._build_move_error("schema", "missing", action=verb, slot=expected)
            elif slot.type in ENTITY_TYPES:
                if not (isinstance(provided[role], str) and len(provided[role]) <= 200):
                    raise self._build_move_error("schema", "bad_value", name=role, expected=messages[slot.type])
                names[str(role)] = provided[role]
            else:
                try:
                    parameters[str(role)] = validate_attribute_value(slot, provided[role], {})
                except ValueError:
                    expected = self._describe_expected_value(slot)
                    raise self._build_move_error("schema", "bad_value", name=role, expected=expected) from None
        return names, parameters

    def _describe_expected_value(self, slot: SlotSpec) -> str:
        limits = [f" {sign} {limit:g}" for sign, limit in (("≥", slot.min), ("≤", slot.max)) if limit is not None]
        return " / ".join(slot.one_of) if slot.one_of else self.world.messages[slot.type] + ",".join(limits)

    def _bind_roles(self, state: WorldState, action: ActionSpec, names: dict[str, str], move: PreparedMove) -> None:
        world, bindings, resolver = self.world, move.bindings, self.world.entity_resolver

        def is_in_scene(entity_id: str) -> bool:
            return "actor" in bindings and state.is_in_scene(bindings["actor"].id, entity_id)

        for role, name in names.items():
            entity_type = "character" if role == "actor" else action.slots[role].type
            binding = resolver.bindings_by_name.get(normalize_name(name))
            if binding is None:
                candidates, is_confident = resolver.find_similar_entities(name, entity_type, is_in_scene)
                if candidates and (role == "actor" or not is_confident):
                    move.candidates[role] = candidates
                    choices = world.messages["or"].join(candidate.name for candidate in candidates)
                    raise self._build_move_error("unsure", "unsure", name=name, candidates=choices)
                binding = next(iter(candidates), None)
            if binding is None or world.entity_types[binding.id] != entity_type:
                raise self._build_move_error("unknown", "unknown", name=name, type=world.messages[entity_type])
            bindings[role] = binding

    def _build_move_facts(self, state: WorldState, action: ActionSpec, ids_by_role: dict[str, str]) -> AttributeValues:
        """Build the `move.*` facts: the skill cost, and the names of entities that are not at the required location."""
        move_facts: AttributeValues = {}
        actor = ids_by_role["actor"]
        for role, slot in action.slots.items():
            if role not in ids_by_role:
                continue
            entity_id, where = ids_by_role[role], slot.get_required_location(role)
            name = self.world.display_names[entity_id]
            if slot.type == "skill":
                move_facts["skill_cost"] = move_facts.get("skill_cost", 0) + state[entity_id]["cost"]
            elif where == "held":
                if state[entity_id]["holder"] != actor:
                    move_facts.setdefault("unheld", name)
            elif where != "anywhere" and not state.is_in_scene(actor, entity_id):
                move_facts.setdefault("absent", name)
            elif where == "loose" and state[entity_id]["holder"]:
                move_facts.setdefault("taken", name)
        return move_facts

    def _build_entity_facts(self, state: WorldState, entity_id: str, actor: str) -> AttributeValues:
        world = self.world
        facts = {"id": entity_id, "name": world.display_names[entity_id], **state[entity_id]}
        for name in self._item_attributes[world.entity_types[entity_id]]:
            item = facts[name]
            facts[f"{name}_held"] = bool(item) and state[item]["holder"] == actor
            facts[f"{name}_name"] = world.display_names.get(item, "")
        return facts

    def build_outcome(self, prepared: PreparedMove, decision: Decision, revision: int) -> MoveOutcome:
        """`revision` is the session revision against which the move was evaluated."""
        outcome = MoveOutcome(action_type=prepared.action_type, revision=revision)
        outcome.bindings, outcome.candidates = prepared.bindings, prepared.candidates
        findings = [finding for finding in decision.findings if finding.is_effective]
        deciding = [finding for finding in findings if finding.action is decision.action]
        if decision.decision is not Verdict.PASS:
            first = min(deciding, key=lambda finding: _STEP_ORDER.index(self._get_finding_step(finding, decision)))
            outcome.step, outcome.reason = self._get_finding_step(first, decision), first.reason
        elif prepared.diff is None:
            problem = prepared.subject.facts["move"]["problem"]
            raise InvalidInput(f"The rules of the world pass an invalid move: {problem}", code="invalid_policy")
        else:
            outcome.reason = deciding[0].reason if deciding else self.world.messages["done"]
            outcome.diff = prepared.diff
        return outcome

    def _get_finding_step(self, finding: Finding, decision: Decision) -> Any:
        if finding.rule in COMMON_RULE_STEPS:
            return COMMON_RULE_STEPS[finding.rule]
        if finding.strength:
            return "content"
        is_arbitrated = finding.rule in self._soft_rule_ids and any(other.overruled for other in decision.findings)
        return "arbitration" if is_arbitrated or finding.rule == "arbitration" else "world"

    def build_case_subject(self, case: CaseSpec) -> Subject:
        """Build the subject of `case.move`. Raises InvalidInput if it is invalid or its effects differ from `after`."""
        state = WorldState(self.world, {}, self.world.initial_state)
        state.apply_diff(self._parse_case_changes(case.state))
        move = msgspec.convert({"content": case.content, **(case.move or {})}, MoveRequest)
        prepared = self.prepare_move(state, move if move.action_type else self.keyword_parser.parse_move(move))
        state.apply_diff(prepared.diff or ())
        for change in self._parse_case_changes(case.after):
            if (actual := state[change.entity][change.attribute]) != change.after:
                path = f"{change.entity}.{change.attribute}"
                raise InvalidInput(f"expected {path} {change.after} after the move, got {actual}")
        return prepared.subject

    def _parse_case_changes(self, values_by_entity: dict[str, AttributeValues]) -> list[AttributeChange]:
        world, changes = self.world, []
        for entity_id, values in values_by_entity.items():
            if entity_id not in world.entity_types:
                suggestion = format_suggestion(entity_id, world.entity_types)
                raise InvalidInput(f'no entity has the id "{entity_id}".{suggestion}')
            entity_type = world.entity_types[entity_id]
            if entity_type == "item" and any(values.get(name) for name in ("holder", "place")):
                values = {"holder": "", "place": ""} | values
            for name, value in values.items():
                if name not in (schema := world.attribute_schemas[entity_type]):
                    raise InvalidInput(f'{entity_id} has no attribute "{name}".{format_suggestion(name, schema)}')
                try:
                    parsed_value = world.parse_attribute_value(entity_type, name, value)
                except ValueError as error:
                    raise InvalidInput(f"{entity_id}.{name}: {error}") from None
                changes.append(AttributeChange(str(entity_id), str(name), None, parsed_value))
        return changes
