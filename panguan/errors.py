"""Errors that a caller can act on. Each has a stable `code` and an HTTP `status`."""


class PanguanError(Exception):
    status = 500
    code = "internal_error"

    def __init__(
        self, message: str, *, code: str | None = None, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.status = status or self.status
        self.retry_after = retry_after


class InvalidInput(PanguanError):
    """A request, an argument or a file that cannot be used as it is."""

    status = 422
    code = "invalid_input"


class PolicyError(InvalidInput):
    """A policy or the settings failed validation. The message has one `file:line: cause` per line."""

    code = "invalid_policy"


class Unauthorized(PanguanError):
    status = 401
    code = "unauthorized"


class Forbidden(PanguanError):
    status = 403
    code = "forbidden"


class NotFound(PanguanError):
    status = 404
    code = "not_found"


class Conflict(PanguanError):
    """The request conflicts with an earlier claim, revision, token or idempotency key."""

    status = 409
    code = "conflict"


class Unavailable(PanguanError):
    status = 503
    code = "unavailable"


class ClientDisconnectedError(PanguanError):
    status = 499
    code = "client_left"

    def __init__(self) -> None:
        super().__init__("The client disconnected before the reply was complete.")
