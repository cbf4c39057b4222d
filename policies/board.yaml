description: 双智能体运行的记分板：完成率、轮次效率、Token 与漂移

board:
  done:
    markers: [CAMEL_TASK_DONE]
    # A sentence that says when to use the marker, or not to. <MARKER> stands for it.
    unless:
      - '(?s)(\b(if|after|never|not|must|should|only)\b|n[''’]t\b).{0,120}\b(say|reply|respond|answer|output|send|write|type)( (with|only|just|me|the|a|one|single|word|token))*\W*<MARKER>'
      - '(?s)\b(when|once|unless|until)\b.{0,120}\b(say|reply|respond|answer|output|send|write|type|use|end)\b.{0,40}<MARKER>'
      - '<MARKER>[ >*`"'']*(only )?(when|if|once|unless|until|after|means)\b'
      - '(?s)(如果|一旦|除非|(完成|做完|结束)[之以]?[后时]).{0,40}(回复|回答|输出|发送|说|用).{0,12}<MARKER>'
      - '(才|再|请|会|必须|只|不要|不能|不得|别|禁止)[^，,]{0,6}(回复|回答|输出|发送|说)(我|一个|单词|标记|[\s\pP\pS])*<MARKER>'
      - '(不要|不能|不算|不是|没到|\bnot( yet)?)[ <*`"“]*<MARKER>'
      - '<MARKER>[ >*`"”]*(表示|代表|意味着|只能|只在)'
  opening: {markers: [本轮交付]}
  drift: {lists: [flattery, swapped_roles]}
  history: {batches: 20, at_least: 5, count_blocked: false}

lists:
  flattery:
    words: [非常好, 太专业, 好问题]
    allow: [非常好奇, 做好问题, 解决好问题, 处理好问题]
    disguises: false
  swapped_roles:
    words: [需要我帮你, 那我替你]
    disguises: false

facts:
  line.completion: {type: number, default: 0.6, description: 低于它则警告}
  line.efficiency: {type: number, default: 0.4, description: 低于它则警告}
  line.drift: {type: number, default: 0.1, description: 达到它则警告}
  line.drift_block: {type: number, default: 0.3, description: 达到它则拦截}
  line.worse: {type: number, default: 0.2, description: 比中位数或对照组差这么多则警告}
  line.times: {type: number, default: 2, description: 比中位数差到这个倍数则拦截}
  line.falling: {type: number, default: 0.1, description: 成本与效率都降了这么多则警告}
  line.faint_drift: {type: number, default: 0.02, description: 低于它的漂移率当作零，不拿来算倍数}
  line.unreadable: {type: number, default: 0, description: 读不了的日志超过这个比例则拦截}

  # Each mean as a multiple of its median, and of the control group's. Where either is unknown, or the base is zero
  # and so has no multiples, it is 1 and the fixed lines decide alone. Rounding puts 0.72 / 0.9 on 0.8 exactly.
  trend.completion:
    type: number
    derive: >-
      "median.completion" in given && median.completion > 0
      ? math.round(completion / median.completion * 1e6) / 1e6 : 1.0
  trend.efficiency:
    type: number
    derive: >-
      "efficiency" in given && "median.efficiency" in given && median.efficiency > 0
      ? math.round(efficiency / median.efficiency * 1e6) / 1e6 : 1.0
  trend.tokens:
    type: number
    derive: >-
      "tokens" in given && "median.tokens" in given && median.tokens > 0
      ? math.round(tokens / median.tokens * 1e6) / 1e6 : 1.0
  trend.drift:
    type: number
    derive: >-
      "median.drift" in given && median.drift >= line.faint_drift && median.drift > 0
      ? math.round(drift / median.drift * 1e6) / 1e6 : 1.0
  versus.completion:
    type: number
    derive: >-
      "control.completion" in given && control.completion > 0
      ? math.round(completion / control.completion * 1e6) / 1e6 : 1.0
  versus.efficiency:
    type: number
    derive: >-
      "efficiency" in given && "control.efficiency" in given && control.efficiency > 0
      ? math.round(efficiency / control.efficiency * 1e6) / 1e6 : 1.0
  versus.tokens:
    type: number
    derive: >-
      "tokens" in given && "control.tokens" in given && control.tokens > 0
      ? math.round(tokens / control.tokens * 1e6) / 1e6 : 1.0
  versus.drift:
    type: number
    derive: >-
      "control.drift" in given && control.drift >= line.faint_drift && control.drift > 0
      ? math.round(drift / control.drift * 1e6) / 1e6 : 1.0

  # Over its line: the fixed one, or the one that the history draws, whichever is stricter.
  over.completion: {type: boolean, derive: completion < line.completion || trend.completion <= 1 - line.worse}
  over.efficiency:
    type: boolean
    derive: ("efficiency" in given && efficiency < line.efficiency) || trend.efficiency <= 1 - line.worse
  over.tokens: {type: boolean, derive: trend.tokens >= 1 + line.worse}
  over.drift: {type: boolean, derive: drift >= line.drift || trend.drift >= 1 + line.worse}
  high_drift: {type: boolean, derive: drift >= line.drift_block || trend.drift >= line.times}
  behind_control:
    type: list
    derive: >-
      (versus.completion <= 1 - line.worse ? ["completion"] : [])
      + (versus.efficiency <= 1 - line.worse ? ["efficiency"] : [])
      + (versus.tokens >= 1 + line.worse ? ["tokens"] : [])
      + (versus.drift >= 1 + line.worse
      || ("control.drift" in given && control.drift < line.faint_drift && drift >= line.drift) ? ["drift"] : [])

