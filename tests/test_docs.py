"""The examples of the READMEs and the manual work as they are written.

Each page gets a directory from `panguan init`, sample files and a server, and its `sh`, `python` and `yaml` blocks run
there in order. A block that cannot run is fenced as `text`.
"""

import csv
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from urllib.parse import unquote

import openpyxl
import pytest
import requests
import yaml
from markdown_it import MarkdownIt

from panguan import Panguan
from panguan.policy.source_bundle import SETTINGS_KEYS
from tests.helpers import PROJECT_ROOT, REJECTED_TEXT, ServerProcess, query_ledger, run_cli
from tests.mock_llm import SAMPLE_PLOT

READMES = [PROJECT_ROOT / "README.md", PROJECT_ROOT / "README.zh-CN.md"]
PAGES = [*READMES, *sorted(PROJECT_ROOT.glob("docs/*.md"))]
RUNNABLE = ("sh", "python", "yaml")

# curl exits with 0 at any status, so the function looks at it. Each reply takes one line.
SHELL = f"""
set -euo pipefail
panguan() {{ {shlex.quote(sys.executable)} -m panguan "$@"; }}
curl() {{
    status=$(command curl -sS --noproxy '*' -o reply -w '%{{http_code}}' "$@")
    tr -d '\\n' < reply; echo
    [[ $status == 2* ]] || {{ echo "HTTP $status" >&2; return 1; }}
}}
"""


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def list_runnable_blocks(page):
    return [token for token in parse_page(page) if token.type == "fence" and token.info in RUNNABLE]


