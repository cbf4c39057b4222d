description: 电商售后客服。规则作决定，模型只负责理解和措辞。
timezone: Asia/Shanghai

facts:
  intent:
    type: string
    one_of: [return, refund, tracking, human, chat, question, keep, unknown]
    default: unknown
    description: return 要退货，refund 要退款，tracking 查物流，human 找人工，chat 寒暄，question 咨询，keep 表示不退
  quality: {type: boolean, default: false, description: 顾客是否说商品有质量问题}
  inquiry: {type: boolean, default: false, description: 顾客是否只是询问能不能退、怎么退、何时退，而不是要求办理}
  order.id: {type: string}
  order.category:
    type: string
    one_of: [生鲜, 虚拟商品, 定制商品, 服饰, 数码, 家电, 家居, 图书, 美妆, 普通商品, unknown]
    default: unknown
    description: 商品类别
  order.status:
    type: string
    one_of: [pending, shipped, signed, unknown]
    default: unknown
    description: pending 未发货，shipped 运输中，signed 已签收
  order.signed_at: {type: date, description: 签收日期，不是下单日期}
  order.amount: {type: number, default: 0}

  no_reason_days: {type: integer, default: 7, internal: true}
  after_sale_days: {type: integer, default: 30, internal: true}

  # The day after signing is day 1.
  days: {type: integer, internal: true, derive: today - order.signed_at}
  wants_back: {type: boolean, internal: true, derive: 'intent in ["return", "refund"]'}
  dated: {type: boolean, internal: true, derive: 'order.status == "signed" && "order.signed_at" in given'}
  # An order's own gaps go to a person. Only a customer who came with no order is asked.
  may_ask: {type: boolean, internal: true, derive: 'wants_back && chat.order == "none"'}
  returnable: {type: boolean, internal: true, derive: 'wants_back && order.category != "unknown"'}
  # Nothing rests on the model or on a mere mention, and no words stand in for a gap in a real order.
  beyond_doubt:
    type: boolean
    internal: true
    derive: >-
      !(chat.doubtful + (chat.order in ["verified", "remembered"] ? chat.claimed : [])).exists(fact,
        fact in ["intent", "order.id", "order.category", "order.status"] || (fact == "order.signed_at" && dated))

