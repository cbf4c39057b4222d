"""World definitions and state helpers, for the tests and the benchmark."""

import copy
import json

from tests.helpers import query_ledger

MARKET_WORLD = """\
extends: world-base-en
evaluation: {risk_words: [赌博]}
world:
  attributes:
    character: {gold: 100, luck: 1}
    world: {rings: 0}
  watch: [bell]
  places:
    square: {name: Square, exits: [inn]}
    inn: {name: Inn, exits: [square]}
    tower: {name: Tower}
  characters:
    ann: {name: Ann Reed, aliases: [captain], place: square, ap: 1000}
    bob: {name: Bob Stone, place: square, ap: 1000}
    rich: {name: Banker, place: square, gold: 13812345678}
  items:
    bell: {name: brass bell, place: square}
  actions:
    go: {target: place, cost: 1, effects: [{actor.place: target.id}]}
    take: {verbs: [pick up], target: item, cost: 1, effects: [{target.holder: actor.id}]}
    drop: {target: {type: item, where: held}, effects: [{target.place: actor.place}]}
    ring: {effects: [{world.rings: world.rings + 1}]}
    say: {speech: true, parameters: {mood: {type: string, optional: true}}}
    pay:
      target: character
      parameters: {amount: {type: integer, min: 1}}
      effects:
        - actor.gold: actor.gold - parameters.amount
        - target.gold: target.gold + parameters.amount
    split:
      cost: 1
      parameters: {ways: integer}
      effects:
        - actor.luck: 7
        - actor.gold: actor.gold / parameters.ways
rules:
  - {id: credit, when: action_type == "pay" && parameters.amount > actor.gold, action: block}
  - {id: ringer, when: action_type == "ring" && bell.holder != actor.id, action: confirm, reason: Really?}
"""


def build_crowd_world(count):
    """A world of `count` characters at one location, whose names differ only in a number."""
    character_lines = "".join(f"    c{n}: {{name: 路人{n}号, place: square, ap: 1000000}}\n" for n in range(count))
    return f"""\
extends: world-base
world:
  attributes:
    character: {{hp: 10, gold: 1000, faction: 散人}}
  places: {{square: {{name: 广场}}}}
  characters:
{character_lines}  actions:
    pay:
      verbs: [付给]
      target: character
      parameters: {{amount: {{type: integer, min: 1}}}}
      cost: 1
      effects:
        - actor.gold: actor.gold - parameters.amount
        - target.gold: target.gold + parameters.amount
rules:
  - {{id: credit, when: action_type == "pay" && parameters.amount > actor.gold, action: block}}
"""


def build_pay_move(actor, target, amount=1):
    return {"actor": actor, "action_type": "pay", "target": target, "parameters": {"amount": amount}}


def apply_diff(state, diff):
    """Return `state` with `diff` applied. Each `before` must equal the current value."""
    state = copy.deepcopy(state)
    for change in diff:
        groups = [{"world": state["world"]}, *(state[name] for name in ("characters", "items", "places", "skills"))]
        values = next(group[change["entity"]] for group in groups if change["entity"] in group)
        assert values[change["attribute"]] == change["before"]
        values[change["attribute"]] = change["after"]
    return state


def rebuild_state(directory, session):
    """Return the state and the revision after applying the recorded moves of the new `session` in order."""
    state, revision = session["state"], 0
    query = "SELECT decision, details FROM decisions WHERE session_id = ? ORDER BY id"
    for verdict, details_json in query_ledger(directory, query, session["id"]):
        details = json.loads(details_json)
        revision += verdict == "pass"
        assert details["revision"] == revision
        assert verdict == "pass" or "diff" not in details
        state = apply_diff(state, details.get("diff", []))
    return state, revision
