import random

import pytest
import sqlalchemy as sa

from panguan.database import decisions
from panguan.store import ledger_search
from panguan.store.records import Filter, PageQuery
from panguan.timestamps import format_timestamp
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG
from tests.store.review_helpers import execute_statement, judge_as_caller

SUBJECTS = [
    *({"content": text} for text in (PASSING_TEXT, REVIEW_TEXT, REJECTED_TEXT, "100% Sure_\0尾巴")),
    {"policy": "other", "content": "刷单返利", "stage": "input"},
    {"policy": "other", "facts": {"amount": 9999, "memo": 'a "quote"'}},
]
FILTER_VALUES = {
    "decision": ["pass", "review", "reject"],
    "action": ["block", "escalate", "mask"],
    "policy": ["default", "other", "absent"],
    "stage": ["input", "output"],
    "caller": ["a", "b", "absent\0"],
    "rule": ["risk_words", "score", "ads", "absent\0"],
    "user_id": ["u1", "u2"],
    "trace_id": ["t1", "absent"],
    "q": ["修仙", "0% sure_", "%", "尾巴", '"quote"', "没有"],
    "since": [format_timestamp(1000), format_timestamp(1030)],
    "until": [format_timestamp(1030), format_timestamp(1050)],
}


def matches_filter(record, name, value):
    match name:
        case "policy":
            return record.policy.name == value
        case "rule":
            return any(finding.rule == value for finding in record.findings)
        case "q":
            return value in f"{record.content} {record.input.get('facts', {}).get('memo')}".lower()
        case "since":
            return record.created_at >= value
        case "until":
            return record.created_at < value
    return getattr(record, name) == value


def test_any_filter_pages_through_exactly_what_matches(open_ledger, monkeypatch):
    monkeypatch.setattr(ledger_search, "_ROWS_PER_READ", 17)
    service, rng = open_ledger(), random.Random(5)
    for decision_id in range(1, 61):
        ids = {"user_id": rng.choice(["u1", "u2", None]), "trace_id": rng.choice(["t1", None])}
        judge_as_caller(service, rng.choice("ab"), **rng.choice(SUBJECTS), **ids)
        # Ids are only approximately ordered by time.
        created_at = format_timestamp(1000 + decision_id + rng.randint(-3, 3))
        update = decisions.update().where(decisions.c.id == decision_id)
        execute_statement(service, update.values(created_at=created_at))
    records, all_records = service.records, [service.decision(decision_id) for decision_id in range(1, 61)]
    nonempty_count = 0
    for _ in range(150):
        filters = {
            name: rng.choice(FILTER_VALUES[name]) for name in rng.sample(sorted(FILTER_VALUES), rng.randint(0, 3))
        }
        if rng.random() < 0.2:
            filters["user_id"] = "u1"
        matches = [record for record in all_records if all(matches_filter(record, *item) for item in filters.items())]
        pages = records.create_search(Filter(**filters)).iter_pages([decisions.c.id], 7, newest_first=False)
        scanned_ids = [row[0] for rows in pages for row in rows]
        assert scanned_ids == [record.id for record in matches]
        only_caller, limit, cursor, pages = rng.choice([None, "a"]), rng.choice([3, 20]), None, []
        while cursor or not pages:
            page = records.get_page(PageQuery(**filters, limit=limit, cursor=cursor), only_caller)
            pages.append([record.id for record in page.items])
            cursor = page.next_cursor
        expected = [record.id for record in reversed(matches) if only_caller in (None, record.caller)]
        assert pages == [expected[start : start + limit] for start in range(0, len(expected) or 1, limit)], filters
        nonempty_count += bool(matches)
    assert nonempty_count > 60


def count_sqlite_instructions(service, query):
    instructions = []

    def install_counter(connection, cursor, *_):
        cursor.connection.set_progress_handler(lambda: instructions.append(None), 1)

    sa.event.listen(sa.Engine, "before_cursor_execute", install_counter)
    try:
        assert len(service.records.get_page(query).items) == query.limit
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", install_counter)
    return len(instructions)


@pytest.mark.sqlite
@pytest.mark.parametrize("filters", [{"decision": "reject"}, {"rule": "risk_words"}, {"user_id": "u1"}])
def test_a_filtered_page_costs_the_same_in_a_larger_ledger(make_service, filters):
    service, instruction_counts = make_service(SAMPLE_CONFIG), []
    for row_count in (50, 950):
        service.judge_batch([{"content": REJECTED_TEXT, "user_id": "u1"}] * row_count)
        instruction_counts.append(count_sqlite_instructions(service, PageQuery(**filters, limit=20)))
    assert 0 < instruction_counts[1] < 2 * instruction_counts[0]


def test_an_id_that_looks_like_personal_data_is_still_found(open_ledger):
    service = open_ledger()
    service.judge(PASSING_TEXT, user_id="13812345678")
    [record] = service.records.get_page(PageQuery(user_id="13812345678")).items
    assert record.user_id.startswith("hash:")
