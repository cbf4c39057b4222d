import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panguan.deployment.word_list_editor import apply_word_edits, find_word_lists
from panguan.extensions import EXTENSIONS
from panguan.policy.loader import load_definition
from panguan.policy.source_bundle import PolicySource

POLICY = """\
# 😀 about the policy
evaluation:
  risk_words: [赌博, "a, b"]   # stays
lists:
  ads:
    action: block
    words:
    - 刷单    # asked for by marketing
    - 返利
  small: {action: escalate, words: [代购]}
  filed: {action: block, files: [words/f.txt]}
"""
SOURCE = PolicySource("p.yaml", {"p.yaml": POLICY, "words/f.txt": "诈骗\n"})


def edit_and_load(edits):
    files = apply_word_edits(SOURCE, edits)
    return files, load_definition(SOURCE.copy_with_files(files), EXTENSIONS).spec


def test_submitting_unchanged_text_changes_no_file():
    texts = {word_list.key: word_list.text for word_list in find_word_lists(SOURCE)}
    assert texts["p.yaml#risk_words.risk_words"] == '赌博\n"a, b"\n'
    assert apply_word_edits(SOURCE, texts) == {}


def test_flow_block_missing_and_file_lists_are_edited_and_comments_are_kept():
    files, spec = edit_and_load(
        {
            "p.yaml#risk_words.risk_words": '"a, b"\n洗钱，null',
            "p.yaml#risk_words.allow_words": "读博",
            "p.yaml#ads.words": "刷单\n加微信",
            "p.yaml#small.allow": "代购员",
            "words/f.txt": "传销\n",
        }
    )
    assert (spec.evaluation.risk_words, spec.evaluation.allow_words) == (["a, b", "洗钱", "null"], ["读博"])
    assert (spec.lists["ads"].words, spec.lists["small"].allow) == (["刷单", "加微信"], ["代购员"])
    assert spec.lists["filed"].files[0].text == "传销\n"
    assert all(comment in files["p.yaml"] for comment in ("# 😀 about", "# stays", "# asked for by marketing"))


@pytest.mark.parametrize("text", ["", "全新"])
def test_all_words_of_a_block_list_can_be_removed(text):
    assert edit_and_load({"p.yaml#ads.words": text})[1].lists["ads"].words == text.split()


def test_a_list_shared_by_an_anchor_is_not_editable():
    source = PolicySource("p.yaml", {"p.yaml": "lists:\n  a: {words: &w [甲乙]}\n  b: {words: *w}\n"})
    assert [word_list.key for word_list in find_word_lists(source)] == ["p.yaml#a.allow", "p.yaml#b.allow"]


@pytest.mark.parametrize(
    ("text", "list_count"), [("lists: {a: {words: [甲乙]}}\n---\n", 2), ("lists:\t{a: {words: [甲乙]}}", 2)]
)
def test_lists_are_found_with_a_trailing_document_marker_or_a_tab(text, list_count):
    assert len(find_word_lists(PolicySource("p.yaml", {"p.yaml": text}))) == list_count


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("甲a1:#[]{}&*!'\",-\\😀", min_size=1, max_size=5), unique=True, max_size=4))
def test_yaml_special_characters_in_a_word_are_preserved(words):
    text = "\n".join('"' + word.replace('"', '""') + '"' for word in words)
    spec = edit_and_load({"p.yaml#ads.words": text, "p.yaml#small.words": text})[1]
    assert spec.lists["ads"].words == spec.lists["small"].words == words


def test_words_are_editable_in_yaml_that_only_the_c_parser_accepts():
    source = PolicySource("p.yaml", {"p.yaml": "lists:\n  a: {patterns: [生鲜(食品)?], words: [😀赌博]}\n"})
    load_definition(source, EXTENSIONS)
    files = apply_word_edits(source, {"p.yaml#a.words": "洗钱"})
    assert files == {"p.yaml": "lists:\n  a: {patterns: [生鲜(食品)?], words: [洗钱]}\n"}
