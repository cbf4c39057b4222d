import json
import random

import pytest

from panguan import RuleEngine
from panguan.errors import PolicyError
from panguan.evaluation.case_runner import run_cases
from tests.features.world.world_helpers import (
    MARKET_WORLD,
    apply_diff,
    build_crowd_world,
    build_pay_move,
    rebuild_state,
)
from tests.helpers import PROJECT_ROOT, SAMPLE_CONFIG, query_ledger, run_cli


class SessionClient:
    def __init__(self, client, world):
        self.client = client
        self.initial_view = client.post("/api/sessions", json={"world": world}).json
        self.path = f"/api/sessions/{self.initial_view['id']}"

    def post(self, actor, text=None, headers=None, **fields):
        body = {"actor": actor, "raw_text": text, **fields}
        return self.client.post(f"{self.path}/actions", json=body, headers=headers)

    def submit_move(self, *args, **kwargs):
        response = self.post(*args, **kwargs)
        assert response.status_code == 200, response.json
        return response.json

    @property
    def state(self):
        return self.client.get(self.path).json["state"]


@pytest.fixture
def start_session(make_client):
    return lambda world="ferry", text=MARKET_WORLD, model=None: SessionClient(
        make_client(SAMPLE_CONFIG, {"policies/market.yaml": text}, model=model), world
    )


def test_bundled_world_passes_its_cases():
    report = run_cases(RuleEngine.from_file(PROJECT_ROOT / "policies/ferry.yaml"))
    assert len(report.results) > 10
    assert not report.failure_messages


def test_a_case_checks_the_effects_of_its_move(make_engine):
    case = """\
cases:
  - {move: {actor: ann, raw_text: pay bob 5}, state: {bob: {gold: 1}}, after: {bob: {gold: 7}}, expect: pass}
"""
    [failure] = run_cases(make_engine(MARKET_WORLD + case)).failure_messages
    assert "expected bob.gold 7 after the move, got 6" in failure


def test_each_step_stops_a_move_and_changes_nothing(start_session):
    session = start_session()
    for actor, text, action, step, reason in [
        ("燕迟", "跳一支舞", "block", "schema", "没看懂"),
        ("燕迟", "攻击", "block", "schema", "还需要"),
        ("燕迟", "我不攻击沈青禾", "block", "schema", "没看懂"),
        ("燕迟", "付给船夫 -5", "block", "schema", "≥ 1"),
        ("燕迟", "攻击玉皇大帝", "block", "binding", "没有叫"),
        ("燕迟", "攻击沈", "confirm", "binding", "沈青禾还是沈晚舟"),
        ("燕迟", "攻击沈青禾的师父", "block", "schema", "没看懂"),
        ("燕", "休息", "confirm", "binding", "燕迟"),
        ("燕迟", "攻击水鬼", "block", "common", "不在"),
        ("燕迟", "把铜铃交给船夫", "block", "common", "身上没有"),
        ("燕迟", "拿起船桨", "block", "common", "有人拿着"),
        ("燕迟", "对船夫说：一起去赌博吧", "block", "content", "赌博"),
        ("燕迟", "对沈晚舟施展沉江咒", "block", "world", "禁术"),
        ("师姐", "攻击燕迟", "block", "world", "誓"),
    ]:
        decision = session.submit_move(actor, text)
        assert (decision["action"], decision["step"], decision["diff"]) == (action, step, []), text
        assert reason in decision["reason"]
        assert not any(finding.get("unevaluable") for finding in decision["findings"])
    assert session.state == session.initial_view["state"]


@pytest.mark.parametrize(
    ("text", "action_type", "target"),
    [
        ("我想捡起那个“铜铃”。", "take", "bell"),
        ("付给沈晚舟３文钱", "pay", "wanzhou"),
        ("付给沈晚舟3万", None, None),
        ("对师姐说：别攻击船夫", "say", "qinghe"),
        ("说我要攻击沈青禾", "say", None),
        ("攻击沈青禾：才怪", None, None),
        ("可以攻击沈青禾吗？", None, None),
        ("打听沈青禾", None, None),
        ("捡起铜铃去茶棚", None, None),
    ],
)
def test_raw_text_is_parsed_only_if_every_word_is_accounted_for(start_session, text, action_type, target):
    decision = start_session().submit_move("yan", text)
    assert (decision["action_type"], decision["bindings"].get("target", {}).get("id")) == (action_type, target)


