import io
import zipfile

import pytest

from tests.console_helpers import ConsoleClient, extract_hidden_fields, extract_page_text
from tests.helpers import PASSING_TEXT, SAMPLE_CONFIG

CONFIG = (
    "llm: {api_key: sk-very-secret}\n"
    + SAMPLE_CONFIG
    + "cases:\n  - {name: bets, content: 赌博, expect: {action: block}}\n"
)
WORDS_PATH, YAML_PATH = "/policies/default/edit/words", "/policies/default/edit/yaml"
NEW_WORD = {"text:config.yaml#risk_words.risk_words": "赌博\r\n山门"}


@pytest.fixture
def client(make_client):
    files = {"policies/ads.yaml": "lists: {ads: {files: [ads.txt], action: block}}", "policies/ads.txt": "刷单\n"}
    return make_client(CONFIG, files)


@pytest.fixture
def console_client(client):
    return ConsoleClient(client)


def publish_edit(console_client, path, edit, step="publish", **fields):
    checked = console_client.post(path, extract_hidden_fields(console_client.get(path)) | edit, step="check")
    return console_client.post(path, extract_hidden_fields(checked) | edit, step=step, reason="a reason", **fields)


def test_a_check_shows_diff_cases_and_replay_and_publishes_nothing(client, console_client):
    client.service.judge(PASSING_TEXT)
    page = extract_page_text(console_client.post(WORDS_PATH, NEW_WORD, step="check"))
    assert "+ risk_words: [赌博, 山门]" in page and "All cases pass (1)" in page and "Pass → Reject × 1" in page
    assert client.service.judge(PASSING_TEXT).decision == "pass"


def test_published_change_is_active_differs_from_the_file_and_rolls_back(client, console_client):
    first = client.service.judge(PASSING_TEXT).policy.version
    assert "differs from the file" in extract_page_text(publish_edit(console_client, WORDS_PATH, NEW_WORD))
    assert client.service.judge(PASSING_TEXT).decision == "reject"
    assert "[赌博, 山门]" in console_client.get("/policies/default/versions/active/download").text
    assert "- risk_words: [赌博, 代开发票]" in extract_page_text(
        console_client.get("/policies/default/versions/active")
    )
    form = extract_hidden_fields(console_client.get(f"/policies/default/versions/{first}"))
    page = console_client.post("/policies/default/rollback", form, reason="too strict")
    assert "Same as its file" in extract_page_text(page)
    assert client.service.judge(PASSING_TEXT).decision == "pass"


def test_a_word_file_is_edited_and_downloads_with_its_policy(client, console_client):
    publish_edit(console_client, "/policies/ads/edit/words", {"text:policies/ads.txt": "返利\n"})
    assert client.service.judge("有返利", policy="ads").decision == "reject"
    archive = zipfile.ZipFile(io.BytesIO(console_client.get("/policies/ads/versions/active/download").data))
    assert archive.read("policies/ads.txt").decode() == "返利\n" and "policies/ads.yaml" in archive.namelist()


def test_error_is_shown_at_its_line_and_the_draft_is_kept(console_client):
    edit = {"text:config.yaml": SAMPLE_CONFIG.replace("keyword_bonus", "keyword_bonos")}
    page = console_client.post(YAML_PATH, edit, step="check")
    assert page.status_code == 422 and 'data-line="3"' in page.text
    assert 'Did you mean "keyword_bonus"' in extract_page_text(page)
    assert "review_include_equal: true}\n</textarea>" in page.text


def test_draft_that_fails_a_case_or_was_not_checked_is_not_published(client, console_client):
    page = publish_edit(console_client, WORDS_PATH, {"text:config.yaml#risk_words.risk_words": "山门"})
    assert "Failed cases: 1" in extract_page_text(page)
    checked = console_client.post(WORDS_PATH, {"text:config.yaml#risk_words.risk_words": "赌博\n别的"}, step="check")
    console_client.post(WORDS_PATH, extract_hidden_fields(checked) | NEW_WORD, step="publish")
    assert len(client.service.policies.versions.list_changes("default")) == 1


def test_an_edit_does_not_overwrite_one_published_meanwhile(client, console_client):
    stale_edit = {"text:config.yaml#risk_words.risk_words": "赌博\n别的"}
    checked = console_client.post(WORDS_PATH, stale_edit, step="check")
    publish_edit(ConsoleClient(client), WORDS_PATH, NEW_WORD)
    page = console_client.post(WORDS_PATH, extract_hidden_fields(checked) | stale_edit, step="publish")
    assert page.status_code == 409 and "别的</textarea>" in page.text
    assert client.service.judge(PASSING_TEXT).decision == "reject"


def test_a_canary_is_shown_and_promoted(client, console_client):
    page = publish_edit(console_client, WORDS_PATH, NEW_WORD, step="canary", share="25")
    assert "Canary: 25% of the traffic" in extract_page_text(page)
    assert "判定 通过 复核 驳回" in extract_page_text(client.get("/policies/default"))
    assert console_client.post("/policies/default/canary", canary="another", step="promote").status_code == 409
    console_client.post("/policies/default/canary", extract_hidden_fields(page), step="promote")
    assert client.service.policies.get_deployment("default").active == extract_hidden_fields(page)["canary"]


def test_no_page_shows_settings_or_the_environment(console_client, monkeypatch):
    monkeypatch.setenv("SOME_VALUE", "sk-very-secret")
    environment_edit = {"text:config.yaml": SAMPLE_CONFIG + "otherwise: {action: block, reason: '${SOME_VALUE}'}"}
    pages = [console_client.get(YAML_PATH), publish_edit(console_client, YAML_PATH, environment_edit)]
    pages += [console_client.get(f"/policies/default/versions/{path}") for path in ("active", "file", "file/download")]
    assert [page.status_code for page in pages] == [200, 422, 200, 200, 200]
    assert not any("very-secret" in page.text for page in pages)


def test_a_broken_file_is_reported(console_client, tmp_path):
    (tmp_path / "policies/broken.yaml").write_text("rulez: []", encoding="utf-8")
    assert "Its file has errors" in extract_page_text(console_client.get("/policies"))
    assert 'Did you mean "rules"' in extract_page_text(console_client.get("/policies/broken"))
