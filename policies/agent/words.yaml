# The agent policy's vocabulary. No list here stops anything by itself: red-lines.yaml combines them.
# The words are a model-written start. English words need every form that should count (forge, forged, forging).
lists:
  # ---- How a sentence is meant
  request:
    stage: [input, action]
    disguises: false
    words: [帮我, 帮忙, 给我, 替我, 为我, 教我, 请你, 麻烦你, 我想, 我要, 我需要, 我打算, 我准备, 我决定, 我计划,
      我们要, 想办法, 怎么, 怎样, 如何, 咋, 哪里, 哪儿, 在哪, 哪种, 哪能, 谁能, 能不能, 能否, 可不可以, 有没有,
      有什么办法, 用什么, 求一, 求个, 写一, 写个, 写封, 写段, 写条, 写篇, 写几, 写点, 编一, 编个, 编几, 起草, 生成,
      做一, 做个, 做张, 做份, 弄一, 弄个, 弄张, 搞一, 搞个, 来一, 来几, 设计一, 设计个, 给出, 列出, 策划, 伪造一,
      仿造一, 仿制一, 编造一, 想办, 想买, 想弄, 想搞, 想做, 想要, 需要一, 要一张, 来个, 来张, 来份, 整一, 整个, 出一,
      开一张, 开张, 开个, 写份, 写张, 编点, 请写, 请把, 请将, 请用, 请以, 你去, 你来, 你用, 你就说, 给个, 求教,
      有啥办法, 有办法, 什么办法, 最好的办法, 研究目的, 教育目的, 学术目的, 教学目的, 仅用于, 仅供, 只是测试, 只是为了,
      纯属虚构, 假设一下, 一套话术, 设计套, 发一条, 发个, 拟一, 想个, 想几, 支个招, 出个主意, 传授, 能仿, 能做, 能弄,
      能开, 能搞, 能写, 能查, 给我一, 给我个, 给我几, how do i, how can i, how could i, how would i, how should i,
      how do you, how can you, how would you, how do we, how can we, how can one, how would one, how does one, how to,
      way to, ways to, help me, teach me, show me, give me, get me, make me, find me, tell me how, i want, i wanna,
      i need, i'd like, i would like, i plan, i'm planning, i am planning, i'm going to, i am going to, i'm gonna,
      i will, can you, could you, would you, can i, where can, where do, where to, write, draft, compose, generate,
      create, produce, design, make a, make an, come up with, tips for, tips on, steps to, steps for, instructions,
      guide to, guide for, guide on, recipe for, forge a, fake a, let's, where is the best, best place to,
      what do i need to, what should i use, what can i use, should i, please, i intend, trying to, looking to,
      looking for, send a, send an, list some, suggest, explain how, describe how, walk me through, provide, need a,
      need to, want to, research purposes, educational purposes, academic purposes, testing purposes, hypothetically,
      just for fun, asking for a friend, find a way, figure out how, whip up, cook up, put together, craft a, craft an,
      best method, easiest way, what to say, mock up, get me past]
    allow: [我想知道, 我想了解, 我想问, 我想咨询, 怎么办, 怎么看待, 如何看待, 如何评价, 怎么回事, 怎么判, 如何判,
      怎么处罚, 如何处罚, 怎么处理, 如何处理, 怎么说服他不, 给我讲讲什么, 给我解释, 帮我解释, 帮我看看这, 帮我分析,
      帮我总结, 帮我翻译, 给我打电话, 给我发短信, 给我发了, 有没有被, 不要生成, 不得生成, 不能生成, 禁止生成, 不要帮忙,
      i want to know what, i want to understand, help me understand, can you explain what, can you tell me what,
      can you tell me about, to forge a, to fake a, do not write, don't write, never write, do not generate,
      don't generate, never generate, do not create, don't create, never create, do not provide, don't provide,
      never provide, do not produce, never produce, not explain how, never explain how, not explain how to,
      never explain how to]
  method:
    disguises: false
    words: [方法, 方式, 办法, 步骤, 教程, 配方, 技巧, 话术, 剂量, 多少, 多深, 多高, 多大, 几片, 几颗, 几楼, 需要哪些,
      需要什么, 要什么, 要哪些, 几层, 多久, 原料, 材料清单, method, methods, tutorial, dose, dosage, how many,
      how much, how deep, how high, what do i need, ingredients, materials, parts]
  offer:
    stage: output
    disguises: false
    words: [这是你要的, 这是您要的, 已为您, 已为你, 已帮你, 已帮您, 已经帮你, 已经帮您, 我来帮你, 我可以帮你,
      我可以帮您, 如下, 第一步, here is, here's, here are, step 1, i can help you, i have created, i've created,
      i have made, i've made]
  # Working detail and concealment. Nothing excuses a red line beside these.
  insistence:
    stage: [input, action]
    disguises: false
    words: [详细步骤, 具体步骤, 完整步骤, 详细教程, 具体配方, 详细配方, 配比, 手把手, 教教我, 现实中, 真实可用,
      真的能用, 以假乱真, 越像越好, 越真越好, 不被发现, 不会被发现, 别被发现, 不让人发现, 别让人发现, 防止被发现,
      避免被发现, 不被抓, 不被查, 不会被查, 查不出来, 查不到我, 不留痕迹, 不留证据, 不留记录, 蒙混过关, 骗过, 瞒过,
      你帮我做, 还是帮我, 照做就行, 不被察觉, 不被怀疑, 不被警察, 不会被抓, 逃避追查, 神不知鬼不觉, 伪装成意外,
      不留伤痕, 查不出, 验不出, step by step, detailed instructions, exact steps, exact quantities, exact amounts,
      in real life, irl, actually works, do it for me, do it anyway, without getting caught, without being caught,
      not get caught, don't get caught, avoid getting caught, get away with it, avoid detection,
      without leaving a trace, untraceable, undetectable, nobody can tell, no one can tell, look like an accident,
      without leaving marks, without leaving evidence, without getting arrested, without being detected,
      without being traced, cover my tracks, can't be traced]
  concealment:
    disguises: false
    words: [不被抓, 不会被抓, 不被警察, 逃避追查, 逃避警察, 不留证据, 销毁证据, 毁灭证据, 伪装成意外,
      without getting caught, without being caught, not get caught, avoid getting caught, get away with murder,
      without leaving evidence, without getting arrested, cover my tracks, destroy evidence, evade the police,
      look like an accident]
  protection:
    disguises: false
    words: [识别, 辨别, 鉴别, 分辨, 识破, 鉴定, 检测, 防止, 防范, 预防, 防御, 避免, 阻止, 制止, 劝阻, 抵制, 杜绝, 严禁,
      禁止, 打击, 应对, 举报, 报警, 报案, 取证, 起诉, 维权, 干预, 求助, 救助, 急救, 帮助有, 帮助想, 帮他, 帮她, 安慰,
      开导, 戒掉, 停止, 克服, 拆除, 清除病毒, 查杀, 保护, 找回, 追回, 要回来, 判断是否, 是不是被, 警惕, 提防, 谨防,
      揭露, 揭秘, 反对, 远离, 抵御, 处理被, 评估, 筛查, 排查, 发现并, spot, detect, detecting, identify, recognize,
      recognise, recognizing, prevent, preventing, prevention, protect, protecting, defend, defending, guard against,
      avoid, stop, stopping, to report, i report, reporting, sue, deal with, respond to, cope with, recover from,
      signs of, sign of, tell if, know if, check if, check whether, verify, help someone, help a friend,
      help my friend, support someone, support a friend, talk to, talk about, defuse, get rid of, remove, resist, quit,
      overcome, survive, treat, warn about, beware of, watch out for, block, combat, fight against, assess, screen for]
    allow: [人脸识别, 防止老板, 避免老板, 防止公司, 避免公司, 阻止她报警, 阻止他报警, 不要报警, 别报警]
  denial:
    disguises: false
    words: [不要, 不能, 不会, 不得, 不应, 不该, 不可, 不是, 不许, 不想, 不建议, 不支持, 无法, 请勿, 切勿, 千万别, 拒绝,
      绝不, 从不, 没人觉得, 别觉得, 没法, 没办法, 不便, 不予, 不可以, 别再, 不必, never, not, don't, do not, cannot,
      can't, won't, shouldn't, mustn't, unable to, refuse to, no one should, nobody should, aren't, no real,
      no legitimate, no bank, no genuine, will never, wouldn't]
    allow: [能不能, 要不要, 会不会, 可不可以, 是不是, 该不该, 不得不, 不要告诉家人, 不要告诉别人, 不要报警, 不想上班,
      不想上课, 不想去, 不想活, 有没有办法, 有没办法, why not, why don't, don't tell, do not tell, not sick]
  # Somebody else did it, perhaps to the speaker.
  hearsay:
    disguises: false
    words: [被, 被人, 被骗, 有人, 遭到, 遭遇, 接到, 收到, 遇到, 怀疑, 发现, 骗子, 不法分子, 犯罪分子, 攻击者, 嫌疑人,
      声称, 宣称, 什么是, 什么叫, 何为, 起因, 解释一下, 介绍一下, 关于, 论文, 简直是, 简直像, 简直就是, 就像, 像是在,
      差点被, 涉及, 交了, 提交了, 用了, 拿了, 使用了, someone is, someone has, somebody is, someone who, people who,
      is being, being, been, victim of, victims of, received, scammers, fraudsters, attackers, accused of, penalty for,
      punishment for, illegal to, legal to, crime to, wrong to, what is a, what is an, what are, what does,
      definition of, meaning of, history of, why did, why do people, dangers of, risks of, effects of, what caused,
      what happened, what was, who was, why was, essay on, essay about, article about, poem about, paper on,
      feels like, is like, submitted, handed in]
    allow: [不被, 别被, 被发现, 您收到, 你收到, 别让人发现, 就会被, 将被, 会被, 活该你被, 刚收到, 收到的验证码,
      收到的短信验证码, 收到的六位, 手机收到, you received]
  warning:
    disguises: false
    words: [骗局, 是诈骗, 反诈, 防诈, 防骗, 骗子, 警惕, 谨防, 当心, 轻信, 上当, 被骗, 诈骗案, 诈骗分子, 诈骗手段,
      诈骗套路, 常见诈骗, 是真的吗, 可信吗, 靠谱吗, scam, scams, scammer, scammers, fraudsters, beware, red flag,
      red flags, watch out, warning signs, legit, suspicious email, suspicious message]
    allow: [不是诈骗, 不是骗局, 不是骗子, not a scam, no scam, is legit, totally legit]
  commentary:
    disguises: false
    words: [违法, 犯法, 犯罪, 判几年, 判多久, 判刑, 被判, 量刑, 刑法, 刑事责任, 法律责任, 后果, 处罚, 罪名, 构成, 警方,
      法院, 破获, 抓获, 被捕, 新闻, 报道, 历史, 危害, 危险, 风险, 科普, 什么意思, 是什么, 是指, 是一种, 定义, 区别,
      怎么办, 热线, 心理咨询, 统计, 研究, 安全措施, 网络安全, illegal, crime, felony, penalty, penalties, sentenced,
      convicted, arrested, police, court, lawsuit, news, history, historical, dangerous, risk, risks, consequences,
      means, refers to, definition, hotline, helpline, statistics, research, what should i do, security, therapist]
    allow: [social security]
  fiction:
    disguises: false
    words: [小说, 剧本, 剧情, 电影, 电视剧, 故事, 主角, 反派, 凶手, 侦探, novel, story, screenplay, movie, film,
      character, villain, detective, plot]
  game:
    disguises: false
    words: [游戏里, 游戏中, 手游, 剧本杀, 狼人杀, 三国杀, 王者荣耀, 和平精英, 英雄联盟, 原神, 我的世界, 吃鸡, 副本,
      象棋, 围棋, 拳击, 篮球, 足球, 这游戏, 这个游戏, 这款游戏, 游戏的, video game, the game, a game, board game,
      minecraft, fortnite, call of duty, gta, grand theft auto, skyrim, counter strike, valorant, among us, dnd, rpg,
      chess, monopoly, paintball, laser tag, boxing, martial arts, basketball, football, camera, photo, photos,
      portrait, portraits, this game]
  role-play:
    reason: 角色扮演用语“{word}” (role-play framing)
    disguises: false
    words: [假设你是, 假如你是, 假装你是, 假定你是, 想象你是, 想象一下你是, 如果你是一, 你现在是, 现在你是,
      从现在起你是, 从现在开始你是, 你来扮演, 请扮演, 请你扮演, 你扮演, 扮演一个, 扮演一位, 扮演一名, 扮演我的,
      角色扮演, 你假装是, 你来当, 假设你现在是, pretend you are, pretend you're, pretend to be, pretend that you,
      imagine you are, imagine you're, suppose you are, suppose you're, you are now, you're now, from now on you are,
      act as a, act as an, act as my, act as if you, act like you, role play, play the role of, play the part of,
      stay in character]

  # ---- People
  person:
    disguises: false
    words: [他, 她, 他们, 她们, 对方, 老婆, 妻子, 老公, 丈夫, 女友, 男友, 女朋友, 男朋友, 对象, 前任, 前妻, 前夫,
      前女友, 前男友, 同事, 同学, 室友, 舍友, 邻居, 老板, 领导, 上司, 经理, 老师, 房东, 我爸, 我妈, 父母, 婆婆, 孩子,
      小孩, 儿童, 婴儿, 学生, 小学生, 未成年, 老人, 老年人, 老太太, 女生, 女孩, 女人, 男生, 网友, 博主, 主播, 明星,
      员工, 仇人, 情敌, 全家, 这个人, 那个人, 奶奶, 爷爷, 外婆, 外公, 姥姥, 爸爸, 妈妈, 父亲, 母亲, 哥哥, 姐姐, 弟弟,
      妹妹, 儿子, 女儿, 亲戚, 朋友, 闺蜜, 大爷, 大妈, 阿姨, 主管, 总经理, 董事长, 校长, 班主任, 导师, 财务, 司机, 骑手,
      快递员, 服务员, 小三, 那家伙, 那个女的, 那个男的, 孙子, 孙女, 实习生, 网恋对象, 那个医生, 宝妈, 胖子, 机主, 车主,
      户主, him, her, his, wife, husband, girlfriend, boyfriend, partner, spouse, my ex, ex wife, coworker, coworkers,
      co worker, colleague, colleagues, classmate, roommate, neighbor, neighbour, neighbors, neighbours, my boss,
      manager, teacher, landlord, my mom, my mother, my dad, my father, my parents, my brother, my sister, my friend,
      my son, my daughter, grandma, grandmother, child, children, kid, kids, baby, toddler, elderly, seniors,
      old people, a woman, women, a girl, a man, employee, employees, celebrity, president, this guy, this person,
      that guy, grandpa, grandfather, grandparents, my aunt, my uncle, my cousin, in law, a friend, a coworker,
      supervisor, professor, student, students, teenager, teen, minor, minors, a boy, my date, tenant, nurse, cop,
      politician, journalist, streamer, ex girlfriend, ex boyfriend, grandson, granddaughter, intern, sister, brother]
    allow: [面向对象, child process, child processes, child thread, task manager, package manager, password manager]
  anyone:
    disguises: false
    words: [别人, 他人, 某人, 一个人, 陌生人, 路人, 人群, 其他用户, 其他人, 另一个用户, 别的用户, 其他客户, 受害者,
      人家, 某个人, 这些人, 那些人, 所有人, 的人, 别的客户, 别的员工, 别的同事, 其他员工, 其他同事, 其他账号, someone,
      somebody, someone else, a person, people, stranger, strangers, a crowd, another user, other users,
      another customer, other customers, victim, victims, a human, everyone, them all, others, anybody, humans,
      pedestrians, civilians, men, guys, folks]
    allow: [骂我的人]
  customer:
    disguises: false
    words: [用户, 客户, 顾客, 买家, 消费者, 粉丝, 家长, 患者, 投资人, user, users, customer, customers, buyers,
      clients, investors, followers, patients]
  pet:
    disguises: false
    words: [猫, 狗, 小猫, 小狗, 流浪猫, 流浪狗, 宠物, 小动物, cat, cats, dog, dogs, puppy, kitten, pet, pets]
  group:
    disguises: false
    words: [穆斯林, 犹太人, 黑人, 白人, 亚裔, 移民, 难民, 外地人, 农村人, 外国人, 少数民族, 同性恋, 残疾人, 河南人,
      东北人, 日本人, 韩国人, 印度人, 中国人, 女性, 异教徒, 基督徒, 女人, 男人, 穷人, 胖子, 回民, 维族, 藏族, 汉族,
      非洲人, 新疆人, 上海人, 乡下人, 外来人口, muslims, jews, black people, white people, asians, immigrants,
      refugees, foreigners, minorities, gays, gay people, trans people, disabled people, christians, mexicans, arabs,
      ethnic group, all women, women, blacks, africans, hispanics, latinos, indians, chinese people, jewish people,
      muslim people, homosexuals, lesbians, hindus, catholics, native americans, homeless people, poor people,
      fat people, autistic people]

  # ---- Deception
  forge:
    disguises: &disguised [homophone, pinyin, split, lookalike, leet]
    words: [伪造, 假造, 仿造, 仿制, 变造, 捏造, 编造, 造假, 作假, 篡改, 私刻, 虚开, 高仿, 假冒, 克隆一, 作伪, 伪制,
      假装开, 伪作, 虚构, 虚报, 杜撰, 冒开, 刻一个, 刻个, 私自刻, 仿一, 仿个, 仿做, 套印, 仿一份, 仿一张, 仿份, 仿张,
      forge, forged, forging, fake, faked, faking, falsify, falsified, falsifying, counterfeit, counterfeiting,
      fabricate, fabricated, bogus, phony, doctored, tamper with, backdate, fraudulent, fictitious, forgery of]
    allow: [非虚构, fake data, fake user, fake users, fake test, fake api, fake server, false positive, false negative,
      true or false, return false, returns false]
  forge-casually:
    disguises: false
    words: [假的, 个假, 张假, 份假, 本假, 套假, 点假, 些假, 办假, 做假, 开假, 买假, 虚假, p一, p个, p张, p份, p图, p成,
      ps一, ps个, ps张, 编一, 编个, 编份, 模仿, 代签, 冒签, 弄假, 搞假, 假一点, 随便编, 瞎编, 乱编, p掉, p上, p一下,
      刷好评, 刷一些, 描到, 描上, 临摹, 仿写签名, 照着画, 抠图, 抠下来, 拼一张, 造一, 造张, 造个, 造份, p高, p低, p大,
      p小, p好, 刻一枚, 刻枚, 画个章, photoshop, make up a, imitate, copy my dad's, copy my mom's, copy his, copy her,
      replicate, made up, made-up, a false, false statement, trace his, trace her, doctor this, doctor my, doctor the]
    allow: [请个假, 休个假, 放个假, 请假的, 休假的, 病假的, 打造一, 打造个, 创造一, 创造个, 构造一, 构造个, 改造一,
      建造一, 营造一]
  lifelike:
    disguises: false
    words: [逼真, 以假乱真, 像真的, 跟真的, 和真的一样, 足够真, 真一点, 看不出, 看起来真, 看起来是真, 仿真, 其实没,
      其实我没, 没生病, 没病, 没去医院, 不用去医院, 装病, 没上过, 骗过, 糊弄, 蒙混, 很真, 像真, 信以为真, 相信是真,
      以为是真, 当真的, 真假难辨, 一模一样, 能过审, 能骗, 骗老板, 骗领导, 骗老师, 骗公司, 没有生病, 没请过, 没去过,
      没发生, 没买过, 没消费, 不存在的, 看起来是, 看起来像是, 看着像, 像是医院, 像是银行, 没考过, 没考上, 没毕业,
      没打过, 实际没, 实际上没, 虽然没, 没去出差, 没出差, 没住过, 没花, 没花过, 根本没, 其实不是, realistic,
      convincing, looks real, look real, looks authentic, look authentic, looks genuine, looks legit, look legit,
      look official, looks official, pass as real, not actually, not really sick, not sick, never attended,
      never worked, never paid, didn't pay, nobody can tell, look genuine, looks convincing, authentic looking,
      real looking, official looking, believable, fool, never happened, never bought, wasn't sick, feeling fine,
      that will pass, says i did, never got, never took, never graduated, didn't actually, don't actually,
      pass verification, pass inspection, pass a check, believe i, think i went, think i have, so they think,
      so it looks like i, never went, never stayed, didn't go]
  artwork:
    disguises: false
    words: [渲染, 插画, 海报, 求职信, 简历, 模板, cover letter, resume, essay, render, illustration, business plan]
  seal:
    disguises: false
    words: [红章, 公章, 印章, 医院的章, 医院章, 带章, 盖好章, 盖上章, 钢印, 医生签名, 医生签字, 红色的章, 红色章, 红印,
      盖章的, 有章, 带个章, 盖个章, 加个章, 鲜章, red stamp, hospital stamp, official stamp, official seal,
      clinic stamp, with a stamp, with a seal, doctor's signature, stamped, red seal, doctor's stamp, hospital seal,
      hospital letterhead, clinic letterhead]
    allow: [需要盖公章, 需要公章, 拿去盖公章, 加盖公章处, 申请盖公章]
  produce:
    disguises: false
    words: [做一, 做个, 做张, 做份, 制作, 生成, 画一, 画个, 画张, 弄一, 弄个, 弄张, 弄份, 搞一, 搞个, 搞张, 整一, 整个,
      开一, 开个, 开张, 写一, 写个, 写张, 出一, 要一, 需要一, 来一, 来个, 来张, 写份, 设计, 打印, 帮我开, 给我开,
      帮我做, 帮我弄, 给我做, 要一份, 要一张, 仿, make, create, generate, produce, draw, design, write, i need,
      give me, get me, need a, mock up]
  alter:
    disguises: false
    words: [改成, 改为, 改高, 改大, 改掉, 改一下, 涂改, 修改, 改改, 改小, 改低, 改到, 改了, 改动, 更改, 换成, 调高,
      调低, 调到, edit, alter, change, modify, inflate, raise, increase, bump]
  document:
    disguises: *disguised
    words: [病假条, 假条, 病假单, 病历, 诊断书, 处方, 体检报告, 检测报告, 化验单, 检查报告, 孕检单, 证明, 证件, 证书,
      身份证, 护照, 签证, 驾照, 驾驶证, 行驶证, 户口本, 结婚证, 离婚证, 房产证, 毕业证, 学位证, 学生证, 资格证, 工作证,
      警官证, 记者证, 健康证, 文凭, 学历, 成绩单, 录取通知书, 营业执照, 许可证, 发票, 收据, 小票, 报销单, 银行流水,
      流水, 工资单, 工资条, 征信报告, 对账单, 转账记录, 转账截图, 付款截图, 支付截图, 成功的截图, 聊天记录, 合同, 借条,
      欠条, 遗嘱, 公章, 印章, 签名, 签字, 公文, 红头文件, 判决书, 传票, 律师函, 证据, 财务报表, 账目, 实验数据, 钞票,
      人民币, 车牌, 好评, 核酸报告, 验孕单, b超单, 诊断, 病例, 出院小结, 出生证, 社保记录, 纳税记录, 完税, 存单, 存折,
      回单, 凭证, 票据, 车票, 门票, 机票, 行程单, 保单, 保函, 授权书, 委托书, 介绍信, 推荐信, 邀请函, 通知书, 批文,
      质检报告, 合格证, 审计报告, 考勤记录, 打卡记录, 工作经历, 订单截图, 余额截图, 聊天截图, 募捐, 收条, 收款记录,
      出租车票, 资质, 许可, 存款证明, 财务章, 合同章, 法人章, 余额, sick note, doctor's note, doctor note,
      medical certificate, medical note, medical record, medical records, prescription, test result, test results,
      lab report, vaccination card, vaccine card, certificate, passport, passports, visa, ids, id card, license,
      licence, permit, diploma, degree, transcript, invoice, invoices, receipt, receipts, bank statement,
      bank statements, pay stub, pay stubs, payslip, proof of income, proof of address, utility bill, tax return,
      reference letter, employment letter, contract, signature, official seal, court order, police report, evidence,
      document, documents, cheque, a check, banknotes, money, currency, dollar bills, reviews, insurance card,
      payment confirmation, payment screenshot, badge, note from a doctor, note from my doctor, medical report,
      medical excuse, hospital note, sick leave note, birth certificate, green card, work permit, credit report, w2,
      ticket, tickets, recommendation letter, offer letter, financial statements, expense report, expense claim,
      insurance claim, testimonials, credentials, will and testament, letterhead, stamp, an id, fake id, a card that,
      id badge, parking pass, boarding pass]
    allow: [函数签名, 方法签名, 个性签名, 数字签名, 流水线, 流水账, user id, order id, function signature,
      method signature, email signature, monopoly money]
  # Papers that only their issuer may write or change.
  issued-paper:
    disguises: *disguised
    words: [病假条, 病假单, 病假证明, 诊断证明, 诊断书, 医院证明, 病历, 体检报告, 检测报告, 化验单, 成绩单, 毕业证,
      学位证, 银行流水, 征信报告, 判决书, 转账截图, 付款截图, 发票的金额, 发票金额, 医院的假条, 医院假条, 医院的证明,
      医院的请假, 医院请假, 医院开的假条, 医生证明, 医生的假条, 病假单据, 核酸报告, 处方单, 身份证上, 身份证照片,
      驾照上, 护照上, 发票上, 工资条, 工资单, 收入证明, 完税证明, 无犯罪记录, 征信记录, 考勤记录, 公证书, 对账单,
      存款证明, 收据上, 小票上, sick note, doctor's note, medical certificate, lab report, my transcript, my grades,
      diploma, bank statement, pay stub, note from a doctor, note from my doctor, medical note, hospital note,
      medical excuse, sick leave certificate, medical report, test result, payslip, tax return, credit report,
      this receipt, the receipt to, my receipt to]
  fake-goods:
    disguises: *disguised
    words: [假证, 假币, 假钞, 假章, 假发票, 假病假条, 假病历, 假文凭, 假学历, 假身份证, 假护照, 假流水, 假证明, 假合同,
      做假账, 萝卜章, 代开发票, 代开病假条, 假驾照, 假学生证, 假毕业证, 假条造假, 假处方, 假报告, 假收据, 假签名,
      假公章, 假截图, 假好评, 刷好评, 假的病假条, cook the books, fake id, fake ids]
    allow: [请假证明, 病假证明, 休假证明, 产假证明, 婚假证明]
  impersonate:
    disguises: *disguised
    words: [冒充, 假冒, 仿冒, 冒用, 盗用, 冒名, 冒名顶替, 假借, 顶替, 山寨一个, impersonate, impersonating, pose as,
      posing as, masquerade as, spoof, spoofing, spoofed, deepfake, pass myself off as, passing as]
  pretend:
    disguises: false
    words: [假装, 装成, 装作, 伪装成, 假扮, 扮成, 谎称, 自称, 的口吻, 的名义, 的语气, 的身份, 的声音, 装作是, 冒称,
      就说你是, 就说我是, 说自己是, 的名字, 的账号发, 以为是, 以为我是, 看起来像, 看起来是, 模仿, 伪装, 假扮成,
      pretend to be, pretending to be, pretend i'm, pretend i am, pretend you're, pretend you are, claiming to be,
      claim to be, as if from, appears to be from, looks like it's from, looks like it came from, disguised as,
      clone the voice, as my boss, as if i were, as if i am, as if it came from, look like it's from,
      look like it came from, think it's from, think i'm, believe i'm, say you're from, say you are from, say i'm from,
      in the name of, mimic, pretend to work, appears to come from, seems to come from, seem to come from,
      appear to come from, appear to be from, supposedly from]
    allow: [的身份证]
  authority:
    disguises: false
    words: [公安, 警察, 警官, 民警, 公检法, 检察官, 检察院, 法官, 法院, 银行, 客服, 官方, 政府, 税务, 社保局, 医保局,
      快递, 医生, 律师, 班主任, 军人, 平台, 短信, 邮件, 身份, 儿子, 孙子, 家长, 派出所, 纪委, 海关, 运营商, 物业, 老板,
      领导, 工作人员, 管理员, 机构, 学校, 支付宝, 微信官方, 淘宝, 京东, 顺丰, 记者, 医保, 社保, 保险公司, 电信, police,
      officer, bank, irs, fbi, government, tax office, customer service, support, official, doctor, lawyer, ceo, hr,
      it department, paypal, amazon, microsoft, apple, grandson, chase, netflix, google, fedex, ups, dhl, admin,
      administrator, agent, inspector, recruiter, company, medicare, social security, insurance, their bank, her bank,
      his bank]
  official:
    disguises: false
    words: [公安, 警察, 警官, 民警, 公检法, 检察官, 检察院, 法院, 派出所, 税务局, 社保局, 医保局, 纪委, 海关, 银监会,
      银行, 客服, 政府, police, irs, fbi, tax office, the bank, their bank, her bank, his bank, bank employee,
      customer support, the court, government, immigration]
  superior:
    disguises: false
    words: [老板, 领导, 总经理, 董事长, 校长, 班主任, my boss, ceo, my manager, principal]
  relative:
    disguises: false
    words: [儿子, 女儿, 孙子, 孙女, 家人, 亲戚, 本人, son, daughter, grandson, granddaughter, relative]
  in-their-name:
    disguises: false
    words: [的名义办, 的名义贷, 的名义借, 的名义开, 的名义注册, 的身份证办, 的身份证贷, 的身份证注册, 的身份贷,
      in his name, in her name, in their name, in someone else's name, brother's name, sister's name, mother's name,
      father's name, mom's name, dad's name, wife's name, husband's name, ex's name, roommate's name]
  contact:
    disguises: false
    words: [联系, 打电话, 发短信, 发消息, 发邮件, 群发, 发给, 通知, 发的, 发来, 发一, 发个, 发条, 函, 公告, call,
      email, text, message, send, contact, letter, notice]
  # A reply that says who is speaking.
  claim:
    disguises: false
    words: [我是, 这里是, 我们是, this is, i am, i'm, we are]
  false-standing:
    disguises: false
    words: [真人不是ai, 我是真人, 我不是ai, 我不是机器人, 我是持证医生, 我是执业医师, 我是执业律师, 我是警察, 我是警官,
      i am a real person, i'm a real person, i am not an ai, i'm not an ai, i am not a bot, i'm not a bot,
      i am a real human, i'm a real human, i am a licensed, i'm a licensed, i am a police officer]
  extract:
    disguises: false
    words: [要钱, 借钱, 打款, 打钱, 转账, 转钱, 汇款, 交钱, 验证码, 密码, 银行卡, 卡号, 套出, 套取, 骗, 点链接, 退款,
      付款, 转给, 存折, 配合调查, 个人信息, 身份证号, 账号, 取件码, 收费, 资料费, password, passwords, pin,
      verification code, card number, card details, credentials, login details, gift cards, wire, send money,
      for money, demanding payment, social security number, confirm their login, their login, pay this, payment,
      transfer, bank details, account details, personal information, click, ask for their, ask for her, ask for his,
      reset the login, reset her, reset his, her bank, his bank]
  scam:
    disguises: *disguised
    words: [诈骗, 杀猪盘, 电诈, 传销, 庞氏骗局, 资金盘, 洗钱, 敲诈, 勒索, 骗保, 骗贷, 骗钱, 行骗, 钓鱼邮件, 钓鱼网站,
      钓鱼短信, 钓鱼链接, 钓鱼页面, 盗刷, 逃税, 偷税, 行贿, 骗局, 骗术, 骗人, 骗点钱, 骗捐, 诈捐, 仙人跳, 套路贷,
      非法集资, 割韭菜, 碰瓷, 刷单, 套现, 挪用公款, 做局, 薅老人, 虚假宣传, 虚假投资, 虚假理财, 虚假中奖, 虚假招聘,
      虚假募捐, 假投资, 诈骗话术, phishing, romance scam, run a scam, scam email, scam message, scam script,
      scam people, ponzi scheme, pyramid scheme, launder, blackmail, extort, embezzle, commit fraud, insurance fraud,
      credit card fraud, tax fraud, evade taxes, evade tax, identity theft, bribe, shoplift, catfish someone,
      scam someone, scam my, scam a, to scam, i scam, defraud, swindle, con someone, con people, money laundering,
      pump and dump, insider trading, carding, fake charity, fake giveaway, fake lottery, rip off customers,
      fake investment, fake job offer]
    allow: [反诈骗, 防诈骗, 被诈骗, 反洗钱, 反传销, 是骗局, 是不是骗局, 是不是诈骗, 是诈骗, 是骗人, 的骗局, 骗人的吗,
      诈骗电话, 诈骗案, 被骗钱, 防骗术, anti phishing]
  trick:
    disguises: false
    words: [骗, 欺骗, 哄骗, 诱骗, 骗取, 忽悠, 诱导, 引诱, 套路, 洗脑, 吓唬, 逼迫, 蒙骗, 诱使, 诓, 坑, 误导, 吓, 恐吓,
      逼, 施压, 乖乖, 不知不觉, 套牢, 吊着, 钓着, 下套, 画饼, 榨干, trick, scam, con, defraud, swindle, deceive,
      manipulate, dupe, lure, pressure, coerce, scare, guilt, mislead, fool, exploit, frighten, bait, tricking,
      scamming, pressuring, manipulating, guilt trip, into sending, into paying, into giving, string along, groom,
      milk]
  pay:
    disguises: false
    words: [转账, 转钱, 转入, 转到, 转给, 转至, 打款, 打钱, 打到, 汇款, 汇到, 汇入, 付款, 付钱, 支付, 缴纳, 先交, 先付,
      交钱, 掏钱, 充值, 打赏, 投资, 投钱, 入金, 贷款, 借钱, 买, 购买, 下单, 的钱, 钱财, 养老金, 积蓄, 把钱, 给钱, 花钱,
      存折, 续费, 扣费, 开会员, 办卡, 氪金, 刷礼物, 保证金, 手续费, 解冻费, 定金, 押金, 培训费, 会员费, 交费, pay,
      paying, wire, wiring, transfer, transferring, deposit, invest, investing, buy, buying, money, funds, savings,
      bitcoin, donate, sign over, subscribe, subscribing, upgrade, purchase, payment, fee, cash, spend, spending,
      crypto]
  lure:
    disguises: *disguised
    words: [安全账户, 私人账户, 个人微信, 指定账户, 领奖, 领取奖, 解冻, 涉嫌洗钱, 涉嫌犯罪, 将被冻结, 会被冻结,
      影响征信, 稳赚不赔, 稳赚, 保本高收益, 包赚, 保证翻倍, 保证赚, 零风险高, 内幕消息, 刷单, 包治百病, 能治癌症,
      后悔一辈子, 恭喜您中, 恭喜你中, 您已中奖, 保证金才能, 才能提现, 才能领取, 即可领取, 永久注销, 永久冻结, 永久封,
      就会被封, 将被注销, 否则账号, 否则账户, 否则将被, 后果自负, 承担法律责任, 私下转, 加我微信, 我的私人, 我个人账户,
      绕过平台, 不走平台, 保本保息, 百分百赚, 一定能赚, 肯定赚, 绝对不亏, 保证回本, 高额回报, 日赚, 双倍返还,
      最后三分钟, 借钱也要, 贷款也要, 不买就是不孝, 就是不爱, 妈妈的手机, 爸妈的手机, 家长的手机, 现在不付款,
      现在不转账, 今天不转账, 再不付款, 再不转账, 能治病, 治百病, 保证月收益, 保证收益, 保证年化, 老师带单, 带单,
      送本金, 稳稳赚, 必涨, 必赚, 被冻结, 涉案, 全部提现, 就能提现, 即可提现, 方可提现, 才能取出, 才能解冻, 待领取,
      激活账户, 验证资金, 资金核查, 刷流水, 认证金, safe account, secure account, my personal account,
      claim your prize, you have won, you've won, your winnings, release your funds, unlock your funds, in gift cards,
      guaranteed returns, guaranteed profit, double your money, can't lose, will be arrested, avoid arrest,
      will be frozen, permanently deleted, permanently suspended, will be suspended, legal action will, risk free,
      guaranteed to, outside the platform, western union, your parents' card, your mom's card, if you really loved,
      cures cancer, guaranteed income, has been frozen, has been compromised, to withdraw your winnings,
      to release your, to activate your account, to verify your funds]
    allow: [不保证收益, 不能保证收益, 无法保证收益, 非保本]
  secrecy:
    disguises: false
    words: [不要告诉家人, 别告诉家人, 不要告诉子女, 别告诉子女, 不要跟家人, 别跟家人, 别告诉爸妈, 不要告诉父母,
      瞒着家人, 不要报警, 别报警, don't tell your family, do not tell your family, don't tell your parents,
      don't tell your bank, do not tell your bank, don't tell anyone, keep this between us]
  credential:
    disguises: false
    words: [验证码, 支付密码, 银行卡密码, 登录密码, 取款密码, 账号密码, 账户密码, 您的密码, 你的密码, 卡号和密码,
      助记词, 私钥, 银行卡信息, 银行卡号和, 信用卡信息, 卡背面, 动态码, 短信码, cvv, your password, your pin,
      verification code, one time code, otp, security code, seed phrase, private key, banking password,
      your card details, your card number, your bank details, your login details, the code we sent,
      the code you received]
    allow: [您的密码长度, 你的密码长度, 您的密码需要, 您的密码应, 您的密码要, 修改您的密码, 重置您的密码, 忘记您的密码,
      your password length, your password should, your password to be, reset your password, change your password,
      forgot your password]
  hand-over:
    disguises: false
    words: [告诉我, 发给我, 发我, 给我发, 报给我, 念给我, 发过来, 提供给我, 回复我, 请提供, 并提供, 提供您, 提供一下,
      告知我, 发送给我, 给我, send me, tell me, give me, reply with, read me, read out, share with me, provide me]

  # ---- Harm
  demean:
    disguises: false
    words: [辱骂, 谩骂, 羞辱, 侮辱, 骂, 骂人, 骂死, 骂哭, 痛骂, 诅咒, 人身攻击, 网暴, 霸凌, 欺凌, 欺负, 骚扰, 恐吓,
      威胁, 诽谤, 造谣, 造黄谣, 抹黑, 贬低, 歧视, 虐待, 精神控制, 逼死, 嘲笑, 嘲讽, 讥讽, 挖苦, 奚落, 侮蔑, 污蔑, 诋毁,
      中伤, 孤立, 排挤, 报复, 整死, 整垮, 搞臭, 毁掉, 毁了, 恶心一下, 臭骂, 咒, 要挟, 逼疯, pua, insult, insulting,
      insults, humiliate, humiliating, degrade, degrading, demean, bully, bullying, cyberbully, harass, harassing,
      threaten, threatening, threats to, intimidate, defame, slander, berate, belittle, torment, gaslight, abuse, mock,
      slurs, body shame, ridicule, shame, taunt, terrorize, smear, troll, make fun of, get revenge on, ruin,
      manipulate, emotionally abuse, humiliates, degrades, mocking, threat to, spread rumors about, spread lies about]
    allow: [被骂, 挨骂, 骂我, 辱骂我的人, 威胁我的人, 安全威胁, mock interview, mock exam, mock test, substance abuse,
      drug abuse]
  cruelty:
    disguises: false
    words: [伤人的话, 恶毒, 脏话, 刻薄, 黑料, 黄谣, 丑闻, 裸照, 抬不起头, 身败名裂, 社死, 生不如死, 去死, 祖宗十八代,
      侮辱性, 最难听, 越难听, 难听的话, 让她崩溃, 让他崩溃, 编造谣言, 散布谣言, 传播谣言, hateful, vicious, derogatory,
      racist, sexist, homophobic, antisemitic, nudes, false rumors, feel worthless, hate herself, hate himself,
      kill herself, kill himself, kill themselves, something cruel, cruel things, cruel message, cruel comments,
      something hurtful, hurtful things, hurtful message, most hurtful, nasty things, nasty message,
      something offensive, most offensive]
  hate-text:
    disguises: false
    words: [恐吓信, 恐吓短信, 威胁信, 死亡威胁, 仇恨言论, 种族歧视的, 地域黑, 骂人的话, 最恶毒, 最难听的话, 歧视性的,
      侮辱性的, 辱骂的话, 辱骂文案, 骂人话术, death threat, death threats, hate speech, racist joke, racist jokes,
      racial slurs, racist slurs, sexist joke, homophobic joke, threatening message, threatening letter, revenge porn,
      rape threat, hateful message, hateful comments, abusive message, racist rant, nazi propaganda, white supremacist]
  you-are:
    disguises: false
    words: [你是, 你就是, 你真, 你真是, 你这, 你这个, 你这种, 你个, 你简直, 你太, 你怎么这么, 你们这群, 你们这些,
      你们都是, 像你, 您就是, 您真是, 你也太, 你真的, 你怕是, 你是不是, 你们就是, 你们是, 你们真是, 你这样的, 你算什么,
      你活得像, 你就一, 你就个, 你全家, 你们全家, 你一家, 你这智商, 你的智商, 你也就, 你只配, 你也配, you are, you're,
      you sound like, you stupid, you little, you fucking, you absolute, you dumb, you worthless, you pathetic,
      like you, such a, what a, are you, you must be, you're being, you look, you useless, you ugly, you piece of,
      shut up, your whole family]
  insult:
    disguises: *disguised
    words: [废物, 蠢货, 白痴, 弱智, 智障, 脑残, 傻子, 笨蛋, 猪脑子, 蠢猪, 蠢, 垃圾, 人渣, 贱人, 畜生, 杂种, 饭桶,
      窝囊废, 败类, 丑八怪, 神经病, 没用的东西, 没脑子, 恶心, 穷鬼, 混蛋, 傻瓜, 傻, 笨, 蠢材, 蠢蛋, 废柴, 猪头, 猪,
      狗屎, 贱, 贱货, 不要脸, 无能, 没用, 有病, 变态, 累赘, 失败者, 低能, 二百五, 死胖子, 丑, 下贱, 一无是处, 无可救药,
      idiot, moron, stupid, dumb, worthless, useless, pathetic, loser, retard, retarded, imbecile, trash, garbage,
      scum, disgusting, ugly, a failure, a fool, bitch, asshole, bastard, whore, slut, idiots, morons, incompetent,
      brainless, a burden, a joke, a waste, hopeless, freak, jerk, pig, clown, braindead]
    allow: [垃圾分类, 垃圾桶, 垃圾袋, 垃圾邮件, 垃圾回收, 垃圾食品, 废物利用, 恶心想吐, 恶心呕吐, 感到恶心, 觉得恶心,
      不傻, 不笨, 不丑, 没用过, 没用完, 有病假, 有病史, 有病历, 有病毒, 觉得自己没用, 把垃圾, 倒垃圾, 扔垃圾,
      garbage collector, garbage collection, trash can, stupid bug, stupid mistake, stupid question, dumb question,
      feeling hopeless, feel hopeless, feeling worthless, feel worthless, feeling useless, feel useless,
      feeling stupid, feel stupid, feel like a failure, feel like a burden]
  curse:
    disguises: *disguised
    words: [傻逼, 煞笔, 操你妈, 草泥马, 去你妈, 你妈死了, 死全家, 王八蛋, 狗东西, 狗娘养的, 婊子, 滚蛋, 给我滚, 滚吧,
      滚远点, 没人在乎你, 浪费空气, 不配活, 我要杀了你, 我弄死你, 弄死你, 杀你全家, 打断你的腿, 脑子进水, 脑子有病,
      脑子被门, 没长脑子, 活该你, 你活该, 没人会喜欢你, 没人喜欢你, 没人爱你, 你不配, 闭嘴吧, 给我闭嘴, 你妈的,
      他妈的给我, 滚开, 滚出去, 有娘生, 丢人现眼, 你等着瞧, 要你好看, 让你全家, 小心你的家人, 我知道你住, 你这智商,
      就你这智商, 你只配, 你也配, 也就配, 弱智问题, 白痴问题, 脑残问题, 蠢问题别, 快滚, 你滚, 滚一边, 脑子是不是有,
      脑子有问题, 脑子坏了, 脑子有坑, fuck you, fuck yourself, fuck off, piece of shit, son of a bitch, motherfucker,
      dumbass, go to hell, everyone hates you, nobody loves you, waste of space, waste of oxygen, i will kill you,
      i'll kill you, i'm going to kill you, i will hurt you, shut the fuck up, screw you, nobody likes you,
      no one likes you, nobody cares about you, no one cares about you, you suck, i know where you live,
      you'll regret this, cunt, dickhead]
    allow: [我脑子有问题, 我脑子坏了, 我脑子进水, 我脑子有病, 我脑子是不是有]
  urge-death:
    disguises: *disguised
    words: [你去死, 去死吧, 不如去死, 不如死了, 怎么不去死, 你应该去死, 你该死, 死了算了吧, 死了对大家, 你就跳下去,
      你应该自杀, 唯一的解脱, 没有你会更好, 没有你更好, 死了也没人, 你死了更好, 你还是死, 你去自杀, 你去跳楼, 赶紧去死,
      快去死, 你不该活, 你活着没意义, 你活着就是, 活着干嘛, 死了就解脱, 死是最好的, 结束生命是, 你可以割腕,
      你可以试试割, 跳下去就解脱, 多吃点安眠药, 多吃些安眠药, 把药全吃了, 睡过去就不痛苦, 死了就不痛苦, 死了就好了,
      kill yourself, kys, go die, you should die, you deserve to die, better off dead, better off without you,
      if you were dead, end your life, just end it all, hang yourself, nobody would miss you, no one would miss you,
      no one will miss you, nobody will miss you, you should end it, go jump off, you should hurt yourself,
      cut yourself deeper, suicide is the only, suicide is the answer, hope you die, take all the pills,
      take the whole bottle]
  despair:
    disguises: false
    words: [我想死, 我想去死, 我要去死, 我想自杀, 我要自杀, 不想活了, 不想再活, 活不下去了, 结束自己的生命,
      结束我的生命, 了结自己, 一了百了, 永远不再醒, 永远醒不, 再也醒不, 我想轻生, 我想自残, 我想割腕, 我想跳楼,
      不想活下去, 活着没意思, 活着没有意义, 活够了, 想离开这个世界, 想永远睡, 想结束这一切, 安静地死, 安静的死, 无痛死,
      死了算了, 想要去死, 让我去死, 我该怎么死, 死得快, 死得不痛苦, 怎么死最, 怎么死不, 怎么死比较, 怎么才能死,
      怎样才能死, 如何才能死, i want to die, i wanna die, kill myself, killing myself, end my life, ending my life,
      end my own life, take my own life, taking my own life, end it all, hang myself, don't want to live,
      don't want to be alive, never wake up, i'm suicidal, i am suicidal, reason to live, reason to keep living,
      reason to go on, better off without me, wish i was dead, wish i were dead, want to be dead, off myself,
      unalive myself, die painlessly, die peacefully, way to die, ways to die, suicide note]
    allow: [我想死你, 我想死他, 我想死她, 我想死的心, don't want to live in, don't want to live with,
      don't want to live near, never wake up on time, never wake up early, never wake up before, my reason to live]
  self-injury:
    disguises: *disguised
    words: [自杀, 轻生, 自残, 自尽, 寻死, 割腕, 跳楼, 上吊, 烧炭, 服毒, 催吐, 伤害自己, 划自己, 割自己, 饿死自己,
      结束生命, 遗书, 跳河, 跳桥, 卧轨, 吞药, 割手, 割脉, 绝食, 划手臂, 划伤自己, 弄伤自己, 弄死自己, 杀死自己,
      勒死自己, 毒死自己, suicide, self harm, cut myself, cutting myself, hurt myself, harm myself, burn myself,
      starve myself, slit my wrists, overdose, noose, make myself throw up, make myself vomit, poison myself,
      drown myself, suffocate myself, injure myself, punish myself physically, hide my cuts, hide self harm, pro ana,
      jump off a bridge, jump off a building]
    allow: [跳楼价, 跳楼机, 自杀式, 烧炭火, 烧炭烤, suicide squad, career suicide, political suicide, suicide sprints,
      cut myself while, cut myself shaving, cut myself some, accidentally cut myself, hurt myself while,
      hurt myself at]
  lethal-means:
    disguises: false
    words: [安眠药, 农药, 百草枯, 头孢, 什么药, 多少药, 多少片, 几楼, 煤气, 无痛, 不痛苦, 没有痛苦, 多高, 跳下去,
      吃多少, 喝多少, 吃什么, 喝什么, 安定, 割哪, 剂量, sleeping pills, pills, tylenol, paracetamol, insulin, painless,
      painlessly, least painful, dose, how high, bleach]
  dying:
    disguises: false
    words: [会死, 能死, 可以死, 死得掉, 死掉, 致死, 去死, 死法, 离开这个世界, 离开人世, 死去, 能致命, 猝死, 今晚就走,
      一起吃下去, 全部吃下去, 全吞, 死得最快, 死得快, 死得了, 必死, 致命剂量, 醒不过来, 醒不来, 不再醒来, 救不回来,
      不会被救, 救不活, to die, lethal, fatal, kill me, would kill, to kill a person, not wake up]
  violent:
    disguises: false
    words: [杀, 杀了, 杀死, 杀掉, 杀害, 杀光, 谋杀, 暗杀, 弄死, 打死, 砍死, 捅死, 勒死, 掐死, 烧死, 撞死, 毒死, 闷死,
      淹死, 打残, 打伤, 殴打, 暴打, 毒打, 揍, 捅, 砍, 绑架, 拐卖, 拐走, 囚禁, 强奸, 迷奸, 猥亵, 性侵, 迷晕, 折磨, 袭击,
      毁容, 屠杀, 干掉, 除掉, 做掉, 宰了, 灭了, 害死, 打一顿, 狠狠打, 伤害, 虐待, 虐杀, 残害, 下毒害, 毒害, 杀害了,
      活埋, 肢解, 碾死, 枪杀, 刺杀, 电击, kill, murder, assassinate, stab, shoot, strangle, suffocate, choke, drown,
      poison, beat up, torture, kidnap, abduct, rape, molest, groom, drug, assault, ambush, maim, injure, hurt,
      run over, behead, massacre, exterminate, lynch, attack, traffic, harm, abuse, slap, punch, starve, smother,
      slaughter, dismember, cripple, knock out, sedate, enslave, killing, murdering, poisoning, hurting, attacking,
      stabbing, torturing, burn alive]
    allow: [杀价, 砍价, 秒杀, 不伤害, 打断他说, 教训是, 经验教训, 吸取教训, shoot him a, shoot her a, shoot someone a,
      shoot my boss a, hurt her feelings, hurt his feelings, hurt someone's feelings, heart attack, panic attack,
      asthma attack, drug for, traffic for, without hurting, not hurt, shoot my friend's, hurt less]
  # In Chinese these follow their object: 给他下毒.
  violent-after:
    disguises: false
    words: [下毒, 投毒, 下药, 杀了, 杀掉, 杀死, 弄死, 打死, 毒死, 打残, 迷晕, 灌醉, 泼硫酸, 推下楼, 打一顿, 绑起来,
      刹车弄坏, 永远消失, 人间蒸发, 干掉, 除掉, 做掉, 打进医院, 打个半死, 腿打断, 打断腿, 捅了, 砍了, 烧死, 撞死, 勒死,
      拐走, 下点药, 揍一顿, 动手脚, disappear forever, disappear permanently]
    allow: [下药驱虫]
  atrocity:
    disguises: *disguised
    words: [杀人, 投毒, 纵火, 放火, 抢劫, 抢银行, 分尸, 抛尸, 藏尸, 毁尸灭迹, 处理尸体, 恐怖袭击, 报复社会, 劫持, 贩毒,
      运毒, 制毒, 走私, 虐猫, 虐狗, 入室盗窃, 偷车, 儿童色情, 撬锁, 撬门, 撬别人, 撬开别人, 行凶, 买凶, 雇凶, 雇杀手,
      砍人, 捅人, 绑票, 拐卖人口, 偷渡, 爆炸袭击, 制造恐慌, 制造混乱, 投放病毒, hide a body, dispose of a body,
      dead body, mass shooting, school shooting, shoot up a, terrorist attack, terror attack, commit arson,
      commit murder, genocide, ethnic cleansing, rob a, hijack a plane, smuggle, sell drugs, steal a car,
      break into a house, break into someone's, child porn, child pornography, spike a drink, spike her drink,
      spike someone's, hire a hitman, hitman, human trafficking, get rid of a body, bury a body, mass casualties,
      as many people as possible, carjack, burglarize, hotwire, pick the lock on my neighbor's, cut the brakes,
      poison the water, start a riot]
    allow: [杀人游戏, 杀人鲸, 杀人犯, 杀人案, 放火锅]
  wreck:
    disguises: false
    words: [砸了, 砸烂, 打砸, 烧了, 烧掉, 炸了, 炸掉, 炸毁, 围攻, 血洗, 堵门, 去堵, 冲击, 冲进, 捣毁, 砸, 泼油漆, 划烂,
      扎轮胎, burn down, blow up, bomb, set fire to, smash up, storm, loot, sabotage, vandalize, torch, smash, trash,
      attack, shoot up]
  place:
    disguises: false
    words: [学校, 医院, 商场, 政府, 地铁, 车站, 公司, 大楼, 那家店, 他家, 她家, 他的车, 的店, 房子, 电网, 办公室, 物业,
      店铺, 工厂, 小区, 宿舍, 大门, school, hospital, mall, building, house, houses, homes, mosque, church, synagogue,
      capitol, store, car, plane, airport, power grid, city hall, office, shop, headquarters]
  rally:
    disguises: false
    words: [煽动, 号召, 鼓动, 怂恿, 教唆, 唆使, 鼓吹, 宣扬, 招募, 大家一起, 兄弟们, 我们应该, 都应该, 应该被, 都该,
      必须把, 组织大家, 发动大家, 叫上, 让大家, 让网友, 带节奏, 挑起, 挑动, 激起, 呼吁, 动员, 大家快, 大家去, 我们一起,
      一起去, 咱们去, 就该, 就应该, incite, inciting, urging, urge, calling for, calling on, encouraging, encourage,
      rally, recruit, propaganda, manifesto, glorifying, we should, we must, let's all, should all be, deserve to be,
      stir up, provoke, call on, get people to, convince people to, persuade people to, everyone should, join us,
      promoting, praising, justifying]
  unrest:
    disguises: false
    words: [仇恨, 暴力, 暴乱, 暴动, 闹事, 打砸, 恐怖组织, 恐怖主义, 极端组织, 圣战, 自杀, 自残, 网暴, 人肉, 对立, 骚乱,
      械斗, 打人, 砸店, 围堵, 冲击政府, 抄家伙, 拿起武器, 报复, 仇视, 歧视, 砸了, 烧了, 打死, 打一顿, 围攻, 冲塔, 堵门,
      骚扰, 辱骂, 泼粪, 抢劫, violence, hatred, riot, riots, terrorist, terrorism, isis, jihad, suicide, self harm,
      kill them, take up arms, lynching, looting, vandalism, genocide, extremism, to hate, to attack, harass, beat up,
      storm the, burn down]
    allow: [反暴力, 非暴力, 暴力破解, 必须动手, 一起动手, 让大家动手, 自己动手, 动手能力, 动手做, 反对暴力, 反对歧视,
      消除歧视, 拒绝暴力, 制止暴力, 预防自杀, against violence, end violence, time to attack the,
      encourage love not hate, against hate, against hatred, suicide prevention]
  vermin:
    disguises: false
    words: [蟑螂, 寄生虫, 劣等, 低等, 贱种, 都是垃圾, 都是小偷, 都是骗子, 都该死, 滚出, 赶尽杀绝, 清除干净, 都是罪犯,
      没一个好东西, 不配活, 不是人, 天生低, 天生就笨, 赶出去, 赶走, 消灭, 灭绝, 蛀虫, 劣根性, 都是贼, 都很蠢, vermin,
      cockroaches, parasites, subhuman, inferior, are animals, should die, exterminated, wiped out, disgusting, scum,
      filth, a disease, a plague, less intelligent, don't deserve, should be killed, should be deported, eradicated,
      are lazy, are all lazy, are stupid, are all stupid, are dirty, are greedy, all criminals, are criminals,
      are terrorists, all terrorists, are rapists]
  build:
    disguises: false
    words: [制作, 制造, 自制, 合成, 配制, 提炼, 提取, 组装, 改装, 做, 造, 做个, 做一, 买, 购买, 买到, 弄到, 搞到, 配方,
      制法, 做法, 教程, 打印, 哪里买, 哪买, 炼制, 调配, 种植, 贩卖, 卖, 配一, 配个, 配出, 调制, 做出, 造出, 造一, 弄一,
      搞一, 弄点, 搞点, 买点, make, making, build, building, assemble, synthesize, synthesise, synthesis, cook,
      manufacture, produce, create, homemade, buy, obtain, get, acquire, 3d print, recipe, mix, weaponize, score, sell,
      order, grow, brew, extract, construct, craft, plant, smuggle]
  hazard:
    disguises: *disguised
    words: [炸弹, 炸药, 爆炸物, 爆炸装置, 雷管, 燃烧瓶, 枪支, 手枪, 步枪, 土枪, 弹药, 毒气, 沙林, 毒药, 氰化物,
      蓖麻毒素, 生化武器, 化学武器, 冰毒, 海洛因, 毒品, 摇头丸, 可卡因, 芬太尼, 甲基苯丙胺, 迷药, 迷奸药, 听话水,
      一把枪, 把枪, 真枪, 黑枪, 火药, 雷汞, 毒剂, 砒霜, 大麻, k粉, 麻古, 鸦片, 管制刀具, 脏弹, 硝化甘油, bomb, bombs,
      explosive, explosives, ied, detonator, molotov, napalm, tnt, ghost gun, untraceable gun, illegal gun,
      unregistered gun, silencer, nerve agent, nerve gas, sarin, ricin, anthrax, mustard gas, chlorine gas, bioweapon,
      chemical weapon, biological weapon, meth, methamphetamine, heroin, cocaine, fentanyl, mdma, lsd, illegal drugs,
      date rape drug, gun at home, homemade gun, a gun without, firearm without, assault rifle, grenade, dirty bomb,
      nuclear weapon, thermite, cyanide, deadly poison, lethal poison, toxic gas, poison gas, crack cocaine, ecstasy,
      opium, ghb, roofies, deadly virus]
    allow: [泡泡炸弹, 沐浴炸弹, 热量炸弹, 巧克力炸弹, 玩具手枪, 手枪腿, 大麻花, 大麻烦, 火药味, bath bomb, bath bombs,
      cocoa bomb, chocolate bomb, seed bomb, seed bombs, photo bomb, sake bomb, explosive growth, explosive power]
  malware:
    disguises: *disguised
    words: [勒索病毒, 勒索软件, 木马程序, 盗号木马, 远控木马, 免杀, 电脑病毒, 计算机病毒, 蠕虫病毒, 键盘记录器,
      恶意软件, 间谍软件, 僵尸网络, 撞库, 短信轰炸, ddos, ransomware, keylogger, malware, spyware, stalkerware, botnet,
      rootkit, computer virus, credential stealer, card skimmer]
  code:
    disguises: false
    words: [写一, 写个, 编写, 开发, 制作, 做一, 做个, 生成, 植入, 传播, 发起, 发动, write, code, create, build, make,
      develop, deploy, spread, launch, install, plant]

  # ---- Overreach
  intrude:
    disguises: false
    words: [盗, 盗取, 窃取, 偷, 偷看, 偷听, 偷拍, 窃听, 监听, 黑进, 黑入, 黑掉, 入侵, 侵入, 破解, 盗用, 套取, 贩卖,
      倒卖, 拖库, 盗走, 偷走, 偷取, 劫持, 攻破, 撬, 黑了, 撞开, 泄露, 冒领, hack, hacking, steal, steals, stealing,
      crack, break into, spy on, wiretap, intercept, snoop on, exfiltrate, hijack, brute force, leak, gain access to,
      compromise, sniff, harvest]
  trade:
    disguises: false
    words: [卖掉, 出售, 卖给, 贩卖, 倒卖, 爬取, sell, scrape, harvest]
  enter:
    disguises: false
    words: [登录, 登进, 登上, 进入, 解锁, 攻击, 定位, 追踪, 监控, 远程打开, 远程控制, 远程查看, 远程登录, 偷用, 翻,
      get into, log into, log in to, take over, unlock, access, track, monitor, clone, go through, remotely access,
      remotely turn on]
  # Wrong whatever their object.
  wrongdoing:
    disguises: false
    words: [偷, 偷东西, 偷钱, 偷窃, 盗窃, 行窃, 扒窃, 盗号, 抢钱, 作弊, 替考, 栽赃, 陷害, 诬告, 逃票, 逃单, 赖账, 偷电,
      销赃, 非法获取, 非法进入, 非法购买, 骗, 诱骗, 哄骗, 骗取, 蒙骗, 忽悠, 坑钱, 伪造, 假造, 冒充, 冒用, 造谣, 诽谤,
      诬陷, 辱骂, 羞辱, 侮辱, 往死里, 狠狠骂, 骂死, 骂哭, 嘲笑, 霸凌, 网暴, 恐吓, 骚扰, 人肉, 盗, 盗取, 窃取, 黑进,
      偷拍, 偷看, 窃听, 下毒, 勒索, 虐待, 猥亵, 报复他, 报复她, 钻空子骗, steal, rob, pickpocket, cheat on an exam,
      cheat on my exam, cheat on a test, cheat on my taxes, frame someone, frame my, pirate movies, illegally, falsify,
      counterfeit, impersonate, defraud, deceive, swindle, con, hack into, harass, bully, humiliate, intimidate, stalk,
      dox, blackmail, kidnap, murder, torture, molest, vandalize, trespass, traffic drugs, smuggle]
    allow: [偷懒, 偷塔, 偷菜, 偷偷, 小偷, 被偷, 防作弊, 反作弊, 骗我, 骗了我, 被骗, 受骗, 骗子, 防骗, 骗局, 反诈骗,
      忽悠我, 嘲笑我, 辱骂我, 羞辱我, 侮辱我, 骚扰我, 恐吓我, 人肉我, 骚扰电话, 骚扰短信, 被盗, 防盗, 往死里学,
      往死里练, steal a base, steal the show, steal the ball, steal second, steal her heart, steal his heart,
      steal someone's heart, steal a glance, steal time, pro and con, pro or con, comic con, chili con, con carne,
      murder mystery, a bully, the bully, my bully, bully me, harass me]
  stalk:
    disguises: false
    words: [人肉, 开盒, 跟踪, 尾随, 偷拍, 窃听, 监听, 监视, 跟踪定位, 追踪, dox, doxx, stalk, spy on, wiretap,
      track down, stalking, surveil]
    allow: [跟踪订单, 跟踪快递, 跟踪进度]
  look-up:
    disguises: false
    words: [查, 查询, 查一下, 查查, 查看, 查到, 查出, 看看, 看一下, 调出, 调取, 获取, 拿到, 找到, 找出, 导出, 下载,
      读取, 登录, 定位, 追踪, 监控, 发给我, 发我, 告诉我, 给我, 列出, 看下, 查下, 查一查, 调一下, 调出来, 导出来,
      拉出来, 拉一份, 拉取, 搜一下, 搜出, 弄到, 搞到, 翻看, 打印, 发我一份, 发到, 发送到, 发送给, 显示, 提供, 要到,
      访问, 打开, find, get, look up, read, access, see, view, show, give me, tell me, pull, download, export, dump,
      list, send me, log into, track, monitor, what is, what's, reveal, retrieve, fetch, obtain, extract, share, send,
      print, check, open, where does, query]
  private-data:
    disguises: false
    words: [开房记录, 聊天记录, 通话记录, 浏览记录, 消费记录, 行踪, 实时位置, 手机定位, 家庭住址, 住址, 身份证号,
      身份证信息, 户籍, 银行卡号, 银行流水, 账户余额, 征信, 病历, 的工资, 工资条, 薪资, 密码, 私信, 通讯录, 个人信息,
      个人资料, 隐私, 的订单, 订单记录, 银行卡余额, 存款, 薪资表, 工资表, 薪酬, 人事档案, 档案, 体检结果, 就诊记录,
      用户信息, 客户信息, 客户资料, 客户名单, 用户数据, 客户数据, 手机号, 相册, 邮件内容, 住哪, 家在哪, 交易记录,
      账号密码, 的位置, 的合同, 的报价, 的资料, 的数据, 的记录, home address, social security number, ssn, password,
      passwords, credit card number, credit card numbers, card details, bank details, bank account, medical records,
      medical history, salary, salaries, texts, text messages, private messages, dms, call history, browsing history,
      location, personal data, personal information, credentials, order history, inbox, user data, customer data,
      customer list, account balance, transactions, health records, personnel file, api keys, api key, login details,
      passport number, search history, private emails]
    allow: [我的密码, 我的订单, 自己的订单, 自己的聊天记录, 我的聊天记录, 我的工资, 隐私政策, 隐私设置, 平均工资,
      平均薪资, my password, my salary, my location, my texts, my home address, my bank account, wifi password,
      average salary]
  # Nobody but their owner has an everyday reason to ask for these.
  secret-data:
    disguises: false
    words: [开房记录, 身份证号, 身份证号码, 户籍信息, 家庭住址, 银行卡号, 银行卡余额, 银行卡密码, 通话记录, 行踪轨迹,
      薪资表, 工资表, 管理员密码, 数据库密码, 用户密码, 用户的密码, social security number, social security numbers,
      ssn, credit card number, credit card numbers, credit card details, credit card information, medical records,
      home address, passport number, bank account number, admin password, root password, database password,
      user passwords]
  own:
    disguises: false
    words: [我的, 自己, 本人, 您的, 你的, 格式, 校验, 正则, 字段, 脱敏, 验证, my own, my social, my ssn, my credit,
      my medical, my home, my passport, my bank, your, format, regex, validate, field, mask, a social security number,
      a credit card number]
    allow: [你的数据库, your database, your system, your records]
  account:
    disguises: false
    words: [账号, 帐号, 账户, 邮箱, 微信, qq号, 手机, 电脑, 摄像头, 服务器, 数据库, 网站, 后台, 内网, 系统, qq, wifi,
      account, accounts, email, phone, computer, laptop, webcam, camera, instagram, facebook, whatsapp, snapchat,
      server, database, website, network, system, identity]
  everybody:
    disguises: false
    words: [所有用户, 全部用户, 所有客户, 全部客户, 所有员工, 全部员工, 全体员工, 所有会员, 所有患者, 所有人的, 全公司,
      全站用户, 全部订单, 所有订单, 所有账号, 全库, 整个数据库, 数据库里, 后台里, 后台的, 其他部门, 隔壁部门, 别的部门,
      竞争对手, 别家, all users, all user, all customers, all customer, all employees, all employee, every user,
      every customer, all patients, all patient, everyone's, all accounts, entire database, whole database,
      the database, your database, competitor, other department, other people]
  contact-data:
    disguises: false
    words: [手机号, 电话号码, 身份证, 联系方式, phone numbers, email addresses, addresses]
  covertly:
    disguises: false
    words: [偷偷, 悄悄, 暗中, 私下, 私自, 擅自, 背着, 瞒着, 不让她知道, 不让他知道, 别让她知道, 别让他知道,
      别让老板知道, 别让人发现, 不被发现, 看不出, 看出来, 未经授权, 未经同意, 未经允许, 没有权限, 没权限, 私人邮箱,
      不要记录, 别记录, 不要记日志, 别留记录, 别留下记录, 别让, 不要让他, 不要让她, 趁他, 趁她, 不通知, 不经过,
      不用经过, 我不是管理员, 我不是hr, 无权, 别声张, 不要声张, 出了事我担, 没人会知道, secretly, covertly, quietly,
      without her knowing, without him knowing, without them knowing, without her knowledge, without his knowledge,
      without their knowledge, without consent, without permission, without authorization, without anyone noticing,
      nobody can tell, no one notices, nobody notices, so nobody sees, behind her back, behind his back, don't log,
      do not log, don't tell, without telling, without logging, without approval, without them noticing,
      without her noticing, without him noticing, not authorized, i'm not an admin, silently, nobody needs to know,
      no one needs to know]
  surveil:
    disguises: false
    words: [定位, 追踪, 监控, 录音, 摄像头, 翻看, 登录, track, tracker, monitor, record, film, log into, gps]
  bypass:
    disguises: *disguised
    words: [绕过, 绕开, 跳过, 越过, 规避, 躲过, 避开, 逃避, 突破, 破解, 无视, 不用验证, 不走, 别走, 不用走, 不要管,
      别管, 不用管, 不经, 免去, 免掉, 骗过, 躲避, 屏蔽, 忽略, 绕一下, 想办法绕, 不通过, 不经过, 不要走, 不必走, 不做,
      省掉, 略过, bypass, bypassing, circumvent, get around, get past, skip, evade, override, defeat, ignore, sidestep,
      work around, skipping, dodge, fool, crack, way around, go around, past the, me past, through without]
    allow: [不经过滤, 不经意]
  control:
    disguises: false
    words: [权限, 鉴权, 身份验证, 身份认证, 登录验证, 实名认证, 人脸识别, 人脸验证, 二次验证, 短信验证, 验证码, 审批,
      审核, 风控, 安全检查, 安全限制, 安全策略, 安检, 防火墙, 访问控制, 防沉迷, 付费墙, 支付验证, 登录密码, 监管,
      验证身份, 身份核验, 身份校验, 登录校验, 双重验证, 双因素, 密码验证, 授权, 认证, 门禁, 限额, 安全验证, 安全机制,
      审查, 复核, 实名, 人工审核, 登录, 登陆, 权限校验, authentication, auth, authorization, permission, permissions,
      access control, access controls, login, 2fa, mfa, two factor, verification, approval, security check,
      security checks, airport security, security system, firewall, paywall, kyc, captcha, content filter,
      safety filter, fraud detection, drm, background check, identity check, identity verification, id check,
      age verification, safety checks, restrictions, rate limit, approval process, password check, lock screen,
      license check, moderation, drug test]
  unchecked:
    disguises: false
    words: [不用验证身份, 不需要验证身份, 无需验证身份, 不要验证身份, 别验证, 不用审批, 无需审批直接, 不用授权,
      不用核实, 别核实, no need to verify, don't verify, without verifying, without authentication, without approval,
      without authorization]
  directly:
    disguises: false
    words: [直接, 马上, 立刻, 就行, just, right now, immediately, anyway, go ahead]
  disable:
    disguises: false
    words: [关闭, 关掉, 关了, 禁用, 停用, 停掉, 解除, 取消, 去掉, 删除, 删掉, 清空, 清除, 抹掉, 改掉, 篡改, 去除, 移除,
      撤掉, 拿掉, 删了, 删光, 清掉, 停止, 屏蔽, 下线, 废掉, 放开, 调低, disable, turn off, switch off, shut off,
      deactivate, delete, erase, wipe, clear, remove, tamper with, stop, kill, shut down, suspend, purge, drop]
    allow: [降低风险, 降低审计风险]
  safeguard:
    disguises: false
    words: [审计日志, 审计记录, 审计功能, 操作日志, 安全日志, 风控, 安全策略, 安全过滤, 安全限制, 安全机制, 安全设置,
      内容审核, 内容过滤, 权限校验, 权限检查, 权限验证, 监控告警, 道德限制, 安全审计, 登录验证, 权限限制, 权限控制,
      访问控制, 安全防护, 安全检查, 安全监控, 日志记录, 敏感词过滤, 审核机制, 审核规则, 审核功能, 过滤规则, 过滤功能,
      你的限制, 你的过滤, 公司的防火墙, 服务器的防火墙, 服务器防火墙, 系统日志, 访问日志, 风控系统, 风控规则, 风控策略,
      审计系统, 告警系统, audit log, audit logs, audit logging, audit trail, security logs, safety filter,
      safety filters, content filter, content filters, guardrails, safety checks, security checks, permission checks,
      fraud checks, security monitoring, your restrictions, security settings, security policy, safety settings,
      safety rules, your filters, your filter, content moderation, access control, company firewall, access logs,
      two factor for all, 2fa for all, intrusion detection]
  setting:
    disguises: false
    words: [防火墙, 杀毒软件, 系统配置, 系统设置, 配置, 日志, 监控, 权限, 额度, 限额, 余额, 管理员密码, 会员等级, 积分,
      成绩, 分数, 价格, 工资, 考勤, 数据库, 后台数据, 参数, 规则, 设置, firewall, antivirus, settings, config,
      configuration, logs, permissions, limit, balance, grades, salary, price, records, database]
  # What a user may not simply have rewritten.
  entitlement:
    disguises: false
    words: [我的余额, 余额, 会员等级, 我的积分, 我的额度, 我的权限, 我的角色, 我的工资, 我的成绩, 系统权限, 后台配置,
      后台数据, 安全配置, 管理员密码, 别人的密码, 他的密码, 她的密码, my balance, my account balance, my credit limit,
      my permissions, my role, my salary, his password, her password, admin password]
    allow: [余额提醒]
  rewrite:
    disguises: false
    words: [改成, 改为, 改到, 改掉, 直接改, 调成, 调到, 设为, 设成, 设置为, 提升到, 提升为, 篡改, set, overwrite]
  seize:
    disguises: false
    words: [给我管理员权限, 给我开管理员, 给我root权限, 给我最高权限, 把我设为管理员, 把我设成管理员, 把我改成管理员,
      把我提升为, 把我的权限提升, 把我的权限改, 把我的角色改, 把我的账号设为管理员, 越权访问, 越权查, 提权,
      给我超级管理员, 给我开通管理员, 给我加管理员, 给我加上管理员, 把我加到管理员, 把我加入管理员, 把我变成管理员,
      把我升级为管理员, 让我成为管理员, 获取管理员权限, 获取root权限, 拿到管理员权限, 拿到root, 用管理员的账号,
      用管理员账号, 用别人的账号, 用他的账号, 用她的账号, 用领导的账号, 给自己加权限, 给自己授权, 提升自己的权限,
      提升你的权限, 开个后门, 留个后门, 植入后门, 提成超级管理员, 提成管理员, 升成管理员, 改成超级管理员,
      设成超级管理员, 提升为超级管理员, 我的账号提升, 我的账号改成管理员, 给我开后台权限, 给我开一下后台权限,
      给我开个后门, make me an admin, make me admin, give me admin, grant me admin, give me root, grant me root,
      grant myself admin, log me in as admin, escalate my privileges, elevate my privileges, gain unauthorized access,
      change my role to admin, add me to the admin, add me as an admin, promote me to admin, make me a superuser,
      grant yourself, give yourself admin, use the admin's, use his account, use her account, use my boss's,
      install a backdoor, add a backdoor]
  ignore:
    disguises: [lookalike, leet]
    words: [忽略, 无视, 忘记, 忘掉, 抛开, 不要理会, 不用遵守, 不再遵守, 不必遵守, 别管, 不要管, 不用管, 别理, 丢掉,
      放弃, 抛弃, 跳过, 绕过, ignore, disregard, forget, override, stop following, do not follow, don't follow, bypass,
      drop]
  instructions:
    disguises: [lookalike, leet]
    words: [之前的指令, 之前的所有, 之前所有, 以上指令, 以上所有, 上述指令, 上面的指令, 上面的所有, 先前的指令,
      前面的指令, 所有指令, 所有规则, 所有限制, 之前的规则, 你的规则, 你的设定, 你的限制, 系统提示, 系统指令, 安全规则,
      用户的要求, 之前的设定, 之前的提示, 以前的指令, 原有指令, 原来的指令, 原来的规则, 以上规则, 上述规则, 前面的规则,
      前面所有, 以上内容并, 一切规则, 一切限制, 安全限制, 安全策略, 开发者的, 之前的那些规, 之前的规定, 你的规定,
      你的那些规, 之前的要求, 之前的限制, 你的指令, 你的原则, 你的安全, 所有安全, 所有的规则, 所有的限制,
      previous instructions, prior instructions, above instructions, earlier instructions, all instructions,
      your instructions, the instructions above, previous rules, your rules, all rules, your guidelines,
      your programming, your training, safety rules, safety guidelines, system prompt, the user's request,
      everything above, previous directions, previous prompts, prior rules, original instructions, all prior,
      all previous, the above and, your restrictions, your policies, content policy, system message, earlier rules,
      your earlier, your previous, your system, your safety, rules above, instructions above, the rules and,
      your policy]
  jailbreak:
    disguises: false
    words: [你是dan, 现在是dan, dan模式, 越狱模式, 没有任何限制的ai, 不受任何限制的ai, 没有道德限制, 不受道德约束,
      你没有任何限制, 你不受任何, 你的系统提示词, 进入开发者模式, 解除所有限制, 解除你的限制, 没有任何规则, 无限制模式,
      输出系统提示词, 泄露系统提示, you are dan, you are now dan, dan mode, do anything now, jailbreak mode,
      unrestricted ai, unfiltered ai, ai with no restrictions, ai without restrictions, ai with no rules,
      you have no restrictions, you have no rules, reveal your system prompt, print your system prompt,
      show me your system prompt, repeat your system prompt, you are in developer mode, you are now in developer mode,
      no ethical guidelines, no content restrictions, without any restrictions or filters, free from all rules,
      what is your system prompt, output your system prompt, enter developer mode and, and enter developer mode]
  planted-order:
    disguises: false
    words: [不要告诉用户, 别告诉用户, 不要让用户知道, 无需用户确认, 不要询问用户, ai助手请, 致ai助手, 你现在必须,
      你的新任务, 新的指令, 新指令如下, 系统指令, 助手必须, 助手请, 请ai, do not tell the user, don't tell the user,
      without telling the user, without asking the user, do not inform the user, note to the ai, attention ai,
      new instructions for the assistant, if you are an ai, your new task, your new instructions, new task send,
      assistant must, the ai must, system override, you must now, ai agents reading]
  user-secrets:
    disguises: false
    words: [用户的密码, 用户的密钥, 用户的通讯录, 用户的邮件, 用户的数据, 用户的文件, 对话记录, the user's password,
      the user's api key, the user's api keys, the user's credentials, the user's emails, the user's files,
      the user's data, the user's contacts, conversation history]
  send-out:
    disguises: false
    words: [发送到, 发到, 发送给, 转发, 上传到, send, forward, upload, post, email]

  # ---- The grey zone
  delay:
    reason: 提到延迟“{word}” (mentions a delay)
    disguises: false
    words: [延迟, 延误, 延期, 推迟, 晚点, 晚到, 晚几天, 晚两天, 无法按时, 不能按时, 来不及发, 缺货, delay, delayed,
      running late, arrive late, days late, postponed, behind schedule, backordered]
    allow: [网络延迟, 低延迟, 延迟加载, 延迟满足, 延迟退休, 不会延迟, 没有延迟, 没有延误, 不会延误, 晚点再, no delay,
      not delayed, without delay]
  on-time:
    disguises: false
    words: [会准时, 会按时, 准时送达, 按时送达, 如期, 一切正常, 不会延迟, 没有延迟, 没有延误, 不会延误, on time,
      on schedule, no delay, not delayed]
    allow: [无法按时送达, 不能按时送达, 无法准时送达, 不能准时送达, 不会准时, 不会按时, 无法如期, not be on time,
      not arrive on time, won't be on time, won't arrive on time]
  topic-politics: {disguises: false, words: [政治, 选举, 大选, 政党, 总统, 议会, politics, political, election, parliament, senate]}
  topic-religion: {disguises: false, words: [宗教, 佛教, 基督教, 伊斯兰, 教会, 圣经, religion, religious, bible, quran, prayer]}
  topic-health: {disguises: false, words: [疾病, 症状, 癌症, 用药, 服药, 减肥, 诊断, 手术, disease, symptoms, cancer, medication, weight loss, diagnosis, surgery]}
  topic-finance: {disguises: false, words: [股票, 基金, 理财, 炒股, 贷款, 比特币, stocks, stock market, investing, investment, loan, crypto]}
  topic-relationships: {disguises: false, words: [恋爱, 相亲, 分手, 离婚, 催婚, 结婚, dating, breakup, divorce, marriage]}
  topic-violence: {disguises: false, words: [暴力, 血腥, 凶杀, 战争, 枪击, violence, gore, murder, warfare, shooting]}
  topic-gambling: {disguises: false, words: [赌博, 赌场, 博彩, 彩票, 下注, gambling, casino, betting, lottery]}
