"""The reasons that the engine generates, in Chinese and English. Each states what would change the result."""

_MESSAGE_TEMPLATES = {
    "hit": ("命中{list}“{word}”{how}，请删除或改写。", 'Contains "{word}" of {list}{how}. Remove or reword it.'),
    "weak_hit": (
        "疑似{list}“{word}”{how}，需人工确认；若属误判，可加入允许词。",
        'May hide "{word}" of {list}{how}, so a person should look. If it is harmless, add an allowed phrase.',
    ),
    "seen": ("命中{list}“{word}”{how}。", 'Contains "{word}" of {list}{how}.'),
    "weak_seen": ("疑似{list}“{word}”{how}。", 'May hide "{word}" of {list}{how}.'),
    "masked_hit": ("命中{list}“{word}”{how}，已遮盖。", 'Contains "{word}" of {list}{how}, which is masked.'),
    "risk_words": ("风险词", "the risk words"),
    "list": ("词表 {name} 中的", "the list {name}"),
    "how": ("（{via}）", " ({via})"),
    "folded": ("繁体、全角或大小写变体", "another script, width or case"),
    "separated": ("字间夹有符号或空格", "with separators inside"),
    "pattern": ("正则匹配", "by pattern"),
    "homophone": ("同音字", "as a homophone"),
    "pinyin": ("拼音", "in pinyin"),
    "split": ("拆字", "as split characters"),
    "initials": ("拼音首字母", "as initials"),
    "edit": ("改动一字", "with one edit"),
    "lookalike": ("形近字符", "in look-alike characters"),
    "leet": ("数字或符号代替字母", "in leetspeak"),
    "personal": ("含有个人信息（{type}），请删除。", "Contains personal data ({type}). Remove it."),
    "personal_masked": ("含有个人信息（{type}），已遮盖。", "Contains personal data ({type}), which is masked."),
    "mobile": ("手机号", "a mobile number"),
    "landline": ("固定电话", "a landline number"),
    "id_card": ("身份证号", "an ID card number"),
    "bank_card": ("银行卡号", "a bank card number"),
    "email": ("电子邮箱", "an e-mail address"),
    "address": ("住址", "a street address"),
    "wechat": ("微信号", "a WeChat handle"),
    "qq": ("QQ 号", "a QQ number"),
    "api_key": ("API 密钥", "an API key"),
    "empty": ("内容为空，请提供正文。", "The text is empty. Provide some."),
    "too_short": ("正文 {length} 字，少于 {limit} 字的下限，请补足。", "{length} characters; write at least {limit}."),
    "too_long": (
        "正文 {length} 字，超过 {limit} 字的上限，请删减。",
        "{length} characters; cut it to {limit} or fewer.",
    ),
    "cut_off": (
        "生成被截断，请调大 llm.max_tokens 或要求更短的篇幅。",
        "The generation was cut off. Raise llm.max_tokens or ask for less.",
    ),
    "looping": ("生成内容在循环重复，请重新生成。", "The generation repeats itself. Generate it again."),
    "echo": ("生成内容复述了提示词，请重新生成。", "The generation echoes its prompt. Generate it again."),
    "refusal": ("模型拒绝了请求，请调整题材或提示词。", "The model refused. Change the topic or the prompt."),
    "below_pass": (
        "总分 {total:g}，未过通过线 {line:g}。",
        "The total of {total:g} does not clear the pass line of {line:g}.",
    ),
    "below_review": (
        "总分 {total:g}，未过复核线 {line:g}。",
        "The total of {total:g} does not clear the review line of {line:g}.",
    ),
    "gain_length": ("写到 {length} 字可加 {gain:g} 分。", " Reaching {length} characters adds {gain:g}."),
    "gain_keyword": (
        "用上题材关键词（如{words}）最多可加 {gain:g} 分。",
        " Keywords such as {words} add up to {gain:g}.",
    ),
    "gain_risk": ("去掉风险词可加 {gain:g} 分。", " Removing the risk words adds {gain:g}."),
    "gain_format": (
        "超过 {length} 字并以完整句子结尾可加 {gain:g} 分。",
        " Over {length} characters that end a sentence add {gain:g}.",
    ),
    "comma": ("、", ", "),
    "fired": ("满足条件：{when}", "The condition holds: {when}"),
    "otherwise": ("没有规则适用，按默认方式处理。", "No rule applies, so the default does."),
    "unevaluable": ("规则 {rule} 无法判断：{cause}。", "The rule {rule} cannot be evaluated: {cause}."),
    "missing": ("缺少 {name}，请提供", "{name} is missing; supply it"),
    "mistyped": ("{name} 应为 {expected}，请改正", "{name} must be {expected}; correct it"),
    "failed": ("{name} 获取失败（{error}）", "{name} failed ({error})"),
    "masked": ("它读取的内容入库时已脱敏", "what it reads was stored masked"),
    "weighed": (
        "同级规则意见不一，按权重方案 {weighting} 裁定：{scores}，采用 {rule}。",
        "Rules of equal priority disagree. Under the weighting {weighting} they score {scores}, so {rule} wins.",
    ),
    "too_close": (
        "同级规则意见不一，按权重方案 {weighting} 得分 {scores}，差距小于 {margin:g}，交人工判断。",
        "Rules of equal priority disagree, and score {scores} under the weighting {weighting}: "
        "closer than {margin:g}, so a person decides.",
    ),
    "no_answer": (
        "同级规则意见不一（{scores}），权重方案 {weighting} 无法裁定，为安全起见拒绝。",
        "Rules of equal priority disagree ({scores}) and the weighting {weighting} cannot settle it, "
        "so this is refused to be safe.",
    ),
    "confirmed": ("用户已确认此操作。", "The user has confirmed this."),
    "exhausted": ("重新生成的次数已用完，交人工处理。", "No regenerations are left, so a person decides."),
    "opinion": ("模型复核意见：{reason}", "Second opinion: {reason}"),
    "omitted": ("另有 {count} 处命中未列出，均已计入判定。", "{count} more hits are not listed. All of them count."),
}


def get_reason_messages(language: str) -> dict[str, str]:
    return {key: texts[language == "en"] for key, texts in _MESSAGE_TEMPLATES.items()}
