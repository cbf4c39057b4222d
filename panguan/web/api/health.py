"""Whether this node can judge, and its figures for Prometheus."""

from typing import Literal

from flask import Response, request
from msgspec import Struct

from panguan.auth import RequestContext
from panguan.errors import PanguanError
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint
from panguan.web.auth import get_authenticator

blueprint = ApiBlueprint(__name__)


class Health(Struct):
    """`degraded` means that a policy's file is broken, so its last good version is in force."""

    status: Literal["ok", "degraded"]
    model_configured: bool
    policies: dict[str, str]
    policy_errors: dict[str, str]


@blueprint.add_route("GET", "/healthz", None, "health_health")
def get_health(service: Panguan, context: RequestContext) -> Health:
    """Whether this node can judge; 503 while it cannot write to its database. It needs no key."""
    errors = dict(service.policies.load_errors)
    if not service.keys.get_callers_by_digest():
        get_authenticator().authenticate_local_user(request.environ)
    elif errors and not _can_read_policies():
        errors = dict.fromkeys(errors, "Its file is broken. The log has the cause, and an admin key gets it here.")
    service.database.check_writable()
    versions = service.policies.get_loaded_versions()
    return Health("degraded" if errors else "ok", service.llm_clients.is_configured, versions, errors)


@blueprint.add_route("GET", "/metrics", "reviewer", "health_metrics")
def get_metrics(service: Panguan, context: RequestContext) -> Response:
    """This node's figures, over all its workers, in Prometheus's text format."""
    is_broken = dict.fromkeys(service.policies.get_loaded_versions(), False)
    is_broken |= dict.fromkeys(service.policies.load_errors.copy(), True)
    exposition = service.metrics.render_exposition(service.database, is_broken)
    return Response(exposition, content_type="text/plain; version=0.0.4; charset=utf-8")


def _can_read_policies() -> bool:
    authenticate_request = get_authenticator().authenticate_request
    try:
        return "Authorization" in request.headers and authenticate_request(request.environ).has_role("admin")
    except PanguanError:
        return False
