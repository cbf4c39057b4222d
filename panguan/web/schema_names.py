"""Schema names of the OpenAPI document that differ from the class name. Generated clients depend on them."""

from panguan import models
from panguan.deployment import remote_edits, status
from panguan.evaluation import replay
from panguan.features.gateway import enforcement, litellm, moderations
from panguan.features.world import schemas, state
from panguan.lab.tune import messages, tuner, word_suggestions
from panguan.store import erasure, policy_versions, review_queue, rule_rankings, statistics, webhook_outbox
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import DecisionPage
from panguan.web.api import policies, reviews

SCHEMA_NAMES: dict[type, str] = {
    remote_edits.PublishPreview: "Trial",
    status.CanaryReport: "Comparison",
    status.PolicyStatus: "Standing",
    status.VersionDiff: "Difference",
    status.VersionStatistics: "Arm",
    replay.ReplayExample: "Example",
    replay.ReviewerAgreement: "Agreement",
    replay.RuleImpact: "Cause",
    replay.VerdictTransition: "Move",
    enforcement.DecisionSummary: "panguan.flows.gateway.docket.Ruling",
    litellm.GuardrailFunction: "GuardedFunction",
    litellm.GuardrailToolCall: "GuardedCall",
    moderations.ModerationResult: "Moderation",
    schemas.StartSessionRequest: "StartRequest",
    state.AttributeChange: "panguan.flows.world.state.Change",
    messages.TuningNote: "Note",
    tuner.OperatingPoint: "Setting",
    tuner.TuningReport: "Tuning",
    tuner.TuningTarget: "Target",
    word_suggestions.AllowlistSuggestion: "Allowance",
    word_suggestions.BlocklistSuggestion: "Addition",
    models.ErrorDetail: "Problem",
    models.ErrorResponse: "Failure",
    erasure.ErasureRequest: "Erasure",
    erasure.ErasureResult: "Erased",
    policy_versions.PolicyChange: "panguan.store.versions.Change",
    DecisionPage: "Page",
    DecisionRecord: "Record",
    review_queue.BulkReviewResult: "BulkOutcome",
    review_queue.QueueItem: "Item",
    review_queue.ReviewFailure: "Refusal",
    review_queue.ReviewRequest: "panguan.store.queue.Ruling",
    rule_rankings.RankingEntry: "Tally",
    statistics.BacklogAgeGroup: "Age",
    statistics.CountWithRate: "Share",
    statistics.ModelUsageTotals: "Spending",
    statistics.ScoreBin: "Bin",
    statistics.TimelineBucket: "Bucket",
    webhook_outbox.FailedDelivery: "Delivery",
    webhook_outbox.WebhookEndpointStatus: "Endpoint",
    reviews.BulkReviewRequest: "BulkRuling",
    reviews.ObjectionRequest: "Grievance",
    reviews.ClaimResponse: "Claimed",
    reviews.ReleaseResponse: "Released",
    reviews.WebhookList: "Endpoints",
    reviews.RetryResponse: "Retried",
    policies.PolicySourceResponse: "PolicySource",
    policies.PreviewRequest: "TrialRequest",
}
