"""The caller of a request, and the ids under which the request is recorded."""

import time
from random import getrandbits
from typing import Literal

from msgspec import Struct, field

from panguan.errors import Forbidden

Role = Literal["judge", "reviewer", "admin"]
ROLES: tuple[Role, ...] = ("judge", "reviewer", "admin")


class Caller(Struct, frozen=True):
    name: str
    role: Role
    # A trusted caller may supply verified facts, such as a customer's order.
    trusted: bool = False
    # The policies that it may use; None for all.
    policies: tuple[str, ...] | None = None
    requests_per_minute: int | None = None
    daily_tokens: int | None = None

    @property
    def is_local(self) -> bool:
        return self.name == LOCAL_CALLER.name

    @property
    def caller_filter(self) -> str | None:
        """The caller whose decisions this key may read, or None if it may read all decisions."""
        return self.name if self.role == "judge" else None

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require_role(self, role: Role) -> None:
        if not self.has_role(role):
            raise Forbidden(f"This needs a key with the role {role}; this key has the role {self.role}.")

    def require_policy(self, name: str) -> None:
        if self.policies is not None and name not in self.policies:
            raise Forbidden(f"This key may use only these policies: {', '.join(self.policies)}.")


LOCAL_CALLER = Caller("local", "admin", trusted=True)


def generate_request_id() -> str:
    # The id starts with the time, so that inserts go to the end of its index.
    return f"{time.time_ns() // 1000:013x}{getrandbits(44):011x}"


class RequestContext(Struct, frozen=True):
    caller: Caller = LOCAL_CALLER
    request_id: str = field(default_factory=generate_request_id)
    idempotency_key: str | None = None
    external_id: str | None = None
    trace_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    confirm_token: str | None = None
