from panguan.database import sessions
from panguan.store.session_entities import SessionEntityStore
from tests.store.review_helpers import execute_statement


def test_a_claimed_session_can_be_claimed_again_only_by_force(open_ledger):
    service = open_ledger()
    store = SessionEntityStore(service.database, "world")
    store.create_session("key", "local", {})
    execute_statement(service, sessions.update().values(state='{"claimed": false, "about": {"name": "\\u0000"}}'))
    header, _ = store.load_session("key")
    assert [store.claim_session(header, force) for force in (False, False, True)] == [True, False, True]
