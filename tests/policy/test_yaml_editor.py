import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panguan.policy.yaml_editor import YamlEditor, append_block_items, quote_scalar, remove_root_keys
from panguan.policy.yaml_parser import parse_yaml, to_python_value

seeded = settings(max_examples=200, derandomize=True, deadline=None)
strings = st.text("甲a1 :#[]{}&*!'\",-\\😀\n\t\x7f\x85\u2028", max_size=5) | st.sampled_from(["null", "~", "no"])
string_lists = st.lists(strings, unique=True, max_size=4)


def parse_text(text):
    return parse_yaml(text, "p.yaml")


@seeded
@given(st.text())
def test_quoted_scalar_parses_to_the_same_string(value):
    assert parse_text(f"key: {quote_scalar(value)}") == {"key": value}


@seeded
@given(string_lists, string_lists, strings, st.booleans(), st.sampled_from(["  ", "    "]), st.data())
def test_edits_change_only_their_keys_and_keep_comments(old_values, added_values, scalar, is_block, indent, data):
    kept_values = [value for value in old_values if data.draw(st.booleans())]
    new_values = kept_values + [value for value in added_values if value not in old_values]
    item_lines = {value: f"\n{indent}- {quote_scalar(value)}  # item {index}" for index, value in enumerate(old_values)}
    is_block = is_block and bool(old_values)
    list_text = "".join(item_lines.values()) if is_block else f" [{', '.join(map(quote_scalar, old_values))}]"
    header, footer = "# 😀 header\nlimits: {low: 1}  # inline\n", "\n# footer\nlast:   'unchanged'"
    editor = YamlEditor(f"{header}section:\n  name: old  # name\n  words:{list_text}{footer}")

    editor.set_list(("section", "words"), new_values)
    editor.set_list(("section", "allow"), added_values)
    editor.set_value(("section", "name"), quote_scalar(scalar))
    editor.set_value(("section", "nested", "key"), quote_scalar(scalar))
    text = editor.apply_edits()

    section = {"name": scalar, "words": new_values, "allow": added_values, "nested": {"key": scalar}}
    assert parse_text(text) == {"limits": {"low": "1"}, "section": section, "last": "unchanged"}
    assert text.startswith(header) and text.endswith(footer) and "  # name\n" in text
    assert not is_block or all(item_lines[value] in text for value in kept_values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a:\n  b: 1  # comment\n", "a:\n  b: 2  # comment\n"),
        ("a:\n  b:\n  c: 1\n", "a:\n  b: 2\n  c: 1\n"),
        ("a:\n  b: >-\n    1\n\nc: 1\n", "a:\n  b: 2\n\nc: 1\n"),
        ("a:\n  c: 1\n", "a:\n  b: 2\n  c: 1\n"),
        ("a: {c: 1}", "a: {b: 2, c: 1}"),
        ("a: {}", "a: {b: 2}"),
        ("a:\nc: 1", "a: {b: 2}\nc: 1"),
        ("c: 1\n---\n", "a: {b: 2}\nc: 1\n---\n"),
    ],
)
def test_set_value_replaces_or_inserts_the_key(text, expected):
    editor = YamlEditor(text)
    editor.set_value(("a", "b"), "2")
    assert editor.apply_edits() == expected


@pytest.mark.parametrize("item", ["- >-\n  old", "-\n  old", "- old  # comment"])
def test_set_list_removes_all_lines_of_an_item_and_no_others(item):
    editor = YamlEditor(f"words:\n{item}\n- kept\nlast: 1\n")
    editor.set_list(("words",), ["kept", "new"])
    assert editor.apply_edits() == "words:\n- kept\n- new\nlast: 1\n"


def test_invalid_yaml_has_no_nodes():
    assert YamlEditor("a: [").find_node("a") is None


@pytest.mark.parametrize("text", ["cases:", "cases:\n- a: 1\n", "cases:\n    - a: 1\n# comment\n\n"])
def test_appended_item_has_the_indent_of_the_list(text):
    cases = to_python_value(parse_text(append_block_items(text, "- a: 2\n  b: 3\n")))["cases"]
    assert cases == [*(to_python_value(parse_text(text))["cases"] or []), {"a": 2, "b": 3}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# about a\na: 1\n# about b\nb:\n  c: 2\nd: 3", "# about a\na: 1\nd: 3"),
        ("{a: [1.00, '2'], b: 2, c: , d: ~}", '{\n  a: [1.00, "2"],\n  c: ,\n  d: null,\n}'),
    ],
)
def test_remove_root_keys_keeps_the_other_keys(text, expected):
    assert remove_root_keys(text, parse_text(text), ["b"]) == expected
