import json
import random
import unicodedata
from itertools import pairwise
from pathlib import Path

import pytest

from panguan.matching.chinese.character_tables import get_character_tables
from panguan.matching.personal import detector
from panguan.matching.personal.detector import (
    MASK_CHARACTER,
    PERSONAL_DATA_TYPES,
    apply_mask,
    find_personal,
    find_restart_offset,
    find_stable_offset,
    hide,
)

CASES = [json.loads(line) for line in Path(__file__).with_name("pii.jsonl").read_text(encoding="utf-8").splitlines()]
# Concatenated here so that secret scanners do not report them as real keys.
SECRET = "a1B2c3D4" * 4
KEYS = ["sk-" + SECRET, "sk-proj-" + SECRET, "ghp_" + SECRET, "hf_" + SECRET, "AKIA" + "A1B2" * 4, "LTAI" + SECRET[:20]]

# The expected item is between ⟦ and ⟧.
EXAMPLES_BY_TYPE = {
    "mobile": [
        "⟦138.0013.8000⟧",
        "⟦1 3 8 0 0 1 3 8 0 0 0⟧",
        "⟦138-00-138-000⟧",
        "⟦138 - 0013 - 8000⟧",
        "电话 ⟦13 80 01 38 00 0⟧",
        "⟦(+86) 138 0013 8000⟧",
        "⟦008613800138000⟧",
        "⟦＋８６　１３８００１３８０００⟧",
        "打⟦幺三八零零幺三八零零零⟧吧",
        "⟦壹叁捌零零壹叁捌零零零⟧",
        "⟦138零零138〇〇〇⟧",
        "⟦①③⑧⓪⓪①③⑧⓪⓪⓪⟧",
        "⟦𝟏𝟑𝟖𝟎𝟎𝟏𝟑𝟖𝟎𝟎𝟎⟧",
        "⟦138\u200b0013\u2060\u20608000⟧\u200b",
        "张三⟦13800138000⟧一起来",
        "张三⟦一三八零零一三八零零零⟧一起来",
        "1. ⟦13800138000⟧.",
        "1.⟦13800138000⟧",
        "(⟦13800138000⟧)",
        "0755-⟦13800138000⟧",
        "tel⟦13800138000⟧",
        "user_⟦13800138000⟧",
        "微信⟦13800138000⟧",
        '{"phone":⟦13800138000⟧}',
        '"电话\\n⟦13800138000⟧\\n"',
        "https://example.com/?tel=⟦13800138000⟧&x=1",
    ],
    "landline": ["⟦010-62345678⟧", "⟦(0755) 8234 5678⟧", "⟦+86 21 6234 5678⟧", "⟦05712345678⟧", "座机：⟦62345678⟧"],
    "id_card": ["⟦110105 19900101 001X⟧", "⟦１１０１０５１９９００１０１００１２⟧", "身份证号：⟦110105900101001⟧"],
    "bank_card": ["⟦4111 1111 1111 1111⟧", "⟦5555555555554444⟧", "⟦3782 822463 10005⟧", "卡号：⟦1234-5678-9012-3456⟧"],
    "email": [
        "Write to ⟦a.b+c@mail.example.com.cn⟧.",
        "⟦ａｂｃ＠ｅｘａｍｐｌｅ．ｃｏｍ⟧",
        "⟦abc @ example.com⟧",
        "QQ邮箱⟦13800138000@qq.com⟧",
    ],
    "address": [
        "收货地址：⟦北京市朝阳区幸福路88号3号楼2单元501室⟧，尽快",
        "我家住⟦杭州市西湖区文三路十二号⟧附近",
        "地址是⟦广东省 深圳市 阳光小区5栋302⟧。",
        "收货地址：⟦阳光小区3-2-501⟧，谢谢",
        "寄到⟦河南省某县李家村三组⟧",
        "My address is ⟦12 North Maple Street, Apt 4B⟧, thanks",
    ],
    "wechat": ["微信号：⟦zhangsan⟧", "加我微信⟦abc_12345⟧吧", "vx: ⟦Abc-12345⟧", "加V ⟦abc12345⟧", "⟦wxid_a1b2c3d4e5⟧"],
    "qq": [
        "QQ：⟦12345⟧",
        "Q：⟦12345678⟧",
        "企鹅⟦12345678⟧",
        "群号码：⟦12345678⟧",
        "ｑｑ号是⟦１２３４５６７８⟧",
        "加扣扣⟦一二三四五六七⟧",
        "my qq is ⟦123 456 789⟧.",
    ],
    "api_key": [*(f"用⟦{key}⟧调用" for key in KEYS), f'api_key = "⟦{SECRET}⟧"', f"Authorization: Bearer ⟦{SECRET}⟧"],
}
EXAMPLES = [(data_type, example) for data_type, examples in EXAMPLES_BY_TYPE.items() for example in examples]
HARMLESS_TEXTS = [
    "2026-12-01 10:20:30.123456",
    "1999-12-01 120 人",
    "1949-1976 120",
    "时间戳 1380013800 和 1380013800123",
    "共 13,800,138,000 元，即 13800138000.00 元",
    "0.13800138000",
    "13 14 15 16 17 8",
    "1 3 5 7 9 2 4 6 8 0 1 5 2",
    "x = 3.14159265359",
    "2019 2020 2021 2022",
    "01010101010",
    "SF13800138000",
    "ORD-2026-13800138000",
    "订单号：6222000000000001234",
    "订单号 202601011234567890",
    "13800138-0001-4123-8123-057123456789",
    "9f2c13800138000d07b3a",
    "git@github.com:a/b.git icon@2x.png pkg@1.2.3 a @ b.dot",
    "wx.request({}) and WeChat account, 微信 Android12 版，微信是Tencent的产品",
    "QQ 2013年的版本",
    "IP地址是192.168.100.200，内存地址 0x7fff1234",
    "我住在北京，坐地铁1号线",
    "We address 3 problems on the road",
    "sk-" + "x" * 32,
    "task-" + SECRET,
    "api_key = YOUR_API_KEY_GOES_RIGHT_HERE",
    "一二三四五六七八九十",
]


