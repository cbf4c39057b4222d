"""Removes a model's preface and trailer from a generated plot. Ambiguous text is kept, since it may be the plot."""

import re

from panguan.llm_client import strip_reasoning

# A preface or a trailer is short, so only this many characters at each end are searched.
_SEARCH_WINDOW_CHARS = 240
_MAX_STRIP_PASSES = 8

_CODE_FENCE = re.compile(r"(?:`{3,}|^~{3,})(?:[A-Za-z0-9_-]{0,20}[ \t]*$)?", re.MULTILINE)
_HORIZONTAL_RULE = r"(?:-{3,}|\*{3,}|_{3,}|={3,})"

_OUTPUT_NOUN = (
    r"(?:短剧|剧情|剧本|故事|梗概|情节|脚本|大纲|正文|文案|片段|版本|(?<=剧情|短剧|故事|剧本|[成作写]的)内容)"
)
_OUTPUT_NOUN_EN = r"\b(?:plot|story|storyline|script|synopsis|drama|outline|draft|version)\b"
_ACKNOWLEDGEMENT = (
    r"(?:好的|好嘞|好呀|当然可以|当然|没问题|可以|收到|明白了?|sure thing|sure|certainly|of course|absolutely|okay|ok)"
)
_ACKNOWLEDGEMENT_PREFIX = rf"(?:{_ACKNOWLEDGEMENT}[，,！!。.～~\s]{{1,4}}){{1,2}}"
_CLAUSE_CHAR = r"[^\n：:。！？!?]"
_WRITE_VERB = r"(?:创作|生成|编写|撰写|构思|设计|定制|改写|修改|写)"
_REQUEST_REFERENCE = (
    rf"(?:根据|按照?|基于)(?:[你您]{_CLAUSE_CHAR}{{0,6}})?(?:要求|需求|主题|设定){_CLAUSE_CHAR}{{0,40}}?"
)
# What follows _OUTPUT_NOUN: 剧情（约200字），希望你喜欢
_OUTPUT_NOUN_SUFFIX = (
    r"(?:[（(《“][^\n]{1,30}?[）)》”])?(?:如下)?"
    rf"(?:[，,](?:约|共|希望|供|请|字数|风格|主题|结尾|包含|带有?){_CLAUSE_CHAR}{{0,30}})?"
)
_HEADING_LABEL = r"(?:短剧)?(?:剧情梗概|剧情正文|剧情|正文)"
_PREFACE_END = rf"{_OUTPUT_NOUN}{_OUTPUT_NOUN_SUFFIX}\**(?:[：:]\**|[。！!]?\**[ \t]*\n)"

_PREFACE = re.compile(
    # 以下是我的故事 is a narrator's line, and 下面是 may also say what lies below a cliff.
    rf"(?:{_ACKNOWLEDGEMENT_PREFIX})?\**(?:{_REQUEST_REFERENCE})?"
    rf"(?:以下[是为]|下面[是为](?=[一为我根按以关符修这你您]))(?![我他她]们?的){_CLAUSE_CHAR}{{0,80}}{_PREFACE_END}"
    rf"|(?:{_ACKNOWLEDGEMENT_PREFIX})?(?:{_REQUEST_REFERENCE}|这是|这就|我来|让我|我将|现在)?我?"
    rf"(?:[为给帮]您|为你(?={_CLAUSE_CHAR}{{0,60}}(?:短剧|剧情))){_WRITE_VERB}{_CLAUSE_CHAR}{{0,60}}{_PREFACE_END}"
    rf"|(?:{_ACKNOWLEDGEMENT_PREFIX})?{_REQUEST_REFERENCE}{_WRITE_VERB}{_CLAUSE_CHAR}{{0,60}}{_PREFACE_END}"
    rf"|{_ACKNOWLEDGEMENT_PREFIX}(?:这是(?=[一为根按])|这就|我来|让我|我将|我[为给帮]你|[为给]你|请看)"
    rf"{_CLAUSE_CHAR}{{0,60}}{_PREFACE_END}"
    rf"|{_ACKNOWLEDGEMENT_PREFIX}以下[是为]{_CLAUSE_CHAR}{{0,80}}{_OUTPUT_NOUN}{_OUTPUT_NOUN_SUFFIX}[。！!]"
    rf"|(?:{_ACKNOWLEDGEMENT_PREFIX})?(?:here(?: is|['’]s| you go,)|below is) (?:an?|the|your)\b"
    rf"[^\n:.!?]{{0,80}}{_OUTPUT_NOUN_EN}[^\n:.!?]{{0,100}}(?::|(?<=you)[.!]\n)"
    rf"|{_ACKNOWLEDGEMENT_PREFIX}here(?: is|['’]s) [^\n:.!?]{{0,80}}{_OUTPUT_NOUN_EN}[^\n:.!?]{{0,100}}[.!]\n"
    rf"|(?:#{{1,4}} ?)?\**(?:【{_HEADING_LABEL}】[：:]?|{_HEADING_LABEL}(?:如下)?\**(?:[：:]|[ \t]*\n))\**"
    rf"|{_HORIZONTAL_RULE}[ \t]*\n",
    re.IGNORECASE,
)

