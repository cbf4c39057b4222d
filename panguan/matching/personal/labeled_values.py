"""Personal data that a marker or a label identifies in normalized text: e-mail and street addresses, handles, API keys.

Each pattern consumes only its label and reads the value by lookahead, so that the match at one label does not depend
on an earlier match. A stream can therefore discard old text.
"""

import re
from collections.abc import Iterator
from functools import partial

from panguan.matching.personal.normalization import DIGIT, MAX_LOOKBEHIND_CHARS

_compile_caseless = partial(re.compile, flags=re.ASCII | re.IGNORECASE)
# The characters between a label and its value in prose, Markdown and JSON.
_LABEL_SEPARATOR = r"""(?:[\s:="'*`“”「」【】\[\]是为為]|(?<= )is(?=[ :])){0,8}+"""

_EMAIL = _compile_caseless(
    r"(?<![\w.%+-])[._%+-]*+(?P<value>[\w.%+-]++)(?<!\bgit)"
    r"(?=(?P<domain>@(?:[a-z0-9-]++\.){1,8}(?!(?:png|jpe?g|gif|svg|webp|js|css)\b)[a-z]{2,24}+"
    r"| @ (?:[a-z0-9-]++\.){1,8}(?:com|cn|net|org|edu)\b))"
)

_QQ = _compile_caseless(
    rf"(?:(?<![a-z])q ?q|扣扣|企鹅|加q|(?<![a-z])q(?=[:号群])|群(?=号))"
    rf"(?=[群号號码碼]{{0,3}}+(?: ?(?:number|id))?{_LABEL_SEPARATOR}"
    rf"(?P<value>[1-9１-９](?:[0-9]{{4,10}}+|(?:[ -]?{DIGIT}){{4,10}})(?![0-9a-z万亿年元]|\.[0-9]|-[0-9])))"
)

_WECHAT = _compile_caseless(
    r"(?P<add>加我?)?(?:[微薇威v]信|(?<=加)[微薇v](?![a-z])|(?<![a-z])(?:wechat|weixin|[vw]x)(?![a-z_-]))"
    rf"(?=(?P<gap>(?:[账帐]?[号號]码?| ?id\b)?{_LABEL_SEPARATOR})(?P<value>[a-z][\w-]{{5,19}}+)(?![\w(@-]|\.[a-z]|://))"
)
_HANDLE_LABEL = _compile_caseless(r"[号號]|id")
_PRODUCT_NAME = _compile_caseless(r"(?:android|windows|iphone|ipad|macos|oauth|harmonyos|html|base)[\d_]*")
_WECHAT_ID = _compile_caseless(r"wxid_(?<![a-z0-9]wxid_)[a-z0-9]{6,}")

# Excludes placeholders such as sk-xxxxxxxx and YOUR_API_KEY: a real key almost always has a digit or mixed case.
_RANDOMNESS_LOOKAHEAD = r"(?=[\w-]{0,48}?(?:[0-9]|[a-z][A-Z]{2}))"
_PREFIXED_API_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    rf"(?:sk-|[sr]k_(?:live|test)_|gsk_|gh[pousr]_|github_pat_|glpat-|hf_|xox[abprs]-){_RANDOMNESS_LOOKAHEAD}[\w-]{{16,}}"
    r"|AKIA[A-Z0-9]{16}|AKID[A-Za-z0-9]{28,}|LTAI[A-Za-z0-9]{12,}|AIza[\w-]{35,}"
    r"|eyJ[\w-]{8,256}+\.eyJ[\w-]{8,}+\.[\w-]*)",
    re.ASCII,
)
_LABELED_API_KEY = re.compile(
    r"(?i:(?:api|access|secret|app)[ _-]?(?:key|token|secret)|(?:client|key)_?secret|auth_?token|bearer|密钥|秘钥|密鑰)"
    rf"(?={_LABEL_SEPARATOR}(?<![\w-])(?P<value>(?=[\w-]{{0,32}}[0-9])[\w-]{{20,}}+(?:\.[\w-]{{8,}}+){{0,2}})(?!\())",
    re.ASCII,
)

