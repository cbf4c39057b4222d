"""scripts/ensure_venv.sh, which gives `make run` and `make test` their Python, whatever `python3` is."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from tests.helpers import PROJECT_ROOT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The script needs a POSIX shell.")

PYTHON_VERSION = sysconfig.get_python_version()
BASE_INTERPRETER = Path(sys._base_executable)


@pytest.fixture
def checkout(tmp_path):
    """A directory with a .python-version, next to a bin/ that contains no Python and no uv."""
    (tmp_path / "bin").mkdir()
    for program in ("cat", "grep", "rm", "sh", "tr"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    (tmp_path / "my checkout").mkdir()
    (tmp_path / "my checkout/.python-version").write_text(f"{PYTHON_VERSION}\n")
    return tmp_path / "my checkout"


def add_program(checkout, name, script):
    path = checkout.parent / "bin" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def run_script(checkout, **variables):
    environment = {"PATH": str(checkout.parent / "bin"), **variables}
    command = ["sh", PROJECT_ROOT / "scripts/ensure_venv.sh"]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, encoding="utf-8", timeout=300)


def get_pip_version(checkout):
    return subprocess.check_output([checkout / ".venv/bin/pip", "--version"], encoding="utf-8")


def test_the_python_version_is_the_same_in_every_file():
    version = (PROJECT_ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == f"=={version}.*"
    images = [
        line.split()[1] for line in (PROJECT_ROOT / "Dockerfile").read_text().splitlines() if line.startswith("FROM")
    ]
    assert images == [f"python:{version}", f"python:{version}-slim"]


def test_a_broken_shim_is_skipped_and_a_current_environment_is_kept(checkout):
    add_program(checkout, f"python{PYTHON_VERSION}", "exit 127")
    add_program(checkout, "python3", f'exec "{BASE_INTERPRETER}" "$@"')
    assert run_script(checkout).returncode == 0
    assert f"(python {PYTHON_VERSION})" in get_pip_version(checkout)

    (checkout / ".venv/.run").touch()
    add_program(checkout, "python3", "exit 127")
    assert run_script(checkout).returncode == 0
    assert (checkout / ".venv/.run").exists()


def test_the_environment_of_a_moved_checkout_is_rebuilt(checkout):
    assert run_script(checkout, PYTHON=str(BASE_INTERPRETER)).returncode == 0
    checkout = checkout.rename(checkout.with_name("moved"))
    assert run_script(checkout, PYTHON=str(BASE_INTERPRETER)).returncode == 0
    assert "moved" in get_pip_version(checkout)


def test_an_environment_whose_interpreter_was_removed_is_rebuilt(checkout):
    (checkout / ".venv/bin").mkdir(parents=True)
    (checkout / ".venv/bin/python").symlink_to("removed-python")
    (checkout / ".venv/.run").touch()
    assert run_script(checkout, PYTHON=str(BASE_INTERPRETER)).returncode == 0
    assert f"(python {PYTHON_VERSION})" in get_pip_version(checkout)
    assert not (checkout / ".venv/.run").exists()


def test_uv_installs_python_when_the_machine_has_none(checkout):
    # A download needs the network, so this uv only finds an interpreter after it was asked to install one.
    script = f"""
        case "$*" in
            "python install "*" {PYTHON_VERSION}") : >../installed ;;
            "python find "*" {PYTHON_VERSION}") [ -f ../installed ] && echo "{BASE_INTERPRETER}" ;;
            *) exit 2 ;;
        esac"""
    add_program(checkout, "uv", script)
    assert run_script(checkout).returncode == 0
    assert f"(python {PYTHON_VERSION})" in get_pip_version(checkout)


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed.")
def test_uv_finds_a_python_that_is_not_on_path(checkout):
    (checkout.parent / "bin/uv").symlink_to(shutil.which("uv"))
    name = f"cpython-{sys.version.split()[0]}-{sys.platform}-{os.uname().machine}-gnu"
    install_directory = checkout.parent / "uv-pythons"
    (install_directory / name / "bin").mkdir(parents=True)
    (install_directory / name / f"bin/python{PYTHON_VERSION}").symlink_to(BASE_INTERPRETER)
    variables = {"UV_PYTHON_INSTALL_DIR": str(install_directory), "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    process = run_script(checkout, **variables)
    assert process.returncode == 0, process.stderr
    assert f"(python {PYTHON_VERSION})" in get_pip_version(checkout)


def test_with_only_another_python_it_names_what_to_install_and_deletes_nothing(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    add_program(checkout, "python3", f'exec "{BASE_INTERPRETER}" "$@"')
    subprocess.run([BASE_INTERPRETER, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    process = run_script(checkout)
    assert process.returncode == 1
    assert "needs Python 3.99" in process.stderr and "docs.astral.sh/uv" in process.stderr
    assert (checkout / ".venv/pyvenv.cfg").exists()
