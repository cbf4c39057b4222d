import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from panguan.errors import Conflict, InvalidInput
from panguan.llm_client import ModelError
from panguan.store.ledger_rows import decision_from_record
from panguan.store.records import PageQuery
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, SAMPLE_CONFIG, query_ledger, wait_until
from tests.mock_llm import SAMPLE_PLOT

PHONE = "13800138000"
PERSONAL_DATA_POLICY = f"""
lists: {{known: {{words: ['{PHONE}'], action: escalate}}}}
facts: {{phone: {{type: number}}, address: {{type: string}}, user_id: {{type: string}}, params: {{type: map}}}}
rules:
  - id: call
    when: phone > 0 && address != ""
    action: escalate
    reason: 回电 {{phone}}，寄往{{address}}
    set: {{to: '{{address}}'}}
"""


def read_stored_files(directory):
    files = [*directory.glob("decisions.db*"), *directory.glob("logs/*.log")]
    return b"".join(path.read_bytes() for path in files).decode("utf-8", "replace")


def test_public_query_reads_a_decision(make_service, tmp_path):
    decision = make_service().judge(REJECTED_TEXT)
    columns = "id, content, total_score, decision, hit_risk_words, hit_keywords, created_at"
    assert query_ledger(tmp_path, f"SELECT {columns} FROM decisions ORDER BY id DESC LIMIT 5") == [
        (decision.id, REJECTED_TEXT, 58.0, "reject", "赌博", "修仙,逆袭", decision.created_at)
    ]
    assert "命中风险词" in query_ledger(tmp_path, "SELECT findings FROM decisions")[0][0]


def test_any_decision_reads_back_unchanged(make_service):
    config = SAMPLE_CONFIG.replace("代开发票", "'a,b'") + "lists: {rude: {words: [笨蛋], action: mask, ticket: true}}"
    service, rng = make_service(config), random.Random(3)
    pieces = [PASSING_TEXT, "赌 博", "堵搏", "笨蛋", " a,b ", "😀", "\n", '"', "\\", "'); DROP TABLE decisions;--"]
    # PostgreSQL stores a replacement character for NUL.
    if service.database.is_sqlite:
        pieces.append("\0")
    for number in range(60):
        decision = service.judge("".join(rng.choices(pieces, k=rng.randrange(5))), external_id=f"e{number}")
        assert decision_from_record(service.decision(decision.id)) == decision


def test_log_has_a_line_for_each_decision_and_none_of_its_text(make_service, tmp_path):
    results = make_service().judge_batch([{"content": REJECTED_TEXT}, {"content": PASSING_TEXT}]).results
    text = (tmp_path / "logs/decision.log").read_text(encoding="utf-8")
    lines = [json.loads(line) for line in text.splitlines()]
    expected = [(decision.id, decision.request_id, decision.scores) for decision in results]
    assert [(line["id"], line["request_id"], line["scores"]) for line in lines] == expected
    assert "山门" not in text


def test_log_rotates_without_losing_lines(make_service, tmp_path):
    service = make_service(SAMPLE_CONFIG + "log: {max_megabytes: 0.002, backups: 50}")
    ids = [service.judge(PASSING_TEXT).id for _ in range(30)]
    files = list(tmp_path.glob("logs/decision.log*"))
    assert len(files) > 2
    assert sorted(json.loads(line)["id"] for file in files for line in file.read_bytes().splitlines()) == ids


def test_personal_data_is_masked_everywhere_but_in_the_reply(make_service, tmp_path):
    mobile = "13912345678"
    service = make_service(PERSONAL_DATA_POLICY)
    params = {mobile: [f"a{mobile}@example.com"]}
    facts = {"phone": int(mobile), "address": "幸福路88号", "user_id": mobile, "params": params}
    ids = dict.fromkeys(("external_id", "trace_id", "session_id"), mobile)
    decision = service.judge(f"请打{mobile}或{PHONE}", facts=facts, **ids)
    service.judge(topic=f"来电{mobile}", extra={"tel": mobile}, facts=facts, idempotency_key=mobile)
    assert mobile in decision.content
    assert decision.outputs == {"to": "幸福路88号"}
    stored_text = read_stored_files(tmp_path)
    assert mobile not in stored_text
    assert "幸福路88号" not in stored_text
    rows = query_ledger(tmp_path, "SELECT * FROM decisions")
    assert not any(PHONE in str(value) for row in rows for value in row)
    record = service.decision(decision.id)
    assert record.masked
    assert len(record.content) == len(decision.content)
    for name in ids:
        assert [item.id for item in service.records.get_page(PageQuery(**{name: mobile})).items] == [decision.id]


