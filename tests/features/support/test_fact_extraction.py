from datetime import date

import pytest

from panguan.features.support.faq_parser import parse_passages
from panguan.features.support.relative_dates import find_dates


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "大前天": "2026-12-30", "上周五": "2026-12-25", "周五": "2027-01-01", "三天前": "2026-12-30",
        "10天了": "2026-12-23",
        "12月25日": "2026-12-25", "十二月二十五号": "2026-12-25", "1月5日": "2027-01-05", "28号": "2026-12-28",
        "半个月前": "2026-12-18", "2026/12/1": "2026-12-01", "两三天前": None, "7天无理由": None, "2月30日": None,
    }.items(),
)  # fmt: skip
def test_relative_and_absolute_dates_are_parsed(text, expected):
    assert [str(day) for *_, day in find_dates(text, date(2027, 1, 2))] == ([expected] if expected else [])


def test_heading_and_question_formats_give_the_same_passage():
    for text in ["## 能自提吗？\n不能**自提**。", "##能自提吗？\n\n不能\n自提", "问：能自提吗？\n答：不能自提。"]:
        assert parse_passages("a", text) == [("a", "能自提吗？", ["不能自提。"])]
