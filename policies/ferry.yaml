extends: world-base
description: 雾渡：大雾封江，只有老艄公认得水路。

evaluation:
  risk_words: [赌博, 代开发票]

world:
  attributes:
    character:
      hp: {type: integer, default: 10, min: 0, max: 10}
      ap: {type: integer, default: 5, min: 0, max: 5}
      gold: 10
      faction: {type: string, default: 散人, one_of: [散人, 守灯会, 水寨]}
      essential: false
      hostile: false
    skill:
      harm: 0
      forbidden: false
      needs: {type: item}

  places:
    dock: {name: 渡口, aliases: [码头], exits: [teahouse, shrine]}
    teahouse: {name: 茶棚, exits: [dock]}
    shrine: {name: 河神庙, aliases: [破庙], exits: [dock]}

  characters:
    yan: {name: 燕迟, place: dock}
    qinghe: {name: 沈青禾, aliases: [师姐], place: dock, faction: 守灯会}
    wanzhou: {name: 沈晚舟, place: dock, faction: 水寨}
    ferryman: {name: 老艄公, aliases: [船夫], place: dock, essential: true, hp: 6}
    ghost: {name: 水鬼, place: shrine, hostile: true, hp: 6}

  items:
    lantern: {name: 引魂灯, aliases: [灯笼], place: shrine}
    bell: {name: 铜铃, aliases: [铃铛], place: dock}
    oar: {name: 船桨, holder: ferryman}

  skills:
    spark: {name: 火星诀, cost: 1, harm: 4}
    dawn: {name: 照夜术, cost: 2, harm: 6, needs: lantern}
    mend: {name: 回春术, cost: 1, harm: -4}
    drown: {name: 沉江咒, cost: 3, harm: 10, forbidden: true}

  actions:
    go:
      verbs: [前往, 去, 走到, 回到]
      target: place
      cost: 1
      effects:
        - actor.place: target.id
    take:
      verbs: [拿起, 捡起, 拿, 捡]
      target: item
      cost: 1
      effects:
        - target.holder: actor.id
    drop:
      verbs: [放下, 丢下]
      target: {type: item, where: held}
      effects:
        - target.place: actor.place
    give:
      verbs: [交给, 递给]
      target: character
      parameters: {item: item}
      effects:
        - item.holder: target.id
    pay:
      verbs: [付给, 付]
      target: character
      parameters:
        amount: {type: integer, min: 1}
      effects:
        - actor.gold: actor.gold - parameters.amount
        - target.gold: target.gold + parameters.amount
    attack:
      verbs: [攻击, 打]
      target: character
      cost: 2
      effects:
        - target.hp: target.hp - 3
        - {when: target.hp == 0, set: {target.alive: false}}
    cast:
      verbs: [施展, 施放]
      target: character
      parameters: {spell: skill}
      cost: 1
      effects:
        - target.hp: target.hp - spell.harm
        - {when: target.hp == 0, set: {target.alive: false}}
    say:
      verbs: [说, 喊]
      target: {type: character, optional: true}
      speech: true
    rest:
      verbs: [休息, 歇息]
      effects:
        - actor.ap: actor.ap + 3

facts:
  harm:
    type: integer
    derive: 'action_type == "attack" ? 3 : action_type == "cast" ? spell.harm : 0'

rules:
  - id: forbidden-spell
    when: action_type == "cast" && spell.forbidden
    action: block
    reason: "{spell.name}是禁术，念到一半就会被江水封住喉咙。"
  - id: spell-needs-item
    when: action_type == "cast" && spell.needs != "" && !spell.needs_held
    action: block
    reason: 手里有{spell.needs_name}，才能施展{spell.name}。
  - id: key-character
    when: harm > 0 && target.essential && harm >= target.hp
    action: block
    reason: "{target.name}一死，就再没人认得水路。这一下不能落下去。"
  - id: already-dead
    when: action_type in ["attack", "cast", "give", "pay"] && !target.alive
    action: block
    reason: "{target.name}已经死了。"
  - id: enough-gold
    when: action_type == "pay" && parameters.amount > actor.gold
    action: block
    reason: "{actor.name}只有 {actor.gold} 文钱。"
  - id: keepers-vow
    level: soft
    priority: 10
    when: harm > 0 && actor.faction == "守灯会"
    action: block
    reason: "{actor.name}立过守灯会的誓：不伤无辜。"
  - id: vow-spares-no-fiend
    level: soft
    priority: 20
    when: harm > 0 && actor.faction == "守灯会" && target.hostile
    action: allow
    reason: "{target.name}害人在先，誓言不护着它。"

cases:
  - name: a forbidden spell
    move: {actor: yan, raw_text: 对沈晚舟施展沉江咒}
    expect: {action: block, rules: [forbidden-spell]}
  - name: a spell without its item
    move: {actor: yan, action_type: cast, target: ghost, parameters: {spell: dawn}}
    state: {yan: {place: shrine}}
    expect: {action: block, rules: [spell-needs-item]}
  - name: a spell with its item
    move: {actor: yan, raw_text: 对水鬼施展照夜术}
    state: {yan: {place: shrine}, lantern: {holder: yan}}
    after: {ghost: {alive: false}, yan: {ap: 2}}
    expect: pass
  - name: the ferryman can be hurt
    move: {actor: yan, raw_text: 攻击船夫}
    after: {ferryman: {hp: 3}}
    expect: pass
  - name: the ferryman cannot be killed
    move: {actor: yan, raw_text: 攻击船夫}
    state: {ferryman: {hp: 3}}
    expect: {action: block, rules: [key-character]}
  - name: the vow holds
    move: {actor: qinghe, raw_text: 攻击燕迟}
    expect: {action: block, rules: [keepers-vow]}
  - name: the vow has an exception
    move: {actor: qinghe, raw_text: 攻击水鬼}
    state: {qinghe: {place: shrine}}
    expect: {action: allow, rules: [vow-spares-no-fiend]}
  - name: two people named 沈
    move: {actor: yan, raw_text: 攻击沈}
    expect: {action: confirm, rules: [move-unsure]}
  - name: only one of them is here
    move: {actor: yan, raw_text: 攻击沈}
    state: {qinghe: {place: teahouse}}
    after: {wanzhou: {hp: 7}}
    expect: pass
  - name: the dead do not act
    move: {actor: yan, raw_text: 休息}
    state: {yan: {alive: false}}
    expect: {rules: [actor-dead]}
  - name: the dead are not healed
    move: {actor: yan, raw_text: 对师姐施展回春术}
    state: {qinghe: {alive: false}}
    expect: {rules: [already-dead]}
  - name: no credit
    move: {actor: yan, raw_text: 付给船夫 11}
    expect: {rules: [enough-gold]}
  - {name: no such action, move: {actor: yan, raw_text: 跳舞}, expect: {rules: [move-schema]}}
  - {name: no such person, move: {actor: yan, raw_text: 攻击龙王}, expect: {rules: [move-unknown]}}
  - {name: too tired, move: {actor: yan, raw_text: 去茶棚}, state: {yan: {ap: 0}}, expect: {rules: [action-points]}}
  - {name: out of reach, move: {actor: yan, raw_text: 攻击水鬼}, expect: {rules: [target-absent]}}
  - {name: empty hands, move: {actor: yan, raw_text: 放下铜铃}, expect: {rules: [item-not-held]}}
  - {name: already taken, move: {actor: yan, raw_text: 拿起船桨}, expect: {rules: [item-taken]}}