def test_names_bind_exactly_by_alias_and_by_scene(start_session):
    session = start_session()
    ambiguous = session.submit_move("yan", action_type="attack", target="沈", confirmed=True)
    assert ambiguous["action"] == "confirm"
    assert [candidate["id"] for candidate in ambiguous["candidates"]["target"]] == ["qinghe", "wanzhou"]
    assert session.submit_move("师姐", "去茶棚")["bindings"]["actor"]["via"] == "alias"
    target = session.submit_move("yan", action_type="attack", target="沈")["bindings"]["target"]
    assert (target["id"], target["via"]) == ("wanzhou", "fuzzy")
    assert 0.75 <= target["confidence"] < 0.95
    assert session.submit_move("yan", action_type="attack", target="沈晚山")["action"] == "confirm"
    assert session.submit_move("yan", "攻击沈晚舟")["decision"] == "pass"
    assert "行动点不够" in session.submit_move("yan", "攻击沈晚舟")["reason"]


def test_partial_name_that_matches_many_entities_needs_confirmation(start_session):
    session = start_session("market", build_crowd_world(200))
    assert session.submit_move(**build_pay_move("c0", "路人"))["action"] == "confirm"
    assert session.submit_move(**build_pay_move("c0", "人177号"))["bindings"]["target"]["id"] == "c177"
    assert session.submit_move(**build_pay_move("c0", "路人1770号"))["action"] == "confirm"


def test_soft_rule_that_overrules_another_reports_the_arbitration_step(start_session):
    rules = """\
  - {id: may, level: soft, when: action_type == "go", action: allow}
  - {id: curfew, level: soft, priority: 1, when: action_type == "go", action: block}
"""
    assert start_session("market", MARKET_WORLD + rules).submit_move("ann", "go to the inn")["step"] == "arbitration"


def test_effects_apply_in_order_and_a_failing_one_changes_nothing(start_session):
    session = start_session("market")
    assert session.submit_move("ann", "pay myself 5")["diff"] == []
    failed = session.submit_move("ann", "split 0")
    assert (failed["action"], failed["step"]) == ("escalate", "effects")
    assert session.state == session.initial_view["state"]
    assert [tuple(change.values()) for change in session.submit_move("ann", "split 4")["diff"]] == [
        ("ann", "ap", 1000, 999),
        ("ann", "luck", 1, 7),
        ("ann", "gold", 100, 25),
    ]


def test_confirmed_move_passes_a_confirm_rule_of_the_world(start_session):
    session = start_session("market")
    assert session.submit_move("ann", "ring")["reason"] == "Really?"
    assert session.submit_move("ann", "ring", confirmed=True)["decision"] == "pass"
    session.submit_move("ann", "pick up the brass bell")
    assert session.submit_move("ann", "ring")["decision"] == "pass"
    assert session.state["world"] == {"rings": 2}


def test_word_lists_match_content_and_string_parameters(start_session):
    session = start_session("market")
    assert session.submit_move("ann", action_type="say", content="赌 博")["step"] == "content"
    assert session.submit_move("ann", action_type="say", content="hi", parameters={"mood": "赌博"})["step"] == "content"


def test_dry_run_returns_the_diff_and_stores_nothing(start_session, tmp_path):
    session = start_session()
    decision = session.submit_move("yan", "捡起铃铛", dry_run=True)
    assert (decision["id"], decision["dry_run"], len(decision["diff"])) == (None, True, 3)
    assert session.state == session.initial_view["state"]
    assert not query_ledger(tmp_path, "SELECT id FROM decisions")


def test_retry_with_the_same_idempotency_key_applies_the_move_once(start_session):
    session, headers = start_session("market"), {"Idempotency-Key": "k"}
    first_decision = session.submit_move("ann", "pay bob 5", headers)
    assert session.submit_move("ann", "pay bob 5", headers) == first_decision
    assert session.state["characters"]["ann"]["gold"] == 95
    assert session.post("ann", "pay bob 6", headers).json["error"]["code"] == "idempotency_mismatch"
    assert SessionClient(session.client, "market").post("ann", "pay bob 5", headers).status_code == 422


def test_masking_and_deleting_ledger_rows_do_not_change_the_state(start_session, make_client, tmp_path):
    session = start_session("market")
    session.submit_move("rich", "pay ann 1")
    session.submit_move("rich", "pay ann 1")
    session.submit_move("ann", "say: call 13912345678")
    stored_rows = query_ledger(tmp_path, "SELECT * FROM decisions")
    assert not any("13912345678" in str(value) for row in stored_rows for value in row)
    state = session.state
    assert state["characters"]["rich"]["gold"] == 13812345676
    assert rebuild_state(tmp_path, session.initial_view) == (state, 3)
    report = json.loads(run_cli(tmp_path, "replay", tmp_path / "policies/market.yaml", "--json").stdout)
    assert (report["total"], report["changed"], report["unknown"]) == (3, 0, 0)
    query_ledger(tmp_path, "DELETE FROM decisions")
    assert make_client().get(session.path).json["state"] == state


