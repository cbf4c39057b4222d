import json
import subprocess
import sys

import pytest

from panguan import Panguan, PanguanError
from tests.helpers import PASSING_TEXT, PROJECT_ROOT, REJECTED_TEXT, SAMPLE_CONFIG, run_cli, write_files


@pytest.fixture
def directory(tmp_path):
    return write_files(tmp_path, SAMPLE_CONFIG + "facts: {amount: {type: number}}").parent


def test_judge_highlights_hits_and_explain_reads_them_back(directory):
    judged = run_cli(directory, "judge", REJECTED_TEXT)
    assert (judged.exit_code, judged.output.split()[0]) == (0, "REJECT")
    assert "沉迷⟦赌博⟧" in judged.output
    assert set(judged.output.splitlines()) < set(run_cli(directory, "explain", 1).output.splitlines())
    assert json.loads(run_cli(directory, "explain", 1, "--json").output)["hit_risk_words"] == ["赌博"]


def test_judge_reads_standard_input_in_gbk(directory):
    assert (
        json.loads(run_cli(directory, "judge", "-", "--json", stdin=PASSING_TEXT.encode("gbk")).output)["total_score"]
        == 88
    )


def test_text_cannot_drive_the_terminal(directory):
    output = run_cli(directory, "judge", "\x1b[2J[bold]a[/x]:smile:\r").output
    assert "[2J[bold]a[/x]:smile:" in output
    assert not {"\x1b", "\r"} & set(output)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["judge"], "Give a TEXT"),
        (["judge", "a", "--policy", "moderatoin"], 'Did you mean "moderation"?'),
        (["judge", "--facts", "{"], "not valid JSON"),
        (["judge", "\udcff"], "not valid Unicode"),
        (["explain", "7"], "No decision has the id 7"),
        (["keys", "revoke", "nobody"], "No key is named"),
        (["init"], "exists"),
    ],
)
def test_bad_input_exits_2_with_its_cause(directory, arguments, cause):
    result = run_cli(directory, *arguments)
    assert result.exit_code == 2
    assert cause in result.output


def test_init_writes_a_config_that_works(tmp_path):
    assert run_cli(tmp_path, "init").exit_code == 0
    assert (tmp_path / "policies/moderation.yaml").exists()
    assert json.loads(run_cli(tmp_path, "judge", "--topic", "修仙逆袭", "--json").output)["decision"] == "pass"


def test_key_is_shown_once_and_can_be_rotated(directory):
    first = json.loads(run_cli(directory, "keys", "add", "前端", "--role", "judge", "--json").output)["key"]
    assert run_cli(directory, "keys", "add", "前端").exit_code == 2
    second = json.loads(run_cli(directory, "keys", "rotate", "前端", "--json").output)["key"]
    listed = run_cli(directory, "keys", "list").output
    assert "前端" in listed
    assert first != second
    assert second not in listed


@pytest.mark.parametrize(
    ("section", "advice"),
    [
        ("server: {prot: 1}", 'config.yaml:6: unknown key "server.prot". Did you mean "port"?'),
        ("server: {cors_origins: ['*']}", "no wildcard"),
        ("database: {url: '${PANGUAN_UNSET}'}", "PANGUAN_UNSET is not set"),
        ("llm: {base_url: hush, api_key: hush}", "llm.base_url"),
    ],
)
def test_bad_setting_is_named_without_its_secret(tmp_path, section, advice):
    result = run_cli(write_files(tmp_path, SAMPLE_CONFIG + section).parent, "judge", "a")
    assert (result.exit_code, advice in result.output, "hush" in result.output) == (2, True, False)


@pytest.mark.parametrize(
    "fields", [{"facts": {"amount": float("nan")}}, {"facts": {"amount": object()}}, {"contnt": "a"}]
)
def test_python_callers_are_checked_like_http_ones(directory, fields):
    with Panguan.from_config(directory / "config.yaml") as service, pytest.raises(PanguanError) as error:
        service.judge(**fields)
    assert error.value.status == 422


def test_registering_the_commands_imports_nothing_that_gevent_must_patch_first():
    code = "import sys, panguan.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT_ROOT, text=True).split()
    assert "panguan.cli.commands.serve" in modules
    assert not {"panguan.service", "panguan.settings", "ssl", "sqlalchemy", "requests"} & set(modules)
