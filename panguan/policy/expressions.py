"""The only interface to CEL. Expressions are checked at load time, and a failure is never read as true or false."""

import hashlib
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import batched
from operator import add, mul, sub, truediv
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings
from msgspec import Struct

from panguan.validation import format_suggestion

_T = cel.Type
# Numbers are declared dynamic, so that `amount > 5000` also works for 5000.5.
_CEL_TYPES = {
    "string": _T.STRING,
    "id": _T.STRING,
    "number": _T.DYN,
    "integer": _T.DYN,
    "date": _T.DYN,
    "boolean": _T.BOOL,
    "list": _T.List(_T.DYN),
    "names": _T.List(_T.STRING),
    "time": _T.TIMESTAMP,
}
_ERROR_TYPE = _T.ERROR
_STRING_LITERAL_PATTERN = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_IDENTIFIER_PATTERN = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_TOKEN_PATTERN = re.compile(rf"{_STRING_LITERAL_PATTERN}|//.*|({_IDENTIFIER_PATTERN})", re.ASCII)
_MEMBERSHIP_PATTERN = re.compile(rf"({_STRING_LITERAL_PATTERN})\s+in\s+({_IDENTIFIER_PATTERN})", re.ASCII)
_COMPARISON_PATTERN = re.compile(
    rf"({_IDENTIFIER_PATTERN})\s*(?:[=!<>]=?\s*({_STRING_LITERAL_PATTERN})|\sin\s*\[((?:\s*(?:{_STRING_LITERAL_PATTERN})\s*,?)+)\s*\])",
    re.ASCII,
)
_PLACEHOLDER_PATTERN = re.compile(r"(\{\{|\}\}|\{[^{}]+\})")


class Unevaluable:
    """The outcome of an expression that failed. It has no truth value, so it cannot be mistaken for one."""

    __slots__ = ("cause",)

    def __init__(self, cause: str) -> None:
        self.cause = cause

    def __bool__(self) -> bool:
        raise TypeError(f"an unevaluable outcome is neither true nor false: {self.cause}")


# The outcome, in a replay, of a changed expression over a value that was stored masked.
UNKNOWN = Unevaluable("masked")


@cache
def _build_cel_extensions() -> list[Any]:
    """Add arithmetic between int and double, which CEL lacks but rule authors expect."""
    operators: dict[str, Callable[..., Any]] = {"_+_": add, "_-_": sub, "_*_": mul, "_/_": truediv, "_%_": math.fmod}
    functions = []
    for name, impl in operators.items():
        signatures = [[_T.DOUBLE, _T.INT], [_T.INT, _T.DOUBLE]] + ([[_T.DOUBLE, _T.DOUBLE]] if name == "_%_" else [])
        overloads = [cel.Overload(f"mixed{name}{i}", _T.DYN, types, impl=impl) for i, types in enumerate(signatures)]
        functions.append(cel.FunctionDecl(name, overloads))
    return [cel.CelExtension("mixed_numbers", functions), ext_strings.ExtStrings(), ext_math.ExtMath()]


class Expression:
    def __init__(self, text: str, program: cel.Expression, variable_names: Sequence[str]) -> None:
        self.text = text
        self.program = program
        self.referenced_variables = tuple(variable_names)
        self.key = hashlib.sha256(text.encode()).hexdigest()[:12]
        self._membership_tests = [(literal[1:-1], name) for literal, name in _MEMBERSHIP_PATTERN.findall(text)]

    def get_tested_members(self, collection: str) -> list[str]:
        """Return each name that the expression tests with `"name" in collection`."""
        return [member for member, name in self._membership_tests if name == collection]


class Environment:
    """The variables that a policy's expressions may read, with their types and allowed values."""

    def __init__(self, variable_types: Mapping[str, str], allowed_values: Mapping[str, Collection[Any]]) -> None:
        self.variable_types = variable_types
        self.allowed_values = allowed_values
        cel_types = {name: _CEL_TYPES[type_name] for name, type_name in variable_types.items()}
        self.cel = cel.NewEnv(variables=cel_types, extensions=_build_cel_extensions())
        # By source text. The engine uses them to find which variables are read, and which outcomes a replay needs.
        self.compiled_expressions: dict[str, Expression] = {}

    def compile_expression(self, text: str) -> Expression:
        """Raise a ValueError that states the fix if `text` is invalid."""
        if text in self.compiled_expressions:
            return self.compiled_expressions[text]
        try:
            program = self.cel.compile(text)
        except RuntimeError as error:
            raise ValueError(self._format_compile_error(text, str(error))) from None
        variable_names = dict.fromkeys(filter(None, map(self._resolve_variable_name, _TOKEN_PATTERN.findall(text))))
        expression = Expression(text, program, list(variable_names))
        self._check_literals(expression)
        self.compiled_expressions[text] = expression
        return expression

    def compile_condition(self, text: str) -> Expression:
        expression = self.compile_expression(text)
        if expression.program.return_type() != _T.BOOL:
            raise ValueError(f'"{text}" is not true or false. Compare it with something, as in `amount > 0`.')
        return expression

    def _resolve_variable_name(self, path: str) -> str:
        while path and path not in self.variable_types:
            path = path.rpartition(".")[0]
        return path

    def _format_compile_error(self, text: str, message: str) -> str:
        if undeclared := re.search(r"undeclared reference to '([\w.]+)'", message):
            name = undeclared[1]
            if re.search(rf"\b{re.escape(name)}\s*\(", text):
                return f'unknown function "{name}".'
            full_name = next((path for path in _TOKEN_PATTERN.findall(text) if path.startswith(name)), name)
            fix = ' To ask whether a fact is present, write `"name" in given`.' if "has(" in text else ""
            return f'unknown fact "{full_name}".{fix or format_suggestion(full_name, self.variable_types)}'
        detail = re.sub(r"INVALID_ARGUMENT: |ERROR: <input>:\d+:\d+: | \[INVALID_ARGUMENT\]", "", message)
        hint = "\n | Conditions are CEL: && || ! == and ASCII quotes." if "Syntax error" in message else ""
        return "\n".join(detail.splitlines()[:3]) + hint

    def _check_literals(self, expression: Expression) -> None:
        """Reject unknown string literals. A misspelled one compiles, but its rule would never fire."""
        variables = expression.referenced_variables
        pairs = [(name, member) for name in variables for member in expression.get_tested_members(name)]
        for name, operand, list_items in _COMPARISON_PATTERN.findall(expression.text):
            if self.variable_types.get(name) in ("number", "integer", "date"):
                raise ValueError(f"{name} is a number, and never equals text. Remove the quotes.")
            pairs += [(name, literal[1:-1]) for literal in re.findall(_STRING_LITERAL_PATTERN, operand or list_items)]
        for name, literal in pairs:
            if name in self.allowed_values and literal not in self.allowed_values[name]:
                noun = {"hits": "list", "given": "fact", "pii": "type of personal data"}.get(name, f"value of {name}")
                suggestion = format_suggestion(literal, map(str, self.allowed_values[name]))
                raise ValueError(f'unknown {noun} "{literal}".{suggestion}')


