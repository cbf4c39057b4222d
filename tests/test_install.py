"""The wheel contains all that Panguan needs, and declares every package that it imports."""

import json
import os
import re
import subprocess
import sys
import venv

import pytest
import requests

from tests.helpers import PROJECT_ROOT, REJECTED_TEXT, ServerProcess

pytestmark = pytest.mark.full


def run_command(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=900)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """The scripts directory of a new environment that has the wheel, built from the sdist, and no extra."""
    directory = tmp_path_factory.mktemp("install")
    run_command(sys.executable, "-m", "build", "--outdir", directory, PROJECT_ROOT, cwd=directory)
    venv.create(directory / "env", with_pip=True)
    scripts = directory / "env" / ("Scripts" if os.name == "nt" else "bin")
    # Only wheels, as on a machine with no compiler.
    options = ["--only-binary", ":all:", "--no-compile", "--constraint", PROJECT_ROOT / "requirements.txt"]
    run_command(scripts / "python", "-m", "pip", "install", *options, *directory.glob("*.whl"), cwd=directory)
    return scripts


def test_every_module_imports_but_those_of_an_extra(scripts, tmp_path):
    code = """
import importlib, pkgutil, panguan
for module in pkgutil.walk_packages(panguan.__path__, "panguan."):
    if not module.name.startswith(("panguan.__main__", "panguan.store.migrations")):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            print(error.name)
"""
    assert set(run_command(scripts / "python", "-c", code, cwd=tmp_path).split()) <= {"scipy", "sklearn"}


def test_it_judges_in_an_empty_directory(scripts, tmp_path):
    decision = json.loads(run_command(scripts / "panguan", "judge", "--json", "一起来贝者博吧", cwd=tmp_path))
    assert (decision["decision"], decision["hit_risk_words"]) == ("reject", ["赌博"])
    assert (tmp_path / "decisions.db").exists()


def test_a_git_url_installs_outside_the_checkout_and_judges(tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    run_command(tmp_path / "env/bin/pip", "install", "--no-compile", f"git+{PROJECT_ROOT.as_uri()}", cwd=tmp_path)
    decision = json.loads(run_command(tmp_path / "env/bin/panguan", "judge", "--json", "一起来dubo吧", cwd=tmp_path))
    assert (decision["decision"], decision["hit_risk_words"]) == ("reject", ["赌博"])


def test_init_writes_every_shipped_policy_and_their_cases_pass(scripts, tmp_path):
    def read_policy_files(directory):
        files = [directory / "config.yaml", *directory.glob("policies/**/*.*")]
        return {file.relative_to(directory): file.read_bytes() for file in files}

    run_command(scripts / "panguan", "init", cwd=tmp_path)
    assert read_policy_files(tmp_path) == read_policy_files(PROJECT_ROOT)
    report = json.loads(run_command(scripts / "panguan", "test", "--json", cwd=tmp_path))
    assert report["ok"] and report["passed"]


def test_it_serves_the_api_and_the_console(scripts, tmp_path):
    command = [scripts / "panguan", "serve", "--port=0"]
    with ServerProcess(tmp_path / "config.yaml", command=command, env={"PYTHONPATH": ""}) as server:
        assert str(scripts.parent) in server.output
        reply = requests.post(f"{server.url}/api/judge", json={"content": REJECTED_TEXT}, timeout=60)
        assert reply.json()["decision"] == "reject"
        home = requests.get(server.url, timeout=60)
        paths = set(re.findall(r'(?:href|src)="(/[^"]*)"', home.text))
        assert any(".css" in path for path in paths) and "/dashboard" in paths
        statuses = {path: requests.get(server.url + path, timeout=60).status_code for path in paths}
        assert statuses == dict.fromkeys(paths, 200)