def test_a_running_session_takes_new_rules_and_keeps_its_values(start_session, make_client):
    session = start_session("market")
    session.submit_move("ann", "go inn")
    session.submit_move("bob", "take brass bell")
    changed_world = MARKET_WORLD.replace("gold: 100", "gold: 5, fame: 2").replace("inn", "pub").replace("bob:", "bert:")
    session.client = make_client(
        SAMPLE_CONFIG, {"policies/market.yaml": changed_world + "  - {id: shut, when: 'true', action: block}"}
    )
    state = session.state
    assert state["characters"]["ann"] == session.initial_view["state"]["characters"]["ann"] | {"ap": 999, "fame": 2}
    assert state["items"] == session.initial_view["state"]["items"]
    assert session.submit_move("ann", "go pub")["step"] == "world"


def test_move_proposed_by_the_model_is_bound_and_evaluated(start_session, mock_llm):
    session = start_session(model=mock_llm)
    mock_llm.queue_completion(json.dumps({"action_type": "attack", "target": "船夫"}))
    mock_llm.queue_completion(json.dumps({"action_type": "take", "target": "屠龙刀"}))
    mock_llm.queue_completion(json.dumps({"action_type": None}))
    assert session.submit_move("yan", "给撑船的老头一拳")["diff"][-1]["entity"] == "ferryman"
    assert session.submit_move("yan", "拔出神兵")["step"] == "binding"
    assert session.submit_move("yan", "休息是不可能的")["step"] == "schema"


@pytest.mark.parametrize("reply", ['{"action_type": "rest", "actor": "沈青禾"}', '{"action_type": 3}', "{}", "好的"])
def test_invalid_model_response_is_recorded_as_an_attempt_only(start_session, mock_llm, tmp_path, reply):
    session = start_session(model=mock_llm)
    mock_llm.queue_completion(reply)
    assert session.post("yan", "歇一会儿").json["error"]["code"] == "model_bad_reply"
    assert query_ledger(tmp_path, "SELECT outcome FROM attempts") == [("model_bad_reply",)]
    assert not query_ledger(tmp_path, "SELECT id FROM decisions")


def test_model_gets_no_personal_data_and_its_malformed_response_is_stored(start_session, mock_llm, tmp_path):
    session = start_session(model=mock_llm)
    mock_llm.queue_completion('{"move": "say"}')
    assert "action_type" in session.post("yan", "说：我的电话是13812345678").json["error"]["message"]
    texts = [message["content"] for request in mock_llm.requests for message in request["messages"]]
    assert not any("13812345678" in text for text in texts) and any("我的电话是" in text for text in texts)
    assert query_ledger(tmp_path, "SELECT content FROM attempts") == [('{"move": "say"}',)]


def test_judge_key_accesses_only_its_sessions_and_allowed_worlds(make_client, tmp_path):
    client = make_client(SAMPLE_CONFIG, {"policies/market.yaml": MARKET_WORLD})

    def create_auth_headers(*arguments):
        result = run_cli(tmp_path, "keys", "add", *arguments, "--json")
        return {"Authorization": f"Bearer {json.loads(result.stdout)['key']}"}

    owner = create_auth_headers("a", "--role", "judge", "--policy", "ferry")
    other = create_auth_headers("b", "--role", "judge")
    reviewer, client = create_auth_headers("c", "--role", "reviewer"), make_client()
    assert client.post("/api/sessions", json={"world": "market"}, headers=owner).status_code == 403
    path = "/api/sessions/" + client.post("/api/sessions", json={"world": "ferry"}, headers=owner).json["id"]
    move = {"actor": "yan", "raw_text": "休息"}
    for headers, get_status, post_status in ((owner, 200, 200), (other, 404, 404), (reviewer, 200, 403)):
        assert client.get(path, headers=headers).status_code == get_status
        assert client.post(f"{path}/actions", json=move, headers=headers).status_code == post_status