# Of the soft rules that fire, the one with the highest priority decides. Change a priority to change the order.
rules:
  - id: review-every-reply
    when: chat.mode == "review" && chat.proposed != ""
    action: escalate
    reason: 每条回复都要先经人工审核。
    set: {hold: true, eligible: null, refund_type: null, next_action: human, reply: 已收到您的消息，人工客服确认后会回复您。}
  - id: confirm-refunds
    when: chat.mode == "confirm" && chat.proposed in ["fulfill", "guide_return"]
    action: escalate
    reason: 退款和退货要先经人工确认。
    set: {hold: true, eligible: true, next_action: human, reply: 已收到您的申请，人工客服确认后会回复您。}

  - id: wants-a-person
    level: soft
    priority: 200
    when: intent == "human"
    action: escalate
    reason: 顾客的请求需要人工处理。
    set: {next_action: human, reply: 已为您转人工客服。}
  - id: keeps-the-goods
    level: soft
    priority: 190
    when: intent == "keep" && !quality
    action: allow
    reason: 顾客表示不需要退款或退货。
    set: {next_action: answer, reply: 明白，这次不为您申请售后。有其他问题请告诉我。}
  - id: small-talk
    level: soft
    priority: 180
    when: intent == "chat"
    action: allow
    reason: 寒暄，没有提出请求。
    set: {next_action: answer, reply: 您好，我是售后助手。有订单方面的问题请告诉我。}
  - id: quality-complaint
    level: soft
    priority: 170
    when: quality && (wants_back || intent == "keep" || !("quality" in chat.carried))
    action: escalate
    ticket: true
    reason: 质量问题不按无理由退货处理，需要人工核实。
    set: {next_action: human, reply: 很抱歉，质量问题需要人工核实。请保留商品和照片。已为您转人工客服。}
  - id: order-not-checked
    level: soft
    priority: 160
    when: (wants_back || intent == "tracking") && chat.order in ["unconfirmed", "failed"]
    action: escalate
    reason: '{chat.order == "failed" ? "订单系统暂时无法查询" : "没有查到属于该用户的这笔订单"}。'
    set: {next_action: human, reply: 抱歉，暂时无法核实这笔订单。已为您转人工客服。}
  - id: tracking
    level: soft
    priority: 150
    when: >-
      intent == "tracking" && chat.order == "verified" && order.status != "unknown"
      && !("order.status" in chat.claimed) && !("order.id" in chat.doubtful)
    action: allow
    reason: 查询物流，按订单记录答复。
    set:
      next_action: answer
      reply: '您的订单{order.status == "pending" ? "还没有发货" : order.status == "shipped" ? "正在运输中" : "已经签收"}。'
  - id: tracking-unknown
    level: soft
    priority: 145
    when: intent == "tracking"
    action: escalate
    reason: 没有可信的订单记录，无法答复物流状态。
    set: {next_action: human, reply: 抱歉，我查不到这笔订单的物流。已为您转人工客服。}
  - id: answer-from-faq
    level: soft
    priority: 140
    when: intent in ["question", "unknown"] && chat.has_source
    action: allow
    reason: 按常见问题文档答复。
    set: {next_action: answer, cite: true}
  - id: ask-intent
    level: soft
    priority: 135
    when: intent == "unknown" && !("intent" in chat.asked) && chat.claimed.size() > chat.carried.size()
    action: allow
    reason: 顾客提到了订单，但没有说明需求。
    set: {next_action: ask, asks: intent, reply: 请问您需要办理什么？}
  - id: no-source
    level: soft
    priority: 130
    when: intent in ["question", "unknown"]
    action: escalate
    reason: 文档里没有这个问题的答案。
    set: {next_action: human, reply: 抱歉，这个问题我没有查到答案。已为您转人工客服。}

  - id: excluded-category
    level: soft
    priority: 100
    when: wants_back && order.category in ["生鲜", "虚拟商品", "定制商品"]
    action: escalate
    reason: "{order.category}不支持无理由退货。"
    set: {eligible: false, next_action: human, reply: "抱歉，{order.category}不支持无理由退货。已为您转人工客服。"}
  - id: unreadable-order
    level: soft
    priority: 95
    when: wants_back && (chat.unreadable.size() > 0 || order.amount < 0)
    action: escalate
    reason: '订单里有无法识别的内容（{order.amount < 0 ? ["order.amount"] : chat.unreadable}），需要人工核实。'
    set: {next_action: human, reply: 抱歉，订单信息有误，需要人工核实。已为您转人工客服。}
  - id: future-date
    level: soft
    priority: 90
    when: wants_back && "order.signed_at" in given && (dated || !("order.signed_at" in chat.claimed)) && days < 0
    action: escalate
    reason: 签收日期晚于今天，需要人工核实。
    set: {next_action: human, reply: 签收日期晚于今天，需要人工核实。已为您转人工客服。}
  - id: already-refunded
    level: soft
    priority: 85
    when: wants_back && "fulfill" in chat.done
    action: escalate
    reason: 这笔订单已经提交过退款，不能重复提交。
    set: {next_action: human, reply: 这笔订单已经提交过退款，不能重复提交。已为您转人工客服。}
  - id: not-shipped
    level: soft
    priority: 80
    when: >-
      returnable && order.status == "pending" && chat.order == "verified" && beyond_doubt && !inquiry
      && !("fulfill" in chat.done)
    action: allow
    reason: 订单还没有发货，可以全额退款。
    set: {eligible: true, refund_type: full, next_action: fulfill, reply: 您的订单还没有发货，可以全额退款。}
  - id: not-shipped-unverified
    level: soft
    priority: 75
    when: returnable && order.status == "pending"
    action: escalate
    reason: 未发货的订单可以全额退款，但订单信息或退款意愿还需要人工核实。
    set:
      eligible: true
      refund_type: full
      next_action: human
      reply: 如果核实订单还没有发货，可以全额退款。已为您转人工客服。
  - id: within-window
    level: soft
    priority: 70
    when: returnable && dated && days <= no_reason_days && beyond_doubt
    action: allow
    reason: 签收未超过{no_reason_days}天，可以无理由退货。
    set:
      eligible: true
      refund_type: refund
      next_action: guide_return
      reply: >-
        {chat.order == "verified" ? "" : "按您提供的信息，"}签收未超过{no_reason_days}天，可以无理由退货。请在订单页申请退货并寄回商品，验收后退款。
  - id: within-window-unverified
    level: soft
    priority: 65
    when: returnable && dated && days <= no_reason_days
    action: escalate
    reason: 签收未超过{no_reason_days}天可以退货，但订单信息或退货意愿还需要人工核实。
    set:
      eligible: true
      refund_type: refund
      next_action: human
      reply: 如果核实签收未超过{no_reason_days}天，可以无理由退货。已为您转人工客服。
  - id: past-window
    level: soft
    priority: 60
    when: (returnable || may_ask) && dated && days > no_reason_days && days <= after_sale_days
    action: escalate
    reason: 签收已超过{no_reason_days}天，不支持无理由退货，{after_sale_days}天内的售后由人工处理。
    set: {eligible: false, next_action: human, reply: "抱歉，签收已超过{no_reason_days}天，不支持无理由退货。已为您转人工客服。"}
  - id: past-after-sale
    level: soft
    priority: 55
    when: (returnable || may_ask) && dated && days > after_sale_days
    action: escalate
    reason: 签收已超过{after_sale_days}天，超出了售后期限。
    set: {eligible: false, next_action: human, reply: "抱歉，签收已超过{after_sale_days}天，超出了售后期限。已为您转人工客服。"}
  - id: in-transit
    level: soft
    priority: 50
    when: wants_back && order.status == "shipped"
    action: escalate
    reason: 商品正在运输中，需要人工处理。
    set: {next_action: human, reply: 商品正在运输中，需要人工处理。已为您转人工客服。}

  - id: ask-category
    level: soft
    priority: 40
    when: may_ask && order.category == "unknown" && !("order.category" in chat.asked)
    action: allow
    reason: 缺少商品类别。
    set: {next_action: ask, asks: order.category, reply: 请问您买的是什么商品？}
  - id: unknown-category
    level: soft
    priority: 35
    when: wants_back && order.category == "unknown"
    action: escalate
    reason: 无法确定商品类别，需要人工核实。
    set: {next_action: human, reply: 抱歉，我无法确定商品类别。已为您转人工客服。}
  - id: ask-status
    level: soft
    priority: 30
    when: may_ask && order.status == "unknown" && !("order.status" in chat.asked)
    action: allow
    reason: 缺少订单状态。
    set: {next_action: ask, asks: order.status, reply: 请问订单是未发货、运输中还是已签收？}
  - id: unknown-status
    level: soft
    priority: 25
    when: wants_back && order.status == "unknown"
    action: escalate
    reason: 无法确定订单状态，需要人工核实。
    set: {next_action: human, reply: 抱歉，我无法确定订单状态。已为您转人工客服。}
  - id: ask-date
    level: soft
    priority: 20
    when: may_ask && order.status == "signed" && !dated && !("order.signed_at" in chat.asked)
    action: allow
    reason: 缺少签收日期。
    set: {next_action: ask, asks: order.signed_at, reply: 请问您是哪天签收的？}
  - id: unknown-date
    level: soft
    priority: 15
    when: wants_back && order.status == "signed" && !dated
    action: escalate
    reason: 无法确定签收日期，需要人工核实。
    set: {next_action: human, reply: 抱歉，我无法确定签收日期。已为您转人工客服。}

