"""Parses raw text into a move by the verbs and names of the world. Text with an unexplained word is not parsed."""

import re
from typing import Any

from msgspec.structs import replace

from panguan.features.world.definition import WorldDefinition
from panguan.features.world.entity_resolver import normalize_name
from panguan.features.world.schemas import MoveRequest
from panguan.features.world.spec import ENTITY_TYPES, ActionSpec

_MAX_TEXT_LENGTH = 200
_SPEECH_START_PATTERN = re.compile(r"[:：“\"「]")
_TOKEN_PATTERN = re.compile(r"(-?[0-9]{1,18}(?:\.[0-9]+)?)(?![0-9])|[a-z]+|.", re.DOTALL)
_STOP_WORDS = frozenset(
    "我 要 想 把 将 对 向 朝 跟 和 给 用 到 往 了 着 那 这 个 枚 一下 那个 这个 那把 这把 那盏 这盏 吧 "
    "i to the a an at on with from up for".split()
)
_UNIT_PATTERN = re.compile("[文两块点]?(?:钱|银子|金币|铜钱|铜板)?|元|gold|coins?")
_REFLEXIVE_PRONOUNS = ("我自己", "自己", "myself")
# Text that negates a move, asks about it or states it as a hypothesis is not a move.
_NEGATED_OR_HYPOTHETICAL_PATTERN = re.compile(r"[不别没勿莫吗?]|如果|假如|假装|\b(?:not|never|if|dont|\w+n['’]t)\b")


class KeywordMoveParser:
    def __init__(self, world: WorldDefinition) -> None:
        self._world = world
        slots = [slot for action in world.actions.values() for slot in action.parameters.values()]
        self._parameter_choices = {normalize_name(choice): choice for slot in slots for choice in slot.one_of or ()}
        world_words = {*world.entity_resolver.bindings_by_name, *world.actions_by_verb, *self._parameter_choices}
        self._vocabulary = world_words.union(_STOP_WORDS, _REFLEXIVE_PRONOUNS)
        self._word_lengths = sorted(set(map(len, self._vocabulary)), reverse=True)

    def parse_move(self, move: MoveRequest) -> MoveRequest:
        """Return `move` with the action, target and parameters of its `raw_text`, or unchanged if parsing fails."""
        verbs = self._world.actions_by_verb
        text = normalize_name(move.raw_text or "")
        tokens = self._tokenize_text(text[:_MAX_TEXT_LENGTH])
        actions_by_index = {index: verbs[word] for index, (word, _) in enumerate(tokens) if word in verbs}
        if not actions_by_index:
            return move
        verb_index, name = min(actions_by_index.items())
        action = self._world.actions[name]
        if action.speech:
            if speech_start := _SPEECH_START_PATTERN.search(text):
                prefix_tokens = self._tokenize_text(text[: min(speech_start.start(), _MAX_TEXT_LENGTH)])
            if speech_start and len(prefix_tokens) > verb_index:
                tokens = prefix_tokens
            elif action.target is None or action.target.optional:
                tokens = tokens[:verb_index]
        elif len(text) > _MAX_TEXT_LENGTH or len(set(actions_by_index.values())) > 1:
            return move
        if (slot_values := self._fill_slots(action, move.actor, tokens)) is None:
            return move
        return replace(move, action_type=name, target=slot_values.pop("target", None), parameters=slot_values)

    def _tokenize_text(self, text: str) -> list[tuple[str, str]]:
        """Return (word, "known" | "number" | "other") tokens, taking the longest known word at each offset."""
        tokens: list[tuple[str, str]] = []
        offset, follows_other = 0, False
        while offset < len(text):
            match = _TOKEN_PATTERN.match(text, offset)
            assert match is not None
            ends = (offset + length for length in self._word_lengths)
            prefixes = (text[offset:end] for end in ends if _is_word_end(text, end))
            known_word = next((prefix for prefix in prefixes if prefix in self._vocabulary), None)
            word = known_word or match[0]
            is_other = not (known_word or match[1]) and (word.isalnum() or word in "?'’")
            if is_other and follows_other:
                tokens[-1] = (tokens[-1][0] + word, "other")
            elif known_word or match[1] or is_other:
                tokens.append((word, "known" if known_word else "number" if match[1] else "other"))
            offset, follows_other = offset + len(word), is_other
        return tokens

    def _fill_slots(self, action: ActionSpec, actor: str, tokens: list[tuple[str, str]]) -> dict[str, Any] | None:
        world = self._world
        # (the slot types that accept the value, value)
        candidates: list[tuple[tuple[str, ...], Any]] = []
        unknown_names = []
        for (word, token_type), (_, previous_type) in zip(tokens, [("", ""), *tokens], strict=False):
            if token_type == "number":
                candidates.append((("integer", "number"), float(word) if "." in word else int(word)))
            elif token_type == "other":
                if _NEGATED_OR_HYPOTHETICAL_PATTERN.search(word):
                    return None
                if not (previous_type == "number" and _UNIT_PATTERN.fullmatch(word)):
                    unknown_names.append((ENTITY_TYPES, word))
            elif binding := world.entity_resolver.bindings_by_name.get(word):
                candidates.append(((world.entity_types[binding.id],), word))
            elif word in _REFLEXIVE_PRONOUNS:
                candidates.append((("character",), actor))
            elif word in self._parameter_choices:
                candidates.append((("string",), self._parameter_choices[word]))
        slot_values: dict[str, Any] = {}
        slots = sorted(action.slots.items(), key=lambda pair: pair[1].optional)
        for types, value in [*candidates, *unknown_names]:
            role = next((role for role, slot in slots if slot.type in types and role not in slot_values), None)
            if role is not None:
                slot_values[str(role)] = value
            elif not action.speech:
                return None
        return slot_values


def _is_word_end(text: str, end: int) -> bool:
    """A word does not end between two ASCII letters or digits."""
    pair = text[end - 1 : end + 1]
    return end == len(text) or (end < len(text) and not (pair.isascii() and pair.isalnum()))
