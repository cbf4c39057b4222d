"""Describes the declared public surface as sets of one-line entries, all of which a compatible version keeps."""

import json

from tests.contract.installation import ApiClient

_VALUE_KEYWORDS = ("default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_SIZE_KEYWORDS = ("minLength", "maxLength", "minItems", "maxItems", "maxProperties", "pattern")


def describe_http_api(installation):
    with installation.run_server() as base_url:
        return describe_openapi(ApiClient(base_url).get("/openapi.json"))


def describe_openapi(document):
    """Client generators use the schema names and the operation ids, so those are entries too."""
    entries = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            entries.update(_describe_operation(f"{method.upper()} {path}", operation))
    for name, schema in document["components"]["schemas"].items():
        entries.update(_describe_schema(name, schema))
        # A request that omits a newly required field is refused, so a request's required fields are one entry.
        if schema.get("additionalProperties") is False or name.endswith("Request"):
            entries.add(f"{name} requires only {sorted(schema['required'])}")
    return entries


def _describe_operation(route, operation):
    yield f"{route} has the id {operation['operationId']}"
    for parameter in operation.get("parameters", []):
        yield from _describe_schema(f"{route} {parameter['in']} {parameter['name']}", parameter["schema"])
    bodies = {"request": operation.get("requestBody", {}), **operation["responses"]}
    for name, body in bodies.items():
        for media_type in body.get("content", {}).values():
            yield from _describe_schema(f"{route} {name}", media_type["schema"])


def _describe_schema(path, schema):
    if "$ref" in schema:
        yield f"{path} allows {schema['$ref'].rpartition('/')[2]}"
    elif not schema.keys() & {"enum", "anyOf"}:
        yield f"{path} allows {schema.get('type', 'any')}"
    yield from (f"{path} allows {json.dumps(value)}" for value in schema.get("enum", []))
    yield from (f"{path} always has {name}" for name in schema.get("required", []))
    for keyword in schema.keys() & {*_VALUE_KEYWORDS, *_SIZE_KEYWORDS}:
        yield f"{path} has {keyword} {json.dumps(schema[keyword])}"
    children = [
        *((path, option) for option in schema.get("anyOf", [])),
        *((f"{path}.{name}", child) for name, child in schema.get("properties", {}).items()),
        *((f"{path}[{index}]", child) for index, child in enumerate(schema.get("prefixItems", []))),
        (f"{path}[]", schema.get("items")),
        (f"{path}.*", schema.get("additionalProperties")),
    ]
    for child_path, child in children:
        if isinstance(child, dict):
            yield from _describe_schema(child_path, child)


def describe_command_line(installation):
    return set(describe_command("panguan", installation.run_probe("commands")))


def describe_command(path, command):
    """`command` is the result of click's `to_info_dict`."""
    arguments = [parameter for parameter in command["params"] if parameter["param_type_name"] == "argument"]
    options = [parameter for parameter in command["params"] if parameter["param_type_name"] == "option"]
    required_flags = sorted(max(option["opts"], key=len) for option in options if option["required"])
    yield f"{path} requires only {sum(argument['required'] for argument in arguments)} arguments and {required_flags}"
    for index, argument in enumerate(arguments):
        yield f"{path} argument {index} takes {'many values' if argument['nargs'] < 0 else 'one value'}"
    for option in options:
        for flag in option["opts"] + option["secondary_opts"]:
            yield from _describe_option(f"{path} {flag}", option)
    for name, subcommand in command.get("commands", {}).items():
        yield from describe_command(f"{path} {name}", subcommand)


def _describe_option(path, option):
    if option["is_flag"]:
        yield f"{path} is a flag"
        return
    yield f"{path} takes {'many values' if option['multiple'] else 'one value'}"
    yield from (f"{path} allows {choice}" for choice in option["type"].get("choices", []))
    yield from (f"{path} has {name} {option[name]!r}" for name in ("default", "envvar") if option[name] is not None)


def describe_ledger(installation):
    """The columns of a new SQLite ledger."""
    installation.run_command("judge", "文本")
    return {
        f"{table}.{column['name']} is {column['type']}{' NOT NULL' * column['notnull']}"
        for table in installation.list_tables()
        for column in installation.execute_sql(f'PRAGMA table_info("{table}")')
    }


SURFACES = {"http_api": describe_http_api, "command_line": describe_command_line, "ledger": describe_ledger}
