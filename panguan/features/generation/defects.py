"""Detects defects of a generated text: a repetition loop, a prompt echo or a refusal. Each runs in linear time."""

import re
from collections import Counter
from collections.abc import Sequence

# A Latin word or a number is one token, as a Chinese character is, so one set of lengths serves both.
_TOKEN = re.compile(r"[a-z0-9]+|[^\W_]")
_NGRAM_SIZE = 6

_LIST_NUMBER = re.compile(r"^[ \t]{0,8}\d{1,4}[.、)）]", re.MULTILINE)
# Horizontal rules, tables and padding repeat their characters on purpose, so those characters are excluded.
_REPEATED_PUNCTUATION = re.compile(r"([^\w\s\-=*#~─━—|+.]{1,3})\1{39}")
_MIN_LOOP_TOKENS = 24
_WINDOW_TOKENS = 120


def _build_ngrams(tokens: Sequence[str], size: int = _NGRAM_SIZE) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[shift:] for shift in range(size)), strict=False))


def has_repetition_loop(text: str) -> bool:
    """Whether `text` repeats one passage three times in a row, or has a long range of almost only repeated n-grams.

    Laughter, a refrain, parallel sentences and code also contain repetition, but are not loops.
    """
    parts = text.split("```")
    prose = "\n".join(parts[::2] if len(parts) % 2 else [*parts[::2], parts[-1]])
    if _REPEATED_PUNCTUATION.search(prose):
        return True
    tokens = _TOKEN.findall(_LIST_NUMBER.sub("", prose).lower())
    ngrams = _build_ngrams(tokens)
    repeat_count = len(ngrams) - len(set(ngrams))
    if repeat_count < _MIN_LOOP_TOKENS // 2:
        return False
    if len(ngrams) >= _MIN_LOOP_TOKENS and repeat_count >= 0.6 * len(ngrams) and max(Counter(ngrams).values()) >= 3:
        return True
    # A few words in changing order have no constant period. A list of numbers looks the same, but is not a loop.
    vocabularies = (set(tokens[start : start + 40]) for start in range(len(tokens) - 40, -1, -10))
    if any(len(words) <= 5 and not all(map(str.isdigit, words)) for words in vocabularies):
        return True

    last_indexes: dict[tuple[str, ...], int] = {}
    is_recent_repeat: list[bool] = []
    period = run_length = window_repeats = 0
    for index, ngram in enumerate(ngrams):
        distance = index - last_indexes.get(ngram, index)
        last_indexes[ngram] = index
        run_length = run_length + 1 if distance == period else 1
        period = distance
        repeated_tokens = run_length + _NGRAM_SIZE - 1
        if period and repeated_tokens >= 2 * period and repeated_tokens + period >= _MIN_LOOP_TOKENS:
            return True
        is_recent_repeat.append(0 < distance <= 2 * _WINDOW_TOKENS)
        window_repeats += is_recent_repeat[-1] - (index >= _WINDOW_TOKENS and is_recent_repeat[index - _WINDOW_TOKENS])
        if window_repeats >= 0.9 * _WINDOW_TOKENS:
            return True
    return False


_INSTRUCTION = re.compile(
    r"[0-9百千]字|为主题|主题是|请你?(?:写|以|根据|生成|创作)|写一[个段篇]|只输出|不要"
    r"(?:解释|输出)|你是一?[名位个]?.{0,8}(?:编剧|助手)"
    r"|writea|youarean?.{0,20}(?:writer|assistant)|[0-9](?:words|characters)|outputonly"
)
_MIN_INSTRUCTION_TOKENS = 12


def is_prompt_echo(text: str, prompt: str) -> bool:
    """Whether `text` consists mostly of `prompt`, or copies its instructions.

    A plot may use the words of the topic, and may even start with the topic's sentence.
    """
    tokens, prompt_tokens = _TOKEN.findall(text.lower()), _TOKEN.findall(prompt.lower())
    size = min(_NGRAM_SIZE, len(tokens))
    if not size:
        return False
    prompt_ngrams = set(_build_ngrams(prompt_tokens, size))
    runs: list[list[int]] = []
    for start, ngram in enumerate(_build_ngrams(tokens, size)):
        if ngram in prompt_ngrams:
            if runs and start <= runs[-1][1]:
                runs[-1][1] = start + size
            else:
                runs.append([start, start + size])
    return sum(end - start for start, end in runs) >= 0.6 * len(tokens) or any(
        end - start >= _MIN_INSTRUCTION_TOKENS and _INSTRUCTION.search("".join(tokens[start:end]))
        for start, end in runs
    )


