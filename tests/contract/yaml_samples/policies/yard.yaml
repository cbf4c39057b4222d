extends: world-base-en
world:
  model: second
  watch: [bob]
  attributes:
    character:
      hp: {type: integer, default: 10, min: 0, max: 10}
      mood: {type: string, default: calm, one_of: [calm, angry]}
      speed: {type: number}
      friend: {type: character}
    item: {lit: {type: boolean}}
    place: {tags: {type: list}}
    skill: {needs: {type: item}, counter: {type: skill}, home: {type: place}}
    world: {clock: 0}
  places:
    yard: {name: Yard, aliases: [court], exits: [hall]}
    hall: {name: Great Hall, exits: [yard]}
  characters:
    ann: {name: Ann, aliases: [captain], place: yard, ap: 5, alive: true}
    bob: {name: Bob, place: yard}
  items:
    wand: {name: Wand, aliases: [stick], holder: ann}
    coin: {place: yard}
  skills:
    bolt: {name: Bolt, aliases: [spark], cost: 1, needs: wand}
  actions:
    strike:
      verbs: [hit]
      description: Strike a character.
      target: {type: character, where: here, optional: false}
      parameters:
        force: {type: integer, min: 1, max: 10}
        style: {type: string, one_of: [quick, heavy], optional: true}
        weapon: {type: item, where: held, optional: true}
        spell: {type: skill, where: anywhere, optional: true}
      cost: 1
      effects:
        - target.hp: target.hp - parameters.force
        - {when: target.hp == 0, set: {target.alive: false, world.clock: world.clock + 1}}
    take: {target: {type: item, where: loose, min: null, max: null, one_of: null}}
    shout: {speech: true}
rules:
  - {id: names-that-rules-read, when: 'move.cost > actor.ap + bob.hp && place.name == "Yard"', action: block}
cases:
  - move: {actor: captain, action_type: strike, target: bob, parameters: {force: 3}}
    state: {bob: {hp: 3}}
    after: {bob: {alive: false}}
    expect: pass