class ConditionBatch:
    """Conditions evaluated in one call, because a call into CEL costs ten times as much as a typical condition."""

    def __init__(self, environment: Environment, expressions: Sequence[Expression]) -> None:
        self.expressions = expressions
        self.referenced_variables = {name for expression in expressions for name in expression.referenced_variables}
        texts = [f"({expression.text}\n)" for expression in expressions]
        self.programs = [environment.cel.compile(f"[{','.join(batch)}]") for batch in batched(texts, 64, strict=False)]


class Scope(Struct):
    """The values of one subject's variables. An expression that reads a missing variable is unevaluable."""

    environment: Environment
    values: dict[str, Any]
    # The form shown in a reason, if it differs from the value. For example, a condition sees a date as an ordinal.
    display_values: dict[str, Any] = {}
    has_unknown_outcome: bool = False
    _activation: cel.Activation | None = None
    _masked_variables: frozenset[str] = frozenset()
    _recorded_outcomes: Mapping[str, Any] = {}

    def set_recorded_outcomes(self, masked_names: Collection[str], outcomes: Mapping[str, Any]) -> None:
        """For a replay: an expression that reads `masked_names` returns its recorded outcome, or UNKNOWN."""
        self._masked_variables, self._recorded_outcomes = frozenset(masked_names), outcomes

    def set_variable(self, name: str, value: Any) -> None:
        self.values[name] = value
        self._activation = None

    def remove_variable(self, name: str) -> None:
        self.values.pop(name, None)
        self._activation = None

    def evaluate_expression(self, expression: Expression) -> Any:
        """Return the value of `expression`, or an Unevaluable."""
        if self._masked_variables:
            outcome = self.get_recorded_outcome(expression.referenced_variables, expression.key)
            if outcome is not None:
                return outcome
        return self._run_program(expression.program)

    def get_recorded_outcome(self, variable_names: Collection[str], key: str) -> Any:
        """If one of `variable_names` was stored masked, return the outcome recorded for `key` or UNKNOWN, else None."""
        if self._masked_variables.isdisjoint(variable_names):
            return None
        outcome = self._recorded_outcomes.get(key, UNKNOWN)
        self.has_unknown_outcome |= outcome is UNKNOWN
        return Unevaluable("") if outcome is None else outcome

    def evaluate_conditions(self, conditions: ConditionBatch) -> list[Any]:
        """Return True, False or an Unevaluable for each condition."""
        if self._masked_variables.isdisjoint(conditions.referenced_variables):
            outcomes = []
            for program in conditions.programs:
                batch_outcomes = self._run_program(program)
                if isinstance(batch_outcomes, Unevaluable):
                    break
                outcomes += batch_outcomes
            else:
                return outcomes
        return [self.evaluate_expression(expression) for expression in conditions.expressions]

    def get_missing_variables(self, expression: Expression) -> list[str]:
        return [name for name in expression.referenced_variables if name not in self.values]

    def _run_program(self, program: cel.Expression) -> Any:
        try:
            if self._activation is None:
                self._activation = self.environment.cel.Activation(self.values)
            result = program.eval(self._activation)
            return Unevaluable(str(result.value())) if result.type() == _ERROR_TYPE else result.plain_value()
        except Exception as error:
            return Unevaluable(str(error))


class Template:
    """Text with `{expression}` placeholders, such as a reason."""

    def __init__(self, environment: Environment, text: str) -> None:
        self._parts: list[Any] = _PLACEHOLDER_PATTERN.split(text)
        self._parts[1::2] = [
            token[0] if token in ("{{", "}}") else environment.compile_expression(token[1:-1])
            for token in self._parts[1::2]
        ]

    def render_text(self, scope: Scope) -> str:
        return "".join([part if isinstance(part, str) else _render_expression(part, scope) for part in self._parts])


def _render_expression(expression: Expression, scope: Scope) -> str:
    name = expression.text
    if name in scope.display_values:
        return str(scope.display_values[name])
    return format_value(scope.values[name] if name in scope.values else scope.evaluate_expression(expression))


def format_value(value: Any) -> str:
    if isinstance(value, Unevaluable):
        return "?"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    return ", ".join(map(format_value, value)) if isinstance(value, list) else str(value)
