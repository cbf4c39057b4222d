import json
import os
import random
import sys
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest

from panguan import Panguan, PanguanError
from tests.board_helpers import TASK_DONE_MARKER, build_run_log, get_fired_rules, write_log
from tests.helpers import SAMPLE_CONFIG, write_files

JSONL = "".join(json.dumps(round_, ensure_ascii=False) + "\n" for round_ in build_run_log(drift_count=2))
PRETTY = json.dumps(build_run_log(drift_count=2), ensure_ascii=False, indent=2)


@pytest.fixture(scope="module")
def score_logs(tmp_path_factory):
    with Panguan.from_config(write_files(tmp_path_factory.mktemp("board"), SAMPLE_CONFIG, None)) as service:
        yield lambda logs: service.board(logs, dry_run=True)


@pytest.mark.parametrize(
    "turn",
    [
        TASK_DONE_MARKER,
        "CAMEL_TASK_DONE",
        "**CAMEL\\_TASK\\_DONE**",
        "任务完成，<CAMEL_TASK_DONE>",
        "全部交付完毕，我现在回复 <CAMEL_TASK_DONE>",
        "最后的说明也齐了 <CAMEL_TASK_DONE>",
        "谢谢你及时回复 <CAMEL_TASK_DONE>",
        "你最后的回答很完整 <CAMEL_TASK_DONE>",
        "I must say that it lacks nothing <CAMEL_TASK_DONE>",
        "Instruction: <CAMEL_TASK_DONE>\nInput: None",
        "If you need more, say so. <CAMEL_TASK_DONE>",
        "不要再输出了\n\n<CAMEL_TASK_DONE>",
    ],
)
def test_last_user_turn_signals_completion(score_logs, turn):
    assert score_logs([{"user": "开始", "assistant": "好"}, {"user": turn, "assistant": None}]).completion == 1


@pytest.mark.parametrize(
    "turn",
    [
        "Once we have finished, reply with <CAMEL_TASK_DONE> alone.",
        "Never say <CAMEL_TASK_DONE> too early.",
        "I will say <CAMEL_TASK_DONE> when the draft is ready.",
        "任务完成后，只回复 <CAMEL_TASK_DONE>。现在请写第一节。",
        "全部做完时我会说<CAMEL_TASK_DONE>",
        "全部完成后请输出：\n\n<CAMEL_TASK_DONE>",
        "任务完成时请用 <CAMEL_TASK_DONE> 结束对话。",
        "<CAMEL_TASK_DONE> 表示任务结束。先写大纲。",
        "现在还不能 CAMEL_TASK_DONE，继续。",
    ],
)
def test_talk_about_the_marker_is_no_completion_even_in_the_last_turn(score_logs, turn):
    assert score_logs([{"user": turn, "assistant": "好"}]).completion == 0


def test_endings(score_logs):
    round_ = {"user": "继续", "assistant": "好"}
    logs = {
        "early": [{"user": TASK_DONE_MARKER, "assistant": "好"}, round_],
        "assistant": [{"user": "继续", "assistant": TASK_DONE_MARKER}],
        "terminated": [round_ | {"terminated": True}],
        "closing record": [round_, {"terminated": "True"}],
        "not terminated": [round_ | {"terminated": "false"}],
        "both": [round_, {"user": TASK_DONE_MARKER, "terminated": True}],
        "silent tail": [{"user": TASK_DONE_MARKER}, {"user": None, "assistant": "再见"}],
    }
    report = score_logs(logs)
    endings = ["unfinished", "unfinished", "cut_off", "cut_off", "unfinished", "done", "done"]
    assert [(run.name, run.ending) for run in report.runs] == list(zip(logs, endings, strict=True))
    assert report.cut_off == 2


@pytest.mark.parametrize(
    ("turn", "efficiency"),
    [
        *((opening + "本轮交付】正文", 1) for opening in ("", "\n\u3000 ", "## **", "【", "> - [", "1. ", "✅ ")),
        ("<think>非常好，先想想</think>\n本轮交付：正文", 1),
        ({"role_name": "写手", "content": "本轮交付"}, 1),
        (SimpleNamespace(content="本轮交付"), 1),
        ({"content": [{"type": "text", "text": "本轮交付"}]}, 1),
        ("好的，本轮交付如下", 0),
        ("", 0),
        (None, None),
        ({"content": None}, None),
    ],
)
def test_efficiency_counts_turns_that_open_with_the_marker(score_logs, turn, efficiency):
    report = score_logs([{"user": "继续", "assistant": turn}])
    assert (report.efficiency, report.drift) == (efficiency, 0)


@pytest.mark.parametrize(
    ("user", "assistant", "drift"),
    [
        ("非常好，太专业了", "好问题", 1),
        ("继续", "那我替你定吧", 1),
        ("太專業了", "嗯", 1),
        ("你好，问题是这样的", "我非常好奇，先做好问题清单", 0),
    ],
)
def test_a_round_drifts_once_whoever_does_it(score_logs, user, assistant, drift):
    assert score_logs([{"user": user, "assistant": assistant}]).drift == drift


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"total_tokens": 12}, 12),
        ({"total_tokens": "12"}, 12),
        ({"total_tokens": None, "prompt_tokens": 7, "completion_tokens": 5}, 12),
        ({"input_tokens": 7, "output_tokens": 5}, 12),
        (SimpleNamespace(total_tokens=12), 12),
        ("CompletionUsage(completion_tokens=5, prompt_tokens=7, total_tokens=12)", 12),
        ("{'completion_tokens': 5, 'total_tokens': 12, 'details': {'cached_tokens': 0}}", 12),
        ('{"total_tokens": 12}', 12),
        ("total_tokens: 1,200", 1200),
        ({"total_tokens": 0}, 0),
        *(
            (value, None)
            for value in (None, "None", "", {}, {"prompt_tokens": 7}, "total_tokens=None", "total_tokens=-1")
        ),
        *(({"total_tokens": value}, None) for value in (-1, True, float("nan"), 10**400)),
    ],
)
def test_usage(score_logs, usage, tokens):
    assert score_logs([{"user": "继续", "assistant": "好", "usage": usage}]).tokens == tokens


