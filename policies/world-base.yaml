description: 所有游戏共有的规则。世界用 `extends` 继承它。
world: {}

rules:
  # A move that cannot be read or bound is heard at the stage `input`.
  - {id: move-schema, stage: input, when: move.failed == "schema", action: block, reason: "{move.problem}"}
  - {id: move-unknown, stage: input, when: move.failed == "unknown", action: block, reason: "{move.problem}"}
  - {id: move-unsure, stage: input, when: move.failed == "unsure", action: confirm, reason: "{move.problem}"}

  - id: actor-dead
    when: "!actor.alive"
    action: block
    reason: "{actor.name}已经死了，不能行动。"
  - id: action-points
    when: actor.ap < move.cost
    action: block
    reason: 行动点不够：需要 {move.cost} 点，{actor.name}只有 {actor.ap} 点。
  - id: target-absent
    when: move.absent != ""
    action: block
    reason: "{move.absent}不在{actor.name}附近。"
  - id: item-not-held
    when: move.unheld != ""
    action: block
    reason: "{actor.name}身上没有{move.unheld}。"
  - id: item-taken
    when: move.taken != ""
    action: block
    reason: "{move.taken}已经有人拿着了。"
  - id: effect-failed
    when: move.failed == "effects"
    action: escalate
    reason: 这个行动的结果无法结算，世界没有改变。

cases:
  - name: a name that could mean two people is asked about
    stage: input
    facts: {move: {failed: unsure, problem: 指的是谁？}}
    expect: {action: confirm}