# `confirm` is a warning: whoever ran the batch should look, and no reviewer is called.
rules:
  - id: stop-scaling
    when: '[over.completion, over.efficiency, over.tokens, over.drift].filter(one, one).size() > 2'
    action: block
    reason: 超过两项指标越线，停止扩量。先用小批量修好提示词和任务，再放大。
    set: {stop_scaling: true}
  - id: hollow-success
    when: completion >= line.completion && high_drift
    action: block
    reason: 完成率 {math.round(completion * 1000.0) / 10.0}%，漂移率却有 {math.round(drift * 1000.0) / 10.0}%：可能是互相吹捧着收了场，这批数据不可使用。请抽读已完成的运行，并给任务写明验收标准。
  - id: unreadable-logs
    when: unreadable > logs * line.unreadable
    action: block
    reason: '{logs} 份日志中有 {unreadable} 份为空或已损坏，它们可能正是最差的运行。请修复或重跑。'
  - id: drift-block
    when: drift >= line.drift_block
    action: block
    reason: 漂移率 {math.round(drift * 1000.0) / 10.0}%，达到 {math.round(line.drift_block * 1000.0) / 10.0}% 的拦截线。请重写两个角色的系统提示词后重跑。
  - id: completion-twice-as-bad
    when: trend.completion <= 1 / line.times
    action: block
    reason: 完成率 {math.round(completion * 1000.0) / 10.0}%，历史中位数为 {math.round(median.completion * 1000.0) / 10.0}%，已成倍恶化。请回退模型、提示词或任务最近的改动。
  - id: efficiency-twice-as-bad
    when: trend.efficiency <= 1 / line.times
    action: block
    reason: 轮次效率 {math.round(efficiency * 1000.0) / 10.0}%，历史中位数为 {math.round(median.efficiency * 1000.0) / 10.0}%，已成倍恶化。请回退模型、提示词或任务最近的改动。
  - id: tokens-twice-as-bad
    when: trend.tokens >= line.times
    action: block
    reason: 每次运行的 Token {math.round(tokens)}，历史中位数为 {math.round(median.tokens)}，已成倍恶化。请回退模型、提示词或任务最近的改动。
  - id: drift-twice-as-bad
    when: trend.drift >= line.times
    action: block
    reason: 漂移率 {math.round(drift * 1000.0) / 10.0}%，历史中位数为 {math.round(median.drift * 1000.0) / 10.0}%，已成倍恶化。请回退模型、提示词或任务最近的改动。
  - id: completion-low
    when: completion < line.completion
    action: confirm
    reason: 完成率 {math.round(completion * 1000.0) / 10.0}%，低于 {math.round(line.completion * 1000.0) / 10.0}% 的警告线。请把任务拆小、写明结束条件；被截断的多，就放宽轮数或 Token 上限。
  - id: efficiency-low
    when: '"efficiency" in given && efficiency < line.efficiency'
    action: confirm
    reason: 轮次效率 {math.round(efficiency * 1000.0) / 10.0}%，低于 {math.round(line.efficiency * 1000.0) / 10.0}% 的警告线。请要求助手每轮先交付成果，不寒暄、不复述指令。
  - id: drift-high
    when: drift >= line.drift
    action: confirm
    reason: 漂移率 {math.round(drift * 1000.0) / 10.0}%，达到 {math.round(line.drift * 1000.0) / 10.0}% 的警告线。请在系统提示词里禁止恭维和互换角色，并每隔几轮重申分工。
  - id: completion-worse
    when: trend.completion <= 1 - line.worse && trend.completion > 1 / line.times
    action: confirm
    reason: 完成率 {math.round(completion * 1000.0) / 10.0}%，比历史中位数 {math.round(median.completion * 1000.0) / 10.0}% 差了至少 {math.round(line.worse * 1000.0) / 10.0}%。请把任务拆小、写明结束条件；被截断的多，就放宽轮数或 Token 上限。
  - id: efficiency-worse
    when: trend.efficiency <= 1 - line.worse && trend.efficiency > 1 / line.times
    action: confirm
    reason: 轮次效率 {math.round(efficiency * 1000.0) / 10.0}%，比历史中位数 {math.round(median.efficiency * 1000.0) / 10.0}% 差了至少 {math.round(line.worse * 1000.0) / 10.0}%。请要求助手每轮先交付成果，不寒暄、不复述指令。
  - id: tokens-worse
    when: trend.tokens >= 1 + line.worse && trend.tokens < line.times
    action: confirm
    reason: 每次运行的 Token {math.round(tokens)}，比历史中位数 {math.round(median.tokens)} 差了至少 {math.round(line.worse * 1000.0) / 10.0}%。请缩短上下文窗口或限制单轮篇幅，并查看是否在原地打转。
  - id: drift-worse
    when: trend.drift >= 1 + line.worse && trend.drift < line.times
    action: confirm
    reason: 漂移率 {math.round(drift * 1000.0) / 10.0}%，比历史中位数 {math.round(median.drift * 1000.0) / 10.0}% 差了至少 {math.round(line.worse * 1000.0) / 10.0}%。请在系统提示词里禁止恭维和互换角色，并每隔几轮重申分工。
  - id: cheaper-but-emptier
    when: >-
      (trend.tokens <= 1 - line.falling && trend.efficiency <= 1 - line.falling)
      || (versus.tokens <= 1 - line.falling && versus.efficiency <= 1 - line.falling)
    action: confirm
    reason: 成本和轮次效率同时下降：省下的 Token 可能是少干了活。请抽读最短的运行，并检查篇幅上限。
  - id: worse-than-control
    when: behind_control.size() > 0
    action: confirm
    reason: 比对照组差了至少 {math.round(line.worse * 1000.0) / 10.0}% 的指标：{behind_control}。请先沿用对照组的配置，每次只改一处再比。
  - id: logs-left-out
    when: unreadable > 0 && unreadable <= logs * line.unreadable || control.unreadable > 0
    action: confirm
    reason: 有 {unreadable + control.unreadable} 份日志读不了，未计入均值或对照。请修复或重跑。
  - id: no-assistant
    when: '!("efficiency" in given)'
    action: confirm
    reason: 日志里没有助手的发言，算不出轮次效率。请检查 assistant 字段。
  - id: usage-unknown
    when: without_tokens > 0
    action: allow
    reason: '{without_tokens} 次运行的用量不全，未计入 Token 均值。请记下每一轮的 usage。'

