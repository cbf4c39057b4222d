extends: world-base
description: The rules common to all games, with reasons in English.
language: en

rules:
  - {id: actor-dead, reason: "{actor.name} is dead, and cannot act."}
  - {id: action-points, reason: "That takes {move.cost} action points, and {actor.name} has {actor.ap}."}
  - {id: target-absent, reason: "{move.absent} is not within reach of {actor.name}."}
  - {id: item-not-held, reason: "{actor.name} does not hold {move.unheld}."}
  - {id: item-taken, reason: "Someone already holds {move.taken}."}
  - {id: effect-failed, reason: "The result of this move cannot be worked out, so nothing has changed."}

cases:
  - name: the dead cannot act
    stage: action
    facts: {actor: {name: Ann, alive: false, ap: 1}}
    expect: {action: block, rules: [actor-dead]}
