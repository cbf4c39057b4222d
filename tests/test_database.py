import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from panguan.database import SCHEMA_REVISION, Database, metadata, run_migrations, secrets
from panguan.errors import Conflict, PolicyError, Unavailable
from panguan.models import Subject
from tests.helpers import PASSING_TEXT, commit_together, evaluate_subjects, query_ledger


def test_migrations_produce_the_schema_of_a_new_ledger(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/migrated.db")
    with engine.begin() as connection:
        run_migrations(connection)
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, metadata)) == (SCHEMA_REVISION, [])
    engine.dispose()


def test_every_connection_syncs_its_commits(make_service):
    query = sa.text("SELECT * FROM pragma_journal_mode, pragma_synchronous")
    assert make_service().database.read(lambda connection: connection.execute(query).one()) == ("wal", 2)


@pytest.mark.parametrize("error", [Conflict("taken"), RuntimeError("a bug")])
def test_failing_unit_is_rolled_back_and_the_other_units_commit(make_service, error):
    service = make_service()
    pending_decisions = evaluate_subjects(service, map(Subject, "甲乙丙"))

    def write_then_fail(connection, decision_id):
        connection.execute(secrets.insert().values(name="half", value="done"))
        raise error

    pending_decisions[1].writes.append(write_then_fail)
    first, failed, third = commit_together(service, pending_decisions)
    assert failed is error
    assert [service.decision(decision.id).content for decision in (first, third)] == ["甲", "丙"]
    query = "SELECT content FROM decisions UNION ALL SELECT value FROM secrets WHERE name = 'half'"
    assert service.database.read(lambda connection: sorted(connection.scalars(sa.text(query)))) == ["丙", "甲"]


def test_concurrent_callers_share_commits_and_each_gets_the_correct_id(make_service):
    service, group_sizes = make_service(), []
    barrier = threading.Barrier(16)
    service.database.on_commit = lambda units: group_sizes.append(len(units))

    def judge_text(number):
        barrier.wait()
        return service.judge(f"第{number}条")

    with ThreadPoolExecutor(16) as pool:
        decisions = list(pool.map(judge_text, range(160)))
    assert [service.decision(decision.id).content for decision in decisions] == [
        f"第{number}条" for number in range(160)
    ]
    assert sum(group_sizes) == 160 > len(group_sizes)


def test_open_read_transaction_does_not_block_a_commit(make_service, tmp_path):
    service = make_service()
    with closing(sqlite3.connect(tmp_path / "decisions.db")) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM decisions").fetchall() == [(0,)]
        assert service.judge(PASSING_TEXT).id == 1


def test_new_ledger_file_has_no_permissions_for_other_users(tmp_path):
    with closing(Database("sqlite:///decisions.db", tmp_path)):
        assert {path.stat().st_mode & 0o007 for path in tmp_path.glob("decisions.db*")} == {0}


def test_database_with_a_conflicting_table_is_refused(tmp_path):
    query_ledger(tmp_path, "CREATE TABLE decisions (mine)")
    with pytest.raises(PolicyError, match="not Panguan's"):
        Database("sqlite:///decisions.db", tmp_path)


def test_ledger_from_a_later_release_is_refused(tmp_path):
    Database("sqlite:///decisions.db", tmp_path).close()
    query_ledger(tmp_path, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PolicyError, match="later Panguan"):
        Database("sqlite:///decisions.db", tmp_path)


@pytest.mark.parametrize("url", ["mysql://user:secret@host/db", "secret", "sqlite://", "sqlite:///:memory:"])
def test_invalid_url_is_refused_without_being_quoted(tmp_path, url):
    with pytest.raises(PolicyError, match="url must be") as exc_info:
        Database(url, tmp_path)
    assert "secret" not in exc_info.value.message


@pytest.mark.full
def test_postgres_timeout_applies_to_writes_but_not_to_searches_or_when_disabled(postgres, tmp_path):
    def run_slow_statement(connection):
        connection.exec_driver_sql("SELECT pg_sleep(1.6)")

    with closing(Database(postgres.create_schema(), tmp_path, busy_seconds=0.1)) as database:
        database.read(run_slow_statement)
        database.write(run_slow_statement, disable_timeout=True)
        # The same pooled connection has its default timeout again, which is busy_seconds + 1.
        with pytest.raises(Unavailable, match="timed out"):
            database.write(run_slow_statement)