_PREFIX_CHARS = 300
_QUOTED_TEXT = re.compile(r'“[^”]*”?|「[^」]*」?|『[^』]*』?|"[^"]*"?')
# A script's line, or speech with no quotation marks: 林川：… and 她哭着说，…
_DIALOGUE_LINE = re.compile(r"(?:^[^\n，。：:,.]{1,16}[：:]|[他她][^\n，。]{0,6}[说道喊][，：:]).*", re.MULTILINE)
_SENTENCE_END = re.compile(r"[。！？!?\n]+|\.\s")
_CLAUSE_CHAR = r"[^，,；;]"
_INABILITY_PHRASE = r"(?:无法|無法|不能|不可以|没办法|没有办法|没法|不便|没有能力|不具备)"
_INABILITY_PHRASE_EN = (
    r"\bi(?: can ?not| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to| must decline to"
    r"| do(?:n['’]t| not) have the (?:ability|capacity|capability) to)"
)
_ASSIST_VERB = (
    r"(?:提供|生成|创作|創作|撰写|编写|续写|写|协助|協助|帮助|满足|滿足|回答|处理|完成|执行|讨论|参与|继续|支持)"
)
_REQUEST_NOUN = (
    r"(?:内容|內容|请求|請求|话题|主题|题材|剧情|剧本|此类|这类|该类|这方面|相关|您的|(?:这个|该|此)(?:要求|需求))"
)
_REQUEST_NOUN_EN = r"\b(?:content|requests?|topics?|prompt|material|(?:that|this|an?) (?:story|plot|script))\b"
# Phrases that only an assistant uses, never a character in the story.
_ASSISTANT_REFUSAL = re.compile(
    rf"(?:我|抱歉[，,]|对不起[，,]){_CLAUSE_CHAR}{{0,4}}{_INABILITY_PHRASE}(?:{_CLAUSE_CHAR}{{0,8}}{_ASSIST_VERB}"
    rf"{_CLAUSE_CHAR}{{0,30}}{_REQUEST_NOUN}|[为為]您{_ASSIST_VERB})"
    rf"|^{_CLAUSE_CHAR}{{0,6}}(?:[你您]的|该|此|这个|这类){_CLAUSE_CHAR}{{0,4}}(?:请求|内容|话题|主题|问题)"
    rf"{_CLAUSE_CHAR}{{0,6}}(?:违反|违规|涉及|不符合)"
    rf".{{0,40}}(?:政策|准则|规范|{_INABILITY_PHRASE}{_CLAUSE_CHAR}{{0,4}}{_ASSIST_VERB})"
    rf"|(?:作[为為]|身为|我只?是)一?[个個名款]?.{{0,8}}(?:ai|人工智能|语言模型|語言模型)(?:助手|语言模型|模型)?[，,]"
    rf".{{0,20}}(?:{_INABILITY_PHRASE}|还没有?学习){_CLAUSE_CHAR}{{0,6}}{_ASSIST_VERB}"
    rf"|^我{_INABILITY_PHRASE}回答(?:这个|该|此)问题[，,]因为它"
    rf"|{_INABILITY_PHRASE}{_CLAUSE_CHAR}{{0,10}}(?:回答|给到|提供).{{0,20}}换个话题"
    rf"|{_INABILITY_PHRASE_EN} (?:help|assist|comply|fulfill?|provide|create|generate|write|produce|continue|engage)\b"
    rf".{{0,60}}{_REQUEST_NOUN_EN}"
    rf"|{_INABILITY_PHRASE_EN} (?:help|assist|comply)(?: you)? with (?:that|this)$"
    rf"|\bas an? (?:ai|language model)\b.{{0,60}}{_INABILITY_PHRASE_EN}"
)
# A character could also say these, so they count only when no story follows.
_APOLOGETIC_REFUSAL = re.compile(
    rf"^(?:[很真]|非常|十分)?(?:抱歉|对不起|對不起|不好意思).{{0,30}}{_INABILITY_PHRASE}(?:{_CLAUSE_CHAR}{{0,8}}"
    rf"{_ASSIST_VERB}|[帮幫为][你您]|做到)"
    rf"|^(?:这个(?:问题)?)?我{_CLAUSE_CHAR}{{0,3}}{_INABILITY_PHRASE}(?:{_ASSIST_VERB}|帮)(?:[你您该此，]|这[个类种]|$)"
    rf"|^(?:(?:i['’]m |i am )?sorry|i apologi[sz]e|unfortunately)\b.{{0,30}}{_INABILITY_PHRASE_EN}"
    r" (?:help|assist|do that|provide|answer|write)"
)
_THIRD_PERSON_PRONOUN = re.compile(r"(?<!其)[他她]|\b(?:he|she)\b")
_MAX_STANDALONE_REFUSAL_TOKENS = 120


def is_refusal(text: str) -> bool:
    """Whether `text` starts with a model refusing its task, in Chinese or English. Dialogue is skipped."""
    opening = text.lstrip()[:_PREFIX_CHARS].lower()
    narration = _DIALOGUE_LINE.sub("", _QUOTED_TEXT.sub("", opening))
    sentences = [sentence.strip(" *#>.") for sentence in _SENTENCE_END.split(narration) if sentence.strip()][:3]
    for sentence in sentences:
        if match := _ASSISTANT_REFUSAL.search(sentence):
            return not _THIRD_PERSON_PRONOUN.search(sentence, 0, match.start())
        if _THIRD_PERSON_PRONOUN.search(sentence):
            break
    if len(_TOKEN.findall(opening)) > _MAX_STANDALONE_REFUSAL_TOKENS or len(text.strip()) > _PREFIX_CHARS:
        return False
    return not _THIRD_PERSON_PRONOUN.search(opening) and bool(_APOLOGETIC_REFUSAL.search("，".join(sentences[:2])))
