"""This checkout opens the working directory that the release wrote, and behaves there as the release does."""

import json

import pytest

from tests.contract.comparison import find_differences, find_missing_rows
from tests.contract.installation import Installation
from tests.contract.release import extract_archive, restore_workspace, run_scenario
from tests.contract.scenarios import SCENARIOS
from tests.contract.upstream import run_upstream


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.full)])
def workspace(request, tmp_path):
    extract_archive(request.param, tmp_path)
    postgres = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    return restore_workspace(Installation(tmp_path), tmp_path, postgres)


def assert_scenario_unchanged(scenario_name, installation, state):
    expected = json.loads((installation.directory.parent / "expected" / f"{scenario_name}.json").read_bytes())
    assert expected
    assert list(find_differences(expected, run_scenario(scenario_name, installation, state))) == []


def read_policy_files(directory):
    paths = [directory / "config.yaml", *directory.glob("policies/**/*.*"), *directory.glob("models/*")]
    return {path: path.read_bytes() for path in paths}


def test_stored_state_reads_back_whole_and_replays(workspace):
    installation, state = workspace
    tables, files = installation.read_tables(), read_policy_files(installation.directory)
    assert tables and all(tables.values())

    assert_scenario_unchanged("stored_state", installation, state)

    assert list(find_missing_rows(tables, installation.read_tables())) == []
    assert read_policy_files(installation.directory) == files


@pytest.mark.parametrize("scenario_name", [name for name in SCENARIOS if name != "stored_state"])
def test_scenario_gives_the_released_results(workspace, scenario_name):
    assert_scenario_unchanged(scenario_name, *workspace)


@pytest.mark.full
def test_released_sqlite_ledger_moves_to_postgresql_whole(tmp_path, postgres):
    extract_archive("sqlite", tmp_path)
    installation, state = restore_workspace(Installation(tmp_path), tmp_path)
    url = postgres.create_database()
    with run_upstream() as upstream:
        installation.variables = upstream.variables
        installation.run_command("ledger", "move", url)
    installation.postgres_url = url
    assert_scenario_unchanged("resumed_state", installation, state)
