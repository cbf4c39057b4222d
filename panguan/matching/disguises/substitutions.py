"""Finds words written with substitutes: homophones, look-alikes, pinyin and components, in any combination.

A key is indexed by the phonetic ids and cores of its first three characters only, so memory does not grow with its
length. NumPy looks up all positions of the text at once, and `align_key` verifies the few candidates that remain.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from panguan.matching.chinese import character_tables, pinyin
from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT, get_character_tables, strip_tone_marks
from panguan.matching.chinese.language_model import CONTEXT_CHARS
from panguan.matching.disguises.alignment import align_key, can_extend_alignment, get_character_profile
from panguan.matching.disguises.bigram_prefilter import BigramPrefilter
from panguan.matching.disguises.bigram_scoring import match_bigrams
from panguan.matching.disguises.bloom_filter import BloomIndex, hash_uint32
from panguan.matching.disguises.trigram_index import TrigramIndex
from panguan.matching.scan_context import LETTER_RUN, AhoCorasickIndex, Match, ScanContext

PositionalHashes = tuple[int, int, int]
# A segment is a substring that can represent one key character. This is its length and its hashes.
Segment = tuple[int, PositionalHashes]
SplitsByStart = dict[int, list[tuple[int, str]]]
_MAX_SEGMENT_LENGTH = max(character_tables.MAX_SPLIT_LENGTH, pinyin.MAX_SYLLABLE_LENGTH)


class SubstitutionFinder:
    def __init__(self, keys: Sequence[str], split_keys: Iterable[str], trigram_index: TrigramIndex) -> None:
        self._bigram_index, self._trigram_index = BloomIndex(), trigram_index
        self._prefix_hashes: set[int] = set()
        self._single_character_keys: defaultdict[str, list[str]] = defaultdict(list)
        self._mixed_script_keys: defaultdict[str, list[str]] = defaultdict(list)
        for key in keys:
            self._index_key(key)
        for char in set("".join(keys)):
            get_character_profile(char)  # Cached now, so that the first scans do not have to load it.
        self._key_prefix_letters = set("".join(LETTER_RUN.findall(" ".join(key[:3] for key in keys))))
        self._mixed_script_index = AhoCorasickIndex(self._mixed_script_keys)
        self._bigram_index.freeze_index()
        bigram_keys = [key for key in keys if len(key) == 2]
        self._bigram_prefilter = BigramPrefilter(bigram_keys) if bigram_keys else None

        prefixes = {key[:3] for key in split_keys}
        self._split_key_bigrams = {prefix[i : i + 2] for prefix in prefixes for i in range(max(len(prefix) - 1, 1))}
        self._chars_by_split: defaultdict[str, list[str]] = defaultdict(list)
        for char in set("".join(prefixes)):
            for parts in get_character_tables().get_splits(char):
                self._chars_by_split[parts].append(char)
        self._split_index = AhoCorasickIndex(self._chars_by_split)
        self._split_prefixes = {parts[:end] for parts in self._chars_by_split for end in range(2, len(parts) + 1)}

    def _index_key(self, key: str) -> None:
        if len(key) == 1:
            for spelling in {key, *map(strip_tone_marks, get_character_tables().get_readings(key))}:
                self._single_character_keys[spelling].append(key)
            return
        if LETTER_RUN.search(key):
            # In tmde for tm的, the key's letters prevent the run from being parsed as syllables.
            spellings = ((get_character_tables().get_readings(char) or [char])[0] for char in key)
            self._mixed_script_keys["".join(map(strip_tone_marks, spellings))].append(key)
        hashes = [first[0] ^ second[1] for first in _hash_readings(key[0]) for second in _hash_readings(key[1])]
        core_hash = _hash_core_component(key[0])[0] ^ _hash_core_component(key[1])[1]
        if len(key) == 2:
            self._bigram_index.add_key([*hashes, core_hash], key)
        else:
            self._prefix_hashes.update(hashes)
            hashes = [bigram_hash ^ third[2] for bigram_hash in hashes for third in _hash_readings(key[2])]
            self._trigram_index.add_key([*hashes, core_hash ^ _hash_core_component(key[2])[2]], key)

    def find_matches(self, scan: ScanContext) -> list[Match]:
        chars, candidates = scan.chars, set(self._find_syllable_and_split_candidates(scan))
        # The three characters from `start` may sound or look like the key's first three.
        for start, key in self._trigram_index.lookup_trigrams(scan)[0]:
            if not chars.startswith(key, start) and can_extend_alignment(chars, start + 3, key[3:4]):
                candidates.add((start, key))
        matches = [match for start, key in candidates if (match := align_key(scan, start, key))] if candidates else []
        if self._bigram_prefilter:
            bigram_candidates = self._bigram_prefilter.find_candidates(scan.code_points)
            matches += match_bigrams(scan, bigram_candidates, self._find_similar_bigram_keys)
        return matches

    def mark_partial_matches(self, scan: ScanContext) -> None:
        scan.mark_unstable(self._mixed_script_index.find_partial_match_start(scan.chars))
        # Four segments: a trigram and the neighbor of a split, or a bigram and all but the last of its context.
        chars, frontier = scan.chars, {len(scan.chars)}
        for _ in range(CONTEXT_CHARS + 1):
            frontier = {
                start
                for end in frontier
                for start in range(max(end - _MAX_SEGMENT_LENGTH, 0), end)
                if start == end - 1
                or chars[start:end] in self._split_prefixes
                or chars[start:end].rstrip("1234") in pinyin.get_spelling_prefixes()
            }
            scan.mark_unstable(min(frontier, default=0))

    def _find_similar_bigram_keys(self, bigram: str) -> set[str]:
        keys = set(self._bigram_index[_hash_core_component(bigram[0])[0] ^ _hash_core_component(bigram[1])[1]])
        for first in _hash_readings(bigram[0])[:2]:
            for second in _hash_readings(bigram[1])[:2]:
                keys.update(self._bigram_index[first[0] ^ second[1]])
        return keys

    def _find_syllable_and_split_candidates(self, scan: ScanContext) -> Iterator[tuple[int, str]]:
        """Candidates with a syllable or a split character among their first three characters."""
        chars = scan.chars
        splits = self._find_splits(chars)
        for start, split_ends in splits.items():
            yield from ((start, key) for _, char in split_ends for key in self._single_character_keys.get(char, ()))
        syllable_starts = pinyin.find_syllable_starts(scan)
        seeds = {*splits, *syllable_starts}
        for start in syllable_starts if self._single_character_keys else ():
            for _, syllable in pinyin.parse_leading_syllables(chars[start : start + pinyin.MAX_SYLLABLE_LENGTH]):
                for key in self._single_character_keys.get(syllable, ()):
                    yield start, key
        if self._mixed_script_keys and scan.get_letter_runs():
            for index, start, _ in self._mixed_script_index.find_occurrences(chars):
                yield from ((start, key) for key in self._mixed_script_keys[self._mixed_script_index.patterns[index]])
        if seeds:
            yield from self._expand_seeds(chars, seeds, splits)

    def _expand_seeds(self, chars: str, seeds: set[int], splits: SplitsByStart) -> Iterator[tuple[int, str]]:
        """Look up every sequence of two or three segments that includes one of the indexes in `seeds`."""
        segments_by_index: dict[int, Sequence[Segment]] = {len(chars): ()}

        def get_segments(index: int) -> Sequence[Segment]:
            if index not in segments_by_index:
                char = chars[index]
                is_letter = "a" <= char <= "z"
                segments = _get_character_segments(char) if not is_letter or char in self._key_prefix_letters else ()
                if is_letter and index in seeds:
                    segments = _get_syllable_segments(chars[index : index + pinyin.MAX_SYLLABLE_LENGTH]) + segments
                elif index in splits:
                    segments += tuple((end - index, _hash_readings(joined)[0]) for end, joined in splits[index])
                segments_by_index[index] = segments
            return segments_by_index[index]

        preceding = {i for seed in seeds for i in (seed - 1, seed - 2) if i >= 0 and not "a" <= chars[i] <= "z"}
        for start in seeds | preceding:
            for first_length, first in get_segments(start):
                middle = start + first_length
                for second_length, second in get_segments(middle):
                    end, bigram_hash = middle + second_length, first[0] ^ second[1]
                    # `match_bigrams` handles two single characters.
                    if end > start + 2 or start in seeds or middle in seeds:
                        for key in self._bigram_index[bigram_hash]:
                            yield start, key
                    if bigram_hash in self._prefix_hashes:
                        for _, third in get_segments(end):
                            for key in self._trigram_index[bigram_hash ^ third[2]]:
                                yield start, key

    def _find_splits(self, chars: str) -> SplitsByStart:
        """By start, (end, joined character) of each sequence of components that could be part of a key."""
        occurrences = self._split_index.find_occurrences(chars)
        if not occurrences:
            return {}
        starts, ends = {start for _, start, _ in occurrences}, {end for _, _, end in occurrences}
        splits: SplitsByStart = {}
        for index, start, end in occurrences:
            before, after = chars[start - 1 : start], chars[end : end + 1]
            has_adjacent_segment = end in starts or start in ends or "a" <= before <= "z" or "a" <= after <= "z"
            for char in self._chars_by_split[self._split_index.patterns[index]]:
                if has_adjacent_segment or not self._split_key_bigrams.isdisjoint((before + char, char + after, char)):
                    splits.setdefault(start, []).append((end, char))
        return splits


@cache
def _compute_positional_hashes(class_id: int) -> PositionalHashes:
    """The hash of a phonetic id or a core for each of the three positions in a trigram."""
    return hash_uint32(class_id, 0), hash_uint32(class_id, 1), hash_uint32(class_id, 2)


def _hash_syllable(syllable: str) -> PositionalHashes:
    return _compute_positional_hashes(get_character_tables().phonetic_id_by_syllable[syllable])


@lru_cache(maxsize=1 << 15)
def _hash_readings(char: str) -> tuple[PositionalHashes, ...]:
    syllables = map(strip_tone_marks, get_character_tables().get_readings(char))
    hashes = tuple(dict.fromkeys(map(_hash_syllable, syllables)))
    return hashes or (_compute_positional_hashes(min(ord(char), MAX_TABLE_CODE_POINT)),)


@lru_cache(maxsize=1 << 13)
def _get_character_segments(char: str) -> tuple[Segment, ...]:
    return tuple((1, hashes) for hashes in _hash_readings(char)[:2])


@lru_cache(maxsize=1 << 13)
def _get_syllable_segments(lookahead: str) -> tuple[Segment, ...]:
    return tuple((length, _hash_syllable(syllable)) for length, syllable in pinyin.parse_leading_syllables(lookahead))


@lru_cache(maxsize=1 << 15)
def _hash_core_component(char: str) -> PositionalHashes:
    core = get_character_tables().get_core_component(min(char, chr(MAX_TABLE_CODE_POINT)))
    return _compute_positional_hashes(ord(core))
