"""Parses each row of a table into a judge request or a chat request."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from panguan.errors import InvalidInput
from panguan.features.support.config import SupportConfig
from panguan.features.support.schemas import ChatRequest
from panguan.lab.tables import Row, Table, format_cell
from panguan.lab.tables.column_aliases import ALL_TEXT_ALIASES, BOOLEAN_LABELS, TOPIC_ALIASES, normalize_name
from panguan.models import Stage
from panguan.pipeline.schemas import JudgeRequest
from panguan.policy.compiler import Policy
from panguan.policy.schema import ALL_STAGES
from panguan.validation import validate_arguments

_ID_FIELDS = ("external_id", "trace_id", "user_id", "session_id")
_MESSAGE_ALIASES = {"user_message", "用户消息", "客户消息", "买家消息"}
_GROUPED_NUMBER = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
# Where semicolons separate the cells, a comma may be the decimal mark and a point may group thousands.
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_USER_ID_HEADING = re.compile(r"uid|(user|用户|用戶)[\s_.-]*(id|编号|編號)")
_SAMPLE_ROW_COUNT = 1_000
_FIELD_ALIASES = {"风格": "style", "会话": "session_id"}


class Options(Struct, frozen=True, kw_only=True):
    policy: str = "default"
    column: str | None = None
    # Whether the column has topics to generate texts from. With None, the column heading decides.
    topics: bool | None = None
    facts_only: bool = False
    # Defaults for rows that have no stage or style.
    stage: Stage | None = None
    style: str | None = None
    # The maximum of concurrent model calls; by default llm.concurrency.
    concurrency: int | None = None


class JudgeRequestParser:
    """Reads the text column, and the columns that are named after request fields or facts of the policy."""

    def __init__(self, table: Table, policy: Policy, options: Options, max_depth: int) -> None:
        self._table, self._policy, self._options, self._max_depth = table, policy, options, max_depth
        if policy.facts.specs:
            # A fact may first appear in a late JSON record.
            table.load_full_header()
        columns = _index_columns_by_name(table)
        specs = policy.facts.specs
        fact_names = {name for name, spec in specs.items() if not spec.internal}
        fact_names |= {name.partition(".")[0] for name in fact_names}
        fact_by_normalized_name = {normalize_name(name): name for name in fact_names}
        self._fact_by_column = {
            key: key if key in fact_names else fact_by_normalized_name[normalize_name(key)]
            for key in table.header
            if normalize_name(key) in fact_by_normalized_name
        }
        self._column_by_field = {name: columns[name] for name in (*_ID_FIELDS, "stage") if name in columns}
        if specs and "facts" in columns:
            self._column_by_field["facts"] = columns["facts"]
        self.text_column, self.topic_column = self._resolve_text_and_topic_columns(columns)
        if self.topic_column:
            self._column_by_field |= {name: columns[name] for name in ("style", "extra") if name in columns}
        self._fact_by_column = {
            key: name for key, name in self._fact_by_column.items() if key not in (self.text_column, self.topic_column)
        }
        self._has_facts = bool(self._fact_by_column) or "facts" in self._column_by_field
        self._is_text_only = not (self._column_by_field or self._fact_by_column or self.topic_column)
        input_columns = self.text_column, self.topic_column, *self._column_by_field.values(), *self._fact_by_column
        self.input_columns = [key for key in input_columns if key]

    def _resolve_text_and_topic_columns(self, columns: dict[str, str]) -> tuple[str | None, str | None]:
        table, column, topics = self._table, self._options.column, self._options.topics
        if self._options.facts_only:
            if not (self._fact_by_column or "facts" in self._column_by_field):
                raise InvalidInput(f'{table.name}: no column is named as a fact of the policy "{self._policy.name}".')
            return None, None
        if column is not None:
            key = table.resolve_column(column)
            return (None, key) if (normalize_name(key) in TOPIC_ALIASES if topics is None else topics) else (key, None)
        has_topic = topics is not False and not TOPIC_ALIASES.isdisjoint(columns)
        topic = table.find_column_by_aliases([TOPIC_ALIASES], "topic", "--column") if has_topic else None
        if topics:
            return None, topic or table.text_column()
        # Any other column could be the text under an unusual heading, which must not go unjudged.
        is_all_facts = "facts" in self._column_by_field or (
            self._fact_by_column and {*table.header} <= {*self._fact_by_column, *self._column_by_field.values()}
        )
        if ALL_TEXT_ALIASES.isdisjoint(columns) and (topic or is_all_facts):
            return None, topic
        # A topic beside a text only describes it. A JSON record that has no text may still request a generation.
        try:
            text = table.text_column()
        except InvalidInput as error:
            hint = " If the rows have no text, give --facts-only." if self._fact_by_column else ""
            raise InvalidInput(error.message + hint) from None
        sample_rows = islice(table, _SAMPLE_ROW_COUNT)
        has_topic_rows = topic and any(row.error is None and text not in row.cells for row in sample_rows)
        return text, topic if has_topic_rows else None

    def parse_row(self, row: Row) -> JudgeRequest:
        """Raises InvalidInput, which fails only this row."""
        table, options, cells = self._table, self._options, row.cells
        if self._is_text_only and self.text_column:
            return JudgeRequest(table.text(row, self.text_column), policy=options.policy, stage=options.stage)
        if row.error is not None:
            raise InvalidInput(row.error)
        fields: dict[str, Any] = {"policy": options.policy, "stage": options.stage}
        fields |= _get_non_empty_cells(row, self._column_by_field)
        fields |= {name: format_cell(fields[name]) for name in _ID_FIELDS if name in fields}
        if not self._policy.rules and fields["stage"] not in ALL_STAGES:
            # The column is the user's own, such as draft or final. With rules, a misspelt stage would skip them.
            fields["stage"] = options.stage
        if self._has_facts and (facts := self._read_facts(row, _parse_json_cell(fields.pop("facts", {})))):
            fields["facts"] = facts
        has_only_topic = self.text_column not in cells and self.topic_column in cells
        if self.topic_column and (self.text_column is None or has_only_topic):
            fields["topic"] = table.text(row, self.topic_column)
            fields["style"] = format_cell(fields.get("style")) or options.style
            fields["extra"] = _parse_json_cell(fields.get("extra"))
        else:
            fields["style"] = fields["extra"] = None
            if self.text_column and not (fields.get("facts") and cells.get(self.text_column) in (None, "")):
                fields["content"] = table.text(row, self.text_column)
        return validate_arguments(fields, JudgeRequest, self._max_depth)

    def _read_facts(self, row: Row, facts_cell: Any) -> dict[str, Any]:
        facts = _copy_json_object(facts_cell, "facts")
        for column, name in self._fact_by_column.items():
            if (value := row.cells.get(column)) not in (None, ""):
                *path, leaf = name.split(".")
                parent = facts
                for key in path:
                    parent[key] = _copy_json_object(parent.get(key, {}), key)
                    parent = parent[key]
                parent[leaf] = value if row.source is not None else self._coerce_fact_value(name, value)
        return facts

    def _coerce_fact_value(self, name: str, cell: Any) -> Any:
        """Convert `cell` to the type of the fact. An invalid value stays text, so its rules are unevaluable."""
        spec, text = self._policy.facts.specs.get(name), format_cell(cell).strip()
        if spec and spec.type in ("string", "date"):
            return text
        if spec and spec.type in ("number", "integer") and isinstance(cell, str):
            text = normalize_name(text)
            if self._table.separator == ";" and _AMBIGUOUS_NUMBER.fullmatch(text):
                return text
            text = text.replace(",", "") if _GROUPED_NUMBER.fullmatch(text) else text
        if spec and spec.type == "boolean":
            return BOOLEAN_LABELS.get(normalize_name(text), text)
        return _parse_json_cell(text)


class ChatRequestParser:
    """For a policy with a `support` section. The order is a JSON object in `order`, or columns such as `order.id`."""

    def __init__(self, table: Table, policy: Policy, options: Options, max_depth: int) -> None:
        self._table, self._policy_name, self._max_depth = table, policy.name, max_depth
        table.load_full_header()
        columns = _index_columns_by_name(table)
        if options.column is None and not _MESSAGE_ALIASES.isdisjoint(columns):
            self._text_column = table.find_column_by_aliases([_MESSAGE_ALIASES], "message", "--column")
        else:
            self._text_column = table.text_column(options.column)
        self._column_by_field = {
            name: key for name, key in columns.items() if name in ("session_id", "user_id", "order")
        }
        self._column_by_order_field = {
            field: columns[heading]
            for field in policy.require_extension(SupportConfig).order_fields
            for heading in (f"order_{field}", f"order.{field}")
            if heading in columns
        }
        self.input_columns = [self._text_column, *self._column_by_field.values(), *self._column_by_order_field.values()]

    def parse_row(self, row: Row) -> ChatRequest:
        """The `session_id` of the request is empty if the row has none."""
        fields: dict[str, Any] = {"user_message": self._table.text(row, self._text_column), "policy": self._policy_name}
        cells = _get_non_empty_cells(row, self._column_by_field)
        order = _copy_json_object(_parse_json_cell(cells.pop("order", {})), "order")
        order_cells = _get_non_empty_cells(row, self._column_by_order_field)
        order |= {field: format_cell(cell) for field, cell in order_cells.items()}
        fields |= {"session_id": "-", "order": order or None}
        fields |= {name: format_cell(cell) for name, cell in cells.items()}
        request = validate_arguments(fields, ChatRequest, self._max_depth)
        return request if "session_id" in cells else replace(request, session_id="")


def _index_columns_by_name(table: Table) -> dict[str, str]:
    columns = {_FIELD_ALIASES.get(normalize_name(key), normalize_name(key)): key for key in table.header}
    if user_column := next((key for name, key in columns.items() if _USER_ID_HEADING.fullmatch(name)), None):
        columns.setdefault("user_id", user_column)
    return columns


def _get_non_empty_cells(row: Row, columns: dict[str, str]) -> dict[str, Any]:
    return {name: row.cells[key] for name, key in columns.items() if row.cells.get(key) not in (None, "")}


def _copy_json_object(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f'"{name}" must be a JSON object.')
    return dict(value)


def _parse_json_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(cell)
    return cell