def test_masked_subject_replays_as_it_was_judged(make_service):
    service = make_service(PERSONAL_DATA_POLICY)
    decision = service.judge(f"请打{PHONE}", facts={"phone": int(PHONE), "address": "幸福路88号"})
    replayed = service.policies.get_engine("default").evaluate(service.records.get_subject(decision.id))
    assert [finding.rule for finding in replayed.findings if not finding.unevaluable] == ["known", "call"]
    assert not replayed.unknown


def test_changed_rule_over_a_masked_fact_is_unknown(make_service, make_engine):
    service = make_service(PERSONAL_DATA_POLICY)
    subject = service.records.get_subject(service.judge(facts={"phone": int(PHONE), "address": "无"}).id)
    assert make_engine(PERSONAL_DATA_POLICY.replace("phone > 0", "phone > 1")).evaluate(subject).unknown


def test_masking_can_be_turned_off(make_service):
    service = make_service(SAMPLE_CONFIG + "database: {mask_personal_data: false}")
    assert service.decision(service.judge(PHONE).id).content == PHONE


def test_retry_with_the_same_key_gets_the_first_decision(make_service, mock_llm, tmp_path):
    service = make_service(SAMPLE_CONFIG, model=mock_llm)
    first, second = (service.judge(topic="修仙", idempotency_key="k") for _ in range(2))
    assert (second, len(mock_llm.requests)) == (first, 1)
    with pytest.raises(InvalidInput, match="another body"):
        service.judge(topic="重生", idempotency_key="k")
    query_ledger(tmp_path, "UPDATE idempotency SET expires_at = expires_at - 86400")
    assert service.judge(topic="重生", idempotency_key="k").id != first.id


def test_concurrent_retry_is_a_conflict_and_a_failure_frees_the_key(make_service, mock_llm):
    service = make_service(SAMPLE_CONFIG, model=mock_llm)

    def retry_during_model_call(request):
        try:
            service.judge(topic="修仙", idempotency_key="k")
        except Conflict:
            return SAMPLE_PLOT
        return ""

    mock_llm.queue_error(401).queue_reply(retry_during_model_call)
    with pytest.raises(ModelError):
        service.judge(topic="修仙", idempotency_key="k")
    assert service.judge(topic="修仙", idempotency_key="k").content == SAMPLE_PLOT
    assert wait_until(lambda: len(mock_llm.requests)) == 2


def test_concurrent_retries_create_one_row(make_service, tmp_path):
    service = make_service()

    def send_request(_):
        try:
            return service.judge(PASSING_TEXT, idempotency_key="k").id
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(send_request, range(32))) - {None} == {1}
    assert query_ledger(tmp_path, "SELECT count(*) FROM decisions") == [(1,)]


def test_retried_batch_adds_no_rows(make_service, mock_llm):
    service = make_service(SAMPLE_CONFIG, model=mock_llm)
    items = [{"content": PASSING_TEXT}, {"topic": "修仙"}, {"content": PASSING_TEXT}]
    assert service.judge_batch(items, idempotency_key="k") == service.judge_batch(items, idempotency_key="k")
    with pytest.raises(InvalidInput, match="another body"):
        service.judge_batch(items[:2], idempotency_key="k")
    assert len(service.records.get_page(PageQuery()).items) == 3


def test_keys_that_are_masked_to_the_same_text_stay_distinct_and_short(make_service):
    phone_book = {f"138{index:08}": index for index in range(2_000)}
    masked = make_service(SAMPLE_CONFIG).store.redactor.mask_json(phone_book)
    assert list(masked.values()) == list(phone_book.values())
    assert max(map(len, masked)) < 20 and not any("138" in key.partition(" ")[0] for key in masked)
