"""Fixtures for every test. All are real: a directory, a SQLite file, a Flask app, a server process."""

import pytest

from panguan import Panguan, RuleEngine
from panguan.web.app import create_app
from tests.helpers import SAMPLE_CONFIG, LedgerDatabases, ServerProcess, write_files
from tests.mock_llm import MockLLMServer
from tests.servers import Postgres
from tests.store.review_helpers import OTHER_POLICY

# These tests publish by saving a file, read the SQLite file or use its SQL dialect.
_NEED_SQLITE = {
    "test_a_changed_document_is_reloaded_and_binds_the_model",
    "test_a_running_session_takes_new_rules_and_keeps_its_values",
    "test_a_token_confirms_its_own_call_once",
    "test_a_token_expires",
    "test_it_fails_closed_when_the_ledger_does",
}


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Put each test's ledger on a throwaway PostgreSQL.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: is about the SQLite file, so --postgres leaves it there")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session", autouse=True)
def _select_ledger_database(request):
    if request.config.getoption("--postgres"):
        LedgerDatabases.postgres = request.getfixturevalue("postgres")


@pytest.fixture(autouse=True)
def _apply_sqlite_marker(request, monkeypatch):
    if LedgerDatabases.postgres and request.node.originalname in _NEED_SQLITE:
        pytest.skip("It needs SQLite.")
    if request.node.get_closest_marker("sqlite"):
        monkeypatch.setattr(LedgerDatabases, "postgres", None)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.full)])
def either_database(request, monkeypatch):
    """Runs a test on SQLite, and with `-m full` on PostgreSQL."""
    if request.param == "postgresql":
        monkeypatch.setattr(LedgerDatabases, "postgres", request.getfixturevalue("postgres"))


@pytest.fixture(autouse=True)
def _clear_environment(monkeypatch):
    for name in ("LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL", "PANGUAN_CONFIG", "PANGUAN_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def mock_llm():
    with MockLLMServer() as mock:
        yield mock


@pytest.fixture
def make_engine(tmp_path):
    """make_engine(yaml, {"words/a.txt": ...})"""
    return lambda policy=SAMPLE_CONFIG, files=None: RuleEngine.from_file(write_files(tmp_path, policy, files))


@pytest.fixture
def make_service(tmp_path):
    """make_service(config, {"policies/x.yaml": ...}, model=mock). With no config, it opens the last one again."""
    instances = []

    def create_service(config=None, files=None, model=None):
        path = tmp_path / "config.yaml"
        if config is not None or not path.exists():
            write_files(tmp_path, config or SAMPLE_CONFIG, files, model)
        instances.append(Panguan.from_config(path))
        return instances[-1]

    yield create_service
    for service in instances:
        service.close()


@pytest.fixture
def make_client(make_service):
    """Like make_service, as a Flask test client. `client.service` is the service behind it."""

    def create_client(*args, **kwargs):
        service = make_service(*args, **kwargs)
        client = create_app(service).test_client()
        client.service = service
        return client

    return create_client


@pytest.fixture
def make_server(tmp_path):
    """Like make_service, as `panguan serve` in a process of its own."""
    instances = []

    def start_server(config=None, files=None, model=None, **options):
        path = tmp_path / "config.yaml"
        if config is not None or not path.exists():
            write_files(tmp_path, config or SAMPLE_CONFIG, files, model)
        instances.append(ServerProcess(path, **options))
        return instances[-1]

    yield start_server
    for server in instances:
        server.kill()


@pytest.fixture
def open_ledger(either_database, make_service):
    """open_ledger(extra_yaml) returns a service. Each further call opens the same ledger, as another worker would."""
    return lambda extra_yaml="": make_service(SAMPLE_CONFIG + extra_yaml, {"policies/other.yaml": OTHER_POLICY})
