"""Raw text parsed by a live model server. The model is tiny, so a grammar fixes its response."""

import json
import os

import pytest

from panguan.llm_client import ModelError
from tests.helpers import query_ledger

LIVE_LLM_URL = os.environ.get("PANGUAN_LIVE_LLM")
pytestmark = [pytest.mark.full, pytest.mark.skipif(not LIVE_LLM_URL, reason="PANGUAN_LIVE_LLM is not set")]


def build_llm_config(response_text):
    grammar = {"grammar": "root ::= " + json.dumps(response_text, ensure_ascii=False)}
    llm = {"base_url": LIVE_LLM_URL, "model": "smollm2", "timeout": 120, "json_mode": False, "extra_body": grammar}
    return f"llm: {json.dumps(llm, ensure_ascii=False)}\n"


def test_live_model_proposal_is_applied_and_its_tokens_are_recorded(make_service, tmp_path):
    service = make_service(build_llm_config('{"action_type": "take", "target": "铜铃"}'))
    move = service.act(service.start_session("ferry").id, "燕迟", raw_text="把那个会响的东西收好")
    assert (move.decision, move.bindings["target"].name, move.revision) == ("pass", "铜铃", 1)
    assert query_ledger(tmp_path, "SELECT prompt_tokens > 0 AND completion_tokens > 0 FROM decisions") == [(1,)]


def test_live_model_response_that_is_not_json_applies_no_move(make_service):
    service = make_service(build_llm_config("Sure, take it."))
    session_id = service.start_session("ferry").id
    with pytest.raises(ModelError, match="not one JSON object"):
        service.act(session_id, "燕迟", raw_text="捡起铜铃")
    assert service.session(session_id).revision == 0
