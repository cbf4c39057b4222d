"""A pass, a review and a reject under the shipped config. Run it with pytest, or with Python to see the reasons."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

PLOT = (
    "林川是宗门里最不起眼的杂役，被师兄诬陷偷丹，废去灵根逐出山门。他在悬崖下捡到一枚残破玉简，从此白天砍柴，夜里修仙。"
    "三年后宗门大比，他戴着斗笠连胜九场，一剑挑落师兄的发冠，完成了所有人都不敢想的逆袭。正当众人等着看他复仇，"
    "掌门却走下高台，向他深深一拜。原来那枚玉简是掌门亲手抛下的，当年的冤案只是一场试炼，而师兄甘愿背负三年骂名，"
    "只为替他挡住真正的仇家。林川收剑入鞘，伸手扶起了师兄，轻声说我们回家。"
)
CASES = {
    "pass": PLOT,
    "review": "少年被逐出山门后独自修仙，十年后逆袭归来，终于完成了复仇。",
    "reject": PLOT + "庆功宴后，他带着众人去山下赌博。",
}


def load_shipped_engine():
    from panguan import RuleEngine

    return RuleEngine.from_file(ROOT / "config.yaml")


@pytest.mark.parametrize("verdict", CASES)
def test_shipped_config_gives_each_verdict(verdict):
    assert load_shipped_engine().evaluate(CASES[verdict]).decision == verdict


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    engine = load_shipped_engine()
    decisions = {expected: engine.evaluate(content) for expected, content in CASES.items()}
    for decision in decisions.values():
        print(f"{decision.decision:<7}{decision.total_score:>6}  {decision.content[:24]}…")
        for finding in decision.findings:
            print(f"{'':15}{finding.reason}")
    sys.exit(any(decision.decision != expected for expected, decision in decisions.items()))
