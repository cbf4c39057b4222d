"""Writes the contract fixtures again, by running the released commit with the libraries that it locked.

    python -m tests.contract.write_fixtures [--python 3.11]

It needs git, uv, the package index and PostgreSQL. Keys, ids and times differ on each run.
"""

import argparse
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.contract.comparison import find_differences
from tests.contract.history import write_history
from tests.contract.installation import REPOSITORY_ROOT, Installation
from tests.contract.release import FIXTURE_DIRECTORY, RELEASE_COMMIT, restore_workspace, run_scenario
from tests.contract.scenarios import SCENARIOS
from tests.contract.surface import SURFACES
from tests.contract.upstream import run_upstream
from tests.servers import Postgres


def install_release(output_directory, python):
    source = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=REPOSITORY_ROOT)
    with tarfile.open(fileobj=io.BytesIO(source)) as archive:
        archive.extractall(output_directory)
    interpreter = output_directory / ".venv/bin/python"
    subprocess.run(["uv", "venv", "--quiet", "--python", python], cwd=output_directory, check=True)
    options = ["--quiet", "--compile-bytecode", "--python", interpreter, "--constraint", "requirements-dev.txt"]
    subprocess.run(["uv", "pip", "install", *options, "-e", ".[train,postgres]"], cwd=output_directory, check=True)
    return Installation(output_directory, interpreter, output_directory)


def write_surfaces(release, temp_directory):
    entries_by_surface = {"yaml_keys": release.run_probe("release_yaml_keys")}
    for name, describe_surface in SURFACES.items():
        entries_by_surface[name] = describe_surface(
            replace(release, directory=Path(tempfile.mkdtemp(dir=temp_directory)))
        )
    for name, entries in entries_by_surface.items():
        (FIXTURE_DIRECTORY / f"{name}.txt").write_text(
            "".join(f"{entry}\n" for entry in sorted(entries)), encoding="utf-8"
        )


def write_workspace(release, output_directory, postgres):
    installation = replace(release, directory=output_directory / "workspace")
    installation.directory.mkdir(parents=True)
    installation.postgres_url = postgres and postgres.create_database()
    with run_upstream() as upstream:
        state = write_history(installation, upstream)
    state["written_at"] = f"{datetime.now(UTC) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
    empty_tables = [table for table, rows in installation.read_tables().items() if not rows]
    assert not empty_tables, f"The history wrote no row in {empty_tables}."
    write_json(output_directory / "state.json", state)
    if postgres:
        postgres.dump_database(installation.postgres_url, output_directory / "ledger.sql")


def record_scenario(scenario_name, release, fixture_directory, postgres):
    """Runs the scenario on two copies: an observation that differs between them cannot be part of a contract."""
    runs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as temp_directory:
            copy_directory = shutil.copytree(fixture_directory, Path(temp_directory, "copy"))
            runs.append(run_scenario(scenario_name, *restore_workspace(release, copy_directory, postgres)))
    differences = list(find_differences(*runs))
    assert not differences, "\n".join([f"{scenario_name} is not deterministic:", *differences])
    write_json(fixture_directory / "expected" / f"{scenario_name}.json", runs[0])


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1), encoding="utf-8")


def write_archive(database_name, source_directory):
    def remove_owner(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(FIXTURE_DIRECTORY / f"{database_name}.tar.xz", "w:xz") as archive:
        for path in sorted(source_directory.iterdir()):
            archive.add(path, path.name, filter=remove_owner)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default="3.11", help="the release's interpreter: a version or a path")
    python = parser.parse_args().python
    FIXTURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temp_name, closing(Postgres()) as postgres_server:
        temp_directory = Path(temp_name)
        release = install_release(temp_directory / "release", python)
        write_surfaces(release, temp_directory)
        for database_name, postgres in (("sqlite", None), ("postgresql", postgres_server)):
            fixture_directory = temp_directory / database_name
            write_workspace(release, fixture_directory, postgres)
            (fixture_directory / "server.log").unlink()
            for scenario_name in SCENARIOS:
                record_scenario(scenario_name, release, fixture_directory, postgres)
            write_archive(database_name, fixture_directory)
            print(f"Wrote {database_name}.tar.xz")


if __name__ == "__main__":
    main()