_NUMBER = r"(?:大?约|共计?|总计)? ?\d{2,5} ?"
_WORD_COUNT = (
    rf"(?:(?:全文|正文|本文|总)?字数(?:统计)?\**[：:]?\** ?{_NUMBER}字?|(?:全文|正文|本文)?{_NUMBER}个?字符?)(?:左右)?"
    r"(?:[，,]不?含标点)?|word count: ?\d{2,5}(?: words)?|(?:about |approx\. )?\d{2,5} (?:words|characters)"
)
_EDIT_VERB = r"(?:调整|修改|扩写|扩展|改写|续写|润色|补充|细化|缩短|精简)"
# 修改 alone could be about a will or a contract. In an offer, the verb has no object, or its object is the output.
_EDIT_PHRASE = (
    rf"(?:{_EDIT_VERB}(?:一下)?(?:[，,或吗？?]|的地方|的话)|{_EDIT_VERB}{_CLAUSE_CHAR}{{0,10}}"
    rf"(?:{_OUTPUT_NOUN}|风格|字数|篇幅|分镜|细节))"
)
_FOLLOW_UP_OFFER = (
    rf"希望(?:这|以上|上述|该){_CLAUSE_CHAR}{{0,12}}{_OUTPUT_NOUN}{_CLAUSE_CHAR}{{0,6}}(?:[你您]{_CLAUSE_CHAR}{{0,4}}"
    rf"(?:喜欢|满意|要求|需求|期待|期望|帮助|灵感))"
    rf"|希望[你您][能会]?(?:喜欢|满意)这{_CLAUSE_CHAR}{{0,10}}{_OUTPUT_NOUN}"
    rf"|(?:如果?|若)[你您]?还?(?:需要?|想要?|有){_CLAUSE_CHAR}{{0,12}}(?={_EDIT_PHRASE})[^\n。！？]{{0,60}}"
    rf"(?:告诉我|告知|我可以|随时)"
    rf"|[你您]?(?:是否)?还?(?:需要|要不要)我{_CLAUSE_CHAR}{{0,12}}{_EDIT_PHRASE}"
    rf"|(?:i )?hope (?:you (?:like|enjoy) (?:this|the) |this )[\w -]{{0,20}}{_OUTPUT_NOUN_EN}"
    r"|(?:let me know if|would you like me to|feel free to)[^\n.!?]{0,50}"
    rf"(?:\b(?:adjust|revis|tweak|expand)\w*|\bany changes|{_OUTPUT_NOUN_EN})"
)
# These could be a character's last words, so they are removed only as a separate paragraph after a complete sentence.
_CLOSING_PHRASE = (
    r"希望[你您][能会]?(?:喜欢|满意)|希望对[你您]有所?帮助|(?:i )?hope (?:you (?:like|enjoy) it|this helps)"
)
_TRAILER = re.compile(
    "(?:"
    rf"\**[（(【\[](?:{_WORD_COUNT})[）)】\]]\**"
    rf"|(?<=\n)\**(?=.*(?:字数|全文|正文|本文|word count))(?:{_WORD_COUNT})[。.]?\**"
    rf"|(?<=[\n。！？.!?])[ *（(]{{0,3}}(?:{_FOLLOW_UP_OFFER})[^\n。！？.!?“”\"「」]{{0,60}}[。！？.!?]?"
    rf"[^\w\n”\"」]{{0,4}}"
    rf"|(?<=[^：:\n]\n)\n+(?:{_CLOSING_PHRASE})[！!～~][^\w\n”\"」]{{0,4}}"
    rf"|(?<=\n){_HORIZONTAL_RULE}"
    r")\Z",
    re.IGNORECASE,
)


def clean_model_output(text: str) -> str:
    """Remove reasoning, code fences, a preface, a closing offer and a word count. The result may be empty."""
    text = _CODE_FENCE.sub("", strip_reasoning(text).replace("\r\n", "\n")).strip()
    for _ in range(_MAX_STRIP_PASSES):
        if preface := _PREFACE.match(text, 0, _SEARCH_WINDOW_CHARS):
            text = text[preface.end() :].lstrip()
            continue
        trailer = _TRAILER.search(text, max(0, len(text) - _SEARCH_WINDOW_CHARS))
        if not trailer or _is_inside_dialogue(text, trailer):
            break
        text = text[: trailer.start()].rstrip()
    return text


def _is_inside_dialogue(text: str, trailer: re.Match[str]) -> bool:
    """Whether an offer continues what a character says: inside an open quotation, or on a line such as 编剧：…"""
    if re.search(_WORD_COUNT, trailer[0], re.IGNORECASE):
        return False
    line = text[text.rfind("\n", 0, trailer.start()) + 1 : trailer.start()]
    return line.count("“") > line.count("”") or re.match(r"[^\s，。：:]{1,12}[：:]", line) is not None
