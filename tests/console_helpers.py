"""An HTTP client for the console, and parsers for its pages."""

import html
import re

XSS_PAYLOAD = '<img src=x onerror="alert(1)"><script>alert(2)</script></textarea>'


class ConsoleClient:
    """Keeps its own cookies, follows redirects, requests English, and adds the CSRF token to each POST."""

    def __init__(self, client, key=None):
        self.client = client.application.test_client()
        self.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "en"
        if key:
            assert self.post("/sign-in", key=key).request.path == "/"

    def get(self, path, **query):
        return self.client.get(path, query_string=query or None, follow_redirects=True)

    def get_csrf_token(self):
        return extract_hidden_fields(self.get("/upload"))["csrf_token"]

    def post(self, path, fields=None, **extra_fields):
        data = {"csrf_token": self.get_csrf_token(), **(fields or {}), **extra_fields}
        return self.client.post(path, data=data, follow_redirects=True)


def extract_hidden_fields(response):
    fields = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)">', response.text)
    return {name: html.unescape(value) for name, value in fields}


def extract_page_text(response):
    """Return the text without tags, with white space collapsed."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def extract_highlights(response, style="sure"):
    return [html.unescape(text) for text in re.findall(rf'<mark class="{style}"[^>]*>([^<]*)</mark>', response.text)]


def extract_decision_ids(response):
    """Return the ids in a table of decisions, in display order."""
    return [
        int(decision_id) for decision_id in re.findall(r'<td class="text">\s*<a href="/decisions/(\d+)', response.text)
    ]
