"""The contract's comparisons accept an addition, and report a removal or a change."""

from typing import Literal

import click
import msgspec
import pytest

from tests.contract.comparison import erase_variable_values, find_differences, find_missing_rows
from tests.contract.surface import describe_command, describe_openapi

RESPONSE = {
    "id": 1,
    "trace_id": "t1",
    "total_score": 58.0,
    "masked": True,
    "findings": [{"rule": "ads", "reason": "含广告用语"}],
}


def list_differences(actual):
    return list(find_differences(erase_variable_values(RESPONSE), erase_variable_values(actual)))


def test_added_fields_and_variable_values_are_compatible():
    findings = [{"rule": "ads", "reason": "另一种说法", "category": "spam"}]
    assert list_differences(RESPONSE | {"id": 2, "findings": findings, "language": "zh"}) == []


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({"id": "1"}, "/id"),
        ({"trace_id": "t2"}, "/trace_id"),
        ({"total_score": 58.5}, "/total_score"),
        ({"masked": 1}, "/masked"),
        ({"findings": []}, "/findings"),
        ({"findings": [{"rule": "ads", "explanation": "含广告用语"}]}, "/findings[0]/reason"),
    ],
)
def test_changed_value_is_reported_by_its_path(changes, path):
    assert [line.partition(":")[0] for line in list_differences(RESPONSE | changes)] == [path]


@pytest.mark.parametrize(
    ("actual_rows", "missing_count"),
    [([{"id": 1, "content": "甲", "added": 0}], 0), ([{"id": 1, "text": "甲"}], 1), ([{"id": 1, "content": ""}], 1)],
)
def test_stored_row_may_only_gain_columns(actual_rows, missing_count):
    missing_rows = find_missing_rows({"decisions": [{"id": 1, "content": "甲"}]}, {"decisions": actual_rows})
    assert len(list(missing_rows)) == missing_count


def describe_request(fields):
    request_type = msgspec.defstruct("JudgeRequest", fields, forbid_unknown_fields=True)
    return describe_openapi({"paths": {}, "components": {"schemas": msgspec.json.schema_components([request_type])[1]}})


@pytest.mark.parametrize(
    ("fields", "is_compatible"),
    [
        ([("stage", Literal["input", "output", "action"], "output"), ("revise", bool, False)], True),
        ([("topic", str), ("stage", Literal["input", "output"], "output")], False),
        ([("phase", Literal["input", "output"], "output")], False),
        ([("stage", Literal["output"], "output")], False),
        ([("stage", Literal["input", "output"], "input")], False),
    ],
)
def test_request_schema_may_only_gain_optional_fields_and_values(fields, is_compatible):
    released_entries = describe_request([("stage", Literal["input", "output"], "output")])
    assert (released_entries <= describe_request(fields)) == is_compatible


def describe_options(options):
    command = click.Command("judge", params=options)
    return set(describe_command("judge", command.to_info_dict(click.Context(command))))


@pytest.mark.parametrize(
    ("options", "is_compatible"),
    [
        ([click.Option(["-p", "--policy", "policy_name"]), click.Option(["--json"], is_flag=True)], True),
        ([click.Option(["--policy"]), click.Option(["--output"], required=True)], False),
        ([click.Option(["--policy"], is_flag=True)], False),
        ([click.Option(["--policy-name"])], False),
    ],
)
def test_command_may_only_gain_optional_flags(options, is_compatible):
    assert (describe_options([click.Option(["--policy"])]) <= describe_options(options)) == is_compatible
