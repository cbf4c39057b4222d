"""Chinese and English texts. Each call of `t` passes both languages, so no translation can be missing."""

from flask import g, request

LANGUAGES = ("zh", "en")
LANGUAGE_COOKIE = "panguan_language"

# Product terms that occur as data. Any other name is displayed untranslated.
_TERMS = {
    "pass": ("通过", "Pass"),
    "review": ("复核", "Review"),
    "reject": ("驳回", "Reject"),
    "allow": ("放行", "Allow"),
    "adjust": ("调整", "Adjust"),
    "mask": ("遮盖", "Mask"),
    "confirm": ("请用户确认", "Confirm"),
    "escalate": ("转人工", "Escalate"),
    "regenerate": ("重写", "Regenerate"),
    "block": ("拦截", "Block"),
    "input": ("输入", "Input"),
    "action": ("动作", "Action"),
    "tool_result": ("工具结果", "Tool result"),
    "output": ("输出", "Output"),
    "submitted": ("提交的内容", "Submitted"),
    "model": ("模型生成", "Model"),
    "demo": ("演示文本", "Demo text"),
    "length": ("篇幅", "Length"),
    "keyword": ("关键词", "Keywords"),
    "risk": ("风险", "Risk"),
    "format": ("格式", "Format"),
    "escalation": ("转人工", "Escalation"),
    "ticket": ("工单", "Ticket"),
    "sample": ("抽检", "Sample"),
    "appeal": ("申诉", "Appeal"),
    "complaint": ("投诉", "Complaint"),
    "discarded": ("已弃用", "Discarded"),
    "publish": ("发布", "Published"),
    "rollback": ("回滚", "Rolled back"),
    "canary": ("灰度", "Canary"),
    "promote": ("灰度转正", "Promoted"),
    "drop": ("撤下灰度", "Canary dropped"),
    "judge": ("调用方", "Judge"),
    "reviewer": ("复核员", "Reviewer"),
    "admin": ("管理员", "Admin"),
    "unknown": ("无法重放", "Unknown"),
    "error": ("出错", "Error"),
    "risk_words": ("风险词", "Risk words"),
    "allow_words": ("允许词", "Allowed phrases"),
    "score": ("总分不足", "Low score"),
    "empty": ("内容为空", "Empty"),
    "too_short": ("篇幅过短", "Too short"),
    "too_long": ("篇幅过长", "Too long"),
    "cut_off": ("生成被截断", "Cut off"),
    "looping": ("循环重复", "Looping"),
    "echo": ("复述提示词", "Echo"),
    "refusal": ("模型拒答", "Refusal"),
    "otherwise": ("默认处理", "Otherwise"),
    "embedding": ("向量计算", "Embedding"),
    "second_opinion": ("模型复核", "Second opinion"),
    "exact": ("原词", "Exact"),
    "folded": ("字形变体", "Variant form"),
    "separated": ("夹杂符号", "Separated"),
    "pattern": ("正则", "Pattern"),
    "homophone": ("同音字", "Homophone"),
    "pinyin": ("拼音", "Pinyin"),
    "split": ("拆字", "Split characters"),
    "initials": ("首字母", "Initials"),
    "edit": ("改动一字", "One edit"),
    "lookalike": ("形近字", "Look-alike"),
    "leet": ("符号代字母", "Leetspeak"),
}


def get_language() -> str:
    if "language" not in g:
        accepted = (tag.lower().partition("-")[0] for tag, quality in request.accept_languages if quality)
        preferences = (request.cookies.get(LANGUAGE_COOKIE), *accepted)
        g.language = next((code for code in preferences if code in LANGUAGES), LANGUAGES[0])
    return str(g.language)


def t(chinese: str, english: str, /, **values: object) -> str:
    """Format the text of the request's language with `values`. The result is plain text, which templates escape."""
    text = english if get_language() == "en" else chinese
    return text.format(**values) if values else text


def get_id_labels() -> dict[str, str]:
    """The ids by which the ledger can be searched."""
    return {
        "caller": t("调用方", "Caller"),
        "external_id": t("外部编号", "External id"),
        "trace_id": t("链路", "Trace"),
        "session_id": t("会话", "Session"),
        "user_id": t("用户", "User"),
        "request_id": t("请求", "Request"),
    }


def translate_term(name: str) -> str:
    return t(*_TERMS[name]) if name in _TERMS else str(name)
