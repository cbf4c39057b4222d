"""Exports a recorded decision as a test case."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from panguan.encoding import read_text
from panguan.errors import InvalidInput, PolicyError
from panguan.evaluation.case_runner import is_json_lines, parse_cases
from panguan.pipeline.factory import EngineProvider
from panguan.policy.yaml_editor import append_block_items
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import LedgerReader

_VARIABLE_PATTERN = re.compile(r"\$(?=\{[A-Za-z_]\w*(:-[^}]*)?\})", re.ASCII)
_PLAIN_SCALAR_PATTERN = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def build_case(records: LedgerReader, policies: EngineProvider, record: DecisionRecord) -> dict[str, Any]:
    """The case expects the last reviewer's verdict or, without a review, the recorded verdict and action."""
    subject = records.get_subject(record.id or 0)
    if subject.recall is not None:
        # `recall` only applies to unchanged rules, so it is removed if the findings are the same without it.
        simplified = replace(subject, recall=None)
        decision = policies.get_engine_for_version(record.policy.name, record.policy.version).evaluate(simplified)
        actual, expected = ({(item.rule, item.action) for item in result.findings} for result in (decision, record))
        subject = simplified if actual == expected else subject
    context = msgspec.to_builtins(subject)
    case = {"name": f"decision {record.id}" + (f": {record.reviews[-1].reason}" if record.reviews else "")}
    case |= {name: context.pop(name) for name in ("content", "facts", "stage") if name in context}
    case["now"] = datetime.fromtimestamp(context.pop("now"), UTC).isoformat()
    expect = {"decision": record.final_decision.value} | ({} if record.reviews else {"action": record.action.value})
    return case | ({"context": context} if context else {}) | {"expect": expect}


class _CaseDumper(yaml.SafeDumper):
    """Writes only syntax that the policy parser reads back unchanged: no alias, exponent or unescaped `${NAME}`."""

    def represent_str(self, text: str) -> yaml.ScalarNode:
        style = None if _PLAIN_SCALAR_PATTERN.fullmatch(text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", _VARIABLE_PATTERN.sub("$$", text), style)

    def represent_float(self, number: float) -> yaml.ScalarNode:
        digits = f"{Decimal(repr(number)):f}"
        return self.represent_scalar("tag:yaml.org,2002:float", digits if "." in digits else digits + ".0")

    def ignore_aliases(self, data: Any) -> bool:
        return True


_CaseDumper.add_representer(str, _CaseDumper.represent_str)
_CaseDumper.add_representer(float, _CaseDumper.represent_float)


def format_case_yaml(case: dict[str, Any], policy: str, existing_text: str = "") -> str:
    """Return the case file `existing_text` with `case` appended, or a new case file if it is empty."""
    item_text = yaml.dump([case], Dumper=_CaseDumper, allow_unicode=True, sort_keys=False, width=math.inf)
    header = "cases:" if policy == "default" else f'policy: "{policy}"\ncases:'
    return append_block_items(existing_text.rstrip() or header, item_text)


def append_case(path: Path, case: dict[str, Any], policy: str) -> None:
    existing_text = read_text(path).replace("\r\n", "\n") if path.exists() else ""
    if is_json_lines(path.name):
        text = f"{existing_text.rstrip()}\n{msgspec.json.encode(case).decode()}\n".lstrip()
    elif path.suffix.lower() in (".yaml", ".yml"):
        text = format_case_yaml(case, policy, existing_text)
    else:
        raise InvalidInput(f"{path}: a case is added to a .yaml or .jsonl file.")
    try:
        parse_cases(text, str(path))
        path.write_text(text, encoding="utf-8")
    except PolicyError as error:
        raise InvalidInput(f"A case can be added to a file that ends in its `cases:` list.\n{error.message}") from None
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