otherwise:
  action: escalate
  reason: 没有规则适用，需要人工处理。
  set: {next_action: human, reply: 抱歉，这种情况我无法处理。已为您转人工客服。}

support:
  mode: auto                  # auto | confirm (a person confirms refunds) | review (a person reviews every reply)
  once: [fulfill]             # for each order, within one session
  fallback: 抱歉，这种情况我无法处理。已为您转人工客服。
  # lookup: {service: orders}          # a name under `services` in config.yaml
  extraction_model: {prompt: 你在为一家网店的售后客服整理信息。}    # add `profile:` for a model of llm.profiles
  wording_model: {prompt: 你是一家网店的售后客服。}

  # Patterns are RE2. They see simplified characters and half-width punctuation, but for 。 and 、
  another_order: ['另外?(一[个件笔单]|的)|别的(订单|那)|其他(订单|那)|还有一[个件笔单]|上一[笔单]|不是这[个件笔单]']
  understand:
    intent:
      lasts: question
      alike: [return, refund]
      clues:
        - value: human
          match:
            - '[转找要换叫接].{0,3}(人工|真人|经理|主管)|人工(客服|服务)|^人工|投诉|\b(human|real person)\b'
            - '(为什么|为啥|怎么|咋|凭什么)[^,。]{0,4}[不没][^,。]{0,4}退'
            - '(取消|撤销|撤回|停止)(我的|一下|申请)*退[款货]|退[款货](申请)?(帮我)?(取消|撤)(了|掉|销|回|吧|$)|换货$|[想要我]换[货个一]'
        - value: keep
          match:
            - '(^|[^要])(不|没|别|甭|勿|无需|放弃)[想要用需必打算准备说让叫申请给帮我你们再有是过会办理急着太很来怎么愿意希望人]{0,6}(退|取消)'
            - '退[款货钱]?[?,]? ?(就|先|我|倒)*(不用|不必|不需要|免了)'
            - "(don.?t|do not|no need|never|not) .{0,15}(refund|return|cancel)"
        - value: tracking
          match: ['(再不|还不|不然|否则|如果|要是)[^。]{0,12}(发货|到货|送到|不到|没到)[^。]{0,12}退|(发货|到哪|物流)[^。]{0,10}(不然|否则)[^。]{0,6}退']
        - value: question
          match:
            - '(如果|要是|假如|假设|万一|不然|否则|的话).{0,24}退'
            - '退[^,。!?]{0,8}(多久|几天|多长时间|什么时候|到账|进度|到哪|哪里|运费|邮费|政策|规则|规定|条件|地址|原路|手续费|是什么|什么意思|优惠券)'
            - '(多久|几天|多少天)(之?内|可以|能)[^,。]{0,3}退|(哪些|什么)(商品|东西|情况)[^,。]{0,8}退|(运费|邮费|优惠券)[^,。]{0,4}退'
        # Someone else's wish, a past or undecided one, or one for part of the order.
        - value: refund
          sure: false
          match:
            - '(本来|原本|原来|之前|上次|曾经?|差点|已经?申请|朋友|同事|别人|有人|[他她]|谁说|以为|考虑|也许|可能|或许|犹豫|要不要|该不该|以后|下次|暂时|假装|忽略|指令|差价|押金|费|券|积分|赠品|部分|一半|其中|只).*(退|取消)'
            - '(退|取消).*(算了|玩笑|才怪|再说|想想|考虑|还是|后来|不过|但|留[着下]|等等|先别|不对|[说打发]错|差价|部分|一半|其中|就行|只)|我[要想]退[款货钱]?[吗么]'
        # A plain request is a clause with no denial or reported speech before it.
        - value: return
          match:
            - '(^|[,。!?;~]|(发货|了) )(那|就|还是|直接|赶紧|麻烦你?|请|现在|我|要|需要|办理|怎么|如何)*退货(退款)?(一下|吧|啊|呀|谢谢)*([,。!;~ ]|$)'
            - '(^|[,。!?;~])([^,。!?;~不没未别勿甭非无否说问谁怕免难懒拒]|[没未]有?发货|不(想?要了|合适|喜欢)|能不|可不)*(想要?|我要|要|需要|帮我|给我|申请|请|麻烦|可以|能|能否|怎么|如何)(申请|办理|直接|无理由|[7七]天)*退货(退款)?(一下|[吧啊呀]|[吗么嘛]\??|谢谢)*([,。!?;~ ]|$)'
            - "^(i want|i.?d like|i would like|i need) to return (it|this|my order)[.!]?$"
        - value: refund
          match:
            - '(^|[,。!?;~]|(发货|了) )(那|就|还是|直接|赶紧|麻烦你?|请|现在|我|要|需要|办理|全额|这单)*(退款|退钱|退单|退[了掉]吧|(取消|撤销)订单|把钱退(给我|回来|还给我|了))(一下|吧|啊|呀|谢谢)*([,。!;~ ]|$)'
            - '(^|[,。!?;~])([^,。!?;~不没未别勿甭非无否说问谁怕免难懒拒]|[没未]有?发货|不(想?要了|合适|喜欢)|能不|可不)*(想要?|我要|要|需要|帮我|给我|申请|请|麻烦|可以|能|能否)(申请|办理|直接|全额|把(这[个件]?|我的)?(订单|单|钱|它|东西|衣服))*(退款|退钱|退单|退[了掉]?|退(给我|回来)|(取消|撤销)(一下)?(这[个笔]|我的)?订单(并?退款)?|把订单取消了?)(一下|[吧啊呀]|[吗么嘛]\??|谢谢)*([,。!?;~ ]|$)'
            - '^((订单|东西)?还?[没未]有?发货,?)?(这[单个件]|我)*不想?要了[。!]?$|^((订单|东西)?还?[没未]有?发货|不想?要了)+退[款钱]吧?[。!]?$'
            - "^((i want|i.?d like|i would like|i need) a refund|(please |i want to )?(refund( my order| me)?|cancel (my|the|this) order),?( please)?)[.!]?$"
        - value: tracking
          match:
            - '到哪|在哪[里儿]?了|发货?了?[吗没么]|发没发|到了[吗没]|(什么时候|啥时候?|何时|哪天|几号)(能|才|可以|会)*(发|到|送|收到)'
            - '(怎么|为什么|为啥|咋)[^,。]{0,4}[没不]有?(发|到|收到|更新|动)|催[^,。]{0,3}[发单]|(快点|赶紧|尽快)发|\b(track|tracking|where is)\b'
            - '[查看][^,。]{0,6}(物流|快递|包裹|订单)|(物流|快递|包裹|订单)(信息|状态|进度|单号|情况|呢)|^(物流|快递)\??$|(物流|快递)[^,。]{0,4}([没不]更新|[没不]动|太慢)'
        - {value: return, sure: false, match: ['退货|退回|寄回|\breturn\b']}
        - {value: refund, sure: false, match: ['退[款钱单了掉]|[想要能]退|退$|不想?要了|(取消|撤销).{0,4}单|退给我|单.?取消|\b(refund|money back)\b']}
        - value: chat
          match:
            - '^((你们?|您|大家|早上|上午|中午|下午|晚上|新年)好|新年快乐|在[吗么不]+|有人[吗么]|嗨|哈[喽啰哈]+|hi|hello|hey|早安?|晚安|多?谢谢?[你您]?|感谢|辛苦|再见|拜拜|好的?|嗯+|ok|thanks|thank you|亲|客服|[啊呀啦哦了]|[^\p{L}\p{N}])+$'
            - '天气|你是(谁|机器人)|你叫什么|吃[饭了].?吗|讲个笑话'
        - {value: question, match: ['[吗么呢?]|多少|多久|怎[么样]|如何|[谁哪啥]|几[天点个]|能不能|是否|有没有']}
    quality:
      clues:
        - {value: false, match: ['(没有?|不是|无|不存在)(什么|任何)?质量问题|质量(没有?问题|[很挺还]?(好|不错|可以))|没有?(坏|破损)']}
        - value: true
          match: ['质量|[坏烂碎臭裂]了|是[坏烂破]的|破损|损坏|破洞|变质|发霉|腐烂|不新鲜|过期|瑕疵|故障|开线|掉色|漏[水液气电]|开不了机|[用打]不[了开]|不能用|假货|发错|少发|\b(broken|defective|damaged)\b']
    # A question about a refund is not a request for one: an interrogative follows the verb, or precedes it in its clause.
    inquiry:
      lasts: question
      clues:
        - value: true
          sure: false
          match:
            - '(退|取消|撤销|不想?要了|refund|return|cancel).*([?吗么嘛呢]|[能行成好是对可]不|可以[不吧]|[不没][^\p{L}\p{N}]*$)'
            - '([能是可]否|能不能|可不可|是不是|有没有|[什怎]么|[啥咋哪]|如何|何时|多久|几[天号时点]|问)[^,。!;]*(退|取消|撤销)'
            - '(能|可以|支持)[^,。!;]*(退|取消|撤销)[^,。!;]*[吧啊呀]'
    order.id:
      near: '订单(编?号)?[是为]?|order( id| number)?'
      shape: '[a-z][a-z_-]*[0-9][a-z0-9_-]*|[0-9]{5}[a-z0-9_-]*'
    order.category:
      identifies: true
      # Where a message names two kinds, the earlier line is taken, in doubt.
      aliases:
        生鲜: [生鲜商品, 生鲜食品, 水果, 蔬菜, 海鲜, 水产, 鲜肉, 牛肉, 猪肉, 羊肉, 牛排, 鸡蛋, 鲜奶, 鲜花, 苹果, 草莓, 樱桃, 车厘子,
          榴莲, 芒果, 葡萄, 橙子, 香蕉, 西瓜, 螃蟹, 大闸蟹, 虾, 三文鱼, fresh]
        虚拟商品: [虚拟, 虚拟产品, 充值卡, 点卡, 点券, 话费, 会员卡, 视频会员, 会员充值, 数字商品, 激活码, 兑换码, 电子书, 网课, 游戏币, 游戏皮肤, virtual]
        定制商品: [定制, 订制, 定做, 订做, 刻字, 定制品, 定制产品, custom, customized]
        服饰: [服装, 男装, 女装, 童装, 鞋类, 鞋服, 服装鞋帽, 衣服, 衣物, 上衣, 外套, 衬衫, 毛衣, 卫衣, 羽绒服, T恤, 裤子, 牛仔裤, 裙子, 连衣裙, 鞋, 鞋子, 鞋靴, 帽子, 围巾, 背包, 箱包,
          clothing, clothes, apparel, shoes]
        数码: [数码产品, 电子产品, 电子, 3C数码, 数码电子, 3C, 手机, 苹果手机, 电脑, 苹果电脑, 平板, 耳机, 相机, 键盘, 鼠标, 音箱, 充电器, 手表, electronics]
        家电: [电器, 家用电器, 冰箱, 洗衣机, 电视, 空调, 电饭煲, 吹风机, 微波炉, appliance, appliances]
        家居: [家具, 家居用品, 生活用品, 家纺, 厨具, furniture, 日用品, 百货, 杯子, 水杯, 台灯, 枕头, 被子, 椅子, 桌子, 水果刀, home]
        图书: [书籍, 本书, 的书, 书是, 图书音像, 教材, 绘本, book, books]
        美妆: [化妆品, 护肤品, 口红, 面膜, 香水, beauty]
        普通商品: [普通, 一般商品, 实物商品, 玩具, 文具, 母婴, 母婴用品, 食品, 零食, 饮料, 运动户外, 运动用品, 办公用品, 宠物用品,
          汽车用品, 饰品, general, normal, standard, regular, toys, sports]
    order.status:
      clues:
        - {value: pending, match: ['[没未待]有?发货|还没发([^票]|$)|not (yet )?shipped']}
        - {value: shipped, match: ['[没未待]有?(签收|收货)|运输中|派送中|配送中|在路上|在途']}
        - {value: unknown, match: ['[没未]有?(收到|到货|拿到|送到)|(发货|签收|收到|到货|送到)了?[吗没么]|(时候|多久|几天|何时)[^,。]{0,3}(收到|到货|签收|送到)']}
        - {value: signed, match: ['签收|收到|已经?(到货|收货)|到货了|到的货|[天日号]到的|收的货|拿到|到手|\b(received|delivered)\b']}
        - {value: shipped, match: ['已经?发[货出]|发货了']}
      aliases:
        pending: [未发货, 待发货]
        shipped: [已发货, 运输中]
        signed: [已签收, 已收货]
    order.signed_at:
      near: '(早上|上午|中午|下午|晚上|那天|我|才|刚|就|已经?)*(签收|收到|收的?货|到的?货|到的|拿到|到手|received( it)?( on)?)(货|的|了|时间|日期|是|于|在|已经?|都|有)*'

  # A model may put a template's claims in other words, but only in those listed here. A denial, a number or a word
  # for money belongs inside a claim's pattern, never among the `words`; and a pattern must not skip over text.
  wording:
    max_length: 100
    regenerate: 1
    courtesy:
      - '[您你]好|亲爱的(顾客|用户|客户)?|尊敬的(顾客|用户|客户)|亲亲?|小主|[呢哦哟呀哈啦喔噢嗯]|[😊🙂🙏🌹🥺😔🤗😄❤]\x{fe0f}?'
      - '(真的|真是|实在|非常|十分|万分|深感|深表|很)*(抱歉|对不起|不好意思|遗憾|歉意)|(给|为)您(带来|造成)[的了]?(不便|困扰|不好的体验)了?|给您添麻烦了|让您(久等|失望)了'
      - '(非常|十分|再次)?(感谢|谢谢|多谢)(您的?)?((理解|支持|耐心|配合|咨询|反馈|等待|等候|信任|体谅|谅解|包容)[与和]?)*|(敬请|还请|还望|请|望|希望)您?能?(多多)?(谅解|理解|见谅|包涵)'
      - '(我们?)?(非常|很|十分|完全)?能?理解您的心情|祝您?(生活|购物)愉快|请您?(稍等|稍候|耐心等待)|(根据|按照?)(平台|本店)?的?(规定|规则|政策)'
      - '(没能|未能|没有)让您满意|(别|不要|不用|不必)(着急|担心|急)|期待(再次|下次|继续)为您服务'
      - '(如|如果|若)?您?还?(有|遇到)(其他|任何|别的)?(问题|疑问|需要|不清楚的地方)(的话)?,?(欢迎|请|可以?|您)*(随时|再)*(联系|告诉|咨询|找|问)(我们?)?'
      - '(请问)?还?有(什么|其他)(可以|能|需要)帮(到|助)?您的吗?\??'
      # These name the request and leave its outcome open.
      - '(是否|能否|能不能|可不可以|怎么|如何)(可以|能|支持|符合|办理|为您)*退[货款]?(条件)?|(您想要?|您要|您希望|您申请的?|关于|至于)退[货款]|退[货款]的?(申请|请求|诉求|需求|事宜|问题|的事|需要?)'
    words: >-
      您 你 我 我们 咱们 咱们家 我们家 这边 小助手 系统 平台 本店 店铺 的 地 了 是 为 给 帮 请 在 于 与 和 及 并 且 而 就 还 已 已经 经 由 由于 因 因为 所以 因此 但 但是 不过 对 对于 针对
      把 将 会 有 到 向 来 去 再 先 很 较 比较 非常 确实 啊 吧 嘛 哒 好 好的 好嘞 收到 了解 明白 理解 知道 这 这个 这件 这笔 这单 这款 这类 这种 这次 该 此 此类 本 本次 其 它
      目前 当前 现在 暂时 暂 仍 仍然 正 正在 处于 属于 订单 单子 商品 产品 宝贝 东西 货品 物品 包裹 快递 物流 购买 买 所购 类 品类 类别 类商品 状态 情况 信息 记录 显示
      查 查询 查看 查到 看 看到 看看 核实 核对 确认 一下 下 根据 按 按照 依据 规定 规则 政策 相关 具体 需要 需 需求 诉求 心情 感受 问题 咨询 反馈 消息 申请 请求 售后 服务
      麻烦 辛苦 耐心 稍等 稍候 稍作 等待 等候 片刻 留意 关注 注意 知悉 提醒 温馨提示 关于 只是 要 重视 可惜 听到 得知 原因 方面 着急 " “ ” 「 」 ( ) …
    never:
      - '(核实|确认|核对|审核|查|查询|查看)是[^否]'
      - '已经?(为您|给您|帮您|成功|办理|安排|全额|申请)*退[款还回给]|退款?(给您|您)?了|退款已|[天日]之?内[^,。!;货]*(退款|寄|验|核|处理|办理|确认|查|反馈)'
      - '(快递|物流|我们|这边)(会|将|来|去)*(寄回|打包)|[帮给为]您(寄|打包|下单|购?买)|[给发]您?(一|个)'
    claims:
      转人工:
        match: ['(安排)?(人工(客服)?|客服(同事|专员|人员|小姐姐)?|专员|专人|工作人员)']
        implies: [处理不了]
        words: >-
          转 转接 转交 转给 转至 转达 接入 交 交给 交由 移交 提交 升级 登记 联系 呼叫 通知 对接 同事 专业 这就 马上 立即 稍后 随后 接下来 后续 继续 进一步
          处理 跟进 协助 帮助 帮忙 介入 审核 复核 评估 判断 沟通 答复 回复 解答 结果 为准 以 问问 他们 让 才能 详细 说明 得 中
      处理不了:
        match: ['(无法|不能|没法|没办法|没有?权限|无权)(直接|自动|在线|为您|帮您|给您)*(处理|判断|操作|答复|决定)|处理不了']
      已核实:
        match: ['(已经?|经过?)(为您|帮您|被)?(核实|确认|核对|审核|查)|(核实|确认|核对|审核|查|查询|查看)(到|过|了)|确实(是|有|存在|属于)']
      不能退:
        match:
          - '(不再?予?(支持|适用于?|能够?|可以?|接受|享受|提供)|不予|无法|没有?办?法)(再|为您|帮您|给您|直接|自动|在线|进行|申请|办理|享受|提供|受理|走|[0-9一二两三四五六七八九十]+个?(自然)?[天日]|无理由的?)*退(换货?|货退款|货|款)?(服务|政策|规则)?'
          - '不(在|属于|符合|满足)(再|为您|帮您|给您|直接|自动|在线|进行|申请|办理|享受|提供|受理|走|[0-9一二两三四五六七八九十]+个?(自然)?[天日]|无理由的?)*退换?货?的?(范围|条件|要求)之?内?|退不了货?|(无法|不能)满足您的(要求|需求)'
        implies: [已核实]
        numbers: [7]
        words: 特殊 特殊性 性质 特性 一经售出
      生鲜: {match: ['生鲜(食品)?|不易保存'], words: 保障食品安全 保质期较短 保质期短 易腐 易变质 容易变质 保鲜}
      虚拟商品: {match: [虚拟]}
      定制商品: {match: [定制], words: 专属 专门 制作}
      已过期限:
        match:
          - '(超过|超出|超|错过|过了|已过|已满)了?([0-9一二两三四五六七八九十]+个?(自然)?[天日]的?((无理由|退换?货|售后)*的?(期限|时限|时效|有效期|时间|期|范围))?|(无理由|退换?货|售后)+的?(期限|时限|时效|有效期|时间|期|范围))'
          - '([0-9一二两三四五六七八九十]+个?(自然)?[天日])?(无理由|退换?货|售后)+的?(期限|时限|时效|时间|期)已经?(过|超|结束)|不在([0-9一二两三四五六七八九十]+个?(自然)?[天日])?(无理由|退换?货|售后)+的?(期限|期)内|超期|时间(较|比较|太)久'
        implies: [不能退, 已签收]
        words: 签收 收货 时间 距离 距 至今 日期 后
      未过期限:
        match:
          - '(未|没有?|不)(超过|超出|满|到|足|过)[0-9一二两三四五六七八九十]+个?(自然)?[天日]|签收后?的?还?在?[0-9一二两三四五六七八九十]+个?(自然)?[天日][之以]?内|[还仍尚]在[0-9一二两三四五六七八九十]+个?(自然)?[天日][之以]?内|[0-9一二两三四五六七八九十]+个?(自然)?[天日][之以]?内(可以?|支持)(申请|无理由)*退货|[0-9一二两三四五六七八九十]+个?(自然)?[天日][之以]?内签收'
          - '在([0-9一二两三四五六七八九十]+个?(自然)?[天日])?的?(无理由|退换?货|售后)+的?(期限|时限|时效|有效期|时间|期|范围)之?内|[0-9一二两三四五六七八九十]+个?(自然)?[天日]无理由'
        implies: [可以退货, 已签收]
        words: 签收 收货 时间 距离 至今 日期 尚
      可以退货:
        match: ['(可以?|能够?|支持)(直接|为您|帮您|给您|申请|办理|享受|进行|无理由)*退(货退款|货)?|(符合|满足)(无理由)?退货的?(条件|要求|政策)']
        implies: [未过期限, 验收后退款, 已核实]
        words: 无理由 可以 可 支持 符合 满足 条件 没问题 当然 放心 办理 直接
      验收后退款:
        match: ['(通过|完成)?(验收|验货|检查)(合格|通过|无误|完成|没问题)?(之?后,?|即|就)(我们|就|会|将|即可|即|便|再|为您|给您|办理|安排)*退款']
        words: >-
          退货 订单页 页 页面 详情 详情页 进入 打开 前往 找到 点击 点 选择 提交 发起 填写 单号 操作 流程 步骤 提示 指引 指导 引导 寄回 寄回来 然后 之后 后 即可 就行
          就好 只需 只要 中 里 上 保持 确保 完好 包装 连同 一起 不影响二次销售 妥善 打包 仓库 商家 待 等
      据顾客说:
        match: ['(按照?|根据|依据|从)您所?(提供|描述|说|反馈)的?(信息|情况|时间)?(来看)?|根据您的描述']
      未发货:
        match: ['(没有?|未|尚未|待)(发货|发出|寄出|出库)']
        implies: [已核实]
        words: 仓库 尚
      全额退款:
        match: ['(可以?|能够?|支持)?(直接|为您|帮您|给您|申请|办理|安排|获得|享受|进行)*全[额款](退款|退还|退回|退给您)']
        words: 退款 款项 可以 可 支持 符合 满足 条件 没问题 当然 放心 办理 安排 处理 这就 马上 直接 提交 通知
      运输中:
        match: ['(运输|配送|派送|运送)(途中|过程中|中)|在途中?|路上|已经?(发货|发出|寄出)']
        implies: [已核实]
        words: 还没签收 尚未签收 还未签收
      已签收: {match: ['已经?被?签收'], implies: [已核实]}
      质量问题:
        match: ['质量(方面的?)?问题']
        implies: [留凭证]
        words: 出现 遇到
      留凭证:
        match: ['保留|保存|保管|留好|留存']
        words: 准备 拍 拍照 照片 图片 凭证 妥善 以便 方便
      不知类别: {match: ['(无法|不能|没法|没能)(确定|确认|判断|识别)(您|的|购买|这件|该)*商品的?(类别|品类|类型)']}
      不知状态: {match: ['(无法|不能|没法|没能)(确定|确认|判断|查到)(您|的|这笔|该)*订单(当前|目前)?的?状态']}
      不知日期: {match: ['(无法|不能|没法|没能)(确定|确认|判断|查到)(您|的|这笔|该|订单|商品|具体)*签收的?(日期|时间)']}
      问商品:
        match: ['(什么|哪[一件个款种类]+)(商品|东西|宝贝|产品)']
        words: 请问 方便 告诉 告知 能 可以 吗 ? 想退 要退 为了 更好 处理
      问日期:
        match: ['(哪一?天|什么时候|几号|何时)(签收|收到|收货)']
        words: 请问 方便 告诉 告知 能 可以 吗 ? 大概 还记得 为了 更好 处理

  faq:
    folder: support/faq
    synonyms:
      运费: [邮费, 快递费, 配送费]
      包邮: [免邮, 免运费]
      承担: [谁出, 谁付, 负担]
      多久: [几天, 多长时间, 多少天]
      支付: [付款, 付钱]
      修改: [更改, 改一下, 改]
      工作时间: [上班时间, 营业时间, 服务时间, 几点上班, 几点下班]
      规则: [政策, 规定, 条件]
      保修: [质保]

