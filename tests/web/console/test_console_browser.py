"""End-to-end tests in a real browser. Any script error, dialog, CSP violation or external request fails them."""

import json
import os
import shutil

import pytest
import requests

from tests.console_helpers import XSS_PAYLOAD
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger, run_cli

pytestmark = pytest.mark.full
CHROMIUM_ARGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ASTRAL_TEXT = "👨‍👩‍👧‍👦🎉𠮷"


@pytest.fixture(scope="module")
def browser():
    skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        skip_or_fail("No chromium on PATH.")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_or_fail("Playwright is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_ARGS)


@pytest.fixture
def server(make_server):
    return make_server(SAMPLE_CONFIG)


@pytest.fixture
def open_page(browser, server):
    """Opens a path in a new browser session. Chromium logs each HTTP error, so pass those in `expected_statuses`."""
    contexts, errors = [], []

    def create_page(path, expected_statuses=(), **options):
        contexts.append(browser.new_context(locale="zh-CN", base_url=server.url, **options))
        page = contexts[-1].new_page()
        expected = [f"status of {status}" for status in expected_statuses]
        page.on("console", lambda line: any(text in line.text for text in expected) or errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.type), dialog.accept()))
        page.on("request", lambda request: request.url.startswith((server.url, "data:")) or errors.append(request.url))
        page.goto(path)
        return page

    yield create_page
    for context in contexts:
        context.close()
    assert errors == []


def judge_texts(server, *texts):
    requests.post(f"{server.url}/api/judge/batch", json={"items": [{"content": text} for text in texts]}, timeout=30)


