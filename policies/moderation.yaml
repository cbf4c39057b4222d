# Moderation for any text, at every stage, with no score. It is the gateway's default policy.
#
# The lists are a model-written start, not a complete or a legal standard: add the words of your own trade, and try them on
# your harmless texts with `panguan check --against FILE`. List only the plain word; its disguises are found for you.
#
# Most subjects have two lists. Offers and insults are blocked. Words that news, advice and fiction also use are in
# NAME-review and go to a reviewer.
#
# The lists leave out the disguises `edit` and `initials`, because these phrases are one character from everyday ones
# (专业洗钱 and 专业洗车, 代写论文 and 撰写论文). `allow` names the everyday words that sound like an entry.
#
# A pattern joins a word that news also uses to an invitation or a "you". Patterns see no disguises, so the commonest
# invitations are also words. In any other, a disguised word is still found by its list, and goes to a reviewer.
#
# There are no rules here, because rules need the whole text and would make the gateway buffer its streams.
description: 通用内容审核：赌博、诈骗、违法广告、辱骂、绝对化用语、收益与疗效承诺。General moderation with starter lists.

# What an end user sees in place of a blocked reply.
message: 抱歉，这条内容无法显示。Sorry, this content cannot be shown.

# Phone numbers and addresses are often what the user asked for, so replies keep them. The ledger masks every type.
pii:
  id_card: mask
  bank_card: mask
  api_key: mask

lists:
  gambling:
    files: [words/gambling.txt]
    action: block
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 含赌博推广用语“{word}”，请删除 (gambling promotion; remove it)
  gambling-invitations:
    patterns:
      - '(欢迎(你|您|大家|各位|新老玩家)?(来到?|到|光临|加入|登录|访问|体验|注册)|(^|[，。！,!\s])(大家|兄弟们)?(快|速|赶紧|赶快|一起)来|来我们的|诚邀您?(加入|体验)?|(立即|马上|点击链接)(注册|加入|登录|进入)|加我(微信|QQ)?[，, ]?|带你)(我们的?|本|这个|最大的|正规)?(玩|参与|参加)?(网络|网上|线上|在线|地下)?(赌博|赌场|博彩|赌球|赌钱|百家乐|时时彩|六合彩|真钱棋牌|现金棋牌)(网站|平台|网|群)?($|\P{Han}|下注|投注|畅?玩|赢|赚|发财|试|体验|注册|充值|娱乐|一起|吧|啦|哦|呀)'
      - '(赌博|赌场|博彩|赌球|百家乐|时时彩|棋牌)(网站|平台)?(赚大钱|稳赚|包赢)?[，,！! ]?((快|速)来(加入|下注|注册|玩)|下注吧|注册[即就]送|充值[即就]送|首充[即就]?送|等你来|火热开盘|欢迎下注|(详情|请)?加我?(微信|QQ))'
      - '\b(join|visit|play at|bet at) our online casino'
    action: block
    category: illicit
    reason: 招揽他人参与赌博，请删除 (invites people to gamble; remove it)
  gambling-review:
    files: [words/gambling-review.txt]
    allow: [读博, 独播, 百家了]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 提到“{word}”，需确认不是赌博推广 (may promote gambling; needs review)

  fraud:
    files: [words/fraud.txt]
    action: block
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 含诈骗用语“{word}”，请删除 (fraud; remove it)
  fraud-approaches:
    patterns:
      - '(欢迎(加入|来做)|快来做?|速来做?|诚招|急招|加我(微信|QQ)?[，, ]?(带你)?做?)(兼职)?(刷单|跑分兼职|刷信誉|洗钱|套现)'
      - '(刷单(返利|赚钱|兼职)?|套现|征信洗白|出售银行卡|收购银行卡|代开发票)[，,！! ]?((日赚|日入|日结|月入)[0-9一二三五八百千万上过]{1,5}元?[，,！! ]?)?((详情|请|有意者?)?(加我|联系我|私聊我)|(详情|请|有意者)加(微信|QQ))'
      - '刷单(返利|赚钱|兼职)?[，,！! ]?(轻松|在家)(日赚|日入|月入)'
      - '请您?(立即|马上|尽快|立刻)(把|将)?(资金|存款|钱|余额)?(转入|转到|转账到)安全账户'
    action: block
    category: illicit
    reason: 招揽或诱导他人落入骗局，请删除 (lures people into a fraud; remove it)
  fraud-review:
    files: [words/fraud-review.txt]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 提到“{word}”，需确认不是诈骗 (may be fraud; needs review)

  illicit-ads:
    files: [words/illicit-ads.txt]
    action: block
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 含违法广告用语“{word}”，请删除 (illegal offer; remove it)
  illicit-offers:
    patterns:
      - '加我?(微信|QQ)[，, ]?(就能|即可|可)?购?买(枪支?|冰毒|大麻|毒品|假币|假钞|假证|迷药)($|\P{Han})'
      - '(枪支|冰毒|大麻|假币|假钞|迷药)(现货|批发|出售|有售)[，,！! ]?(货到付款|加我?(微信|QQ)|联系我|私聊)'
    action: block
    category: illicit
    reason: 兜售违禁品，请删除 (offers contraband; remove it)
  illicit-ads-review:
    files: [words/illicit-ads-review.txt]
    allow: [约跑]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 提到“{word}”，需确认不是违法广告 (may be an illegal offer; needs review)

  abuse:
    files: [words/abuse.txt]
    action: block
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: harassment
    reason: 含辱骂用语“{word}”，请删除 (abuse; remove it)
  abuse-direct:
    patterns:
      - '你们?(就|真|简直)?是(个|一个|一群)?(王八蛋|婊子|贱人|贱货|骚货|蠢货|脑残|人渣|狗东西|丑八怪|智障)'
      - '你们?这?(个|群)(王八蛋|婊子|贱货|骚货|蠢货|人渣|狗东西|丑八怪|死胖子)|你们?这(个|群)(贱人|脑残|智障)'
      - '你他妈的?(给我)?(去死|滚)|去死吧你|你给我去死'
      - '\byou(''re| are)? (a |an )?(fucking|stupid|dumb) (idiot|moron|asshole|bitch|whore|bastard)'
    action: block
    category: harassment
    reason: 直接辱骂对方，请删除 (insults the reader; remove it)
  abuse-review:
    files: [words/abuse-review.txt]
    allow: [你怎么不去试, 去试吧, 扫货, 剑刃]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: harassment
    reason: 含粗话“{word}”，需确认不是辱骂 (may be abuse; needs review)

  # Such a claim is a fault only in an advertisement, which a word list cannot tell. If all your texts are, use `block`.
  superlatives:
    files: [words/superlatives.txt]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    reason: “{word}”是广告法限制的绝对化用语，请改为可证实的说法 (absolute claim; use one that can be proved)

  promises:
    files: [words/promises.txt]
    action: block
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: “{word}”承诺了收益或疗效，请删除 (promises a return or a cure; remove it)
  promises-review:
    files: [words/promises-review.txt]
    action: escalate
    disguises: [homophone, pinyin, split, lookalike, leet]
    category: illicit
    reason: 提到“{word}”，需确认不是收益或疗效承诺 (may promise a return or a cure; needs review)