_MAX_ADDRESS_LENGTH = 64
_ADDRESS = _compile_caseless(
    rf"(?:[地住]址|家住在?|住在|现住|寄[到往至]|送货到|address)(?=(?:位于|在)?{_LABEL_SEPARATOR}"
    rf"(?P<value>(?:(?=[\u4e00-\u9fff０-９])(?:[\u4e00-\u9fff０-９a-z0-9#()·-]|(?<![ ,]) |(?<=[省市区县]),)"
    rf"(?:[\u4e00-\u9fff０-９a-z0-9#()·-]|(?<! ) |(?<=[省市区县區縣]),){{0,{_MAX_ADDRESS_LENGTH}}}+"
    rf"|[0-9][a-z0-9\u4e00-\u9fff ,.#-]{{0,{_MAX_ADDRESS_LENGTH}}}+)))"
)
_HOUSE_NUMBER = "[0-9０-９十百a-z-]{1,8}+ ?"
_CHINESE_STREET = _compile_caseless(
    rf"(?:[路街道巷弄村镇鎮里苑园園城厦廈寓场場湾庭府]|胡同|小区|社区|中心|家属院).{{0,12}}?{_HOUSE_NUMBER}"
    r"(?:[号號](?!线)|[栋棟幢室弄组]|单元|單元|(?<=[0-9a-z])[楼樓座])"
    rf"(?:.{{0,12}}?(?:{_HOUSE_NUMBER}(?:[号號][楼樓院]?(?!线)|[栋棟幢室]|单元|單元|(?<![１])[楼樓层層座户房])))*+"
    r"[楼樓院]?(?: ?[0-9][0-9-]{1,6}+(?![0-9a-z]))?"
    r"|(?:[路街巷苑园園厦廈寓]|大道|小区) ?[0-9]{1,4}+(?:-[0-9]{1,4}+){0,3}(?= |$)"
)
_WESTERN_STREET = _compile_caseless(
    r"[0-9]{1,5}[a-z]?,? (?:(?!(?:the|an?|on|in|of|to|by) )[a-z0-9.]+ ){1,4}?"
    r"(?:street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|way|court|ct|place|parkway)\b"
    r"(?:\.?,? (?:apt|apartment|suite|unit|room|#)\.? ?[a-z]?[0-9]+[a-z]?)?"
)


def _is_wechat_handle(match: re.Match[str]) -> bool:
    """Whether the value after a WeChat label is a handle, and not the next word of a sentence."""
    handle, gap = match["value"], match["gap"]
    if _PRODUCT_NAME.fullmatch(handle):
        return False
    if not handle.replace("-", "").isalpha() or _HANDLE_LABEL.match(gap.lstrip()):
        return True
    return not match[0].isascii() and handle.islower() and bool(match["add"] or gap.strip())


def find_labeled_values(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and type of each value. The values are unordered and may overlap."""
    if "@" in text:
        for match in _EMAIL.finditer(text):
            yield match.start("value"), match.end("domain"), "email"
    for pattern, data_type in ((_PREFIXED_API_KEY, "api_key"), (_WECHAT_ID, "wechat")):
        for match in pattern.finditer(text):
            yield *match.span(), data_type
    for pattern, data_type in ((_LABELED_API_KEY, "api_key"), (_QQ, "qq")):
        for match in pattern.finditer(text):
            yield *match.span("value"), data_type
    for match in filter(_is_wechat_handle, _WECHAT.finditer(text)):
        yield *match.span("value"), "wechat"
    for match in _ADDRESS.finditer(text):
        start, end = match.span("value")
        if street := _WESTERN_STREET.match(text, start, end) or _CHINESE_STREET.search(text, start, end):
            yield start, street.end(), "address"


def find_incomplete_address_start(text: str) -> int:
    """The start of a street address that more text could extend, or `len(text)` if there is none."""
    for match in _ADDRESS.finditer(text, max(0, len(text) - _MAX_ADDRESS_LENGTH - MAX_LOOKBEHIND_CHARS)):
        if match.end("value") == len(text):
            return match.start("value")
    return len(text)
