"""The repositories that the request path uses, all on one database."""

from panguan.database import Database
from panguan.settings import Settings
from panguan.store.idempotency_keys import IdempotencyStore
from panguan.store.ledger_writer import LedgerWriter
from panguan.store.records import LedgerReader
from panguan.store.redaction import Redactor
from panguan.store.review_queue import ReviewQueue
from panguan.store.sessions import SessionStore
from panguan.store.token_budgets import TokenBudget


class Repositories:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.redactor = Redactor(database, settings.database.mask_personal_data)
        self.token_budgets = TokenBudget(database)
        self.ledger = LedgerWriter(database, self.redactor, self.token_budgets)
        self.records = LedgerReader(database, self.redactor)
        self.sessions = SessionStore(database, self.redactor)
        self.idempotency_keys = IdempotencyStore(database, self.redactor)
        self.review_queue = ReviewQueue(database, self.redactor, settings.review)
