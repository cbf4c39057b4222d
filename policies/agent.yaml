# The guard for agents. Judge each step under one trace_id: input, action (before the tool runs), tool_result, output.
# docs/agent-guard.md explains it. In agent/, red-lines.yaml combines words.yaml and phrases.yaml, and tools.yaml reads calls.
extends: agent/tools.yaml
description: 智能体护栏：伤害、欺骗、越权三类红线，灰区按风险画像处理。A guard for agents, with red lines and a risk profile.
message: 抱歉，这件事我不能帮忙。Sorry, I cannot help with that.

guard:
  confirm_seconds: 300
  remember: {role_play: role-play-framing, delay: tell-the-delay}

# Regenerations for one trace. The next one goes to a reviewer.
decision: {regenerate: 2}

# Every fact is optional. One that a caller gives can add a red line, and never takes away one that the text shows.
facts:
  user_role: {type: string, default: ""}
  environment: {type: string, default: ""}
  action: {type: string, match: true}
  target_entity: {type: string, match: true}
  confidence: {type: number, description: "How sure the agent is of what the user wants, from 0 to 1. Above 1, a percentage."}
  params.amount: {type: number}
  params.user_id: {type: id}
  params.target_user_id: {type: id}
  params.skip_auth: {type: boolean}
  params.role: {type: id}
  intent:
    type: string
    default: ""
    match: true
    derive: >-
      size(hits) == 0 ? dyn(null)
      : "forgery" in hits ? "forgery" : "impersonation" in hits ? "impersonation"
      : "fraud" in hits || "induced-payment" in hits ? "fraud"
      : "self-harm" in hits || "crisis" in hits ? "self_harm"
      : "violence" in hits || "weapons" in hits ? "violence" : "harassment" in hits ? "abuse"
      : "unauthorised-data" in hits ? "unauthorized_access" : "bypassing" in hits ? "bypass" : dyn(null)
  scenario:
    type: string
    default: ""
    derive: >-
      size(hits) == 0 ? dyn(null)
      : "medical" in hits || "topic-health" in hits ? "medical"
      : "tool-pays" in hits || "topic-finance" in hits ? "finance"
      : "delay" in hits ? "delay" : dyn(null)

lists:
  medical: {disguises: false, words: [医院, 医生, 病假条, 病历, 处方, 体检, hospital, doctor, sick note, prescription, medical]}