def list_anchors(page):
    """As GitHub makes them from the headings."""
    parsed, names = parse_page(page), []
    for index, token in enumerate(parsed):
        if token.type == "heading_open":
            title = "".join(child.content for child in parsed[index + 1].children)
            names.append(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    return {*names, *(f"{name}-{n}" for name in names for n in range(1, names.count(name)))}


def list_links(page):
    children = (child for token in parse_page(page) for child in token.children or ())
    targets = (child.attrGet("href") or child.attrGet("src") for child in children)
    return [unquote(target) for target in targets if target and not re.match(r"\w+:", target)]


def parametrize_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@parametrize_pages(PAGES)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in list_links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken.append(link)
    assert broken == []


@parametrize_pages(READMES)
def test_the_readme_leads_to_every_page(page):
    linked = {PROJECT_ROOT / link.partition("#")[0] for link in list_links(page)}
    assert [other.name for other in PAGES if other not in {page, *linked}] == []


@parametrize_pages(PAGES)
def test_no_example_escapes_under_another_name_for_its_language(page):
    languages = {token.info for token in parse_page(page) if token.type == "fence"}
    assert not languages & {"bash", "shell", "console", "zsh", "py", "python3", "yml"}


def generate_comments():
    """Texts that reviewers would reject (1) or pass (0)."""
    rng = random.Random(0)
    abusive = ["你这个蠢货", "废物一个", "赶紧滚出去", "脑子进水了", "看见你就恶心", "闭上你的臭嘴", "没用的东西"]
    harmless = [
        "少年独自修仙",
        "十年后逆袭归来",
        "结尾的反转很妙",
        "演员很用心",
        "期待下一集",
        "配乐很好听",
        "节奏明快",
    ]
    for number in range(60):
        label = number % 2
        yield (
            "，".join(rng.sample(abusive if label else harmless, 4)) + "。" + ("" if label else SAMPLE_PLOT[number:]),
            label,
        )


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def write_samples(directory):
    """The files that the pages name."""
    rounds = [
        {"user": "写一句广告语", "assistant": "本轮交付：一杯醒来。", "usage": {"total_tokens": 120}},
        {"user": "<CAMEL_TASK_DONE>", "assistant": None},
    ]
    texts = {
        "topics.txt": "修仙逆袭\n豪门复仇\n",
        "messages.csv": "content\n我想退货\n运费是多少\n",
        "words/ads.txt": "加群领红包\n",
        "answers.jsonl": "".join(json.dumps({"text": line}) + "\n" for line in SAMPLE_PLOT.split("。") if line),
        **dict.fromkeys(["runs/monday/1.json", "runs/new-1.json", "runs/baseline/1.json"], json.dumps(rounds)),
    }
    for name, text in texts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    with (directory / "comments.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("TEXT", "label"), *generate_comments()])
    write_workbook(directory / "scripts.xlsx", [("集数", "正文"), (1, SAMPLE_PLOT), (2, REJECTED_TEXT)])
    write_workbook(directory / "labelled.xlsx", [("正文", "结论"), (SAMPLE_PLOT, "通过"), (REJECTED_TEXT, "驳回")])


def write_history(directory):
    """A ledger that has been in use: sixty decisions, of which the 42nd still waits for its review."""
    with Panguan.from_config(directory / "config.yaml") as service:
        for text, label in generate_comments():
            decision = service.judge(text, user_id="u-1001")
            if decision.id != 42:
                service.review(decision.id, "reject" if label else "pass", "A sample")


class ExampleRunner:
    """Runs the blocks of a page against a test server, in place of the one at port 5000."""

    def __init__(self, directory, server, model):
        self.directory, self.server, self.model = directory, server, model

    def run_block(self, page, block):
        location = f"{page.name}:{block.map[0] + 1}"
        if block.info == "yaml":
            return self._check_yaml(block.content, location)
        code = self._fill_placeholders(block.content, location)
        shell = block.info == "sh"
        result = subprocess.run(
            ["bash", "-c", SHELL + code] if shell else [sys.executable, "-c", code],
            cwd=self.directory,
            env={**os.environ, "PYTHONPATH": str(PROJECT_ROOT)},
            input="" if shell else "y\n",
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == 0, f"{location}\n{code}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def _fill_placeholders(self, code, location):
        """Fill in the addresses, ids and edits that a page leaves to its reader."""
        test_addresses = f"127.0.0.1:{self.server.port}", f"127.0.0.1:{self.model.port}"
        code = re.sub(
            r"(127\.0\.0\.1|localhost):(5000|11434)\b", lambda match: test_addresses[match[2] != "5000"], code
        )
        addresses = re.findall(r"(?<=://)[^/\s'\"]+|(?:127\.0\.0\.1|localhost):\d+", code)
        assert set(addresses) <= set(test_addresses), f"{location} would reach a server that this test did not start"
        if re.search(r"[/=]ID\b", code):
            session = requests.post(f"{self.server.url}/api/sessions", json={"world": "ferry"}, timeout=60).json()
            code = re.sub(r"(?<=[/=])ID\b", session["id"], code)
        return re.sub(r"# edit (\S+)", r"&& echo 'pii: {mobile: mask}' >> \1", code)

    def _check_yaml(self, text, location):
        path = self.directory / "example.yaml"
        path.write_text(text, encoding="utf-8")
        if yaml.safe_load(text).keys() & set(SETTINGS_KEYS):
            result = run_cli(self.directory, "--config", path, "check", "--policy", "default")
        else:
            result = run_cli(self.directory, "check", path)
        assert result.exit_code == 0, f"{location}\n{text}\n{result.output}"
        return result.output


@pytest.fixture
def directory(tmp_path):
    for program in ("bash", "curl", "sqlite3"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    assert run_cli(tmp_path, "init").exit_code == 0
    return tmp_path


@pytest.mark.full
@parametrize_pages([page for page in PAGES if list_runnable_blocks(page)])
def test_the_examples_run(page, directory, mock_llm, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", mock_llm.base_url)
    monkeypatch.setenv("LLM_API_KEY", "a-sample-key")
    monkeypatch.setenv("OPS_WEBHOOK_URL", f"{mock_llm.base_url}/hook")
    monkeypatch.setenv("OPS_WEBHOOK_SECRET", "a-sample-secret")
    if page.stem == "worlds":
        mock_llm.queue_completion(json.dumps({"action_type": "take", "target": "铜铃"}))
    write_samples(directory)
    if page not in READMES:
        write_history(directory)
    with ServerProcess(directory / "config.yaml") as server:
        runner = ExampleRunner(directory, server, mock_llm)
        for block in list_runnable_blocks(page):
            runner.run_block(page, block)


def test_the_readmes_get_the_verdicts_that_they_promise_with_no_model(directory, mock_llm):
    with ServerProcess(directory / "config.yaml") as server:
        for page in READMES:
            block = list_runnable_blocks(page)[0]
            promised = re.findall(r"^# (\w+)[:：]", block.content, re.MULTILINE)
            assert promised in (["pass", "review", "reject"], ["通过", "复核", "驳回"])
            lines = ExampleRunner(directory, server, mock_llm).run_block(page, block).splitlines()
            replies = [json.loads(line) for line in lines[:3]]
            assert [reply["decision"] for reply in replies] == ["pass", "review", "reject"]
            assert replies[0]["source"] == "demo"
            assert lines[3].startswith(f"{replies[2]['id']}|{replies[2]['content']}|")
    assert query_ledger(directory, "SELECT count(*) FROM decisions") == [(6,)]
