"""One chat turn: extract facts, evaluate the rules, paraphrase the reply, and record the decision."""

import time
from functools import cached_property, partial
from typing import Any

import msgspec

from panguan.auth import RequestContext
from panguan.encoding import to_json
from panguan.errors import InvalidInput, Unavailable
from panguan.features.support.config import SupportConfig
from panguan.features.support.conversation_state import ConversationState
from panguan.features.support.fact_extraction import normalize_text
from panguan.features.support.llm_tasks import SupportLlmTasks
from panguan.features.support.orders import Order, look_up_order, parse_provided_order
from panguan.features.support.replies import ReplyContent, build_approved_reply, restore_original_reply
from panguan.features.support.reply_validator import ReplyConstraints
from panguan.features.support.schemas import NEXT_ACTION_ASK, NEXT_ACTION_HUMAN, ChatReply, ChatRequest
from panguan.features.support.spec import ORDER_ID_FACT
from panguan.models import Action, Subject, Verdict
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.policy.dates import convert_timestamp_to_date
from panguan.store.ledger_writer import PendingDecision
from panguan.store.records import LedgerReader
from panguan.store.sessions import retry_on_stale_session
from panguan.validation import check_length

_MAX_ACTION_HISTORY_LENGTH = 100
# The order key is stored in state that is masked, so it must have no digits that look like a phone number.
_DIGITS_TO_LETTERS = str.maketrans("0123456789", "GHIJLMNOPR")


def handle_chat_message(pipelines: PipelineFactory, request_context: RequestContext, request: ChatRequest) -> ChatReply:
    """Return after the turn is committed."""
    check_length("user_message", request.user_message, pipelines.settings.server.limits.topic_chars)
    if not request.user_message.strip():
        raise InvalidInput("`user_message` is empty.")
    request_context = msgspec.structs.replace(request_context, session_id=request.session_id, user_id=request.user_id)
    pipeline = pipelines.create_pipeline(request_context, request.policy or "support")
    turn = _ChatTurn(pipeline, request)
    max_model_calls = turn.config.wording.regenerate + 2 if pipeline.llm_clients.is_configured else 0
    execute = partial(retry_on_stale_session, turn.commit_turn)
    return pipeline.run_idempotently((request,), execute, restore_original_reply, max_model_calls=max_model_calls)


def get_chat_reply(records: LedgerReader, request_context: RequestContext, decision_id: int) -> ChatReply:
    """Return the current reply of a turn. A review with the verdict `pass` releases a held reply."""
    record = records.get_record(decision_id, request_context.caller.caller_filter)
    reply = restore_original_reply(record)
    if reply.status == "held" and record.reviews:
        if record.final_decision is Verdict.PASS:
            content = msgspec.convert(record.details["held"], ReplyContent)
            return content.to_chat_reply(record, reply.extracted, "approved")
        if record.final_decision is Verdict.REJECT:
            reply.status = "rejected"
    return reply


