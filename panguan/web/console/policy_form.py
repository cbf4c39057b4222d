"""The policy editor's form. The draft exists only in the form's fields until it is published."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from flask import request

from panguan.concurrency import run_in_threadpool
from panguan.deployment import remote_edits
from panguan.deployment.registry import PolicyRegistry
from panguan.deployment.status import resolve_version
from panguan.deployment.word_list_editor import apply_word_edits, find_word_lists
from panguan.errors import Conflict, InvalidInput, NotFound, PanguanError
from panguan.policy.source_bundle import PolicySource
from panguan.web.console.i18n import t, translate_term
from panguan.web.console.request_context import get_caller, get_form_field, get_service

REPLAY_LIMIT = 10_000
_LOCATED_MESSAGE = re.compile(r"(.+?):(\d+): (.*)")


class LineError(NamedTuple):
    line: int
    message: str
    source_line: str


@dataclass
class TextArea:
    """The editable text of one file or one word list."""

    key: str
    group: str
    label: str
    original: str
    errors: list[LineError] = field(default_factory=list)

    @property
    def text(self) -> str:
        return get_form_field(f"text:{self.key}") if f"text:{self.key}" in request.form else self.original

    @property
    def changed(self) -> bool:
        return self.text != self.original


def require_policy(name: str) -> PolicyRegistry:
    """Return the registry, after checking that the policy `name` exists and that the caller may use it."""
    get_caller().require_policy(name)
    policies = get_service().policies
    if name not in policies.list_names():
        raise NotFound(policies.build_unknown_policy_error(name).message)
    return policies


class PolicyForm:
    def __init__(self, name: str, mode: str) -> None:
        self.name, self.mode = name, mode
        self._policies = require_policy(name)
        # This creates the first version of an unused policy, as the base of the edit.
        self.deployment = self._policies.get_deployment(name)
        base = get_form_field("base") or self.deployment.active
        self.base, self._source = resolve_version(self._policies, name, base)
        self.text_areas = _build_word_list_areas(self._source) if mode == "words" else _build_file_areas(self._source)
        self.preview: remote_edits.PublishPreview | None = None
        self.error: PanguanError | None = None
        # Error messages that refer to no line of a text area.
        self.general_errors: list[str] = []
        self._files: dict[str, str] = {}

    def check_draft(self) -> None:
        changed = {area.key: area.text for area in self.text_areas if area.changed}
        self._files = run_in_threadpool(apply_word_edits, self._source, changed) if self.mode == "words" else changed
        try:
            self.preview = remote_edits.preview_publish(
                get_service().records, self._policies, self.name, self._files, self.base, limit=REPLAY_LIMIT
            )
        except InvalidInput as error:
            self.error = error
            self._attach_errors(error.message.splitlines())
        else:
            self._attach_errors(self.preview.cases.failure_messages, keep_general=False)

    def publish_draft(self, reason: str, as_canary: bool) -> bool:
        """Publish only if the draft is the version whose cases and replay the form last displayed."""
        if self.preview is None or self.preview.version != get_form_field("checked"):
            return False
        try:
            share = request.form.get("share", 0.0, type=float) / 100 if as_canary else None
            source = remote_edits.build_edited_source(self._policies, self.name, self._files, self.base)
            get_service().publisher.publish_version(self.name, source, get_caller().name, reason, share, self.base)
        except Conflict as error:
            messages = (
                "在你编辑期间有人发布了新版本，所以没有发布。你的改动还在本页：请在新标签页重新打开编辑，把改动搬过去。",
                "Another version was published while you edited, so yours was not. Your changes are still on this "
                "page: open the editor in a new tab and carry them over.",
            )
            self.error, self.general_errors = error, [t(*messages)]
        except InvalidInput as error:
            self.error, self.general_errors = error, [error.message]
        return self.error is None

    def _attach_errors(self, messages: list[str], keep_general: bool = True) -> None:
        areas_by_key = {area.key: area for area in self.text_areas}
        for message in messages:
            match = _LOCATED_MESSAGE.fullmatch(message)
            if match and (area := areas_by_key.get(match[1])):
                lines = area.text.split("\n")
                line = max(1, min(int(match[2]), len(lines)))
                area.errors.append(LineError(line, match[3], lines[line - 1]))
            elif keep_general:
                self.general_errors.append(message)


def _build_word_list_areas(source: PolicySource) -> list[TextArea]:
    areas = []
    for word_list in run_in_threadpool(find_word_lists, source):
        label = translate_term("allow_words") if word_list.is_allowlist else t("词", "Words")
        if word_list.file_name != source.entry:
            label += f" · {word_list.file_name}"
        areas.append(TextArea(word_list.key, translate_term(word_list.list_name), label, word_list.text))
    return areas


def _build_file_areas(source: PolicySource) -> list[TextArea]:
    """Omits word files, which the mode `words` edits, and trained models (.json)."""
    word_files = {word_list.key for word_list in run_in_threadpool(find_word_lists, source)}
    names = [name for name in source.files if name not in word_files and not name.endswith(".json")]
    names.sort(key=lambda name: name != source.entry)
    return [TextArea(name, name, name, source.files[name]) for name in names]
