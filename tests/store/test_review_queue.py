from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from panguan.auth import Caller, RequestContext
from panguan.database import queue
from panguan.errors import Conflict, InvalidInput, NotFound
from panguan.models import Subject
from panguan.store.records import PageQuery
from panguan.store.review_queue import QueueFilter, QueueQuery, ReviewRequest
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT
from tests.store.review_helpers import execute_statement, judge_as_caller

PASS_REVIEW = ReviewRequest("pass", "没问题")


def list_queued_items(service, **query):
    return [(item.decision_id, item.kind) for item in service.store.review_queue.get_page(QueueQuery(**query)).items]


def test_escalations_and_tickets_are_queued_and_confirmations_are_not(open_ledger):
    service = open_ledger()
    for text in (PASSING_TEXT, REVIEW_TEXT, REJECTED_TEXT):
        service.judge(text)
    for amount in (5000, 9999):
        service.judge(policy="other", facts={"amount": amount})
    assert list_queued_items(service) == [(2, "escalation"), (5, "ticket")]
    assert list_queued_items(service, policy="other") == list_queued_items(service, kind="ticket") == [(5, "ticket")]
    first_page = service.store.review_queue.get_page(QueueQuery(limit=1))
    assert list_queued_items(service, cursor=first_page.next_cursor) == [(5, "ticket")]
    filters = QueueFilter(cursor=first_page.items[0].cursor)
    assert service.store.review_queue.claim_next_item("ann", filters).decision_id == 5
    assert list_queued_items(service, claimed_by="ann") == [(5, "ticket")]


def test_only_passes_are_sampled(open_ledger):
    service = open_ledger("review: {sample_rate: 1}\n")
    service.judge(REJECTED_TEXT)
    assert service.judge(PASSING_TEXT).decision == "pass"
    assert list_queued_items(service) == [(2, "sample")]


def test_workers_never_claim_the_same_item(open_ledger):
    workers = [open_ledger(), open_ledger()]
    workers[0].judge_batch([{"content": REVIEW_TEXT}] * 20)
    with ThreadPoolExecutor(8) as pool:
        items = list(pool.map(lambda n: workers[n % 2].store.review_queue.claim_next_item(f"r{n % 3}"), range(24)))
    assert sorted(item.decision_id for item in items if item) == list(range(1, 21))


def test_a_claim_excludes_other_holders_until_it_is_released_or_expires(open_ledger):
    service = open_ledger()
    service.judge(REVIEW_TEXT)
    review_queue = service.store.review_queue
    review_queue.claim_item("ann", 1)
    review_decision = partial(review_queue.review_decision, request=PASS_REVIEW)
    for operation in (review_queue.claim_item, review_queue.release_claim, review_decision):
        with pytest.raises(Conflict, match="ann has claimed"):
            operation("bob", 1)
    review_queue.release_claim("ann", 1)
    assert review_queue.claim_next_item("bob").claimed_by == "bob"
    execute_statement(service, queue.update().values(claimed_until=queue.c.claimed_until - 601))
    assert review_queue.find_item(1).claimed_by is None
    assert review_queue.claim_next_item("ann#2").decision_id == 1
    assert review_decision("ann", 1, claim_holder="ann#2").reviews[0].reviewer == "ann"


@pytest.mark.parametrize("text", [REVIEW_TEXT, REJECTED_TEXT])
def test_only_one_concurrent_review_of_a_decision_succeeds(open_ledger, text):
    workers = [open_ledger(), open_ledger()]
    workers[0].judge_batch([{"content": text}] * 5)
    queues = [worker.store.review_queue for worker in workers]
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(queues[n % 2].review_decision, f"r{n}", n // 6 + 1, PASS_REVIEW) for n in range(30)]
    assert [future.exception().code for future in futures if future.exception()] == ["already_reviewed"] * 25
    assert [len(workers[0].decision(n).reviews) for n in range(1, 6)] == [1] * 5


def test_a_review_is_masked_and_keeps_the_original_verdict(open_ledger):
    service = open_ledger()
    service.judge(REVIEW_TEXT)
    with pytest.raises(InvalidInput):
        service.store.review_queue.review_decision("ann", 1, ReviewRequest("pass", " "))
    service.store.review_queue.review_decision("ann", 1, ReviewRequest("pass", "已致电 13812345678\0"))
    record = service.decision(1)
    assert (record.decision, record.final_decision, record.queued) == ("review", "pass", False)
    assert record.reviews[0].reason.startswith("已致电") and "13812345678" not in record.reviews[0].reason
    replacement = ReviewRequest("reject", "再看不行", replaces=record.reviews[0].id)
    record = service.store.review_queue.review_decision("bob", 1, replacement)
    assert (record.final_decision, [review.reviewer for review in record.reviews]) == ("reject", ["ann", "bob"])


def test_a_bulk_review_reports_failures_and_applies_the_other_reviews(open_ledger):
    service = open_ledger()
    service.judge_batch([{"content": REVIEW_TEXT}] * 15)
    service.store.review_queue.claim_item("bob", 2)
    result = service.store.review_queue.review_decisions("ann", [*range(1, 16), 1, 2**70], PASS_REVIEW)
    assert result.reviewed == [1, *range(3, 16)]
    assert [(error.decision_id, error.code) for error in result.refused] == [(2, "claimed"), (2**70, "not_found")]
    assert list_queued_items(service) == [(2, "escalation")]


def test_a_caller_appeals_its_own_rejection_once(open_ledger):
    service = open_ledger()
    judge_as_caller(service, "shop", content=REJECTED_TEXT)
    judge_as_caller(service, "shop", content=PASSING_TEXT)
    with pytest.raises(NotFound):
        service.store.review_queue.submit_appeal("rival", 1, "不服", "rival")
    with pytest.raises(Conflict, match="Only a rejection"):
        service.store.review_queue.submit_appeal("shop", 2, "不服", "shop")
    assert service.decision(2).objections == []
    assert service.store.review_queue.submit_appeal("shop", 1, "是反面教材", "shop").final_decision == "reject"
    item = service.store.review_queue.find_item(1)
    assert (item.kind, item.note) == ("appeal", "是反面教材")
    service.store.review_queue.review_decision("ann", 1, ReviewRequest("reject", "维持"))
    with pytest.raises(Conflict, match="appeal for decision 1 already exists"):
        service.store.review_queue.submit_appeal("shop", 1, "还是不服", "shop")


def test_a_withheld_draft_is_returned_to_its_caller_only_after_a_pass(open_ledger):
    service = open_ledger()
    pipeline = service.pipelines.create_pipeline(RequestContext(Caller("shop", "judge")), "default")
    pending = pipeline.evaluate_subject(Subject(REVIEW_TEXT))
    pending.details["held"] = "草稿"
    pipeline.commit_decisions(pending)
    records = service.records
    caller_records = [records.get_record(1, "shop"), *records.get_page(PageQuery(), "shop").items]
    caller_records += [
        service.store.review_queue.submit_complaint("shop", 1, "太慢", "shop"),
        *records.iter_records(records.create_search(PageQuery(), "shop")),
    ]
    assert [record.details for record in caller_records] == [{}] * 4
    service.store.review_queue.review_decision("ann", 1, PASS_REVIEW)
    assert records.get_record(1, "shop").details == {"held": "草稿"}