def extract_items(text):
    return [(item.type, text[item.start : item.end]) for item in find_personal(text)]


def strip_markers(example):
    return example.replace("⟦", "").replace("⟧", "")


def generate_texts(seed, count):
    """Random concatenations of items, their fragments and similar harmless texts."""
    rng = random.Random(seed)
    full_texts = [strip_markers(example) for _, example in EXAMPLES] + HARMLESS_TEXTS
    values = [example.split("⟦")[1].split("⟧")[0] for _, example in EXAMPLES]
    fillers = [*" -.,。\n@()+_:xa10一号\u200b", "", "", "  ", " @ ", "地址", "微信", "QQ", "卡号", "订单号"]
    fillers.append("很好" * 30)
    for _ in range(count):
        parts = []
        for _ in range(rng.randint(1, 6)):
            part = rng.choice(rng.choice((full_texts, values)))
            index = rng.randrange(len(part))
            with_filler = part[:index] + rng.choice(fillers) + part[index:]
            parts += (rng.choice((part, part, part[:index], part[index:], with_filler)), rng.choice(fillers))
        yield "".join(parts)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_reported_case_gives_the_expected_item(case):
    assert extract_items(case["text"]) == ([(case["type"], case["span"])] if case["type"] else [])


@pytest.mark.parametrize(("data_type", "example"), EXAMPLES)
def test_item_has_the_exact_span(data_type, example):
    assert extract_items(strip_markers(example)) == [(data_type, example.split("⟦")[1].split("⟧")[0])]


def test_every_type_has_examples():
    assert tuple(EXAMPLES_BY_TYPE) == PERSONAL_DATA_TYPES


@pytest.mark.parametrize("text", HARMLESS_TEXTS)
def test_similar_harmless_text_has_no_items(text):
    assert extract_items(text) == []
    assert hide(text) is text


@pytest.mark.parametrize("separator", ["", " ", "-", "/", "、", ",", "\n", "."])
def test_two_adjacent_numbers_are_two_items(separator):
    assert extract_items(f"13800138000{separator}13900139000") == [("mobile", "13800138000"), ("mobile", "13900139000")]


def test_two_spaced_numbers_are_two_items():
    assert extract_items("138 0013 8000 139 0013 9000") == [("mobile", "138 0013 8000"), ("mobile", "139 0013 9000")]


@pytest.mark.parametrize(("data_type", "example"), EXAMPLES)
def test_item_is_found_despite_invisible_characters(data_type, example):
    assert [item.type for item in find_personal("\u200d".join(strip_markers(example)))] == [data_type]


