import json

import pytest

from panguan import RuleEngine
from panguan.errors import PolicyError
from panguan.extensions import EXTENSIONS
from panguan.policy.facts import iter_strings
from panguan.policy.source_bundle import PolicySource
from tests.helpers import PASSING_TEXT, SAMPLE_CONFIG

RULE = """\
facts:
  amount: {type: number}
  order.status: {type: string, one_of: [signed]}
rules:
  - id: r
    action: block
"""


def store_and_reload(engine):
    return RuleEngine.from_source("default", PolicySource.loads(engine.policy.definition.source.dumps()), EXTENSIONS)


@pytest.mark.parametrize(
    ("policy", "line", "expected_message"),
    [
        (SAMPLE_CONFIG.replace("risk_words", "risk_word"), 2, 'Did you mean "risk_words"?'),
        (SAMPLE_CONFIG.replace("evaluation", "evalution"), 1, 'Did you mean "evaluation"?'),
        (SAMPLE_CONFIG.replace("length_score", "lenght_score"), 4, 'Did you mean "length_score"?'),
        ("evaluation:\n  risk_words:\n    - 赌博\n      - 毒品", 3, "same indent"),
        ("evaluation:\n  risk_words:\n    - 赌博,毒品", 3, "read as one word"),
        ("evaluation:\n  risk_words: [赌博\n    毒品]", 2, "read as one word"),
        (SAMPLE_CONFIG.replace("赌博, ", "赌博；"), 2, "read as one word"),
        (SAMPLE_CONFIG.replace("赌博, ", "赌博 毒品 "), 2, "read as one word"),
        (SAMPLE_CONFIG.replace("赌博", "“赌博”"), 2, "curly quotes"),
        ("evaluation:\n\u3000\u3000risk_words: [赌博]", 2, "full-width or no-break spaces"),
        ("evaluation:\n  risk_words：[赌博]", 2, 'full-width "："'),
        (f"```yaml\n{SAMPLE_CONFIG}```", 1, "code fence"),
        (SAMPLE_CONFIG + "decision: {}", 6, 'duplicate key "decision", first given on line 5'),
        (SAMPLE_CONFIG.replace("0.2,", "0.3,"), 4, "sum to 1.1"),
        (SAMPLE_CONFIG.replace("review_threshold: 60", "review_threshold: 90"), 5, "above pass_threshold"),
        (SAMPLE_CONFIG.replace("pass_threshold: 80", "pass_threshold: 180"), 5, "100"),
        (SAMPLE_CONFIG.replace("pass_threshold: 80", "pass_threshold: high"), 5, "must be a number"),
        (SAMPLE_CONFIG.replace("pass_threshold: 80", "pass_threshold: nan"), 5, "pass_threshold"),
        (SAMPLE_CONFIG.replace("{修仙: 10, 逆袭: 8, 复仇: 5}", "{复仇: 1}"), 5, "best possible total is 73"),
        (SAMPLE_CONFIG.replace("[赌博, 代开发票]", "赌博"), 2, "must be a list"),
        (SAMPLE_CONFIG.replace("代开发票", '" "'), 2, "cannot be empty"),
        (SAMPLE_CONFIG.replace("赌博, ", "赌博，"), 2, "ASCII comma"),
        ("evaluation:\n  risk_words:\n    - 赌博\n    -\n", 4, "cannot be empty"),
        ("evaluation:\n  keyword_bonus: {修仙: 1}", 2, "without evaluation.weights"),
        ("decision:\n  pass_threshold: 80", 2, "without evaluation.weights"),
        ("evaluation:\n  risk_word_files: [none.txt]", 2, "none.txt"),
        ("evaluation:\n\trisk_words: []", 2, "not tabs"),
        ("evaluation:\n  risk_words: ['${PANGUAN_UNSET}']", 2, "PANGUAN_UNSET is not set"),
        ("lists:\n  a:\n    patterns: ['(?=x)y']", 3, "RE2"),
        ("lists:\n  a:\n    disguises: [pinyn]", 3, 'Did you mean "pinyin"?'),
        ("pii:\n  mobil: mask", 2, 'Did you mean "mobile"?'),
        (RULE + "    when: order.stauts == 'signed'", 7, 'unknown fact "order.stauts". Did you mean "order.status"?'),
        (RULE + "    when: order.status == 'singed'", 7, 'Did you mean "signed"?'),
        (RULE + "    when: '\"adz\" in hits'", 7, 'unknown list "adz"'),
        (RULE + "    when: '\"amont\" in given'", 7, 'Did you mean "amount"?'),
        (RULE + "    when: amount == '6000'", 7, "Remove the quotes"),
        (RULE + "    when: amount + 1", 7, "not true or false"),
        (RULE + "    when: amount > 1 and amount < 3", 7, "&&"),
        (RULE + "    when: score > 1", 7, 'unknown fact "score"'),
        (RULE + "    when: ! (amount > 1)", 7, "quotes"),
        (RULE + "    when: amount > 1\n    reason: 转账 {amout}", 8, 'Did you mean "amount"?'),
        (RULE + "    when: amount > 1\n  - {id: r, when: 'true', action: allow}", 8, "another rule has this id"),
        ("rules:\n  - {id: r, when: 'true'}", 2, "needs an action"),
        ("facts:\n  n: {type: number, default: many}", 2, "not a valid number"),
        ("facts:\n  content: {type: string}", 2, "already use this name"),
        ("extends: nothing", 1, 'no policy named "nothing"'),
        ("extends: config.yaml", 1, "circular"),
        ("", 1, "expected"),
        ("a: " + "[" * 100 + "]" * 100, 1, "levels deep"),
    ],
)
def test_error_names_the_file_the_line_and_the_fix(make_engine, policy, line, expected_message):
    with pytest.raises(PolicyError) as error:
        make_engine(policy)
    assert error.value.message.startswith(f"config.yaml:{line}: ")
    assert expected_message in error.value.message


