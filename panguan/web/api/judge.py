"""Judging one subject or a batch."""

from panguan.auth import RequestContext
from panguan.models import Decision
from panguan.pipeline.schemas import BatchReply, BatchRequest, JudgeRequest
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)


@blueprint.add_route("POST", "/api/judge", "judge", "judge_judge")
def judge_subject(service: Panguan, context: RequestContext, body: JudgeRequest) -> Decision:
    """Generate or take a subject, judge it and record the decision.

    Every verdict is a 200. A retry with the same `Idempotency-Key` header gets the first decision.
    """
    return service.judge_service.judge(context, body)


@blueprint.add_route("POST", "/api/judge/batch", "judge", "judge_judge_batch")
def judge_batch(service: Panguan, context: RequestContext, body: BatchRequest) -> BatchReply:
    """Judge many subjects in one call."""
    return service.judge_service.judge_batch(context, body)
