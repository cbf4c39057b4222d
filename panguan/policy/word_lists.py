"""Matches a subject's texts against a policy's word lists, builds the findings, and locates personal data."""

import hashlib
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal

from panguan.matching.matcher import Hit, Matcher, WordList
from panguan.matching.personal.detector import MASK_CHARACTER, find_personal
from panguan.matching.word_file_parser import parse_words
from panguan.models import STRICTNESS, Action, Finding, ReplaySnapshot, Stage, Subject
from panguan.policy.cooccurrence import CooccurrenceMatcher, FactTexts, LocatedHit
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import ListSpec, PolicySpec

RISK_WORDS = "risk_words"
KEYWORDS = "keyword_bonus"
# Joins the strings of a subject's facts, so that one pass matches them all and no word spans two of them.
_FIELD_SEPARATOR = f"\n{MASK_CHARACTER * 2}\n"

# type, field, start, end
PersonalDataSpan = tuple[str, str | None, int, int]


def compute_short_hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:12]


class PolicyWordLists:
    def __init__(self, spec: PolicySpec, messages: dict[str, str], diagnostics: Diagnostics) -> None:
        evaluation = spec.evaluation
        for name in spec.lists.keys() & {RISK_WORDS, KEYWORDS}:
            message = f'the list name "{name}" is reserved for evaluation.{name}. Choose another.'
            diagnostics.add_error(("lists", name), message)
        risk_spec = ListSpec.model_construct(
            words=evaluation.risk_words,
            files=evaluation.risk_word_files,
            patterns=evaluation.risk_patterns,
            allow=evaluation.allow_words,
            disguises=evaluation.disguises,
            action=Action.BLOCK,
        )
        self.specs = {RISK_WORDS: risk_spec, **spec.lists}
        self.entries = {name: _build_word_list(name, list_spec) for name, list_spec in self.specs.items()}
        self.entries[KEYWORDS] = WordList(KEYWORDS, list(evaluation.keyword_bonus), disguises=frozenset())
        self.matcher = Matcher([entry for entry in self.entries.values() if entry.words or entry.patterns])
        self._cooccurrence_matcher = CooccurrenceMatcher(self.specs, diagnostics)
        self._messages = messages
        self._stages_by_list = {
            name: list_spec.stage for name, list_spec in self.specs.items() if "stage" in list_spec.model_fields_set
        }
        self.describe_hit = lru_cache(maxsize=4096)(self._describe_hit)

    def find_hits(self, content: str | None, texts: FactTexts, stage: Stage) -> list[LocatedHit]:
        located_hits: list[LocatedHit] = [(hit, None) for hit in self.matcher.find_hits(content)] if content else []
        if texts and (hits := self.matcher.find_hits(_FIELD_SEPARATOR.join([text for _, text in texts]))):
            offsets = list(accumulate((len(text) + len(_FIELD_SEPARATOR) for _, text in texts), initial=0))
            for hit in hits:
                index = bisect_right(offsets, hit.start) - 1
                (field, text), offset = texts[index], offsets[index]
                if hit.via != "pattern" and field.endswith("#switch"):
                    # Only patterns apply here: a word would match whether the switch is on or off.
                    continue
                start, end = min(hit.start - offset, len(text)), min(hit.end - offset, len(text))
                located_hits.append((Hit(hit.list_name, hit.word, start, end, hit.via, hit.is_sure), field))
        return self._filter_by_stage(stage, located_hits) if self._stages_by_list else located_hits

    def find_combination_hits(self, hits: list[LocatedHit], subject: Subject, texts: FactTexts) -> list[LocatedHit]:
        return self._filter_by_stage(subject.stage, self._cooccurrence_matcher.find_hits(hits, subject.content, texts))

    def _filter_by_stage(self, stage: Stage, hits: list[LocatedHit]) -> list[LocatedHit]:
        return [located for located in hits if stage in self._stages_by_list.get(located[0].list_name, (stage,))]

    def _describe_hit(self, name: str, word: str, via: str, is_sure: bool) -> tuple[Action | None, str]:
        """Return the action and the reason for a hit of `word` in the list `name`."""
        spec, messages = self.specs[name], self._messages
        action = spec.action
        if not is_sure and action and action != Action.CONFIRM and STRICTNESS[action] >= STRICTNESS[Action.MASK]:
            action = Action.ESCALATE
        disguise_note = messages["how"].format(via=messages[via]) if via in messages else ""
        if is_sure and spec.reason:
            return action, spec.reason.replace("{word}", word)
        label = messages["risk_words"] if name == RISK_WORDS else messages["list"].format(name=name)
        if action in (None, Action.ALLOW, Action.ADJUST):
            # The hit does not block anything, so the reason gives no advice.
            message_key = "seen" if is_sure else "weak_seen"
        else:
            message_key = "weak_hit" if not is_sure else "masked_hit" if action == Action.MASK else "hit"
        return action, messages[message_key].format(list=label, word=word, how=disguise_note)

    def build_finding(self, hit: Hit, field: str | None) -> Finding:
        name, word, via = hit.list_name, hit.word, hit.via
        spec = self.specs[name]
        action, reason = self.describe_hit(name, word, via, hit.is_sure)
        strength: Literal["sure", "weak"] = "sure" if hit.is_sure else "weak"
        owner, shadow = spec.owner, spec.shadow
        return Finding(name, action, reason, word, hit.start, hit.end, via, strength, field, None, owner, shadow)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {
            name: compute_short_hash(*entry.words, "", *entry.allow, "", *entry.patterns, "", *sorted(entry.disguises))
            + "".join(stage[0] for stage in self._stages_by_list.get(name, ()))
            for name, entry in self.entries.items()
        }

    @cached_property
    def _entries_by_hash(self) -> dict[tuple[str, str], str]:
        words = ((name, word) for name, entry in self.entries.items() for word in (*entry.words, *entry.patterns))
        return {(name, compute_short_hash(word)): word for name, word in words}

    def merge_recorded_hits(self, hits: list[LocatedHit], snapshot: ReplaySnapshot, stage: Stage) -> list[LocatedHit]:
        """Combine the `hits` in a subject that was stored masked with the hits recorded in `snapshot`.

        An unchanged list uses its recorded hits. A changed list uses `hits`, plus its recorded hits in masked spans.
        """
        unchanged = {name for name, fingerprint in self.fingerprints.items() if snapshot.lists.get(name) == fingerprint}
        merged = [(hit, field) for hit, field in hits if hit.list_name not in unchanged]
        for name, word_hash, field, start, end, via, is_sure in snapshot.hits:
            word = self._entries_by_hash.get((name, word_hash))
            is_masked = any(field == span[1] and start < span[3] and span[2] < end for span in snapshot.personal)
            if word is not None and (name in unchanged or is_masked):
                merged.append((Hit(name, word, start, end, via, is_sure), field))
        merged.sort(key=lambda located: (located[1] is not None, located[1] or "", located[0].start))
        return self._filter_by_stage(stage, merged)


def _build_word_list(name: str, spec: ListSpec) -> WordList:
    words = [*spec.words, *(word for file in spec.files for word in parse_words(file.text))]
    return WordList(name, list(dict.fromkeys(words)), spec.allow, spec.patterns, spec.disguises)


def find_personal_data_spans(content: str | None, texts: FactTexts) -> list[PersonalDataSpan]:
    spans: list[PersonalDataSpan] = [(item.type, None, item.start, item.end) for item in find_personal(content or "")]
    for field, text in texts:
        shift = len(label := get_field_label(field))
        items = [item for item in find_personal(label + text) if item.end > shift]
        spans += [(item.type, field, max(item.start - shift, 0), item.end - shift) for item in items]
    return spans


def get_field_label(field: str) -> str:
    """Return the key of `field` as a label, since an address or a handle is detected by the label before it."""
    return "" if field.endswith("#key") else field.rpartition(".")[2].partition("[")[0] + ": "
