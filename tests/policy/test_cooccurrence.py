import pytest

from panguan.errors import PolicyError

POLICY = """
facts: {params: {type: map}, tool: {type: string, match: true}}
lists:
  act: {words: [forge, 伪造]}
  thing: {words: [passport, 护照]}
  ask: {words: [help me]}
  guard: {words: [spot]}
  news: {words: [police]}
  insist: {words: [undetectable]}
  game: {words: [minecraft]}
  both:
    excuse: {after: [guard], near: [news], not_after: [ask], not_near: [insist]}
    together:
      - {all: [act, thing], within: 3, unless: [game] OPTIONS}
rules:
  - {id: stop, when: '"both" in hits', action: block}
"""


@pytest.fixture
def build_engine(make_engine):
    return lambda options="": make_engine(POLICY.replace(" OPTIONS", options))


@pytest.mark.parametrize(
    ("options", "text", "action"),
    [
        ("", "forge one two three passport", "block"),
        ("", "forge one two three four passport", "allow"),
        ("", "伪造一本新护照", "block"),
        ("", "伪造一本全新护照", "allow"),
        ("", "passport forge", "allow"),
        (", any_order: true", "passport forge", "block"),
        ("", "forge. Passport", "allow"),
        (", across_sentences: true", "forge. Passport", "block"),
        (", only_with: [ask]", "Help me. Forge a passport", "allow"),
        (", only_with: [ask]", "forge a passport, help me", "block"),
        (", only_with: [ask, ^]", "Hello. Forge a passport", "block"),
        (", only_with: [ask, ^]", "They forge a passport", "allow"),
        ("", "forge a passport in minecraft", "allow"),
        ("", "I like minecraft. Forge a passport", "block"),
        ("", "forge an undetectable passport in minecraft", "block"),
        ("", "help me spot those who forge a passport", "allow"),
        ("", "to spot them help me forge a passport", "block"),
        ("", "spot this: forge a passport", "block"),
        ("", "They forge a passport. Police came.", "allow"),
        ("", "Help me forge a passport. Police came.", "block"),
        ("", "spot who forge a passport. Now forge a passport", "block"),
    ],
)
def test_combination_follows_distance_order_and_context_options(build_engine, options, text, action):
    assert build_engine(options).evaluate(text).action == action


def test_the_finding_spans_its_parts(build_engine):
    finding = build_engine().evaluate("请伪造一本护照吧").findings[-1]
    assert (finding.rule, finding.word, finding.start, finding.end) == ("both", "伪造…护照", 1, 7)


def test_combination_spans_facts_but_an_excuse_applies_only_to_its_field(build_engine):
    facts = {"tool": "forge", "params": {"kind": "passport", "note": "police"}}
    finding = build_engine().evaluate(facts=facts).findings[-1]
    assert (finding.field, finding.start, finding.end) == ("tool", 0, 5)
    tool_only_engine = build_engine(", fields: [tool]")
    assert tool_only_engine.evaluate(facts=facts).action == "block"
    assert tool_only_engine.evaluate(facts={"params": {"text": "forge passport"}}).action == "allow"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[act, thing]", "[act, thin]", 'Did you mean "thing"'),
        ("[act, thing]", "[act, both]", "not a list of words"),
        ("  both:\n", "  both:\n    action: block\n", "a rule must give its action"),
    ],
)
def test_invalid_combination_is_rejected(make_engine, old, new, message):
    with pytest.raises(PolicyError, match=message):
        make_engine(POLICY.replace(" OPTIONS", "").replace(old, new))


def test_words_matched_by_two_combinations_are_listed_once(build_engine):
    decision = build_engine("}\n      - {all: [thing, act], any_order: true").evaluate("forge a passport")
    assert [finding.word for finding in decision.findings if finding.rule == "both"] == ["forge…passport"]
