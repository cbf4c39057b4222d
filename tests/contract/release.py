"""The fixtures of the released commit, and how to open a copy of them."""

import json
import tarfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tests.contract.installation import CONTRACT_DIRECTORY
from tests.contract.scenarios import SCENARIOS
from tests.contract.upstream import run_upstream

RELEASE_COMMIT = "97fe641"
FIXTURE_DIRECTORY = CONTRACT_DIRECTORY / "fixtures" / RELEASE_COMMIT
# Deadlines in Unix seconds: expiry of sessions, idempotency keys and claims, and a webhook's next delivery.
_DEADLINE_COLUMNS = {
    "sessions": "expires_at",
    "idempotency": "expires_at",
    "queue": "claimed_until",
    "deliveries": "due_at",
}


def read_surface(surface_name):
    return set((FIXTURE_DIRECTORY / f"{surface_name}.txt").read_text(encoding="utf-8").splitlines())


def extract_archive(database_name, output_directory):
    """Extracts workspace/, state.json, expected/SCENARIO.json and, for PostgreSQL, ledger.sql."""
    with tarfile.open(FIXTURE_DIRECTORY / f"{database_name}.tar.xz") as archive:
        archive.extractall(output_directory)


def restore_workspace(installation, fixture_directory, postgres=None):
    """Returns `installation` in the workspace under `fixture_directory`, with its ledger, and the history's state."""
    installation = replace(installation, directory=fixture_directory / "workspace")
    if postgres:
        installation.postgres_url = postgres.create_database(fixture_directory / "ledger.sql")
    state = json.loads((fixture_directory / "state.json").read_bytes())
    # Postponing each deadline keeps the stored state in force on any later date, and for an hour of testing.
    delay_seconds = time.time() - datetime.fromisoformat(state["written_at"]).timestamp() + 3600
    for table, column in _DEADLINE_COLUMNS.items():
        installation.execute_sql(f"UPDATE {table} SET {column} = {column} + {delay_seconds}")
    # A token budget counts by UTC day, and a test may run past midnight.
    for day in (datetime.now(UTC).date() + timedelta(days) for days in (0, 1)):
        installation.execute_sql(
            f"INSERT INTO token_use (caller, day, tokens) SELECT caller, '{day}', max(tokens) FROM token_use"
            " GROUP BY caller ON CONFLICT DO NOTHING"
        )
    return installation, state


def run_scenario(scenario_name, installation, state):
    """Returns the scenario's observations by name."""
    with run_upstream() as upstream:
        pairs = list(SCENARIOS[scenario_name](replace(installation, variables=upstream.variables), upstream, state))
    observations = dict(pairs)
    assert len(observations) == len(pairs), f"Two observations of {scenario_name} have the same name."
    return observations
