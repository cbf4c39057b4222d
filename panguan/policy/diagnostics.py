"""Collects policy errors, each with its file, line, cause and fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from panguan.errors import InvalidInput, PolicyError
from panguan.policy.yaml_parser import KeyPath, YamlMapping, find_source_position
from panguan.validation import format_suggestion

MAX_REPORTED_ERRORS = 20

_MESSAGES_BY_ERROR_TYPE = {
    "missing": "is required",
    "list_type": "must be a list. Write [a, b], or one `- item` per line",
    "dict_type": 'must be a mapping of "key: value" pairs',
    "model_type": 'must be a mapping of "key: value" pairs',
    "string_type": "must be text. Quote it if it starts with { or [, or contains a colon",
    "float_parsing": "must be a number",
    "int_parsing": "must be a whole number",
    "bool_parsing": "must be true or false",
}


class Diagnostics:
    """Collects the errors of one document, so that its author sees all of them at once."""

    def __init__(self, root: YamlMapping) -> None:
        self.root = root
        self._errors: list[str] = []

    def add_error(self, location: KeyPath, message: str) -> None:
        self._errors.append(f"{find_source_position(self.root, location)}: {message}")

    @contextmanager
    def capture_errors(self, location: KeyPath, label: str = "") -> Iterator[None]:
        """Record a ValueError or InvalidInput from the block as an error at `location`."""
        try:
            yield
        except (ValueError, InvalidInput) as error:
            self.add_error(location, f"{label}: {error}" if label else str(error))

    def raise_if_errors(self) -> None:
        if self._errors:
            lines = self._errors[:MAX_REPORTED_ERRORS]
            if omitted_count := len(self._errors) - len(lines):
                lines.append(f"... and {omitted_count} more")
            raise PolicyError("\n".join(lines))

    def validate_model[M: BaseModel](
        self, model: type[M], data: Any, prefix: KeyPath = (), context: Any = None, extra_known_keys: Iterable[str] = ()
    ) -> M:
        """Validate `data`, located at `prefix`. `extra_known_keys` are valid there, but are validated elsewhere."""
        try:
            return model.model_validate(data, context=context)
        except ValidationError as failure:
            for error in failure.errors(include_url=False):
                message = _format_error(error, model, prefix, extra_known_keys)
                self.add_error((*prefix, *error["loc"]), message)
        self.raise_if_errors()
        raise AssertionError("a failed validation reports at least one error")


def _format_error(error: ErrorDetails, model: type[BaseModel], prefix: KeyPath, extra_keys: Iterable[str]) -> str:
    location = error["loc"]
    keys = [key for key in (*prefix, *location) if key != "[key]"]
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
    if error["type"] == "extra_forbidden":
        known_keys = [*_get_known_keys(model, location[:-1]), *(extra_keys if len(location) == 1 else ())]
        return f'unknown key "{path}".{format_suggestion(str(location[-1]), known_keys)}'
    if isinstance(error["input"], str) and "：" in error["input"] and error["type"] in ("dict_type", "model_type"):
        return f'{path}: a key is followed by a full-width "：". Write an ASCII ": ".'
    if error["type"] in _MESSAGES_BY_ERROR_TYPE:
        return f"{path} {_MESSAGES_BY_ERROR_TYPE[error['type']]}."
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{path}: {message}" if path else message


def _get_known_keys(model: type[BaseModel], location: KeyPath) -> list[str]:
    for part in location:
        if field := next((field for name, field in model.model_fields.items() if part == (field.alias or name)), None):
            model = _find_model_class(field.annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _find_model_class(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_find_model_class, get_args(annotation))), None)