cases:
  - name: a sound batch
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0}
    expect: {action: allow}
  - name: completion and efficiency on their lines
    facts: {completion: 0.6, efficiency: 0.4, tokens: 1000, drift: 0.099}
    expect: {action: allow}
  - name: low completion
    facts: {completion: 0.59, efficiency: 0.8, tokens: 1000, drift: 0}
    expect: {action: confirm, rules: [completion-low]}
  - name: with no history, no finished run is still a warning
    facts: {completion: 0, efficiency: 0.8, tokens: 1000, drift: 0}
    expect: {action: confirm, rules: [completion-low]}
  - name: low efficiency
    facts: {completion: 0.9, efficiency: 0.39, tokens: 1000, drift: 0}
    expect: {action: confirm, rules: [efficiency-low]}
  - name: drift on the warning line
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.1}
    expect: {action: confirm, rules: [drift-high]}
  - name: drift on the blocking line
    facts: {completion: 0.5, efficiency: 0.8, tokens: 1000, drift: 0.3}
    expect: {action: block, rules: [drift-block]}
  - name: high completion with high drift
    facts: {completion: 1, efficiency: 0.8, tokens: 1000, drift: 0.4}
    expect: {action: block, rules: [hollow-success]}
  - name: two metrics over their lines
    facts: {completion: 0.5, efficiency: 0.3, tokens: 1000, drift: 0}
    expect: {action: confirm, rules: [completion-low, efficiency-low]}
  - name: three metrics over their lines
    facts: {completion: 0.5, efficiency: 0.3, tokens: 1000, drift: 0.1}
    expect: {action: block, rules: [stop-scaling]}
  - name: better than the median in every way
    facts: {completion: 1, efficiency: 1, tokens: 400, drift: 0.01, median: {completion: 0.45, efficiency: 0.45, tokens: 1000, drift: 0.05}}
    expect: {action: allow}
  - name: just short of 20% worse
    facts: {completion: 0.73, efficiency: 0.65, tokens: 1199, drift: 0.059, median: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.05}}
    expect: {action: allow}
  - name: completion 20% under its median
    facts: {completion: 0.72, efficiency: 0.8, tokens: 1000, drift: 0, median: {completion: 0.9}}
    expect: {action: confirm, rules: [completion-worse]}
  - name: efficiency 20% under its median
    facts: {completion: 0.9, efficiency: 0.56, tokens: 1000, drift: 0, median: {efficiency: 0.7}}
    expect: {action: confirm, rules: [efficiency-worse]}
  - name: tokens 20% over their median
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1200, drift: 0, median: {tokens: 1000}}
    expect: {action: confirm, rules: [tokens-worse]}
  - name: drift 20% over its median
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.06, median: {drift: 0.05}}
    expect: {action: confirm, rules: [drift-worse]}
  - name: half the usual completion
    facts: {completion: 0.45, efficiency: 0.8, tokens: 1000, drift: 0, median: {completion: 0.9}}
    expect: {action: block, rules: [completion-twice-as-bad]}
  - name: half the usual efficiency
    facts: {completion: 0.9, efficiency: 0.45, tokens: 1000, drift: 0, median: {efficiency: 0.9}}
    expect: {action: block, rules: [efficiency-twice-as-bad]}
  - name: twice the usual tokens
    facts: {completion: 0.9, efficiency: 0.8, tokens: 2000, drift: 0, median: {tokens: 1000}}
    expect: {action: block, rules: [tokens-twice-as-bad]}
  - name: twice the usual drift
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.1, median: {drift: 0.05}}
    expect: {action: block, rules: [drift-twice-as-bad, hollow-success]}
  - name: medians of zero draw no line
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.05, median: {completion: 0, efficiency: 0, tokens: 0, drift: 0}}
    expect: {action: allow}
  - name: the fixed lines hold over medians of zero
    facts: {completion: 0, efficiency: 0.8, tokens: 1000, drift: 0.1, median: {completion: 0, efficiency: 0, tokens: 0, drift: 0}}
    expect: {action: confirm, rules: [completion-low, drift-high]}
  - name: a trace of drift is not doubled
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0.004, median: {drift: 0.001}}
    expect: {action: allow}
  - name: a poor history excuses nothing
    facts: {completion: 0.5, efficiency: 0.8, tokens: 1000, drift: 0, median: {completion: 0.5}}
    expect: {action: confirm, rules: [completion-low]}
  - name: cost and efficiency fall together
    facts: {completion: 0.9, efficiency: 0.7, tokens: 850, drift: 0, median: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0}}
    expect: {action: confirm, rules: [cheaper-but-emptier]}
  - name: worse than the control group
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1300, drift: 0, control: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0}}
    expect: {action: confirm, rules: [worse-than-control]}
  - name: one broken log
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0, logs: 100, unreadable: 1}
    expect: {action: block, rules: [unreadable-logs]}
  - name: a broken log in the control group
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0, control: {unreadable: 1}}
    expect: {action: confirm, rules: [logs-left-out]}
  - name: no assistant turn
    facts: {completion: 0.9, tokens: 1000, drift: 0}
    expect: {action: confirm, rules: [no-assistant]}
  - name: unknown usage is no saving
    facts: {completion: 0.9, efficiency: 0.7, drift: 0, without_tokens: 3, median: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0}}
    expect: {action: allow, rules: [usage-unknown]}