class _ChatTurn:
    def __init__(self, pipeline: DecisionPipeline, request: ChatRequest) -> None:
        self.pipeline = pipeline
        self.caller, policy = pipeline.request.caller, pipeline.policy
        self.request = request
        self.message = request.user_message
        self.compiled_config = policy.require_extension(SupportConfig)
        self.config = self.compiled_config.config
        self.provided_order = parse_provided_order(self.compiled_config, request.order or {}, self.caller.trusted)
        self.now = time.time()
        self.today = convert_timestamp_to_date(self.now, policy.spec.timezone)
        self.llm_tasks = SupportLlmTasks(pipeline, self.compiled_config.prompts, self.message)
        self._paraphrase_cache: dict[str, str | None] = {}

    @cached_property
    def model_extracted_facts(self) -> dict[str, Any]:
        return self.llm_tasks.extract_facts(self.today)

    def commit_turn(self) -> ChatReply:
        """A retry after StaleSessionError reuses the responses of the model."""
        sessions, request, config = self.pipeline.store.sessions, self.request, self.config
        session_name = to_json([self.pipeline.policy.name, request.user_id, request.session_id])
        session = sessions.open_session("chat", self.caller.name, session_name, request.user_id)
        state, facts = self._resolve_facts(ConversationState.from_session_state(self.compiled_config, session.state))
        # [order key, next_action] pairs. Unlike `state`, they are not cleared when the conversation changes orders.
        history: list[list[str]] = session.state.get("done", [])
        order_key = state.order_key if state.order.is_trusted else None
        faq_index = self.compiled_config.faq_index
        faq_match = faq_index.find_best_match(self.message) if faq_index else None
        facts["chat.done"] = [action for key, action in history if key == order_key and action in config.once]
        facts |= {"chat.mode": config.mode, "chat.has_source": faq_match is not None}

        proposal = pending = self._evaluate_facts(facts)
        reply, constraints = build_approved_reply(config, proposal.decision, faq_match)
        held_reply = None
        if config.mode != "auto":
            pending = self._evaluate_facts(facts | {"chat.proposed": reply.decision.next_action})
            if pending.decision.outputs.get("hold"):
                held_reply = self._apply_paraphrase(reply, constraints)
            else:
                proposal = pending
            reply, constraints = build_approved_reply(config, pending.decision, faq_match)
        if held_reply is None:
            self._apply_paraphrase(reply, constraints)

        # A held action counts as issued. Otherwise a reviewer could approve two for one order.
        next_action = (held_reply or reply).decision.next_action
        if order_key and next_action in config.once:
            history = [*history, [order_key, next_action]][-_MAX_ACTION_HISTORY_LENGTH:]
        state.awaited_fact = proposal.decision.outputs.get("asks") if next_action == NEXT_ACTION_ASK else None
        if state.awaited_fact and state.awaited_fact not in state.requested_facts:
            state.requested_facts.append(state.awaited_fact)
        session_state = msgspec.to_builtins(state) | {"done": history}
        pending.writes.append(sessions.build_session_update(session, session_state, config.session_hours * 3600))
        return self._record_turn(pending, facts, reply, held_reply)

    def _resolve_facts(self, state: ConversationState) -> tuple[ConversationState, dict[str, Any]]:
        compiled, provided = self.compiled_config, self.provided_order
        pattern_values = compiled.extract_facts(self.message, self.today, state.awaited_fact)
        extracted_id, has_order = pattern_values.get(ORDER_ID_FACT), provided.verification_status != "none"
        identity = provided.id or (to_json(provided) if has_order else extracted_id and extracted_id.value)
        compute_hmac = self.pipeline.store.redactor.compute_hmac
        order_key = compute_hmac(normalize_text(identity)).translate(_DIGITS_TO_LETTERS) if identity else None
        mentions_other_order = compiled.matches_another_order(self.message)
        if mentions_other_order or state.is_different_order(compiled, order_key, pattern_values):
            state = ConversationState()
        state.order_key = order_key or state.order_key
        carried_facts = state.merge_extracted_values(compiled, pattern_values, self.model_extracted_facts)
        if has_order or (provided.id and state.order.verification_status == "none"):
            state.order = provided
        if provided.verification_status != "verified":
            state.order = self._look_up_order(provided.id or state.order_id) or state.order
        facts = state.build_facts(carried_facts)
        if state.order.id and (extracted_id := state.extracted_values.get(ORDER_ID_FACT)):
            is_same_id = normalize_text(extracted_id.value) == normalize_text(state.order.id)
            mentions_other_order = not (extracted_id.is_confident and is_same_id)
        if mentions_other_order and state.order.is_trusted and ORDER_ID_FACT not in facts["chat.doubtful"]:
            # The current order is trusted, but the customer may mean a different order.
            facts["chat.doubtful"].append(ORDER_ID_FACT)
        return state, facts

    def _look_up_order(self, order_id: str | None) -> Order | None:
        lookup, user_id = self.config.lookup, self.request.user_id
        if not (lookup and order_id and user_id and (self.caller.trusted or lookup.callers == "any")):
            return None
        order_service = self.pipeline.settings.services.get(lookup.service)
        try:
            order = look_up_order(self.compiled_config, order_service, order_id, user_id)
        except Unavailable as error:
            self.pipeline.record_attempt(error.code, message=error.message)
            order = Order("failed")
        order.values[ORDER_ID_FACT] = order_id
        return order

    def _evaluate_facts(self, facts: dict[str, Any]) -> PendingDecision:
        nested: dict[str, Any] = {}
        for name, value in facts.items():
            *groups, leaf_name = name.split(".")
            level = nested
            for group in groups:
                level = level.setdefault(group, {})
            # An empty list is the default of its fact.
            if value != []:
                level[leaf_name] = value
        return self.pipeline.evaluate_subject(Subject(self.message, nested, "input", self.now))

    def _apply_paraphrase(self, reply: ReplyContent, constraints: ReplyConstraints) -> ReplyContent:
        text, validator = constraints.approved_text, self.compiled_config.reply_validator
        if text not in self._paraphrase_cache:
            self._paraphrase_cache[text] = self.llm_tasks.paraphrase_reply(constraints, validator)
        if paraphrase := self._paraphrase_cache[text]:
            reply.reply, reply.worded_by = paraphrase, "model"
        return reply

    def _record_turn(
        self, pending: PendingDecision, facts: dict[str, Any], reply: ReplyContent, held_reply: ReplyContent | None
    ) -> ChatReply:
        extractors = self.compiled_config.extractors.values()
        extracted = {extractor.short_name: facts.get(extractor.name) for extractor in extractors}
        pending.details = {"answer": msgspec.to_builtins(reply), "extracted": extracted}
        if held_reply:
            pending.details["held"] = msgspec.to_builtins(held_reply)
        if model_calls := self.llm_tasks.model_calls_by_task:
            pending.details["models"] = {task: call_info.model for task, call_info in model_calls.items()}
        if self.request.order:
            # An unreadable value is stored for the reviewer, truncated to 300 characters.
            fields = self.request.order.items()
            order = {key: value if len(to_json(value)) < 300 else to_json(value)[:300] for key, value in fields}
            pending.input = {"order": order}
        pending.model_call = self.llm_tasks.model_call_info
        needs_human = held_reply or reply.decision.next_action == NEXT_ACTION_HUMAN
        if needs_human and pending.decision.action is not Action.ESCALATE:
            pending.decision.ticket = True
        self.pipeline.commit_decisions(pending)
        return reply.to_chat_reply(pending.decision, extracted, "held" if held_reply else "sent")