def test_alias_expansion_is_limited(make_engine):
    levels = [f"k{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]" for i in range(1, 12)]
    with pytest.raises(PolicyError, match=r":6: aliases expand"):
        make_engine("\n".join(["k0: &a0 [x]", *levels]))
    with pytest.raises(PolicyError, match="aliases expand"):
        make_engine(f"description: &a {'x' * 10_000}\nevaluation: {{risk_words: [{'*a, ' * 100}]}}")


def test_a_long_word_list_can_be_reused_through_an_alias(make_engine):
    words = ", ".join(f"违禁词{index}号" for index in range(15_000))
    engine = make_engine(f"lists: {{a: {{words: &w [{words}], action: block}}, b: {{words: *w, action: block}}}}")
    assert {finding.rule for finding in engine.evaluate("违禁词14999号").findings} == {"a", "b"}


def test_words_keep_their_source_text(make_engine):
    words = ["no", "110", "0123", "null", "1.50", "true", "2027-01-02"]
    engine = make_engine(f"evaluation: {{risk_words: [{', '.join(words)}]}}")
    assert engine.evaluate("，然后".join(words)).hit_risk_words == words


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_windows_encodings_and_line_endings_give_the_same_version(make_engine, encoding):
    policy = SAMPLE_CONFIG.replace("risk_words: [赌博, 代开发票]", "risk_word_files: [words.txt]")
    files = {"config.yaml": policy, "words.txt": "赌博\n代开发票\n刷单返利\n"}
    expected_ref = make_engine(policy, files).policy.ref
    engine = make_engine(policy, {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})
    assert engine.policy.ref == expected_ref
    assert engine.evaluate("代开发票").hit_risk_words == ["代开发票"]


def test_version_follows_the_policy_and_its_word_files_only(make_engine):
    def compute_version(policy, words="甲乙"):
        policy = policy.replace("evaluation:", "evaluation:\n  risk_word_files: [w.txt]")
        return make_engine(policy, {"w.txt": words}).policy.ref.version

    assert compute_version(SAMPLE_CONFIG) == compute_version("# a comment\nserver: {port: 1}\n" + SAMPLE_CONFIG)
    versions = {compute_version(SAMPLE_CONFIG), compute_version(SAMPLE_CONFIG, "丙丁")}
    assert len(versions | {compute_version(SAMPLE_CONFIG.replace("80", "81"))}) == 3


@pytest.mark.parametrize(
    "config",
    [
        "# old\n# api_key: hush\nllm:\n  api_key: hush\n#  api_key: hush\n" + SAMPLE_CONFIG + "database: {url: hush}",
        '{"llm": {"api_key": "hush"}, "evaluation": {"risk_words": ["赌博"]}}',
        "evaluation: {risk_words: ['${MY_SECRET}']}",
    ],
)
def test_stored_version_contains_no_credentials(make_engine, monkeypatch, config):
    monkeypatch.setenv("MY_SECRET", "hush")
    engine = make_engine(config)
    assert not any("hush" in text for _, text in iter_strings(json.loads(engine.policy.definition.source.dumps()), ""))
    assert store_and_reload(engine).policy.ref == engine.policy.ref