def test_mask_is_a_letter_with_no_reading_or_numeric_value():
    assert unicodedata.category(MASK_CHARACTER) == "Lo"
    assert unicodedata.normalize("NFKC", MASK_CHARACTER) == MASK_CHARACTER
    assert not MASK_CHARACTER.isnumeric()
    assert get_character_tables().get_readings(MASK_CHARACTER) == []
    assert MASK_CHARACTER.encode("gbk")


def test_apply_mask_accepts_overlapping_unordered_spans():
    assert apply_mask("0123456789", [(8, 12), (2, 3), (1, 4), (3, 5), (6, 6)], "*") == "0****567**"


def test_items_are_ordered_and_disjoint():
    for text in generate_texts(1, 1500):
        items = find_personal(text)
        assert all(0 <= item.start < item.end <= len(text) for item in items), text
        assert all(first.end <= second.start for first, second in pairwise(items)), text


def test_masked_text_keeps_its_length_and_has_no_items():
    for text in generate_texts(2, 1500):
        masked = hide(text)
        assert len(masked) == len(text)
        assert find_personal(masked) == [], text


def test_prefilter_rejects_no_text_with_an_item(monkeypatch):
    texts = [text[start : start + 45] for text in generate_texts(3, 1500) for start in range(0, len(text), 20)]
    rejected_texts = [text for text in texts if not detector._search_prefilter(text)]
    assert len(rejected_texts) > 100
    monkeypatch.setattr(detector, "_search_prefilter", lambda text: True)
    assert [text for text in rejected_texts if find_personal(text)] == []


@pytest.mark.parametrize("unit", ["1", "a", "@", " ", "a@", "a.", "sk-", "一", "\u200b", "eyJ-", "qq", "微信"])
def test_long_runs_do_not_hide_a_number_after_them(unit):
    text = unit * (100_000 // len(unit)) + "，13800138000"
    assert extract_items(text)[-1] == ("mobile", "13800138000")
    assert find_restart_offset(text, find_stable_offset(text)) <= find_stable_offset(text) <= len(text) - 11


def test_items_before_the_stable_offset_never_change():
    for text in generate_texts(4, 250):
        expected_items = find_personal(text)
        for length in range(len(text) + 1):
            stable_offset = find_stable_offset(text[:length])
            stable_items = [item for item in find_personal(text[:length]) if item.start < stable_offset]
            assert stable_items == [item for item in expected_items if item.start < stable_offset], (text, length)
            assert all(item.end <= stable_offset for item in stable_items), (text, length)


def test_scan_from_the_restart_offset_gives_the_same_items():
    for text in generate_texts(5, 250):
        all_items = [(item.type, item.start, item.end) for item in find_personal(text)]
        for emitted_end in range(len(text) + 1):
            offset = find_restart_offset(text[:emitted_end], emitted_end)
            rescanned = [(item.type, item.start + offset, item.end + offset) for item in find_personal(text[offset:])]
            expected = [item for item in all_items if item[1] >= emitted_end]
            assert offset <= emitted_end
            assert [item for item in rescanned if item[1] >= emitted_end] == expected, (text, emitted_end)


def test_stream_that_discards_old_text_is_masked_like_the_whole_text():
    rng = random.Random(6)
    for text in generate_texts(6, 500):
        output, buffer, emitted_end, read_length = "", "", 0, 0
        while read_length < len(text):
            chunk_size = rng.randint(1, 9)
            buffer += text[read_length : read_length + chunk_size]
            read_length += chunk_size
            stable_offset = max(emitted_end, find_stable_offset(buffer)) if read_length < len(text) else len(buffer)
            spans = [(item.start, item.end) for item in find_personal(buffer) if item.start >= emitted_end]
            output += apply_mask(buffer, spans)[emitted_end:stable_offset]
            restart_offset = find_restart_offset(buffer, stable_offset)
            buffer, emitted_end = buffer[restart_offset:], stable_offset - restart_offset
        assert output == apply_mask(text, [(item.start, item.end) for item in find_personal(text)]), text


@pytest.mark.parametrize(
    ("text", "unstable_suffix"),
    [("今天天气很好", ""), ("他说：好。", ""), ("It is a fine day", "day"), ("Well,", ""), ("电话138 00", "138 00")],
)
def test_only_the_incomplete_suffix_is_unstable(text, unstable_suffix):
    assert text[find_stable_offset(text) :] == unstable_suffix


def test_restart_offset_skips_old_prose():
    assert find_restart_offset("今天天气很好，" * 100, 700) > 600
