"""The review queue, reviews, appeals, complaints and the state of the webhooks."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from panguan.auth import RequestContext
from panguan.errors import NotFound
from panguan.service import Panguan
from panguan.store import review_queue
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.review_queue import QueueFilter, QueueItem, QueuePage, QueueQuery, ReviewReason, ReviewRequest
from panguan.store.webhook_outbox import WebhookEndpointStatus
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)


class BulkReviewRequest(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[int], Meta(min_length=1, max_length=review_queue.MAX_BULK_REVIEWS)]
    decision: Literal["pass", "reject"]
    reason: ReviewReason


class ObjectionRequest(Struct, forbid_unknown_fields=True):
    reason: ReviewReason


class ClaimResponse(Struct):
    """`item` is null when no item is free."""

    item: QueueItem | None


class ReleaseResponse(Struct):
    decision_id: int


class WebhookList(Struct):
    webhooks: list[WebhookEndpointStatus]


class RetryResponse(Struct):
    events: int


@blueprint.add_route("GET", "/api/queue", "reviewer", "reviews_list_queue")
def list_queue(service: Panguan, context: RequestContext, query: QueueQuery) -> QueuePage:
    """The items that wait for a reviewer, oldest first."""
    return service.store.review_queue.get_page(query)


@blueprint.add_route("GET", "/api/queue/<int:decision_id>", "reviewer", "reviews_get_item")
def get_item(service: Panguan, context: RequestContext, decision_id: int) -> QueueItem:
    """One item, with its decision."""
    if item := service.store.review_queue.find_item(decision_id):
        return item
    raise NotFound(f"Decision {decision_id} is not in the queue.", code="not_queued")


@blueprint.add_route("POST", "/api/queue/claim", "reviewer", "reviews_claim_next")
def claim_next(service: Panguan, context: RequestContext, query: QueueFilter) -> ClaimResponse:
    """Claim the oldest item that nobody has claimed."""
    return ClaimResponse(service.store.review_queue.claim_next_item(context.caller.name, query))


@blueprint.add_route("POST", "/api/queue/<int:decision_id>/claim", "reviewer", "reviews_claim")
def claim_item(service: Panguan, context: RequestContext, decision_id: int) -> ClaimResponse:
    """Claim this item, or renew the claim on it."""
    return ClaimResponse(service.store.review_queue.claim_item(context.caller.name, decision_id))


@blueprint.add_route("POST", "/api/queue/<int:decision_id>/release", "reviewer", "reviews_release")
def release_claim(service: Panguan, context: RequestContext, decision_id: int) -> ReleaseResponse:
    """Release a claim."""
    service.store.review_queue.release_claim(context.caller.name, decision_id)
    return ReleaseResponse(decision_id)


@blueprint.add_route("POST", "/api/queue/review", "reviewer", "reviews_review_many")
def review_batch(service: Panguan, context: RequestContext, body: BulkReviewRequest) -> review_queue.BulkReviewResult:
    """Give many decisions the same review. If one is refused, the others are still reviewed."""
    review = ReviewRequest(body.decision, body.reason)
    return service.store.review_queue.review_decisions(context.caller.name, body.ids, review)


@blueprint.add_route("POST", "/api/decisions/<int:decision_id>/review", "reviewer", "reviews_review")
def review_decision(service: Panguan, context: RequestContext, body: ReviewRequest, decision_id: int) -> DecisionRecord:
    """Pass or reject a decision. The machine's verdict stays; `final_decision` changes.

    It needs no claim. It is a 409 if another reviewer has claimed the item or has already reviewed it.
    """
    return service.store.review_queue.review_decision(context.caller.name, decision_id, body)


@blueprint.add_route("POST", "/api/decisions/<int:decision_id>/appeal", "judge", "reviews_appeal")
def submit_appeal(
    service: Panguan, context: RequestContext, body: ObjectionRequest, decision_id: int
) -> DecisionRecord:
    """Send a rejection to the review queue, once."""
    caller = context.caller
    return service.store.review_queue.submit_appeal(caller.name, decision_id, body.reason, caller.caller_filter)


@blueprint.add_route("POST", "/api/decisions/<int:decision_id>/complaint", "judge", "reviews_complain")
def submit_complaint(
    service: Panguan, context: RequestContext, body: ObjectionRequest, decision_id: int
) -> DecisionRecord:
    """Record an end user's complaint about a decision, once."""
    caller = context.caller
    return service.store.review_queue.submit_complaint(caller.name, decision_id, body.reason, caller.caller_filter)


@blueprint.add_route("GET", "/api/webhooks", "admin", "reviews_webhooks")
def list_webhooks(service: Panguan, context: RequestContext) -> WebhookList:
    """The undelivered events of each webhook, and why its deliveries fail."""
    return WebhookList(service.store.review_queue.webhooks.list_endpoint_statuses())


@blueprint.add_route("POST", "/api/webhooks/<name>/retry", "admin", "reviews_retry_webhook")
def retry_webhook(service: Panguan, context: RequestContext, name: str) -> RetryResponse:
    """Retry the paused and abandoned events of a webhook now."""
    return RetryResponse(service.store.review_queue.webhooks.retry_deliveries(name))
