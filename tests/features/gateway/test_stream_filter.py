import random
import statistics

import pytest

from panguan import RuleEngine
from panguan.features.gateway import stream_filter
from panguan.features.gateway.stream_filter import StreamFilter, requires_buffering
from panguan.models import VERDICT_BY_ACTION, Action, Verdict
from tests.gateway_helpers import GATEWAY_POLICY, generate_random_text, split_into_random_chunks
from tests.helpers import PROJECT_ROOT, SAMPLE_CONFIG
from tests.mock_llm import SAMPLE_PLOT


def should_withhold(action):
    return VERDICT_BY_ACTION[action] is not Verdict.PASS


def filter_chunks(policy, chunks):
    text_filter = StreamFilter(policy, should_withhold)
    released = []
    for chunk in chunks:
        text_filter.feed_chunk(chunk)
        released.append(text_filter.release_text())
    return text_filter, released


@pytest.mark.parametrize("round_count", [250, pytest.param(5000, marks=pytest.mark.full)])
def test_no_chunking_releases_a_withheld_or_masked_character(make_engine, round_count):
    engine, rng = make_engine(GATEWAY_POLICY), random.Random(round_count)
    seen_actions = set()
    for _ in range(round_count):
        text = generate_random_text(rng)
        # The suffix makes all text before it final.
        text_filter, released = filter_chunks(
            engine.policy, [*split_into_random_chunks(rng, text), "。\n今天的天气很好。" * 8]
        )
        decision = engine.evaluate(text + "。\n今天的天气很好。" * 8)
        released_text = "".join(released)
        assert decision.content.startswith(released_text), text
        hits = [finding.start for finding in decision.effective_findings if should_withhold(finding.action)]
        first_hit = min(hits, default=None)
        assert len(released_text) >= len(text) if first_hit is None else len(released_text) == first_hit, text
        assert text_filter.strictest_action is decision.action, text
        seen_actions.add(decision.action)
    assert seen_actions == {Action.ALLOW, Action.MASK, Action.ESCALATE, Action.BLOCK}


def test_the_bundled_policy_buffers_few_characters():
    policy = RuleEngine.from_file(PROJECT_ROOT / "policies/moderation.yaml").policy
    assert not requires_buffering(policy)
    _, released = filter_chunks(policy, SAMPLE_PLOT)
    assert statistics.median(end - len("".join(released[:end])) for end in range(1, len(SAMPLE_PLOT))) <= 8


@pytest.mark.parametrize("unit", ["1", "a", "赌 ", " ", "vx1", "好。", "地址："])
def test_scanning_is_linear_even_when_no_text_becomes_final(make_engine, monkeypatch, unit):
    policy, scanned = make_engine(GATEWAY_POLICY).policy, []
    monkeypatch.setattr(
        stream_filter, "run_in_threadpool_if_large", lambda window, scan: scanned.append(window) or scan()
    )

    def count_scanned_chars(length):
        scanned.clear()
        filter_chunks(policy, [unit * (24 // len(unit))] * (length // 24))
        return sum(scanned)

    assert count_scanned_chars(16_000) < 6 * count_scanned_chars(4_000)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (GATEWAY_POLICY, False),
        ("rules: [{id: a, stage: input, when: length > 5, action: block}]", False),
        ("rules: [{id: a, when: length > 5, action: block, shadow: true}]", False),
        ("rules: [{id: a, when: length > 5, action: block}]", True),
        ("otherwise: {action: escalate}", True),
        (SAMPLE_CONFIG, True),
    ],
)
def test_a_policy_that_needs_the_whole_text_requires_buffering(make_engine, policy, expected):
    assert requires_buffering(make_engine(policy).policy) is expected
