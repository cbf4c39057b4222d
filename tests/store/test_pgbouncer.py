from concurrent.futures import ThreadPoolExecutor

import pytest

from panguan import Panguan
from panguan.database import Database
from panguan.errors import Unavailable
from tests.helpers import PASSING_TEXT, run_cli
from tests.servers import query_postgres, run_pgbouncer

pytestmark = pytest.mark.full


@pytest.fixture
def pooled_url(postgres):
    url = postgres.create_database()
    query_postgres(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with run_pgbouncer(postgres) as port:
        yield url.replace(f":{postgres.port}/", f":{port}/")


def test_decisions_reviews_and_backups_work_behind_the_pooler(pooled_url, tmp_path):
    config = f"database: {{url: '{pooled_url}'}}\nevaluation: {{risk_words: [赌博]}}"
    (tmp_path / "config.yaml").write_text(config, encoding="utf-8")
    with Panguan.from_config(tmp_path / "config.yaml") as service, ThreadPoolExecutor(8) as pool:

        def judge_and_review(_):
            service.judge(PASSING_TEXT)
            service.review(service.judge("赌博").id, "pass", "确认")

        list(pool.map(judge_and_review, range(40)))
    counts = "SELECT (SELECT count(*) FROM decisions), (SELECT count(*) FROM reviews)"
    assert query_postgres(pooled_url, counts) == [(80, 40)]
    assert run_cli(tmp_path, "ledger", "backup", tmp_path / "backup.db").exit_code == 0


def test_settings_apply_to_each_transaction_and_not_to_other_clients(pooled_url, tmp_path):
    query = "SELECT current_setting('lock_timeout'), current_setting('synchronous_commit')"
    database = Database(pooled_url, tmp_path, busy_seconds=2)
    for _ in range(6):
        assert database.write(lambda connection: connection.exec_driver_sql(query).one()) == ("2s", "on")
        assert query_postgres(pooled_url, query) == [("0", "off")]
    database.close()


def test_a_disconnect_at_the_start_of_a_transaction_is_an_outage(pooled_url, tmp_path):
    database = Database(pooled_url, tmp_path)

    def query_after_disconnect(connection):
        connection.connection.dbapi_connection.close()
        with connection.begin():
            connection.exec_driver_sql("SELECT 1")

    with pytest.raises(Unavailable):
        database.read(query_after_disconnect)
    assert database.read(lambda connection: connection.exec_driver_sql("SELECT 1").scalar()) == 1
    database.close()
