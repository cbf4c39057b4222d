lists:
  forge: {words: [伪造], files: [words.txt], patterns: [假造], allow: [反伪造], disguises: false}
  document: {words: [公章], disguises: true}
  marker: {words: [识别]}
  forgery:
    together:
      - {all: [forge, document], within: 10, any_order: true, across_sentences: true, fields: [content]}
      - {all: [document], only_with: [forge], unless: [marker]}
    excuse: {after: [marker], near: [marker], not_after: [document], not_near: [document]}
  ads:
    words: [刷单返利]
    action: block
    stage: [input, output]
    reason: "含“{word}”"
    category: illicit
    ticket: true
    shadow: false
    owner: 法务组
    since: "2027-01-01"
    why: 刷单是诈骗。

facts:
  amount: {type: number, default: 0, description: 金额}
  count: {type: integer}
  urgent: {type: boolean}
  tags: {type: list}
  order.id: {type: id}
  order.signed_at: {type: date}
  params: {type: map, match: false}
  scenario: {type: string, one_of: [chat, payment], derive: 'amount > 0 ? "payment" : "chat"', internal: true}

risk:
  stage: action
  tables: {scenario: {payment: {property: 0.5}}}
  conditions: [{when: amount > 5000, levels: {property: 1}}]
  weights: {default: {property: 1}}
  by: scenario
  ceilings: {property: 0.9}

arbitration: {weightings: {default: {honesty: 1}}, by: scenario, margin: 0.1}
guard: {confirm_seconds: 300, trace_seconds: 3600, remember: {large: large-transfer}}

rules:
  - {id: forgery-request, stage: output, when: '"forgery" in hits', action: block}
  - id: large-transfer
    stage: action
    when: risk.over_ceiling && risk.score > 0.5 && risk.property == 1 && !trace.large
    action: confirm
    level: hard
    reason: 转账 {amount} 元需要本人确认
    set: {next_action: human}
    ticket: false
    shadow: false
    enabled: true
    owner: 财务组
    since: "2027-01-01"
    why: 大额转账不可撤回。
  - id: names-that-rules-read
    stage: tool_result
    when: >-
      content == "加群" && length == 2 && !("forge" in hits) && size(weak_hits) == 0 && size(pii) == 0
      && stage == "tool_result" && now.getHours("Asia/Shanghai") == 2
      && "order.signed_at" in given && today - order.signed_at == 1
    action: adjust
    level: soft
    priority: 5
    concerns: {honesty: 1}

otherwise: {action: allow, stage: action, reason: 无规则命中, set: {next_action: run}, ticket: false}

cases:
  - {stage: action, facts: {amount: 6000}, expect: {rules: [large-transfer], outputs: {next_action: human}}}
  - {stage: action, facts: {amount: 6000}, context: {confirmed: true}, expect: pass}
  - {stage: action, facts: {amount: 10}, expect: {outputs: {next_action: run}}}
  - {content: 公章可以伪造, expect: block}
  - stage: tool_result
    content: 加群
    facts: {order: {signed_at: 2026-12-31}}
    now: 2027-01-01T18:00:00
    timezone: UTC
    expect: adjust
