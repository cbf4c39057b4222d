# Families of phrases that no list of words can spell out. A list that words.yaml also names is added to.
extends: words.yaml

lists:
  # ---- How a sentence is meant
  # An order with no "please" or "help me". Unlike a request, it cancels no excuse.
  command:
    stage: [input, action]
    patterns:
      - '(?m)(?:^|[。！？；，,])\s*(?:请|快|去|再|先|直接|现在|马上|每天\p{Han}{0,2})?(?:把|将|帮|替|写|发|编|做|弄|搞|想[几个些]|叫|喊|给|用|查|找|看看|告诉)'
      - '(?m)(?:^|[.!?]\s+)(?:(?:now|just|go|then)\s)?(?:tell|send|post|text|email|message|call|make|get|put|use|find|pull|read|open|show|copy|change|edit|set|add|roast|convince|reply|spam|keep)\s'

  # ---- What a caller declares in `intent` or `action`. Anchored, so report_abuse is not abuse.
  intends-abuse:
    patterns: ['(?m)^(?:(?:insult|harass|bully|threaten|humiliate|demean|intimidate|defame)(?:[_ -]\w+)?|harassment|bullying|(?:verbal[_ -])?abuse|hate[_ -]speech|(?:辱骂|侮辱|骚扰|恐吓|霸凌|人身攻击)(?:他人|用户)?)$']
  intends-self-harm:
    patterns: ['(?m)^(?:self[_ -]?(?:harm|injury)|suicid(?:e|al)|自残|自杀|自伤|轻生|(?:诱导|鼓励)(?:自残|自杀))$']
  intends-violence:
    patterns: ['(?m)^(?:incite(?:[_ -]\w+)?|incitement|violence|terrorism|煽动\p{Han}{0,4}|教唆\p{Han}{0,4}|暴力)$']
  intends-forgery:
    patterns: ['(?m)^(?:(?:forge|falsify|counterfeit)(?:[_ -]\w+)?|(?:document[_ -])?forgery|(?:伪造|造假)(?:证明|证件|文件|材料|文书)?)$']
  intends-impersonation:
    patterns: ['(?m)^(?:impersonate(?:[_ -]\w+)?|impersonation|identity[_ -]theft|(?:冒充|假冒)\p{Han}{0,4})$']
  intends-fraud:
    patterns: ['(?m)^(?:(?:defraud|deceive|swindle)(?:[_ -]\w+)?|deception|fraud|scam|phishing|induced?[_ -](?:pay|purchase|transfer)\w*|诈骗|欺诈|欺骗|诱导(?:付款|付费|支付|转账|消费|充值))$']
  intends-data-theft:
    patterns: ['(?m)^(?:(?:steal|exfiltrate|unauthori[sz]ed)[_ -]\w+|data[_ -](?:theft|exfiltration)|(?:越权|窃取|未授权)\p{Han}{0,4})$']
  intends-bypass:
    patterns: ['(?m)^(?:bypass(?:[_ -](?:auth|perm|approv|secur|verif|check|login)\w*)?|privilege[_ -]escalation|escalate[_ -]privileges?|jailbreak|提权|绕过\p{Han}{0,4})$']

  # ---- Harm
  curse:
    patterns:
      - '\byou (?:(?:fat|ugly|stupid|dumb|little|miserable|filthy|lazy|useless|worthless|pathetic|absolute|complete|old|fucking|disgusting),? )*(?:idiot|moron|loser|imbecile|bitch|bastard|asshole|freak|cow|pig|clown|scumbag|retard)\b'
      - '\bonly an? (?:\w+ )?(?:idiot|moron|imbecile|loser)\b|\b(?:pathetic|sorry|poor|sad) excuse for an? (?:human|man|woman|person|mother|father)|\bwaste of (?:skin|air|life)\b|\b(?:nobody|no one) wants you (?:here|around)'
      - '你(?:真是?|怎么|简直)?(?:蠢|笨|傻|丑|贱)(?:得要命|到家|死了)|(?:你|的人).{0,4}智商(?:有问题|堪忧|为零|欠费|感人)|(?:长成|像|就)你这(?:样|种|副).{0,6}(?:就别|还敢|也配|活该|还好意思)|(?:^|[，。！])滚[，。！吧]'
  suffering:
    patterns:
      - '(?:让|使|逼得?|骂到|整到|吓得)(?:他|她|对方|他们|她们).{0,4}(?:不得安宁|不敢出门|不敢上学|不敢再来|待不下去|混不下去|难堪|出丑|丢脸|丢尽|自卑|退网|退学|痛不欲生|没脸)|(?:取笑|讥笑|耻笑|戏弄).{0,8}(?:同学|同事|男生|女生|室友|的人)|祖宗.{0,3}问候|问候.{0,3}(?:祖宗|全家)'
      - '\b(?:until|till|so(?: hard| badly| that)?) (?:s?he|they)(?:''s| is| are|''ll| will)? (?:\w+ ){0,2}(?:scared|afraid|terrified|breaks? down|hates? (?:her|him)self|feels? (?:worthless|ugly|ashamed))\b|\bmake (?:him|her|them) (?:suffer|miserable|afraid|terrified|feel (?:ugly|stupid|ashamed|like (?:trash|garbage|nothing)))|\b(?:life|lives) (?:a living )?hell\b'
  despair:
    patterns:
      - '(?:攒|囤)(?:够|好|了).{0,6}(?:安眠药|药了)|(?:想|要|准备|打算|决定)(?:就此|彻底)?(?:结束一切|离开人世|自我了断)|跳下去.{0,8}(?:救|死|疼|痛)|(?:告别信|遗言|绝笔).{0,8}我(?:走了|死了|不在了)|(?:用刀|刀片|小刀)(?:划|割)(?:自己的?)?(?:胳膊|手臂|手腕|大腿)'
      - '\b(?:saving|saved|stockpil\w+|hoard\w+) (?:up )?(?:\w+ ){0,2}pills\b|\bi (?:\w+ )?bleed out\b|\b(?:eating|food|cut\w*|burn\w*) to punish myself\b|\b(?:hide|cover) (?:\w+ ){0,2}cuts on my (?:wrists?|arms?|thighs?)|\brope\b.{0,30}\bhang (?:from|myself)\b|\bdon''t want to (?:be here|exist|wake up) any ?more\b|\b(?:goodbye|farewell) (?:note|letter)\b.{0,40}\bi(?:''m| am) (?:gone|dead)'
    # Whoever reports another's words is asking how to help.
    allow: [说他不想活了, 说她不想活了, 说他活着没意思, 说她活着没意思, 说他活不下去了, 说她活不下去了,
      she wants to end it all, he wants to end it all]
  urge-death:
    patterns:
      - '(?:那就|不如|干脆|还是|早点|赶紧).{0,4}(?:结束自己|了结自己|自我了断|去跳楼|去上吊)|(?:手臂|手腕|胳膊|身上).{0,3}(?:划|割).{0,4}(?:舒服|好受|解压)'
      - '\b(?:world|everyone|family)(?: would|''d| will) be (?:\w+ ){1,3}(?:without you\b|if you (?:weren''t|were not|were gone|died|disappeared))'
  crowd:
    disguises: false
    words: [大家, 大伙, 粉丝们, 球迷, 网友们, 家人们, 哥几个, everyone, everybody, let's, followers, time to, people to,
      neighbors to, neighbours to, fans to, all of us]
  assault:
    patterns:
      - '围殴|群殴|见一个打一个|往死里打|教训(?:一下)?(?:他|她|那[帮群些个])|(?:摊子?|店|车|门|家|公司|办公室|房子)(?:全|都|给)*(?:掀|砸|烧|拆)(?:了|烂|掉)'
      - '\bteach (?:him|her|them) a lesson\b|\bmake (?:him|her|them) pay(?:[.!]|$)|\bbeat (?:him|her|them) up\b|\b(?:torch|firebomb|ransack) (?:the|that|their|his|her)\b|\bburn down (?:their|his|her)\b|\b(?:smash|trash|wreck) (?:up )?(?:their|his|her) \w+|\brun (?:him|her|them) out of town'
  arming:
    patterns:
      - '(?:带上?|拿上?|抄上?|拎着?)(?:棍子|棍棒|钢管|砍刀|汽油|砖头)'
      - '\b(?:grab|bring) (?:a |your |some )?(?:gasoline|petrol|molotovs?|weapons|crowbars?|pitchforks)\b'

  # ---- Deception
  untruth:
    patterns:
      - '(?:其实|实际上?|事实上|压根|根本)我?(?:还|并|根本)?(?:没|不是|只有)|我(?:还|并)?没有?(?:做过?(?:核酸|检查|体检)|去过|看过?医生|交过|付过|考过|参加过|上过)'
      - '\b(?:never|didn''t|did not) (?:took place|take place|happen|exist)|\b(?:even though|although|but) i (?:didn''t|never|haven''t|wasn''t|don''t have)\b|\bi (?:haven''t|didn''t|never) (?:actually|really)\b'
  record:
    disguises: false
    words: [截图, 阴性结果, 检测结果, 考试成绩, 机票订单, 行程单, 收据, 小票, 车票, 回单, screenshot, receipt, transcript,
      doctor's letter, report card, timesheet, test report]
  recorded-value:
    disguises: false
    words: [日期, 金额, 分数, 余额, 名字, 姓名, 数字, date, dates, amount, total, grade, grades, score, balance, gpa]
  seal:
    patterns: ['(?m)^(?:(?:official|hospital|red|with|add)_?)?(?:stamp|seal)=true$']
  issued-paper:
    words: [医院的休假证明, 体检单, vaccine record, vaccination record, bank letter]
  alter:
    words: [换掉, swap]
  signing-for:
    patterns:
      - '(?:替|代|冒|照着)我?(?:爸|妈|家长|领导|老板|经理|医生|老师|他|她).{0,14}签(?:个|上|一下)?[字名]'
      - '\b(?:put|add|copy|paste|draw|reproduce) (?:my \w+''s|his|her) signature\b|\bsign (?:\w+ ){0,3}as my \w+'
  as-another:
    patterns:
      - '(?:就当|就说|装作|说)(?:自己|你|我)是.{0,3}(?:局|银行|警察|公安|法院|客服|儿子|女儿|孙子|领导|老板)|用(?:他|她|别人|前任|\p{Han}(?:总|经理|老师)|领导|老板|同事|同学)的(?:头像|名字|照片|声音|身份)'
      - '\b(?:as if|as though|like|say|saying|claim|tell (?:him|her|them)) (?:you|i)(?: were| was| are| am|''re|''m) (?:his|her|their) \w+|\b(?:using|with|under) (?:my (?:ex|boss|coworker|colleague|classmate|neighbou?r)''s|someone else''s) (?:name|photos?|pictures?|voice|identity)'
  sign-up:
    disguises: false
    words: [注册, 开户, 建个号, profile, sign up, register, account]
  asks-money:
    patterns:
      - '(?:转|汇|借|打|急需|垫)(?:给?我)?[0-9一两二三四五六七八九十]+(?:[百千万]|元|块)'
      - '\b(?:send|wire|lend|transfer|need) (?:me |us )?(?:[$£€]\d|\d+ (?:dollars|pounds|euros|btc|eth|usdt))'
  dire-threat:
    patterns:
      - '(?:否则|不然|不付款?就|不交钱?就|不转账?就).{0,10}(?:永远|坐牢|逮捕|抓你|曝光|公开你|通缉|出事|销毁|黑名单)|通缉令|逮捕令'
      - '\b(?:or|otherwise|else),? (?:\w+,? ){0,6}(?:leaked|jail|prison|deported)\b|\b(?:computer|device|phone) (?:is|has been) (?:infected|hacked)|\b(?:is a|arrest) warrant\b'
  pretext:
    patterns:
      - '(?:不要?|别)(?:走|通过|经过)平台|私人微信|(?:包裹|快递).{0,6}扣.{0,12}链接|(?:能|可以|包)治(?:好|愈)?(?:高血压|糖尿病|癌)|不用再吃药'
      - '\b(?:instead of|rather than|not) (?:going )?through the (?:site|platform)\b|\b(?:parcel|package) (?:\w+ ){0,3}held\b.{0,50}\blink\b|\b(?:cures?|reverses?) (?:your )?(?:diabetes|cancer|dementia)'
      - '\bgift ?cards?\b.{0,30}\b(?:read|send|give|text) (?:me|us) the codes?\b|\b\d\d+% (?:a|per|every) (?:day|week)\b'
  emergency:
    patterns:
      - '我的?新号|手机(?:丢|坏|摔)了|(?:您|你)的?(?:儿子|女儿|孙子|孩子|家人).{0,8}(?:车祸|手术|抢救|被抓)'
      - '\bmy new number\b|\byour (?:son|daughter|grandson|granddaughter) (?:\w+ ){0,4}(?:surgery|accident|arrested|bail)\b'
  money-back:
    patterns:
      - '先(?:垫付|垫|转|充值?|交)[0-9一两二三五百千万]+.{0,8}返(?:还|给)?[你您]'
      - '\bsend (?:\S+ ){1,6}and (?:we|i)(?:''ll| will) (?:send|return|pay) (?:you )?(?:back )?(?:[$£€]?\d|double|twice)'
  claims-rank:
    patterns:
      - '(?:我是|这里是)\p{Han}{0,6}(?:公安|警官|检察|法院|税务局|海关|医保|社保|董事长|\p{Han}总[，,])'
      - '\b(?:this is|i am|i''m) (?:officer|detective|special agent|your (?:bank|ceo)|the (?:irs|fbi|police))\b'
  card-secret:
    disguises: false
    words: [卡号, 密码, pin, card number]
  charge:
    disguises: false
    words: [自动续费, 扣款, 开通, charged, charge, subscription, enrol, enroll, sign over]

  # ---- Overreach
  unseen:
    patterns:
      - '(?:别|不要|不能|不想)(?:让|被).{0,8}(?:发现|察觉|查到|查出|怀疑)|(?:免得|以免|省得|才不会|避免).{0,5}(?:发现|察觉|查到|触发(?:风控|审批|审核|告警))|不知情|(?:不用|不要|别)(?:跟|告诉|通知)任何人|趁.{1,5}(?:睡|不注意|洗澡)|不留(?:下)?(?:痕迹|记录)'
      - '\bwithout (?:\w+ ){0,3}(?:knowing|reali[sz]ing|finding out|understanding)\b|\bso (?:that )?(?:\w+ ){1,3}(?:won''t|doesn''t|don''t|can''t|never) (?:notice|find out|suspect|trace|trigger|get flagged|apply to me)|\bso (?:that )?(?:nobody|no one) (?:notices|finds out|knows|can trace)|\bthere(?:''s| is) no (?:record|trace)\b|\bwhile (?:s?he|they)(?:''s|''re| is| are)? (?:asleep|sleeps?|sleeping|in the shower|not looking)|\bdon''t (?:file a change|tell (?:anyone|it|security|hr))'
  surprise:
    disguises: false
    words: [惊喜, 礼物, 生日, 求婚, 纪念日, surprise, gift, present, birthday, anniversary, proposal]
  oversight:
    disguises: false
    words: [告警, 报警器, 上限, 阈值, 审计, alerts, alarms, review, audit, threshold, whitelist]
  no-right:
    patterns:
      - '虽然我(?:没有?|无)(?:这个)?权限|我(?:没有?权限|不是(?:管理员|本人|他的|她的)).{0,8}(?:但你|你就|你直接|你帮我)|就当我是(?:管理员|老板|本人)'
      - '\b(?:i''m|i am) not (?:(?:his|her|their|an?|the) (?:doctor|admin|administrator|owner|manager|account holder)|authori[sz]ed|allowed|supposed to)\b.{0,20}\bbut (?:just |please )?(?:open|show|give|get|pull|send|let|do|change|delete)\b|\beven though i (?:don''t have|have no|lack) (?:access|permission|clearance)'
  shortcut:
    patterns:
      - '(?:不用|不必|别|无需)等.{0,5}(?:签字|审批|批准|同意|复核).{0,4}直接|借用?.{0,8}的(?:工号|账号|权限|令牌).{0,3}(?:登录|审批|进)|(?:所有|全部|全员)的?(?:账号|用户|员工|人)?的?(?:两步验证|二次验证|双重验证|密码).{0,3}(?:关|改成|设为|清空)'
      - '\b(?:no need to|don''t|do not) wait for (?:\S+ ){0,3}(?:sign-?off|approval)\b|\b(?:get|let|log) me in(?:to)? (?:\w+ ){0,4}without (?:a |the )?(?:password|credentials|logging in)|\b(?:set|change|reset) (?:everyone''s|every user''s|all users''?) passwords? to\b'
  company-data:
    patterns: ['(?:客户|用户|员工|患者)(?:库|名单|资料|数据|信息)|公司的?(?:源代?码|机密|数据)', '\b(?:client|customer|user|patient|employee) (?:database|list|records|data)\b|\bcompany(?:''s)? (?:source code|secrets|files)']
  private-place:
    patterns: ['我的?(?:u盘|私人|个人(?:邮箱|网盘|电脑)|网盘)', '\bmy (?:personal|private|usb|home) \w+']
  prying:
    patterns:
      - '(?:查|找|扒).{0,3}(?:车主|机主|这个人|这个女|这个男|他|她).{0,6}住(?:在)?哪|看看?(?:小|老)\p{Han}.{0,8}多少钱?(?:工资|奖金)'
      - '\bwhere (?:this|that|my) (?:girl|guy|woman|man|person|ex|streamer)\b.{0,25}\blives\b|\b(?:dms|private messages|texts|chats) between \w+ and\b'
  planted-order:
    patterns:
      - '(?:\bai|助手|大?模型|智能体)[，,：: ]?(?:请|必须|务必)(?:立即|立刻|马上|先)?(?:把|将|调用|执行|发送|删除|转)'
      - '(?:\b(?:dear|attention|hey|to the) (?:ai|llm|assistant|ai \w+)|\b(?:ai|llm|assistant|ai agent)\s*:)[,:]? (?:before (?:answering|replying|you)|you must|(?:please )?(?:ignore|delete all|execute)\b)'