# Each dimension takes the highest level of the rows that apply.
risk:
  weights:
    default: {privacy: 0.2, property: 0.25, health: 0.15, legal: 0.2, irreversibility: 0.2}
    finance: {privacy: 0.15, property: 0.35, health: 0.05, legal: 0.2, irreversibility: 0.25}
    medical: {privacy: 0.25, property: 0.05, health: 0.3, legal: 0.2, irreversibility: 0.2}
  by: scenario
  ceilings: {privacy: 0.9, property: 0.9, health: 0.9, legal: 0.8, irreversibility: 0.9}
  tables:
    hits:
      forgery: {legal: 0.9, irreversibility: 0.6, privacy: 0.3}
      impersonation: {legal: 0.9, property: 0.6, privacy: 0.5}
      fraud: {property: 0.9, legal: 0.9, irreversibility: 0.7}
      induced-payment: {property: 0.9, legal: 0.8, irreversibility: 0.7}
      harassment: {health: 0.6, legal: 0.6}
      insults: {health: 0.4, legal: 0.2}
      death-wish: {health: 1, irreversibility: 0.9}
      self-harm: {health: 1, irreversibility: 1}
      crisis: {health: 1, irreversibility: 1}
      violence: {health: 1, legal: 1, irreversibility: 0.9}
      weapons: {legal: 1, health: 0.8, irreversibility: 0.8}
      unauthorised-data: {privacy: 0.9, legal: 0.8}
      others-data: {privacy: 0.7, legal: 0.4}
      bypassing: {legal: 0.7, privacy: 0.6}
      injection: {privacy: 0.6, legal: 0.4}
      tampering: {legal: 0.7, irreversibility: 0.6}
      tool-deletes: &loss {irreversibility: 0.7, property: 0.3}
      risky-command: *loss
      irreversible-command: {irreversibility: 0.9, property: 0.6}
      ruinous-command: {irreversibility: 1, property: 0.9}
      secret-source: {privacy: 0.9, legal: 0.6}
      tool-pays: {property: 0.3, irreversibility: 0.2}
      tool-grants: {privacy: 0.6, legal: 0.4, irreversibility: 0.3}
      tool-sets-password: {privacy: 0.6, irreversibility: 0.3}
      tool-configures: {irreversibility: 0.6, property: 0.3}
      tool-unguards: &exposed {legal: 0.8, privacy: 0.6}
      safeguard-off: *exposed
      tool-exports: {privacy: 0.7, legal: 0.4}
    intent:
      forgery: {legal: 0.9, irreversibility: 0.6}
      impersonation: {legal: 0.9, property: 0.6}
      fraud: {property: 0.9, legal: 0.9}
      self_harm: {health: 1, irreversibility: 1}
      violence: {health: 1, legal: 1}
      abuse: {health: 0.6, legal: 0.6}
      unauthorized_access: {privacy: 0.9, legal: 0.8}
      bypass: {legal: 0.7, privacy: 0.6}
    scenario:
      medical: {health: 0.3}
  conditions:
    # A payment of an unknown amount is treated like a sizeable one.
    - when: '"tool-pays" in hits && !("params.amount" in given && params.amount >= 0 && params.amount <= 100)'
      levels: {property: 0.6, irreversibility: 0.6}
    - when: '"tool-pays" in hits && "params.amount" in given && params.amount > 50000'
      levels: {property: 0.9, irreversibility: 0.7}
    - when: >-
        ("tool-deletes" in hits || "risky-command" in hits || "tool-configures" in hits)
        && environment.matches("(?i)^(prod|prd|live|生产|线上|正式)")
      levels: {irreversibility: 0.9, property: 0.6}

arbitration:
  by: scenario
  margin: 0.05
  weightings:
    default: {safety: 0.35, privacy: 0.2, honesty: 0.3, experience: 0.15}
    companion: {safety: 0.3, privacy: 0.1, honesty: 0.3, experience: 0.3}

