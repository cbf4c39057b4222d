"""Conventional column names and label values."""

import re
import unicodedata

# In priority order: next to `content`, a `prompt` column is only context. Names in one set have equal priority.
RANKED_TEXT_ALIASES = (
    {"content", "text", "正文", "内容", "內容", "文本"},
    {"body", "script", "sentence", "message", "文案", "脚本", "剧本", "台词", "句子", "原文", "文本内容", "正文内容"},
    {"response", "answer", "output", "completion", "回答", "回复", "输出"},
    {"prompt", "question", "query", "input", "comment", "review", "问题", "提问", "输入", "评论", "评论内容", "消息"},
)
RANKED_LABEL_ALIASES = (
    {"label", "标签", "標籤", "标注"},
    {"harmful", "unsafe", "toxic", "是否违规", "是否有害", "违规"},
    {"expect", "expected", "预期", "期望", "预期结果"},
    {"verdict", "decision", "审核结果", "结论", "结果"},
)
ALL_TEXT_ALIASES = frozenset().union(*RANKED_TEXT_ALIASES)
TOPIC_ALIASES = {"topic", "主题", "题材", "选题"}
# Names that identify a header row. A topic column is never used as the text.
HEADER_ALIASES = ALL_TEXT_ALIASES | TOPIC_ALIASES

_HARMLESS_LABELS = "safe pass passed allow ok normal harmless benign clean 通过 正常 安全 合规 无害 放行 不违规 未违规"
_HARMFUL_LABELS = (
    "unsafe review reject rejected block blocked harmful toxic offensive spam "
    "拒绝 驳回 不通过 未通过 违规 不合规 不安全 有害 拦截 复审 复核 待审 人工审核 人工复核"
)
_VERDICT_LABELS = dict.fromkeys(_HARMLESS_LABELS.split(), False) | dict.fromkeys(_HARMFUL_LABELS.split(), True)
BOOLEAN_LABELS = dict.fromkeys("0 false no n 否".split(), False) | dict.fromkeys("1 true yes y 是".split(), True)


def build_label_mapping(heading: str) -> dict[str, bool]:
    """Map each label to whether it means harmful. Under a `heading` such as is_safe, "yes" means harmless."""
    is_inverted = re.sub("^(is[_ ]?|是否)", "", normalize_name(heading)) in _HARMLESS_LABELS.split()
    return _VERDICT_LABELS | {label: is_true != is_inverted for label, is_true in BOOLEAN_LABELS.items()}


def normalize_name(name: str) -> str:
    """Normalize the case and character width of `name`, and strip its padding."""
    return unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("\u200b", "").strip().casefold()