def press_and_navigate(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click_and_navigate(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def test_playground_judges_a_text_with_markup_and_emoji(open_page):
    page = open_page("/", permissions=["clipboard-read", "clipboard-write"])
    text = f"\n{XSS_PAYLOAD}\n{ASTRAL_TEXT}{REJECTED_TEXT}"
    page.get_by_role("textbox", name="正文").fill(text)
    press_and_navigate(page, "Control+Enter")
    assert page.inner_text("#result .seal") == "驳回"
    assert page.locator("mark.sure").all_text_contents() == ["赌博"]
    assert page.text_content("div.text-view") == page.input_value("[name=content]") == text
    page.get_by_role("button", name="复制").click()
    page.get_by_role("button", name="已复制").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").startswith("1. 命中风险词“赌博”")
    click_and_navigate(page, "English", "link")
    assert page.text_content("#result .seal") == "Reject"


def test_playground_judges_a_topic(open_page):
    page = open_page("/")
    page.get_by_text("按题材生成").click()
    page.get_by_role("textbox", name="题材").fill("修仙")
    press_and_navigate(page, "Enter")
    assert "演示文本" in page.inner_text("#result .verdict")


def test_the_queue_is_cleared_by_keyboard_alone(server, open_page, tmp_path):
    judge_texts(server, *[XSS_PAYLOAD + REVIEW_TEXT] * 5)
    page = open_page("/queue")
    press_and_navigate(page, "n")
    press_and_navigate(page, "a")
    page.keyboard.type("ea rare case")
    page.keyboard.press("Enter")
    for key in "rsq":
        press_and_navigate(page, key)
    page.keyboard.type("jxjx")
    assert page.inner_text("[data-count]") == "2"
    for key in "rna":
        press_and_navigate(page, key)
    assert "案头已清" in page.inner_text("main")
    reviews = query_ledger(tmp_path, "SELECT decision, reason FROM reviews ORDER BY decision_id")
    assert [row[0] for row in reviews] == ["pass", "reject", "reject", "reject", "pass"]
    assert reviews[1][1] == "a rare case"


@pytest.mark.parametrize("java_script_enabled", [True, False])
def test_enter_in_a_field_submits_no_verdict(server, open_page, tmp_path, java_script_enabled):
    judge_texts(server, REVIEW_TEXT, REVIEW_TEXT)
    page = open_page("/queue", java_script_enabled=java_script_enabled)
    for selector in ("[data-all]", "[name=id][value='1']", "[name=id][value='2']"):
        page.check(selector)
        page.press(selector, "Enter")
    page.press("[name=reason]", "Enter")
    with page.expect_navigation():
        page.click("[name=decision][value=reject]", timeout=5_000)
    assert query_ledger(tmp_path, "SELECT decision FROM reviews") == [("reject",), ("reject",)]


def test_two_reviewers_get_different_items(server, open_page):
    judge_texts(server, REVIEW_TEXT, REVIEW_TEXT)
    first_page, second_page = open_page("/queue"), open_page("/queue")
    for page in (first_page, second_page):
        press_and_navigate(page, "n")
    assert [page.inner_text("h1") for page in (first_page, second_page)] == ["第 1 号", "第 2 号"]
    second_page.goto("/decisions/1")
    assert (
        "正在看这一条" in second_page.inner_text(".action-bar") and second_page.locator("[name=decision]").count() == 0
    )
    press_and_navigate(first_page, "a")
    assert "没有可认领的条目" in first_page.inner_text("main")


def test_searching_and_exporting_the_ledger(server, open_page):
    judge_texts(server, PASSING_TEXT, XSS_PAYLOAD + ASTRAL_TEXT + REJECTED_TEXT)
    page = open_page("/ledger")
    page.keyboard.press("/")
    page.keyboard.insert_text("沉迷")
    press_and_navigate(page, "Enter")
    assert page.locator("[data-row] mark.sure").all_text_contents() == ["赌博"]
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    exported = download.value.path().read_text(encoding="utf-8-sig")
    assert REJECTED_TEXT in exported and PASSING_TEXT not in exported


def test_policy_is_fixed_published_and_rolled_back(server, open_page):
    judge_texts(server, PASSING_TEXT)
    page = open_page("/policies/default/edit/yaml", expected_statuses=[422])
    valid_yaml = page.input_value("textarea").replace("代开发票", "山门")
    page.fill("textarea", valid_yaml.replace("keyword_bonus", "keyword_bonos"))
    click_and_navigate(page, "检查改动")
    assert page.inner_text(".gutter b").strip() == "3"
    page.fill("textarea", valid_yaml)
    click_and_navigate(page, "检查改动")
    assert "通过 → 驳回 1 条" in page.inner_text("main")
    page.get_by_label("变更理由").fill(XSS_PAYLOAD)
    click_and_navigate(page, "发布")
    assert "生效版本与文件不同" in page.inner_text("main") and XSS_PAYLOAD in page.inner_text(".data-table")
    click_and_navigate(page, "回滚到此…", "link")
    page.get_by_label("变更理由").fill("太严")
    click_and_navigate(page, "回滚到此版本")
    assert "与文件一致" in page.inner_text("main")


def test_a_file_near_the_limit_is_uploaded_judged_and_downloaded(open_page):
    page, data = open_page("/upload"), ("编号,台词\n" + f"1,{REJECTED_TEXT * 50}\n" * 1000).encode()
    page.set_input_files("[type=file]", {"name": "稿件.csv", "mimeType": "text/csv", "buffer": data})
    click_and_navigate(page, "下一步")
    page.get_by_label("台词").check()
    page.get_by_label("结果格式").select_option(".csv")
    click_and_navigate(page, "逐行判定")
    with page.expect_download() as download:
        page.get_by_role("link", name="下载结果").click()
    assert download.value.path().read_text(encoding="utf-8-sig").count(",reject,") == 1000


def test_revoking_the_key_signs_the_browser_out(open_page, tmp_path):
    key = json.loads(run_cli(tmp_path, "keys", "add", "day-shift", "--role", "reviewer", "--json").stdout)["key"]
    page = open_page("/dashboard")
    page.get_by_label("密钥").fill(key)
    press_and_navigate(page, "Enter")
    assert page.inner_text("h1") == "看板" and "策略" not in page.inner_text(".sidebar nav")
    run_cli(tmp_path, "keys", "revoke", "day-shift")
    page.reload()
    assert page.inner_text("h1") == "登录"


def test_every_page_fits_a_phone_and_labels_its_controls(server, open_page):
    judge_texts(server, PASSING_TEXT, REVIEW_TEXT, "x" * 300 + REJECTED_TEXT)
    page = open_page("/", viewport={"width": 360, "height": 740}, is_mobile=True)
    paths = [link.get_attribute("href") for link in page.locator(".sidebar nav a").all()]
    paths += ["/?id=3", "/decisions/2", "/policies/default", "/policies/default/edit/words"]
    for language in ("zh", "en"):
        for path in paths:
            page.goto(f"/language/{language}?next={path}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            unlabelled = page.locator("input:not([type=hidden]), select, textarea").evaluate_all(
                "inputs => inputs.filter(input => !input.labels.length && !input.ariaLabel).map(input => input.name)"
            )
            assert unlabelled == [], path
