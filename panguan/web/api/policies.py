"""Reading policies, previewing an edit, publishing, rolling back and tuning thresholds."""

from typing import Annotated

from msgspec import Meta, Struct

from panguan.auth import RequestContext
from panguan.deployment import remote_edits, status
from panguan.deployment.remote_edits import PublishPreview
from panguan.deployment.status import CanaryReport, PolicyStatus, VersionDiff
from panguan.lab.tune.tuner import TuningReport, TuningTarget, tune_policy
from panguan.service import Panguan
from panguan.store.policy_versions import Deployment, PolicyChange
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)

Version = Annotated[str, Meta(min_length=1, max_length=40)]
Reason = Annotated[str, Meta(max_length=2_000)]


class PolicyList(Struct):
    items: list[PolicyStatus]


class PolicyHistory(Struct):
    """Newest first."""

    items: list[PolicyChange]


class PolicySourceResponse(Struct):
    policy: str
    version: str
    # The policy's own file among `files`.
    entry: str
    files: dict[str, str]


class SourceQuery(Struct, forbid_unknown_fields=True):
    """A prefix of the version hash, or `active`, `canary`, `previous` or `file`."""

    version: Version | None = None


class DiffQuery(Struct, forbid_unknown_fields=True):
    old: Version | None = None
    new: Version | None = None


class PolicyEdit(Struct, forbid_unknown_fields=True):
    """`files` has the new text of each changed file, or null to remove it. `base` is the version edited."""

    files: dict[str, str | None] = {}
    base: Version | None = None


class PreviewRequest(PolicyEdit):
    since: str | None = None
    limit: Annotated[int, Meta(ge=0, le=100_000)] = 10_000


class PublishRequest(PolicyEdit):
    reason: Reason = ""
    canary: Annotated[float, Meta(gt=0, lt=1)] | None = None


class ReasonRequest(Struct, forbid_unknown_fields=True):
    reason: Reason = ""


class RollbackRequest(ReasonRequest):
    to: Version | None = None


@blueprint.add_route("GET", "/api/policies", "admin", "policies_list_policies")
def list_policies(service: Panguan, context: RequestContext) -> PolicyList:
    """Every policy with its active version, its canary and the state of its file."""
    policies, allowed_names = service.policies, context.caller.policies
    names = [name for name in policies.list_names() if allowed_names is None or name in allowed_names]
    return PolicyList([status.get_policy_status(policies, name) for name in names])


@blueprint.add_route("GET", "/api/policies/<name>/versions", "admin", "policies_versions")
def list_versions(service: Panguan, context: RequestContext, name: str) -> PolicyHistory:
    """Who changed a policy, when and why."""
    context.caller.require_policy(name)
    if name not in service.policies.list_names():
        raise service.policies.build_unknown_policy_error(name)
    return PolicyHistory(service.policies.versions.list_changes(name))


@blueprint.add_route("GET", "/api/policies/<name>/source", "admin", "policies_source")
def get_source(service: Panguan, context: RequestContext, name: str, query: SourceQuery) -> PolicySourceResponse:
    """The files of a version, by default the active one. They contain no settings."""
    context.caller.require_policy(name)
    version, source = status.resolve_version(service.policies, name, query.version)
    return PolicySourceResponse(name, version, source.entry, source.files)


@blueprint.add_route("GET", "/api/policies/<name>/diff", "admin", "policies_diff")
def get_diff(service: Panguan, context: RequestContext, name: str, query: DiffQuery) -> VersionDiff:
    """How two versions differ. With neither named, the latest change."""
    context.caller.require_policy(name)
    return status.diff_versions(service.policies, name, query.old, query.new)


@blueprint.add_route("POST", "/api/policies/<name>/check", "admin", "policies_check")
def check_edit(service: Panguan, context: RequestContext, name: str, body: PreviewRequest) -> PublishPreview:
    """Check an edit, run its cases and replay the newest decisions under it. Nothing is published."""
    context.caller.require_policy(name)
    records, policies = service.records, service.policies
    return remote_edits.preview_publish(records, policies, name, body.files, body.base, body.since, body.limit)


@blueprint.add_route("POST", "/api/policies/<name>/publish", "admin", "policies_publish")
def publish_edit(service: Panguan, context: RequestContext, name: str, body: PublishRequest) -> Deployment:
    """Publish an edit if its cases pass, to everyone or to the share `canary`.

    It is a 409 if `base` is no longer the active version.
    """
    context.caller.require_policy(name)
    policies = service.policies
    edited = remote_edits.build_edited_source(policies, name, body.files, body.base)
    is_hash_prefix = body.base not in (None, "active", "canary", "previous", "file")
    expected = status.resolve_version(policies, name, body.base)[0] if is_hash_prefix else None
    service.publisher.publish_version(name, edited, context.caller.name, body.reason, body.canary, expected)
    return policies.get_deployment(name)


@blueprint.add_route("POST", "/api/policies/<name>/rollback", "admin", "policies_rollback")
def roll_back(service: Panguan, context: RequestContext, name: str, body: RollbackRequest) -> Deployment:
    """Go back one step, or to the version `to`."""
    context.caller.require_policy(name)
    return service.publisher.roll_back(name, context.caller.name, body.reason, body.to)


@blueprint.add_route("GET", "/api/policies/<name>/canary", "admin", "policies_compare")
def get_canary_report(service: Panguan, context: RequestContext, name: str) -> CanaryReport:
    """Compare the canary with the active version."""
    context.caller.require_policy(name)
    return status.build_canary_report(service.records, service.policies, name)


@blueprint.add_route("POST", "/api/policies/<name>/canary/promote", "admin", "policies_promote")
def promote_canary(service: Panguan, context: RequestContext, name: str, body: ReasonRequest) -> Deployment:
    """Make the canary the active version."""
    context.caller.require_policy(name)
    return service.publisher.end_canary(name, True, context.caller.name, body.reason)


@blueprint.add_route("POST", "/api/policies/<name>/canary/drop", "admin", "policies_drop")
def drop_canary(service: Panguan, context: RequestContext, name: str, body: ReasonRequest) -> Deployment:
    """End the canary, and keep the active version."""
    context.caller.require_policy(name)
    return service.publisher.end_canary(name, False, context.caller.name, body.reason)


@blueprint.add_route("GET", "/api/policies/<name>/tuning", "admin", "tune_tuning")
def get_tuning(service: Panguan, context: RequestContext, name: str, query: TuningTarget) -> TuningReport:
    """Thresholds for a target interception and false-block rate, with their review load. Nothing is changed.

    Pass `files` and `base` to the check or publish route. Too few reviews, or reviews of one verdict only, give a 422.
    """
    context.caller.require_policy(name)
    return tune_policy(service.store, service.policies, name, query)[0]
