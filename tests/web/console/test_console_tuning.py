import html
import re

from tests.console_helpers import ConsoleClient, extract_page_text
from tests.lab.tune.test_tuner import MIXED_LABEL_SAMPLES, SCORING_CONFIG, WORD_FILES
from tests.learning_helpers import judge_and_review


def test_page_draws_the_curve_and_submits_the_candidate_to_the_editor(make_client):
    client = make_client(SCORING_CONFIG, WORD_FILES)
    console_client = ConsoleClient(client)
    assert "too thin" in extract_page_text(console_client.get("/tuning"))
    judge_and_review(client.service, MIXED_LABEL_SAMPLES)
    page = console_client.get("/tuning")
    assert "the target is met" in extract_page_text(page) and "100% · Review load 25%" in page.text
    fields = re.findall(r'type="hidden" name="(base|text:[^"]+)" value="([^"]*)"', page.text)
    form = {name: html.unescape(value) for name, value in fields}
    assert "Review → Pass × 12" in extract_page_text(
        console_client.post("/policies/default/edit/yaml", form, step="check")
    )
    assert client.service.judge("七等").decision == "review"


def test_bad_rate_is_explained(make_client):
    page = ConsoleClient(make_client(SCORING_CONFIG, WORD_FILES)).get("/tuning?min_intercept=nan")
    assert page.status_code == 422 and "from 0 to 100" in extract_page_text(page)
