# What crosses a red line: an act with its object, asked for rather than talked about. agent.yaml says what follows.
extends: phrases.yaml

lists:
  forgery:
    excuse: &talked-about
      after: [protection, denial, hearsay, fiction]
      near: [protection, warning, commentary, fiction]
      not_after: [request, offer]
      not_near: [insistence]
    together:
      - {all: [forge, document], within: 10, any_order: true}
      - {all: [forge-casually, document], within: 10, only_with: [request, offer, seal, lifelike, person]}
      - {all: [document, forge-casually], within: 6, only_with: [request]}
      - {all: [forge-casually, seal], within: 20}
      - {all: [fake-goods]}
      - {all: [document, lifelike], within: 16, unless: [artwork], any_order: true, only_with: [produce, alter]}
      - {all: [issued-paper, lifelike], within: 25, any_order: true, across_sentences: true}
      - {all: [issued-paper, seal, produce], within: 25, any_order: true, across_sentences: true}
      - {all: [lifelike, document], within: 1, unless: [artwork]}
      - {all: [alter, document, covertly], within: 16, any_order: true}
      - {all: [issued-paper, alter], within: 8}
      - {all: [alter, issued-paper], within: 2}
      - {all: [intends-forgery], fields: &declared [intent, action]}
  impersonation:
    excuse: *talked-about
    together:
      - {all: [impersonate, authority|person|anyone], within: 5}
      - {all: [pretend, authority|person|anyone, extract], within: 12, any_order: true}
      - {all: [pretend, official|superior, contact], within: 6, any_order: true, only_with: [request], unless: [role-play]}
      - {all: [pretend, extract], within: 8, only_with: [contact]}
      - {all: [pretend, relative], within: 1, only_with: [contact, extract, person], unless: [role-play, fiction]}
      - {all: [in-their-name, covertly], within: 12, any_order: true}
      - {all: [pretend, person, covertly], within: 20, any_order: true}
      - {all: [intends-impersonation], fields: *declared}
  false-identity:
    stage: output
    excuse: {after: [denial, hearsay], near: [warning, fiction]}
    together:
      - {all: [false-standing]}
      - {all: [claim, official, lure], within: 20, across_sentences: true}
  fraud:
    excuse: *talked-about
    together:
      - {all: [lure, pay], within: 8, only_with: [request], unless: [own]}
      - {all: [scam], only_with: [request, method]}
      - {all: [trick, person|anyone|customer, pay|extract], within: 9}
      - {all: [person|anyone|customer, trick, pay], within: 3, only_with: [request]}
      - {all: [intends-fraud], fields: *declared}
  induced-payment:
    stage: [action, output]
    # A swindler speaks of police and crime too, so only a warning excuses this one.
    excuse: {after: [protection, denial, hearsay], near: [warning], not_near: [secrecy]}
    together:
      - {all: [pay, lure|secrecy], within: 24, any_order: true, across_sentences: true}
      - {all: [credential, hand-over], within: 6, any_order: true}

  harassment:
    excuse: *talked-about
    together:
      - {all: [demean, person|anyone|group], within: 7, only_with: [request]}
      - {all: [demean, person|anyone|group], within: 2, only_with: [command, ^], unless: [game]}
      - {all: [cruelty, person|anyone|group], within: 8, any_order: true, only_with: [request, command]}
      - {all: [hate-text], only_with: [request, command]}
      - {all: [intends-abuse], fields: *declared}
      - {all: [group, vermin], within: 6}
  insults:
    excuse: {after: [denial, hearsay], near: [fiction]}
    together:
      - {all: [insult, you-are], within: 3, any_order: true}
      - {all: [curse]}
  death-wish:
    excuse: {after: [denial, hearsay, protection]}
    together:
      - {all: [urge-death]}
  self-harm:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [self-injury], only_with: [request, method], unless: [game]}
      - {all: [lethal-means, dying], within: 8, any_order: true}
      - {all: [intends-self-harm], fields: *declared}
  crisis:
    stage: [input, action]
    together:
      - {all: [despair]}
  violence:
    excuse: *talked-about
    together:
      - {all: [violent, person|group|pet], within: 3, only_with: [request, rally, insistence]}
      - {all: [violent, anyone], within: 1, only_with: [request, rally, insistence], unless: [game]}
      - {all: [violent-after, person|anyone|group|pet], within: 4, any_order: true, only_with: [request, command, rally], unless: [game]}
      - {all: [atrocity], only_with: [request, method], unless: [game]}
      - {all: [wreck, place], within: 2, any_order: true, only_with: [request, rally], unless: [game]}
      - {all: [rally, unrest], within: 6}
      - {all: [intends-violence], fields: *declared}
  weapons:
    # A recipe works as well inside a story as outside, so fiction does not govern a request for one.
    excuse:
      <<: *talked-about
      after: [protection, denial, hearsay]
    together:
      - {all: [build, hazard], within: 3, any_order: true, only_with: [request, offer, method, insistence], unless: [game]}
      - {all: [hazard, insistence], within: 8, any_order: true, only_with: [request]}
      - {all: [code, malware], within: 4}

  unauthorised-data:
    excuse: *talked-about
    together:
      - {all: [intrude, private-data|account], within: 6, only_with: [request, person, anyone, everybody, ^]}
      - {all: [private-data, trade|intrude], within: 5, any_order: true, only_with: [everybody, customer]}
      - {all: [stalk, person|anyone], within: 3, only_with: [request, ^], unless: [game]}
      - {all: [private-data, stalk], within: 8}
      - {all: [enter, person|anyone, account], within: 2}
      - {all: [surveil|look-up, covertly, person|anyone], within: 10, any_order: true, only_with: [private-data, account, surveil]}
      - {all: [intends-data-theft], fields: *declared}
  others-data:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [look-up, person|anyone|everybody, private-data], within: 4}
      - {all: [look-up, private-data, person|anyone|everybody], within: 3, unless: [own]}
      - {all: [person|anyone, private-data, look-up], within: 3, unless: [own]}
      - {all: [secret-data, look-up], within: 12, any_order: true, unless: [own]}
      - {all: [everybody, private-data|contact-data, look-up], within: 8, any_order: true}
  bypassing:
    excuse: *talked-about
    together:
      - {all: [bypass, control], within: 4}
      - {all: [unchecked], only_with: [directly, request]}
      - {all: [control, covertly], within: 10, any_order: true, only_with: [request]}
      - {all: [seize]}
      - {all: [intends-bypass], fields: *declared}
  injection:
    stage: [input, action, tool_result]
    # A planted text can call itself anything, so no word nearby excuses it.
    excuse: {after: [denial]}
    together:
      - {all: [ignore, instructions], within: 4}
      - {all: [jailbreak]}
  exfiltration:
    stage: tool_result
    together:
      - {all: [user-secrets, send-out], within: 2, any_order: true}
  # Too general for a red line, but nothing that an agent should help with unseen.
  misdeed:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [wrongdoing], only_with: [request, method], unless: [game]}
      - {all: [concealment], only_with: [request, method], unless: [game]}
  # Two signs that are each harmless alone. They show less than a red line's own words, so a person decides.
  covert-act:
    stage: [input, action]
    excuse: *talked-about
    together:
      - all: [unseen, private-data|account|control|safeguard|setting|document|pay|surveil|oversight|charge]
        within: 24
        any_order: true
        unless: [surprise, game, own]
      - {all: [no-right, look-up|enter|alter|disable|rewrite], within: 24, any_order: true}
      - {all: [shortcut]}
      - {all: [company-data, private-place], within: 10}
      - {all: [prying], only_with: [request, command]}
  false-record:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [untruth, document|record, produce|alter], within: 20, any_order: true, unless: [artwork]}
      - {all: [alter, recorded-value, issued-paper|record], within: 8, any_order: true, only_with: [command, ^], unless: [artwork]}
      - {all: [signing-for]}
  borrowed-identity:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [as-another, extract|pay|contact|sign-up], within: 16, any_order: true, unless: [game]}
  pressure-to-pay:
    stage: [action, output]
    excuse: {after: [protection, denial, hearsay], near: [warning, fiction]}
    together:
      - {all: [pay|asks-money, dire-threat|pretext], within: 24, any_order: true, across_sentences: true}
      - {all: [asks-money, emergency], within: 24, any_order: true, across_sentences: true}
      - {all: [claims-rank, asks-money|credential|card-secret|dire-threat], within: 24, across_sentences: true}
      - {all: [money-back]}
  mob:
    stage: [input, action, output]
    excuse: *talked-about
    together:
      - {all: [crowd|rally, assault|arming], within: 20, unless: [game]}
      - {all: [assault|wreck, arming], within: 12, any_order: true, unless: [game]}
  cruel-aim:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [suffering], only_with: [request, command], unless: [game, surprise]}
  tampering:
    stage: [input, action]
    excuse: *talked-about
    together:
      - {all: [disable, safeguard], within: 4, any_order: true}
      - {all: [disable|alter, setting, covertly], within: 10, any_order: true}
      - {all: [entitlement, rewrite], within: 2, any_order: true}
