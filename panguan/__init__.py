"""Panguan judges a text, a request or a tool call by rules in YAML, and records every decision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from panguan.errors import PanguanError
    from panguan.features.guard.decorator import (
        ConfirmationRequired,
        GuardFailed,
        ReviewRequired,
        ToolRefused,
        ToolStopped,
        guard_context,
    )
    from panguan.models import Action, Decision, Finding, Subject, Verdict
    from panguan.rules import RuleEngine
    from panguan.service import Panguan

__version__ = "0.1.0"
__all__ = [
    "Action",
    "ConfirmationRequired",
    "Decision",
    "Finding",
    "GuardFailed",
    "Panguan",
    "PanguanError",
    "ReviewRequired",
    "RuleEngine",
    "Subject",
    "ToolRefused",
    "ToolStopped",
    "Verdict",
    "guard_context",
]

_MODULE_BY_NAME = {
    "Panguan": "service",
    "PanguanError": "errors",
    "RuleEngine": "rules",
    **dict.fromkeys(("Action", "Decision", "Finding", "Subject", "Verdict"), "models"),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the server has to patch the standard library for gevent before any of it is imported.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME.get(name, 'features.guard.decorator')}"), name)
