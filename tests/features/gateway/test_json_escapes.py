import json
import random

from panguan.features.gateway.json_escapes import IncrementalUnescaper, mask_escaped_json, unescape_json


def test_escapes_are_decoded_at_any_depth_and_in_truncated_json():
    assert unescape_json(json.dumps({"a": "赌\n博😀"})) == '{"a": "赌\n博😀"}'
    assert "赌博" in unescape_json(json.dumps({"a": json.dumps({"b": "赌博"})}))
    assert unescape_json(r'{"a": "\u8d4c\u535a\ud83d", "a": "\u12') == '{"a": "赌博\ufffd", "a": "\\u12'


def test_a_masked_number_leaves_valid_json():
    raw = '{"card": 6222000000000001234, "n": 1}'
    assert json.loads(mask_escaped_json(raw, [(9, 28)])) == {"card": "*" * 19, "n": 1}


def test_masking_hides_exactly_the_span_however_it_is_escaped():
    rng = random.Random(1)
    for _ in range(300):
        value = "".join(rng.choices('ab赌博😀"\n\\/ 1', k=12))
        start = rng.randrange(12)
        end = rng.randint(start + 1, 12)
        raw = json.dumps([value], ensure_ascii=rng.random() < 0.7)
        if "\\\\\\u" not in raw:
            masked = json.loads(mask_escaped_json(raw, [(start + 2, end + 2)]))
            assert masked == [value[:start] + "*" * (end - start) + value[end:]]


def test_chunks_are_decoded_like_the_whole_text_and_restored_as_written():
    rng = random.Random(2)
    for _ in range(500):
        parts = rng.choices(["\\", "\\n", "\\u8d4c", "\\ud83d", "\\ude00", "u", "b", "1", " ", '"', "赌"], k=12)
        raw = "".join(parts) + "}"
        offsets = sorted(rng.choices(range(len(raw)), k=8))
        unescaper = IncrementalUnescaper()
        decoded = "".join(
            unescaper.feed_chunk(raw[start:end]) for start, end in zip([0, *offsets], [*offsets, None], strict=True)
        )
        assert decoded == unescape_json(raw)
        assert unescaper.restore_escapes(decoded) == raw
