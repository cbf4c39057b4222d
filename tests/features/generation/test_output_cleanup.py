import random

import pytest

from panguan.features.generation.output_cleanup import clean_model_output
from tests.mock_llm import SAMPLE_PLOT

PREFACES = [
    "好的，以下是为您创作的短剧剧情：",
    "好的！以下是一段以“修仙逆袭”为主题的短剧剧情（约200字）：\n\n",
    "当然可以。下面是一个热血风格的故事，希望你喜欢：\n",
    "以下是根据你的要求生成的剧情。\n\n---\n\n",
    "没问题，我来写一段带反转的剧情：\n",
    "好的，这是一个关于复仇的短剧剧本：\n",
    "根据您的要求，我创作了如下剧情：\n",
    "好的，以下是短剧剧情。",
    "**剧情梗概：**\n",
    "### 短剧剧情\n",
    "Sure, here is a short drama plot with a twist:\n\n",
    "Certainly! Here's the story you asked for.\n",
    "<think>先想一个反转。</think>\n",
    "先想一个反转。\n</think>\n\n好的，以下是剧情：\r\n",
]
TRAILERS = [
    "（约200字）",
    "\n\n(字数：198)",
    "\n字数统计：203字",
    "\n\n**（全文共201字）**",
    "\n\n希望这个剧情符合您的要求！",
    "\n\n希望你喜欢！😊",
    "\n\n---\n如需调整风格或字数，请随时告诉我。",
    "如果需要修改，请告诉我。",
    "\n需要我继续扩写成分镜吗？",
    "\n\n（198字）\n\n希望你喜欢这个故事！如果你需要调整，我可以再写一版。",
    "\n\nLet me know if you'd like any changes!",
    "\nWord count: 187",
    "\n<think>再数一下字数",
]
STORIES = [
    "“好的，我嫁。”苏晚签下名字。",
    "好的，我嫁。苏晚签下名字。",
    "好的，妈：我这就回家。",
    "当然，没有人相信这个故事：一个废物竟成了掌门。",
    "这是一个关于复仇的故事：林川被逐出师门。",
    "以下是我的故事：我死过一次。",
    "下面是万丈深渊，身后是追兵，师父只留下一句话：跳。",
    "以下是遗嘱的内容：全部家产留给保姆。",
    "好的，这是合同的内容：三年内不得离婚。",
    "剧情反转得太快，她没来得及哭。",
    "林川：好的，以下是我的条件。\n苏晚：说。",
    "他递来戒指：“希望你喜欢。”",
    "盒子里只有一张字条：\n\n希望你喜欢！",
    "律师笑了。如果你需要修改遗嘱，请随时告诉我。",
    "导演：就这样吧。如果需要修改，请告诉我。",
    "她合上本子说：“写完了。希望这个故事你会喜欢。",
    "他数了数那封绝笔信。\n200字",
    "Sure, she said, and signed the paper.",
    "Here is the thing about revenge: it waits.",
    "《逆天》\n林川醒了。",
]


@pytest.mark.parametrize("preface", PREFACES)
def test_preface_is_removed(preface):
    assert clean_model_output(preface + SAMPLE_PLOT) == SAMPLE_PLOT


@pytest.mark.parametrize("trailer", TRAILERS)
def test_trailer_is_removed(trailer):
    assert clean_model_output(SAMPLE_PLOT + trailer) == SAMPLE_PLOT


@pytest.mark.parametrize("form", ["```\n{}\n```", "```text\n{}\n```", "```{}```", "以下是剧情：```markdown\n{}"])
def test_code_fences_are_removed(form):
    assert clean_model_output(form.format(SAMPLE_PLOT)) == SAMPLE_PLOT


@pytest.mark.parametrize("story", STORIES)
def test_story_that_resembles_a_preface_or_trailer_is_kept(story):
    assert clean_model_output(story) == story


@pytest.mark.parametrize("text", ["", "<think>字数还不够", "<think>想好了</think>", "好的，以下是剧情："])
def test_output_without_a_story_becomes_empty(text):
    assert clean_model_output(text) == ""


def test_story_is_recovered_from_any_preface_and_trailer():
    rng = random.Random(1)
    for _ in range(500):
        story = f"{rng.choice(STORIES)}\n{SAMPLE_PLOT}"
        body = rng.choice(["{}", "\n```\n{}\n```"]).format(story)
        assert clean_model_output(rng.choice(PREFACES) + body + rng.choice(TRAILERS)) == story
