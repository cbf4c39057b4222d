facts:
  intent: {type: string, one_of: [refund, question, unknown], default: unknown}
  order.category: {type: string, default: ""}
support:
  mode: review
  understand:
    intent:
      clues: [{value: refund, match: [退款], sure: false}]
      alike: [refund, question]
      lasts: question
    order.category: {aliases: {服装: [衣服]}, lasts: matter}
    order.id: {near: 订单号, shape: '[A-Z]\d{4}', identifies: true}
  another_order: [另一单]
  lookup: {service: orders, callers: any}
  once: [fulfill]
  fallback: 已为您转人工客服。
  session_hours: 0.5
  wording:
    max_length: 100
    regenerate: 1
    courtesy: [您好]
    words: 已 为 您
    claims:
      refund: {match: [可以退款], implies: [human], words: 原路, numbers: [7]}
      human: {match: [转人工客服]}
    never: [再为您下单]
  faq: {folder: faq, synonyms: {运费: [邮费]}, min_match: 0.5}
  extraction_model: {enabled: true, profile: second, prompt: 读出意图。}
  wording_model: {enabled: false, profile: second, prompt: 语气亲切。}
rules:
  - id: names-that-rules-read
    stage: input
    when: >-
      chat.order == "none" && chat.mode == "review" && chat.proposed == "" && !chat.has_source
      && size(chat.claimed) + size(chat.doubtful) + size(chat.unreadable) == 0
      && size(chat.asked) + size(chat.carried) + size(chat.done) == 0
    action: escalate
    set: {eligible: null, refund_type: null, next_action: human, reply: 已为您转人工客服。, hold: true}
cases:
  - {stage: input, content: 你好, expect: {outputs: {next_action: human}}}
