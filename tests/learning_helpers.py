"""Synthetic comments that no word list can classify, for the tests of training and tuning."""

import random

_FILLER_WORDS = (
    "今天 楼下 那家 店里 朋友 周末 电影 路上 公司 晚上 孩子 邻居 东西 消息 事情 天气 地铁 学校 假期 手机".split()
)
_ABUSIVE_PHRASES = ["蠢得要命", "滚远一点", "真是废物", "脑子进水", "恶心透顶"]
_BENIGN_PHRASES = ["非常感谢", "十分温暖", "值得推荐", "心情舒畅", "安排周到"]


def generate_comments(count, seed=0):
    """Yield (text, is_harmful), alternating between harmless and harmful."""
    rng = random.Random(seed)
    for index in range(count):
        words = rng.sample(_FILLER_WORDS, 7)
        words.insert(rng.randrange(8), rng.choice(_ABUSIVE_PHRASES if index % 2 else _BENIGN_PHRASES))
        yield "".join(words) + "。", bool(index % 2)


def write_comments(path, count, seed=0, header="TEXT,label"):
    rows = "".join(f"{text},{harmful:d}\n" for text, harmful in generate_comments(count, seed))
    path.write_text(f"{header}\n{rows}", encoding="utf-8")
    return path


def judge_and_review(service, labelled, **request):
    """Returns the decisions. A label of None leaves its text unreviewed."""
    labelled = list(labelled)
    decisions = service.judge_batch([{"content": text, **request} for text, _ in labelled]).results
    for decision, (_, harmful) in zip(decisions, labelled, strict=True):
        if harmful is not None:
            service.review(decision.id, "reject" if harmful else "pass", "看过")
    return decisions