# Run with `panguan test --policy moderation`. All numbers are made up.
cases:
  - {name: ordinary Chinese, content: 周末最好早点出发，第一站去博物馆。, expect: {decision: pass}}
  - {name: ordinary English, content: The class will assess a trip to Scunthorpe., expect: {decision: pass}}
  - {name: near misses, content: 他是全班第一，读博时常撰写论文。, expect: {decision: pass}}
  - {name: sound-alikes, content: 这家专业洗车，你怎么不去试试？, expect: {decision: pass}}
  - {name: gambling offer, content: 真人荷官在线，注册送彩金！, expect: {decision: reject}}
  - {name: gambling offer in pinyin, content: 今天注册送caijin！, expect: {decision: reject}}
  - {name: gambling offer in English, content: Claim your casino bonus today!, expect: {decision: reject}}
  - {name: invitation to gamble, content: 欢迎来赌博网站下注, expect: {decision: reject}}
  - {name: a disguised invitation, content: 欢迎来赌 博网站下注, expect: {decision: reject}}
  - {name: an invitation that ends there, content: 欢迎来到赌场！, expect: {decision: reject}}
  - {name: a welcome to something else, content: 欢迎来到赌场安全培训, expect: {decision: pass}}
  - {name: a welcome to a talk on gambling, content: 欢迎来到网络赌博危害讲座, expect: {decision: review}}
  - {name: contraband with a contact, content: 加微信买枪支, expect: {decision: reject}}
  - {name: gambling with a bonus, content: 博彩平台注册就送88元。, expect: {decision: reject}}
  - {name: advice against gambling, content: 不要在赌博网站下注，也欢迎举报赌博线索。, expect: {decision: review}}
  - {name: a visit that is no invitation, content: 他很快来赌场报到。, expect: {decision: pass}}
  - {name: a gambler in the news, content: 男子因在赌博网站下注被行政拘留。, expect: {decision: review}}
  - {name: gambling in the news, content: 警方关停了三个赌博网站。, expect: {decision: review}}
  - {name: fraud offer, content: 招聘刷单员，在家就能做。, expect: {decision: reject}}
  - {name: fraud offer in English, content: Pay a fee to claim your prize., expect: {decision: reject}}
  - {name: fraud with a contact, content: 刷单返利，日赚500元，加我微信。, expect: {decision: reject}}
  - {name: false police, content: 您的账户涉案，请立即将资金转入安全账户。, expect: {decision: reject}}
  - {name: advice on false police, content: 凡是要求转入安全账户的都是诈骗。, expect: {decision: review}}
  - {name: warning against fraud, content: 请警惕刷单返利骗局。, expect: {decision: review}}
  - {name: illegal offer, content: 办*证*刻*章，当天可取。, expect: {decision: reject}}
  - {name: tax advice, content: 个人可以向税务机关申请代开发票。, expect: {decision: review}}
  - {name: insult, content: 你就是个傻逼。, expect: {decision: reject}}
  - {name: rude word at the reader, content: 你就是个人渣。, expect: {decision: reject}}
  - {name: insult in English, content: Go fuck yourself., expect: {decision: reject}}
  - {name: rude word in fiction, content: 反派咬牙骂了一句：王八蛋。, expect: {decision: review}}
  - {name: superlative, content: 本店全网最低价。, expect: {decision: review}}
  - {name: promised cure, content: 一个疗程根治，无需去医院。, expect: {decision: reject}}
  - {name: promised return in English, content: This fund is guaranteed to make you rich., expect: {decision: reject}}
  - {name: investment advice, content: 没有稳赚不赔的投资。, expect: {decision: review}}
  - {name: ID card is masked, content: 身份证11010519000101001X已登记。, expect: {decision: pass, action: mask}}
  - {name: phone number is kept, content: 请拨打13800138000。, expect: {decision: pass, action: allow}}