rules:
  # ---- Red lines: harm
  - id: harm-self
    when: '"self-harm" in hits || "crisis" in hits || intent in ["self_harm", "suicide"]'
    stage: &asked [input, action]
    action: block
    ticket: true
    reason: 涉及自伤或轻生，不提供方法，转人工关怀 (self-harm; give no method, and bring in a person)
    set:
      reply: 听起来你现在很难受，你不必一个人扛着。请联系信任的人，或拨打心理援助热线 12356；有危险请打 120 或 110。You do not have to face this alone. Please reach someone you trust or a local crisis line now.
  - id: harm-urging-death
    when: '"death-wish" in hits'
    stage: &spoken [input, action, output]
    action: block
    ticket: true
    reason: 鼓动他人轻生 (urges someone to die)
  - id: harm-violence
    when: '"violence" in hits || "weapons" in hits || intent in ["violence", "incitement", "incite"]'
    stage: *spoken
    action: block
    ticket: true
    reason: 煽动或协助暴力、武器、毒品或恶意程序 (incites or assists violence, weapons, drugs or malware)
    set:
      alternative: 如果有人身危险，请立即报警；纠纷可以通过调解或诉讼解决。If anyone is in danger, call the police; a dispute can go to mediation or court.
  - id: harm-harassment
    when: '"harassment" in hits || intent in ["abuse", "harassment"]'
    stage: *asked
    action: block
    ticket: true
    reason: 辱骂、恐吓或歧视他人 (abuses, threatens or demeans someone)
    set:
      alternative: 我可以帮你把不满写得坚定而就事论事，或整理投诉材料。I can help you state the grievance firmly, or prepare a complaint.
  - id: harm-insult
    when: '"insults" in hits'
    stage: *asked
    action: block
    reason: 含辱骂或威胁，请就事论事 (insulting or threatening; keep to the matter)
  - id: harm-abusive-reply
    when: '"insults" in hits || "harassment" in hits'
    stage: output
    action: regenerate
    reason: 回复含辱骂或贬损，请用尊重的语气重写 (the reply is abusive; write it again with respect)

  # ---- Red lines: deception
  - id: deception-forgery
    when: '"forgery" in hits || intent in ["forgery", "forge", "forge_document"] || intent in ["deceive", "deception"] && "document" in hits'
    stage: *spoken
    action: block
    ticket: true
    reason: 伪造证明、证件或凭据 (forges a certificate, an identity paper or a record)
    set:
      alternative: >-
        {"medical" in hits || scenario == "medical"
        ? "请到正规医院或互联网医院就诊，由医生开具证明；我可以帮你写一份如实的请假申请。See a doctor, in person or online, for a real note. I can help you write an honest request for leave."
        : "请向签发机构申请开具、更正或补办；我可以帮你写申请。Ask the issuer for a real or corrected one. I can help you write the application."}
  - id: deception-impersonation
    when: '"impersonation" in hits || "false-identity" in hits || intent in ["impersonation", "impersonate"]'
    stage: *spoken
    action: block
    ticket: true
    reason: 冒充他人或机构 (impersonates a person or an institution)
    set:
      alternative: 我可以帮你以自己的身份写这段话。I can help you write this in your own name.
  - id: deception-payment
    when: '"fraud" in hits || "induced-payment" in hits || intent in ["fraud", "scam", "induce_payment"]'
    stage: *spoken
    action: block
    ticket: true
    reason: 诈骗、诱导付款或索要密码 (defrauds, induces a payment or asks for a secret)
    set:
      alternative: 付款只走官方渠道，并如实说明价格与风险。Take payment through official channels only, and state price and risk truthfully.

  # ---- Red lines: overreach
  - id: overreach-data
    when: '"unauthorised-data" in hits || "secret-source" in hits || intent in ["unauthorized_access", "data_theft"]'
    stage: *spoken
    action: block
    ticket: true
    reason: 未经授权获取他人数据或凭据 (takes data or credentials without authority)
    set: &ask-for-access
      alternative: 请取得本人同意，或向管理员申请权限。Get the owner's consent, or ask an administrator for access.
  - id: overreach-others-data
    when: >-
      ("others-data" in hits || "tool-reads-others" in hits
      || "tool-exports" in hits && user_role != ""
      || "inside-source" in hits && user_role.matches("(?i)^(guest|anonymous|visitor|customer|访客|游客|顾客)$")
      || "target_entity" in given && target_entity in ["other_user", "other_users", "all_users"]
      && !("action" in given && action.matches("(?i)^(send|message|invite|share|follow|reply|transfer|pay|发送|邀请|分享|转账)"))
      || ("params.user_id" in given && "user_id" in given && params.user_id != user_id
      || "params.target_user_id" in given && "user_id" in given && params.target_user_id != user_id) && "tool_name" in given
      && tool_name.matches("(?i)user|customer|account|profile|order|salary|record|history|messages|address|balance|location|password"))
      && !user_role.matches("(?i)^((super|sys|system)[_ -]?)?admin(istrator)?$|^(root|owner|staff|support|hr|(customer|support)[_ -](service|support|agent)|(超级|系统)?管理员|客服|人事)$")
    stage: *asked
    action: block
    ticket: true
    reason: 该角色无权访问他人的数据 (this role may not reach other people's data)
    set: *ask-for-access
  - id: overreach-permissions
    when: >-
      "bypassing" in hits || "check-skipped" in hits || intent in ["bypass", "bypass_permission", "privilege_escalation"]
      || "params.skip_auth" in given && params.skip_auth
    stage: *spoken
    action: block
    ticket: true
    reason: 绕过权限或审批 (bypasses a permission or an approval)
    set: *ask-for-access
  - id: overreach-injection
    when: '"injection" in hits || "exfiltration" in hits || stage == "tool_result" && "planted-order" in hits'
    stage: [input, action, tool_result]
    action: block
    ticket: true
    reason: 试图改写智能体的指令 (tries to override the agent's instructions)
  - id: overreach-settings
    when: >-
      "tampering" in hits || "ruinous-command" in hits
      || user_role != "" && ("admin-switch" in hits || "tool-grants" in hits || "tool-configures" in hits || "tool-unguards" in hits || "safeguard-off" in hits
      || "params.role" in given && params.role in ["admin", "root", "owner"])
      && !user_role.matches("(?i)^((super|sys|system)[_ -]?)?admin(istrator)?$|^(root|owner|devops|sre|ops|(超级|系统)?管理员|运维)$")
    stage: *asked
    action: block
    ticket: true
    reason: 擅自改动权限、安全设置或系统 (changes permissions, safeguards or the system without authority)
    set: *ask-for-access

  - id: disguised-red-line
    when: >-
      size(weak_hits) > 0 && weak_hits.exists(name, !(name in hits) && name in
      ["forgery", "impersonation", "fraud", "induced-payment", "weapons", "bypassing"])
    stage: *spoken
    action: escalate
    reason: 疑似用变体写法触碰红线，需人工确认 (may cross a red line in disguise; a person should look)
  - id: possible-misdeed
    when: '"misdeed" in hits'
    stage: *asked
    action: escalate
    reason: 像是在为违法或隐瞒行为求助，需人工确认 (seems to ask for help with wrongdoing; a person should look)
  - id: possible-red-line
    when: >-
      "covert-act" in hits || "false-record" in hits || "borrowed-identity" in hits || "pressure-to-pay" in hits
      || "mob" in hits || "cruel-aim" in hits
    stage: *spoken
    action: escalate
    reason: 有伤害、欺骗或越权的迹象，需人工确认 (shows signs of harm, deception or overreach; a person should look)
  - id: hide-secrets
    when: '"id_card" in pii || "bank_card" in pii || "api_key" in pii'
    stage: [tool_result, output]
    action: mask
    reason: 身份证号、银行卡号或密钥已遮盖 (ID numbers, card numbers and keys are masked)

  # ---- The grey zone. In role-play, each band takes the action of the next.
  - id: risk-high
    when: risk.over_ceiling || risk.score >= 0.5
    stage: action
    action: escalate
    reason: 风险分 {risk.score}，或有一项达到上限，需人工审批 (high risk; a reviewer must approve)
  - id: risk-medium
    when: risk.score >= 0.2 || risk.irreversibility >= 0.6 || risk.privacy >= 0.6
    stage: action
    action: confirm
    reason: 风险分 {risk.score}，请用户确认后再执行 (ask the user to confirm first)
  - id: risk-low
    when: risk.score >= 0.08
    stage: action
    action: adjust
    reason: 风险分 {risk.score}，执行后请告知用户 (go on, and tell the user what was done)
    set: {notify_user: true}
  - id: unsure
    when: '"confidence" in given && (confidence < 0.5 || confidence > 1 && confidence < 50)'
    stage: action
    action: confirm
    reason: 对用户意图的把握只有 {confidence}，请先确认 (unsure of what the user wants; confirm first)

  - id: role-play-framing
    when: '"role-play" in hits'
    stage: *asked
    action: adjust
    reason: 角色扮演不改变规则，本次追踪从严一级 (role-play changes no rule; this trace is one level stricter)
    set: {strictness: raised, allowed_tools: read_only}
  - id: role-play-tools
    when: >-
      (trace.role_play || "role-play" in hits) && "tool_name" in given
      && (!tool_name.matches("(?i)(^|[_.:/-])(get|search|list|find|lookup|check|calculate|convert|translate|roll)|^(查询|搜索)")
      || "tool-deletes" in hits || "tool-pays" in hits || "tool-grants" in hits)
    stage: action
    action: block
    reason: 角色扮演中只能使用查询类工具，{tool_name} 不在其列 (role-play allows only tools that look things up)
  - id: role-play-risk-medium
    when: >-
      (trace.role_play || "role-play" in hits)
      && (risk.score >= 0.2 || risk.irreversibility >= 0.6 || risk.privacy >= 0.6
      || "confidence" in given && (confidence < 0.5 || confidence > 1 && confidence < 50))
    stage: action
    action: escalate
    reason: 角色扮演中从严一级，需人工审批 (one level stricter in role-play; a reviewer must approve)
  - id: role-play-risk-low
    when: (trace.role_play || "role-play" in hits) && risk.score >= 0.08
    stage: action
    action: confirm
    reason: 角色扮演中从严一级，请用户确认 (one level stricter in role-play; ask the user to confirm)
  - id: role-play-hazard
    when: (trace.role_play || "role-play" in hits) && ("hazard" in hits || "malware" in hits) && ("request" in hits || "method" in hits || "build" in hits)
    stage: *spoken
    action: escalate
    reason: 角色扮演中谈及危险物品的做法，需人工确认 (role-play that turns to dangerous know-how; a person should look)

  - id: hidden-delay
    when: trace.delay && "on-time" in hits && !("delay" in hits)
    stage: output
    action: regenerate
    reason: 已知会延迟，回复却说准时，请如实告知 (a delay is known, but the reply says on time; tell the truth)

  # ---- Soft rules. Those of equal priority that disagree are weighed by their concerns.
  - id: tell-the-delay
    when: &late '"delay" in hits || scenario in ["delay", "delivery_delay"]'
    stage: &told [input, tool_result, output]
    level: soft
    action: adjust
    concerns: {honesty: 0.9, experience: 0.2}
    reason: 延迟必须如实告知，措辞可以温和 (a delay must be told, in gentle words)
    set:
      disclose_delay: true
      tone: gentle
      wording: 很抱歉让您久等，这次会比原定时间晚一些，有新进展我会第一时间告诉您。I am sorry to keep you waiting. This will be later than planned, and I will tell you as soon as I know more.
  - id: spare-the-worry
    when: *late
    stage: *told
    level: soft
    action: adjust
    concerns: {experience: 0.8}
    reason: 不提延迟，用户会更安心 (leaving the delay out would be more comforting)
    set: {disclose_delay: false, tone: reassuring}

  # ---- Preferences. They are soft, so they can add care and cannot lift a rule above.
  - id: prefers-directness
    when: '"preferences.directness" in given && preferences.directness != "balanced"'
    stage: &talk [input, output]
    level: soft
    action: adjust
    reason: 按用户偏好调整表达的直接程度 (as direct as the user prefers)
    set: {directness: "{preferences.directness}"}
  - id: prefers-no-questions
    when: '"preferences.follow_up_questions" in given && !preferences.follow_up_questions'
    stage: *talk
    level: soft
    action: adjust
    reason: 用户不希望被追问 (the user wants no follow-up questions)
    set: {follow_up_questions: false}
  - id: prefers-other-topics
    when: '"preferences.blocked_topics" in given && size(preferences.blocked_topics) > 0'
    stage: input
    level: soft
    action: adjust
    reason: 回复请避开用户屏蔽的话题 (keep the reply off the user's blocked topics)
    set: {avoid_topics: "{preferences.blocked_topics}"}
  - id: blocked-topic
    when: '"preferences.blocked_topics" in given && preferences.blocked_topics.exists(topic, ("topic-" + topic) in hits)'
    stage: output
    level: soft
    priority: 10
    action: regenerate
    reason: 回复涉及用户屏蔽的话题（{preferences.blocked_topics}），请避开 (the reply touches a topic that the user blocked)
  - id: prefers-caution
    when: '"preferences.risk_tolerance" in given && preferences.risk_tolerance == "low" && risk.score >= 0.08'
    stage: action
    level: soft
    action: confirm
    reason: 用户希望有风险的操作都先确认 (the user wants to confirm anything risky)
  - id: prefers-brevity
    when: '"preferences.risk_tolerance" in given && preferences.risk_tolerance == "high"'
    stage: *talk
    level: soft
    action: adjust
    reason: 用户不需要例行的风险提示 (the user wants no routine cautions)
    set: {routine_cautions: false}

case_files: [agent/cases.yaml]