def test_invalid_requests_return_errors(start_session):
    session = start_session()
    assert session.post("yan").status_code == 422
    assert session.post("yan", "走" * 3000).json["error"]["code"] == "too_long"
    assert session.client.get("/api/sessions/nothing").status_code == 404
    for name in ("default", "world-base"):
        assert session.client.post("/api/sessions", json={"world": name}).json["error"]["code"] == "not_a_world"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Stone, place: square", "Stone, place: sqare", 'unknown place "sqare". Did you mean "square"?'),
        ("exits: [inn]", "exits: [in]", 'unknown place "in"'),
        ("Stone,", "Stone, glod: 3,", 'Did you mean "gold"?'),
        ("Stone,", "Stone, gold: lots,", "is not a valid integer"),
        ("Stone,", "Stone, aliases: [Captain],", 'already names "ann"'),
        ("bell, place: square", "bell, holder: inn", 'unknown character "inn"'),
        ("[pick up]", "[go]", "already means go"),
        ("watch: [bell]", "watch: [bell, gong]", "no entity has this id"),
        ("actor.luck: 7", "actor.lck: 7", 'Did you mean "actor.luck"?'),
        ("actor.luck: 7", "target.luck: 7", "no such attribute"),
        ("actor.luck: 7", "actor.luck: actor.name", "does not have the type integer"),
        ("actor.luck: 7", "actor.luck: 1.5", "is not a valid integer"),
        ("actor.luck: 7", "actor.luck: size(content)", 'cannot read "content"'),
        ("actor.luck: 7", "actor.place: '\"moon\"'", "no place has the id"),
        ("actor.luck: 7", "actor.place: actor.id", "has the type character, not place"),
        ('action_type == "ring"', 'action_type == "rign"', 'Did you mean "ring"?'),
        ("bell.holder != actor.id", 'bell.holder != "anne"', 'Did you mean "ann"?'),
        ("  - {id: credit", "  - {id: actor-dead, enabled: false}\n  - {id: credit", "must be hard"),
    ],
)
def test_invalid_world_is_reported_with_its_line(make_engine, old, new, message):
    line = MARKET_WORLD[: MARKET_WORLD.index(old)].count("\n") + 1
    with pytest.raises(PolicyError) as error_info:
        make_engine(MARKET_WORLD.replace(old, new))
    assert f"config.yaml:{line}: " in error_info.value.message
    assert message in error_info.value.message


def test_world_without_the_common_rules_is_rejected(make_engine):
    with pytest.raises(PolicyError, match="extends: world-base"):
        make_engine(MARKET_WORLD.replace("extends: world-base-en", ""))


@pytest.mark.parametrize("locations", ["", "places: null,", "places: {},"])
def test_world_may_have_no_locations(start_session, locations):
    text = f"extends: world-base-en\nworld: {{{locations} characters: {{ann: {{}}}}, actions: {{wait: {{}}}}}}"
    assert start_session("market", text).submit_move("ann", "wait")["decision"] == "pass"


@pytest.mark.parametrize("seed", range(2))
def test_random_moves_preserve_invariants_and_replay_unchanged(start_session, tmp_path, seed):
    session, rng = start_session(), random.Random(seed)
    state = session.initial_view["state"]
    character_ids, item_ids, location_ids, skill_ids = (
        [*state[name], "沈"] for name in ("characters", "items", "places", "skills")
    )
    passed_count = 0
    for _ in range(200):
        target, item = rng.choice(character_ids), rng.choice(item_ids)
        moves = [
            ("go", rng.choice(location_ids), {}),
            (rng.choice(["take", "drop", "fly"]), item, {}),
            ("give", target, {"item": item}),
            ("pay", target, {"amount": rng.choice([-1, 1, 7, 13812345678, "x", 2.5])}),
            ("cast", target, {"spell": rng.choice(skill_ids)}),
            ("attack", target, {}),
            ("rest", None, {}),
        ]
        fields = dict(zip(("action_type", "target", "parameters"), rng.choice(moves), strict=True))
        decision = session.submit_move(rng.choice(character_ids), **fields)
        assert decision["action"] != "escalate"
        passed_count += decision["decision"] == "pass"
        state = apply_diff(state, decision["diff"])
        characters = state["characters"]
        assert sum(character["gold"] for character in characters.values()) == 50
        assert all(character["gold"] >= 0 and character["ap"] >= 0 for character in characters.values())
        assert all(bool(attributes["holder"]) != bool(attributes["place"]) for attributes in state["items"].values())
        assert characters["ferryman"]["alive"]
    assert passed_count > 20
    assert (session.state, passed_count) == (state, passed_count) == rebuild_state(tmp_path, session.initial_view)
    report = json.loads(run_cli(tmp_path, "replay", PROJECT_ROOT / "policies/ferry.yaml", "--json").stdout)
    assert (report["total"], report["changed"], report["unknown"]) == (200, 0, 0)


def test_play_shows_each_move_beside_the_state(make_service, tmp_path):
    make_service()
    result = run_cli(tmp_path, "play", "ferry", stdin="?捡起铜铃\n攻击沈\n/as 师姐\n捡起铜铃\n")
    assert result.exit_code == 0
    for text in ("allow (dry run)", "confirm at binding", "铜铃.holder: - → 沈青禾", "State 1"):
        assert text in result.stdout
    assert run_cli(tmp_path, "play", "ferry", "--as", "无名").exit_code == 2


def test_world_in_the_manual_passes_its_case(make_engine):
    text = (PROJECT_ROOT / "docs/worlds.md").read_text(encoding="utf-8").partition("```yaml\n")[2].partition("```")[0]
    [result] = run_cases(make_engine(text)).results
    assert not result.problems
