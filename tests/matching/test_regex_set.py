import pytest

from panguan.matching.matcher import Hit, Matcher, WordList
from panguan.matching.regex_set import check_pattern


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("赌(?!气)", "no lookahead"),
        ("(?<=加)微信", "lookbehind"),
        (r"(.)\1", "no backreferences"),
        (r"[\u4e00-\u9fa5]", r"\p{Han}"),
        ("a++", "possessive"),
        (r"\d*", "empty string"),
        (r"\b", "empty string"),
        ("", "empty string"),
        ("(微信", "missing )"),
        ("a{2000}", "at most 1000"),
        (r"\C", "part of a character"),
    ],
)
def test_unusable_pattern_is_rejected_with_a_hint(pattern, hint):
    with pytest.raises(ValueError, match="pattern") as error:
        check_pattern(pattern)
    assert hint in str(error.value)


def test_flags_and_group_names_are_scoped_to_their_pattern():
    matcher = Matcher([WordList("list", [], patterns=["(?-i)(?P<x>ab)", "(?P<x>cd)"])])
    assert [matcher.find_stable_offset(text) for text in ("-a", "-A", "-C")] == [1, 2, 1]


def test_pattern_ignores_width_case_and_traditional_forms():
    pattern = r"加(vx|微信号):?\d{5}"
    hits = Matcher([WordList("ads", [], patterns=[pattern])]).find_hits("𠮷\ud800加ＶＸ：１２３４５，加微信號12345")
    assert hits == [Hit("ads", pattern, 2, 11, "pattern", True), Hit("ads", pattern, 12, 21, "pattern", True)]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("賭，博", "賭，博"), (r"[[:alpha:]\]]{2}\pN", "a]1"), (r"\Qa.b\E+", "a.bb"), (r"(?P<x>\x{8d4c})\x41", "赌A"),
        (r"(?s)\p{Han}.{1,}?z", "字\nz"), ("a{,2}", "a{,2}"), ("[]^]x|y", "^x"), (r"(?-i:A)\101", "AA"),
    ],
)  # fmt: skip
def test_syntax_matches_the_whole_text_and_partially_matches_its_prefixes(pattern, text):
    matcher = Matcher([WordList("list", [], patterns=[pattern])])
    assert [(hit.start, hit.end) for hit in matcher.find_hits(f"--{text}")] == [(2, 2 + len(text))]
    assert {matcher.find_stable_offset(f"--{text[:end]}") for end in range(len(text))} == {2}