def test_stored_version_keeps_the_variables_that_it_was_checked_with(make_engine, monkeypatch):
    monkeypatch.setenv("THRESHOLD", "90")
    engine = make_engine(SAMPLE_CONFIG.replace(": 80", ": '${THRESHOLD:-80}'"))
    monkeypatch.delenv("THRESHOLD")
    assert store_and_reload(engine).evaluate(PASSING_TEXT).decision == "review"


def test_extends_adds_words_and_overrides_rules_by_id(make_engine):
    base = SAMPLE_CONFIG.replace("risk_words: [赌博, 代开发票]", "risk_word_files: [w.txt]") + (
        "rules:\n- {id: a, when: length > 1, action: block}\n- {id: b, when: length > 2, action: block}"
    )
    child = """
        extends: bases/base.yaml
        evaluation: {risk_words: [洗钱], risk_word_files: [w.txt]}
        decision: {pass_threshold: 70}
        rules: [{id: a, action: adjust}, {id: b, enabled: false}]
    """
    engine = make_engine(child, {"bases/base.yaml": base, "bases/w.txt": "赌博", "w.txt": "贩毒"})
    assert engine.evaluate(PASSING_TEXT).action == "adjust"
    assert engine.evaluate("赌博、洗钱、贩毒").hit_risk_words == ["赌博", "洗钱", "贩毒"]
    assert (engine.policy.spec.decision.pass_threshold, engine.policy.spec.decision.review_threshold) == (70, 60)


def test_error_in_a_base_names_the_base(make_engine):
    with pytest.raises(PolicyError, match=r"^base\.yaml:2: "):
        make_engine("extends: base\nrules: []", {"base.yaml": "rules:\n- {id: a, when: nope, action: block}"})


def test_extends_finds_a_bundled_policy_and_stores_it(make_engine):
    engine = make_engine("extends: moderation")
    restored = store_and_reload(engine)
    assert restored.policy.ref == engine.policy.ref
    assert restored.evaluate("刷单返利").decision != "pass"


def test_null_removes_an_inherited_value_and_a_blank_keeps_it(make_engine):
    base = SAMPLE_CONFIG.replace("  weights", "  min_length: 100\n  weights")
    files = {"base.yaml": base + "rules: [{id: r, when: 'true', action: allow, set: {a: 1, b: 2}}]"}

    def evaluate_child(config, text=PASSING_TEXT):
        return make_engine("extends: base\n" + config, files).evaluate(text)

    assert evaluate_child("evaluation:\n  min_length:\n").decision == "review"
    assert evaluate_child("evaluation: {min_length: null}").decision == "pass"
    assert evaluate_child("evaluation: {keyword_bonus: {复仇: ~}}").hit_keywords == ["修仙", "逆袭"]
    assert evaluate_child("evaluation: {min_length: ~}\nrules: [{id: r, set: {a: null}}]").outputs == {
        "a": None,
        "b": 2,
    }
    unscored = evaluate_child("evaluation: {weights: null}", "赌博")
    assert (unscored.total_score, unscored.decision) == (None, "reject")


def test_reason_for_a_hit_without_an_action_gives_no_advice(make_engine):
    engine = make_engine("lists: {pay: {words: [转账]}}\nrules: [{id: r, when: '\"pay\" in hits', action: confirm}]")
    assert engine.evaluate("请转账").findings[-1].reason == "命中词表 pay 中的“转账”。"


def test_flow_style_config_is_unchanged_after_storing(make_engine):
    config = '{extends: base, llm: {model: m}, decision: , evaluation: {risk_words: [1.00, "a: b", -1], min_length: ~}}'
    engine = make_engine(config, {"base.yaml": SAMPLE_CONFIG.replace("  weights", "  min_length: 9\n  weights")})
    policy, stored = engine.policy, store_and_reload(engine).policy
    assert (stored.ref, stored.spec) == (policy.ref, policy.spec)
    assert stored.spec.evaluation.risk_words[2:] == ["1.00", "a: b", "-1"]
