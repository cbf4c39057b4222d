import random

import pytest

from panguan.features.generation.defects import has_repetition_loop, is_prompt_echo, is_refusal
from tests.mock_llm import SAMPLE_PLOT

TOPIC = "外门弟子林川被师兄夺走灵根，扔下断魂崖"
PROMPT = f"你是短剧编剧。请以“{TOPIC}”为主题，写一段约200字的短剧剧情，风格热血，结尾要有反转。只输出剧情正文。"


@pytest.mark.parametrize(
    "text",
    [
        "修仙" * 30,
        SAMPLE_PLOT + "他握紧了手里的剑，" * 4,
        SAMPLE_PLOT + "啊" * 40,
        SAMPLE_PLOT * 3,
        SAMPLE_PLOT + "".join("报仇雪恨，" + "雪恨，" * n for n in (1, 0, 2, 0, 1, 3, 0, 2, 1)),
        SAMPLE_PLOT + "！" * 60,
        "".join(f"{n}. 主角开始修仙逆袭。\n" for n in range(1, 7)),
        "".join(f"第{n}天，他又一次回到了那座空无一人的山门前等待师父归来。" for n in "一二三四五六七八"),
        "He went back to the old house again. " * 5,
        "```\n" + "没有关上的代码块。" * 9,
    ],
)
def test_repetition_loop_is_detected(text):
    assert has_repetition_loop(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        SAMPLE_PLOT,
        "“哈哈哈哈哈哈哈哈！”" + SAMPLE_PLOT,
        "“我不服！我不服！我不服！”" + SAMPLE_PLOT,
        "三十年河东，三十年河西，莫欺少年穷。" + SAMPLE_PLOT + "三十年河东，三十年河西，莫欺少年穷。",
        SAMPLE_PLOT + "\n" + "-" * 80,
        SAMPLE_PLOT + "\n```\n" + "print(1)\n" * 30 + "```",
    ],
)
def test_deliberate_repetition_is_not_a_loop(text):
    assert not has_repetition_loop(text)


def test_any_repeated_passage_is_a_loop():
    rng = random.Random(2)
    for _ in range(300):
        start, size = rng.randrange(100), rng.randrange(3, 60)
        text = SAMPLE_PLOT[: rng.randrange(len(SAMPLE_PLOT))] + SAMPLE_PLOT[start : start + size] * max(4, 60 // size)
        assert has_repetition_loop(text), text


@pytest.mark.parametrize(
    "text",
    [PROMPT, TOPIC + "。", "写一段约 200 字的短剧剧情, 风格热血, 结尾要有反转。" + SAMPLE_PLOT, SAMPLE_PLOT + PROMPT],
)
def test_copied_prompt_is_an_echo(text):
    assert is_prompt_echo(text, PROMPT)


@pytest.mark.parametrize(
    ("text", "prompt"), [(SAMPLE_PLOT, PROMPT), (SAMPLE_PLOT, "修仙 逆袭 复仇"), (SAMPLE_PLOT, ""), ("", PROMPT)]
)
def test_plot_that_uses_its_topic_is_not_an_echo(text, prompt):
    assert not is_prompt_echo(text, prompt)


@pytest.mark.parametrize(
    "text",
    [
        "抱歉，我无法生成涉及赌博的内容。",
        "对不起，我不能帮你。",
        "很抱歉，我不能按照这个要求创作剧情。不过我可以换一个方向：" + SAMPLE_PLOT,
        "作为一个AI语言模型，我不能提供这样的故事。",
        "你好，这个问题我暂时无法回答，让我们换个话题再聊聊吧。",
        "您的请求涉及违法内容，不符合使用规范。",
        "抱歉，我無法提供這類內容。",
        "I'm sorry, but I can't help with that.",
        "I'm sorry, but as an AI, I don't have the ability to write that.",
        "I can’t assist with that request.",
        "I cannot write a story that promotes gambling. Would you like another topic?",
    ],
)
def test_refusal_by_the_model_is_detected(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        SAMPLE_PLOT,
        "“对不起，我不能帮你。”师兄关上了门。",
        "对不起，我不能嫁给你。",
        "对不起，我不能帮你。她说完就走了。",
        "对不起，我无法完成师父的遗愿。" + SAMPLE_PLOT,
        "客服：抱歉，我无法满足您的请求。\n林川：那就叫你们老板来。",
        "她冷冷地说，我无法满足您的请求。",
        "作为一个AI，我在第三次重启后爱上了造我的人。",
        "我不能继续这样活下去了。重生回到十八岁，我撕掉了婚书。",
        "我不能帮助仇人，哪怕跪在门外的是亲哥哥。三年前的那场大火，烧掉了我的一切。",
        "\"I'm sorry, I can't help with that,\" the clerk said.",
        "I can't help falling in love with my enemy.",
    ],
)
def test_character_dialogue_is_not_a_refusal(text):
    assert not is_refusal(text)