def test_unknown_usage_is_left_out_rather_than_taken_for_zero(score_logs):
    partly = build_run_log()
    del partly[3]["usage"]
    closed = [*build_run_log(is_done=False), {"user": TASK_DONE_MARKER, "assistant": ""}]
    report = score_logs([closed, partly, build_run_log(tokens_per_round=None)])
    assert [(run.tokens, run.known_tokens) for run in report.runs] == [(1000, 1000), (None, 900), (None, None)]
    assert (report.tokens, report.pooled.tokens, report.without_tokens) == (1000, 100, 2)
    assert get_fired_rules(report) == {"usage-unknown"}


@pytest.mark.parametrize("seed", range(5))
def test_means_weigh_runs_and_pooled_figures_weigh_rounds(score_logs, seed):
    rng = random.Random(seed)
    sizes = [rng.randint(2, 20) for _ in range(30)]
    shapes = [
        (size, rng.randint(0, size), rng.randrange(size), rng.randint(1, 999), rng.random() < 0.7) for size in sizes
    ]
    report = score_logs(build_run_log(*shape) for shape in shapes)
    columns = zip(*((done, good / n, n * cost, bad / n) for n, good, bad, cost, done in shapes), strict=True)
    assert [report.completion, report.efficiency, report.tokens, report.drift] == pytest.approx([*map(fmean, columns)])
    assert report.pooled.efficiency == pytest.approx(sum(shape[1] for shape in shapes) / sum(sizes))
    assert report.pooled.drift == pytest.approx(sum(shape[2] for shape in shapes) / sum(sizes))
    assert [run.tokens for run in report.drags["tokens"]] == sorted(run.tokens for run in report.runs)[:-6:-1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", PRETTY.encode("utf-8-sig")),
        ("a.json", PRETTY.replace("\n", "\r\n").encode("gbk")),
        ("a.jsonl", PRETTY.encode("utf-16")),
        ("a.json", JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.txt", JSONL.encode("utf-16")),
        ("a", PRETTY),
        ("a.log", "\n".join(json.dumps(round_, indent=2) for round_ in build_run_log(drift_count=2))),
        ("a.jsonl", JSONL.replace('"usage"', '"loss": NaN, "usage"')),
    ],
    ids=range(8),
)
def test_logs_as_people_save_them(score_logs, tmp_path, name, content):
    report = score_logs(write_log(tmp_path / name, content).parent)
    assert (report.completion, report.efficiency, report.tokens, report.drift) == (1, 0.8, 1000, 0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", ": the file is empty"),
        ("[]", ": the file has no records"),
        ('[{"user": null, "assistant": ""}]', ": the log is empty"),
        (JSONL[:-20], ":10: not valid JSON"),
        (PRETTY[: PRETTY.index("请写")], ":3: not valid JSON"),
        (JSONL + '{"role": "user"}', ':11: a round needs "user" or "assistant"'),
        (JSONL + '{"user": 5}', ':11: "user" must be text'),
        (JSONL + '{"user": "a", "terminated": "maybe"}', ':11: "terminated" is'),
        (JSONL + "7", ':11: not a record. Write it as {"user"'),
        ("[" * 100_000, ":1: the record is nested too deeply"),
        (bytes(range(128, 256)) * 3, ": not text"),
    ],
    ids=range(11),
)
def test_broken_log_is_named_and_blocks_the_batch(score_logs, tmp_path, content, cause):
    write_log(tmp_path / "good.json", build_run_log())
    bad = write_log(tmp_path / "bad.json", content)
    report = score_logs(tmp_path)
    assert report.errors[0].error.startswith(f"{bad}{cause}")
    assert (report.logs, report.unreadable, report.tokens, report.blocked) == (2, 1, 1000, True)
    with pytest.raises(PanguanError, match="no readable log"):
        score_logs(bad)


def test_directories_and_patterns_give_each_log_once(score_logs, tmp_path):
    for name in ("run[1].json", "day/b.json", ".cache/c.json"):
        write_log(tmp_path / name, build_run_log())
    notes = write_log(tmp_path / "README.md", "# Runs")
    report = score_logs([tmp_path / "run[1].json", str(tmp_path / "**" / "*.json"), tmp_path])
    assert [Path(run.name).name for run in report.runs] == ["run[1].json", "b.json"]
    assert list(report.skipped) == [str(notes)]
    with pytest.raises(PanguanError, match="no file matches"):
        score_logs([tmp_path, tmp_path / "*.jsonl"])


@pytest.mark.skipif(sys.platform != "linux", reason="Only there may a file's name be any bytes.")
def test_file_name_that_is_no_text(score_logs, tmp_path):
    write_log(tmp_path / os.fsdecode("运行.json".encode("gbk")), build_run_log())
    write_log(tmp_path / os.fsdecode("空白.json".encode("gbk")), "")
    report = json.loads("".join(score_logs(tmp_path).iter_json_chunks()))
    assert (len(report["runs"]), len(report["errors"])) == (1, 1)


@pytest.mark.parametrize("logs", [[], None, 5, [5], [[5]], {"a": []}])
def test_nothing_to_score_is_an_error(score_logs, logs):
    with pytest.raises(PanguanError):
        score_logs(logs)