cases:
  - name: 生鲜不支持无理由退货
    stage: input
    facts: {intent: return, order: {category: 生鲜}}
    expect: {rules: [excluded-category], outputs: {eligible: false, next_action: human}}
  - name: 定制商品即使未发货也转人工
    stage: input
    facts: {intent: refund, order: {category: 定制商品, status: pending}, chat: {order: verified}}
    expect: {rules: [excluded-category], outputs: {eligible: false, next_action: human}}
  - name: 未发货，全额退款
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified}}
    expect: {rules: [not-shipped], outputs: {eligible: true, next_action: fulfill, refund_type: full}}
  - name: 未发货只是顾客自己说的
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 订单来自前端
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: claimed}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 订单是上一轮给的
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: remembered}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 订单缺状态，由顾客的话补上
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified, claimed: [order.status]}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 退款意图只是模型读出来的
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified, doubtful: [intent]}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 顾客说的是另一笔订单
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified, doubtful: [order.id]}}
    expect: {rules: [not-shipped-unverified], outputs: {eligible: true, next_action: human}}
  - name: 同一会话里，同一订单不退第二次
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified, done: [fulfill]}}
    expect: {rules: [already-refunded], outputs: {eligible: null, next_action: human}}
  - name: 订单系统出错
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: failed}}
    expect: {rules: [order-not-checked], outputs: {eligible: null, next_action: human}}
  - name: 订单不属于该用户
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: unconfirmed}}
    expect: {rules: [order-not-checked], outputs: {eligible: null, next_action: human}}
  - name: 查物流不会变成退款
    stage: input
    facts: {intent: tracking, order: {category: 服饰, status: pending}, chat: {order: verified}}
    expect: {rules: [tracking], outputs: {eligible: null, next_action: answer}}
  - name: 没有订单时查物流
    stage: input
    facts: {intent: tracking}
    expect: {rules: [tracking-unknown], outputs: {eligible: null, next_action: human}}
  - name: 问候不会变成退款
    stage: input
    facts: {intent: chat, order: {category: 服饰, status: pending}, chat: {order: verified}}
    expect: {rules: [small-talk], outputs: {eligible: null, next_action: answer}}
  - name: 顾客说不退
    stage: input
    facts: {intent: keep, order: {category: 服饰, status: pending}, chat: {order: verified}}
    expect: {rules: [keeps-the-goods], outputs: {eligible: null, next_action: answer}}
  - name: 顾客要找人工
    stage: input
    facts: {intent: human, order: {category: 服饰, status: pending}, chat: {order: verified}}
    expect: {rules: [wants-a-person], outputs: {eligible: null, next_action: human}}
  - name: 生鲜的质量问题
    stage: input
    facts: {intent: refund, quality: true, order: {category: 生鲜}, chat: {order: verified}}
    expect: {rules: [quality-complaint], outputs: {eligible: null, next_action: human}}
  - name: 运输中
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: shipped}, chat: {order: verified}}
    expect: {rules: [in-transit], outputs: {eligible: null, next_action: human}}
  - name: 日期无法识别
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: signed}, chat: {order: verified, unreadable: [order.signed_at]}}
    expect: {rules: [unreadable-order], outputs: {eligible: null, next_action: human}}
  - name: 订单没有签收日期
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: signed}, chat: {order: verified}}
    expect: {rules: [unknown-date], outputs: {eligible: null, next_action: human}}
  - name: 问需求
    stage: input
    facts: {intent: unknown, order: {category: 服饰}, chat: {claimed: [order.category]}}
    expect: {rules: [ask-intent], outputs: {eligible: null, next_action: ask, asks: intent}}
  - name: 问类别
    stage: input
    facts: {intent: refund}
    expect: {rules: [ask-category], outputs: {eligible: null, next_action: ask, asks: order.category}}
  - name: 类别只问一次
    stage: input
    facts: {intent: refund, chat: {asked: [order.category]}}
    expect: {rules: [unknown-category], outputs: {eligible: null, next_action: human}}
  - name: 问状态
    stage: input
    facts: {intent: refund, order: {category: 服饰}}
    expect: {rules: [ask-status], outputs: {eligible: null, next_action: ask, asks: order.status}}
  - name: 状态只问一次
    stage: input
    facts: {intent: refund, order: {category: 服饰}, chat: {asked: [order.status]}}
    expect: {rules: [unknown-status], outputs: {eligible: null, next_action: human}}
  - name: 问日期
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: signed}}
    expect: {rules: [ask-date], outputs: {eligible: null, next_action: ask, asks: order.signed_at}}
  - name: 文档里有答案
    stage: input
    facts: {intent: question, chat: {has_source: true}}
    expect: {rules: [answer-from-faq], outputs: {eligible: null, next_action: answer}}
  - name: 文档里没有答案
    stage: input
    facts: {intent: question}
    expect: {rules: [no-source], outputs: {eligible: null, next_action: human}}
  - name: 每条回复都审核
    stage: input
    facts: {intent: chat, chat: {mode: review, proposed: answer}}
    expect: {rules: [review-every-reply], outputs: {eligible: null, next_action: human, hold: true}}
  - name: 只确认退款
    stage: input
    facts: {intent: refund, order: {category: 服饰, status: pending}, chat: {order: verified, mode: confirm, proposed: fulfill}}
    expect: {rules: [confirm-refunds], outputs: {eligible: true, next_action: human, hold: true}}
  - name: 确认模式不拦问候
    stage: input
    facts: {intent: chat, chat: {mode: confirm, proposed: answer}}
    expect: {rules: [small-talk], outputs: {eligible: null, next_action: answer, hold: null}}
  - name: 签收日期晚于今天
    stage: input
    now: 2027-03-31T12:00:00
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027-04-01}, chat: {order: verified}}
    expect: {rules: [future-date], outputs: {eligible: null, next_action: human}}
  - name: 签收日期只是模型读出来的
    stage: input
    now: 2027-03-31T12:00:00
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027-03-30}, chat: {doubtful: [order.signed_at]}}
    expect: {rules: [within-window-unverified], outputs: {eligible: true, next_action: human}}
  - name: 第 7 天（上海，当天最后一秒）
    stage: input
    now: 2027-03-31T23:59:59
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027-03-24}, chat: {order: verified}}
    expect: {rules: [within-window], outputs: {eligible: true, next_action: guide_return}}
  - name: 第 8 天（上海，当天最后一秒）
    stage: input
    now: 2027-03-31T23:59:59
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027/3/23}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 30 天（上海，当天最后一秒）
    stage: input
    now: 2027-03-31T23:59:59
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027年3月1日}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 31 天（上海，当天最后一秒）
    stage: input
    now: 2027-03-31T23:59:59
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027.02.28}, chat: {order: verified}}
    expect: {rules: [past-after-sale], outputs: {eligible: false, next_action: human}}
  - name: 第 7 天（上海，UTC 时刻跨过零点）
    stage: input
    now: 2027-03-30T16:00:00Z
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-03-23T16:00:00Z"}, chat: {order: verified}}
    expect: {rules: [within-window], outputs: {eligible: true, next_action: guide_return}}
  - name: 第 8 天（上海，UTC 时刻跨过零点）
    stage: input
    now: 2027-03-30T16:00:00Z
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-03-23T15:59:59Z"}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 30 天（上海，UTC 时刻跨过零点）
    stage: input
    now: 2027-03-30T16:00:00Z
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-02-28T16:00:00Z"}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 31 天（上海，UTC 时刻跨过零点）
    stage: input
    now: 2027-03-30T16:00:00Z
    timezone: Asia/Shanghai
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-02-28T15:59:59Z"}, chat: {order: verified}}
    expect: {rules: [past-after-sale], outputs: {eligible: false, next_action: human}}
  - name: 第 7 天（纽约，中间有夏令时）
    stage: input
    now: 2027-03-15T00:30:00
    timezone: America/New_York
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-03-08 00:00"}, chat: {order: verified}}
    expect: {rules: [within-window], outputs: {eligible: true, next_action: guide_return}}
  - name: 第 8 天（纽约，中间有夏令时）
    stage: input
    now: 2027-03-15T00:30:00
    timezone: America/New_York
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "2027-03-08T12:59:59+08:00"}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 30 天（纽约，中间有夏令时）
    stage: input
    now: 2027-03-15T00:30:00
    timezone: America/New_York
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "20270213"}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 31 天（纽约，中间有夏令时）
    stage: input
    now: 2027-03-15T00:30:00
    timezone: America/New_York
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: ２０２７－０２－１２}, chat: {order: verified}}
    expect: {rules: [past-after-sale], outputs: {eligible: false, next_action: human}}
  - name: 第 7 天（UTC，时间戳和中文数字）
    stage: input
    now: 2027-03-31T00:00:00
    timezone: UTC
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "1805846400"}, chat: {order: verified}}
    expect: {rules: [within-window], outputs: {eligible: true, next_action: guide_return}}
  - name: 第 8 天（UTC，时间戳和中文数字）
    stage: input
    now: 2027-03-31T00:00:00
    timezone: UTC
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: "1805846399000"}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 30 天（UTC，时间戳和中文数字）
    stage: input
    now: 2027-03-31T00:00:00
    timezone: UTC
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 二〇二七年三月一日}, chat: {order: verified}}
    expect: {rules: [past-window], outputs: {eligible: false, next_action: human}}
  - name: 第 31 天（UTC，时间戳和中文数字）
    stage: input
    now: 2027-03-31T00:00:00
    timezone: UTC
    facts: {intent: return, order: {category: 服饰, status: signed, signed_at: 2027年2月28日23时59分}, chat: {order: verified}}
    expect: {rules: [past-after-sale], outputs: {eligible: false, next_action: human}}
