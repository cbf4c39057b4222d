"""Evaluates a risk profile: the level of each dimension, the weighted score, and which ceilings are reached."""

from collections.abc import Collection

from panguan.models import Signal
from panguan.policy.arbitration import WeightingSelector
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.expressions import ConditionBatch, Environment, Scope, Unevaluable
from panguan.policy.schema import RiskProfile
from panguan.policy.word_lists import compute_short_hash
from panguan.validation import format_suggestion


def get_risk_variable_types(spec: RiskProfile) -> dict[str, str]:
    dimensions = {f"risk.{name}": "number" for weights in spec.weights.values() for name in weights}
    return dimensions | {"risk.score": "number", "risk.over_ceiling": "boolean"}


class RiskEvaluator:
    def __init__(self, environment: Environment, spec: RiskProfile, diagnostics: Diagnostics) -> None:
        self.spec = spec
        self._table_keys = {name: compute_short_hash("table", name, *table) for name, table in spec.tables.items()}
        with diagnostics.capture_errors(("risk", "weights"), "risk"):
            self._weighting_selector = WeightingSelector(environment, spec.weights, spec.by)
        diagnostics.raise_if_errors()
        with diagnostics.capture_errors(("risk", "ceilings"), "risk"):
            self._weighting_selector.validate_keys(spec.ceilings, "dimension")
        for name, table in spec.tables.items():
            for value, levels in table.items():
                with diagnostics.capture_errors(("risk", "tables", name, value), "risk"):
                    self._check_row(environment, name, value)
                    self._weighting_selector.validate_keys(levels, "dimension")
        conditions = []
        for index, condition in enumerate(spec.conditions):
            with diagnostics.capture_errors(("risk", "conditions", index), "risk"):
                conditions.append(environment.compile_condition(condition.when))
                self._weighting_selector.validate_keys(condition.levels, "dimension")
        self._conditions = ConditionBatch(environment, conditions)

    @staticmethod
    def _check_row(environment: Environment, name: str, value: str) -> None:
        variable_type = environment.variable_types.get(environment.compile_expression(name).text)
        if variable_type not in ("string", "id", "list", "names"):
            raise ValueError(f'a table looks up text or a list, which "{name}" is not. Use `conditions`.')
        if name in environment.allowed_values and value not in environment.allowed_values[name]:
            suggestion = format_suggestion(value, environment.allowed_values[name])
            raise ValueError(f'"{value}" is not a valid value of {name}.{suggestion}')

    def find_matched_rows(self, scope: Scope, masked_names: Collection[str]) -> dict[str, list[int] | None]:
        """Return the indexes of the table rows that the variables `masked_names` matched, for a replay."""
        rows_by_table: dict[str, list[int] | None] = {}
        for name in self.spec.tables.keys() & set(masked_names):
            value = scope.values.get(name)
            keys = value if isinstance(value, list) else [value]
            row_indexes = [index for index, key in enumerate(self.spec.tables[name]) if key in keys]
            rows_by_table[self._table_keys[name]] = None if value is None else row_indexes
        return rows_by_table

    def compute_signal(self, scope: Scope, provided_names: Collection[str]) -> Signal:
        """Give each dimension the highest level of the matching rows, and set the `risk.*` variables in `scope`."""
        rows = []
        for name, table in self.spec.tables.items():
            if (recorded_rows := scope.get_recorded_outcome((name,), self._table_keys[name])) is not None:
                if isinstance(recorded_rows, Unevaluable):
                    return Signal(None, error=name)
                rows += [row for index, row in enumerate(table.values()) if index in recorded_rows]
                continue
            value = scope.values.get(name)
            if value is None and name in provided_names:
                return Signal(None, error=name)
            rows += [table[key] for key in (value if isinstance(value, list) else [value]) if key in table]
        for index, outcome in enumerate(scope.evaluate_conditions(self._conditions)):
            if isinstance(outcome, Unevaluable):
                missing_names = scope.get_missing_variables(self._conditions.expressions[index])
                return Signal(None, error=", ".join(missing_names) or outcome.cause)
            if outcome:
                rows.append(self.spec.conditions[index].levels)
        levels = dict.fromkeys(self._weighting_selector.weight_keys, 0.0)
        for row in rows:
            for dimension, level in row.items():
                if level > levels[dimension]:
                    levels[dimension] = level
        weighting, weights = self._weighting_selector.select_weights(scope)
        score = round(sum([levels[dimension] * weight for dimension, weight in weights.items()]), 4)
        over_ceiling = [name for name, ceiling in self.spec.ceilings.items() if 0 < levels[name] >= ceiling]
        for dimension, level in levels.items():
            scope.set_variable(f"risk.{dimension}", level)
        scope.set_variable("risk.score", score)
        scope.set_variable("risk.over_ceiling", bool(over_ceiling))
        top = sorted(filter(levels.get, levels), key=lambda name: (-levels[name], -weights.get(name, 0)))[:2]
        return Signal(score, detail={"levels": levels, "top": top, "over_ceiling": over_ceiling, "weights": weighting})
