"""From a topic to an evaluated text: check the topic, call the model, evaluate, and regenerate if the policy allows."""

from typing import Any

from msgspec.structs import replace

from panguan.features.generation.config import DEFAULT_PROMPT_RENDERER, PromptsConfig
from panguan.features.generation.defects import has_repetition_loop, is_prompt_echo, is_refusal
from panguan.features.generation.output_cleanup import clean_model_output
from panguan.llm_client import ModelError
from panguan.models import VERDICT_BY_ACTION, Action, Decision, Defect, Origin, Subject, Verdict
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.pipeline.schemas import JudgeRequest
from panguan.policy.compiler import Policy
from panguan.store.ledger_writer import PendingDecision


def generate_decision(pipeline: DecisionPipeline, request: JudgeRequest) -> PendingDecision:
    """Return the pending decision on the generated text, or on the topic if the policy stops that."""
    facts = request.facts or {}
    pipeline.policy.facts.bind_values(facts)
    fields = {name: value for name in ("topic", "style", "extra") if (value := getattr(request, name))}
    values = {"topic": request.topic, "style": request.style, **(request.extra or {})}
    variables = {name: str(value).strip() for name, value in values.items() if value not in (None, "")}
    topic_text = "\n".join(_format_label(name) + value for name, value in variables.items())
    pending = pipeline.evaluate_subject(Subject(topic_text, stage="input", lists_only=True), middleware=())
    if not _should_stop_at_topic(pipeline.policy, pending.decision):
        masked_variables = _extract_masked_variables(variables, pending.decision.content or "")
        pending = _generate_text(pipeline, masked_variables, facts, fields)
    pending.input = fields
    return pending


def _should_stop_at_topic(policy: Policy, topic_decision: Decision) -> bool:
    """A topic in review is still generated, unless the evaluation of the text could not repeat its finding."""
    if topic_decision.decision is not Verdict.REVIEW:
        return topic_decision.decision is Verdict.REJECT
    return any(
        finding.rule not in policy.word_lists.specs or "output" not in policy.word_lists.specs[finding.rule].stage
        for finding in topic_decision.findings
        if finding.action and VERDICT_BY_ACTION[finding.action] is Verdict.REVIEW and not finding.shadow
    )


def _generate_text(
    pipeline: DecisionPipeline, variables: dict[str, str], facts: dict[str, Any], fields: dict[str, Any]
) -> PendingDecision:
    def evaluate_text(subject: Subject, source: Origin) -> PendingDecision:
        pending = pipeline.evaluate_subject(subject)
        pending.decision.source = source
        return pending

    renderer = pipeline.policy.get_extension(PromptsConfig) or DEFAULT_PROMPT_RENDERER
    messages = prompt_messages = renderer.build_messages(variables)
    if not pipeline.llm_clients.is_configured and pipeline.request.caller.is_local:
        return evaluate_text(Subject(renderer.render_template("demo", variables), facts), "demo")
    prompt = "\n".join(message["content"] for message in prompt_messages)
    remaining_count = max_regenerations = pipeline.policy.spec.decision.regenerate
    while True:
        try:
            with pipeline.call_model(messages, prompt_version=renderer.version, request_fields=fields) as model_call:
                completion = model_call.track_response(model_call.client.complete(messages))
        except ModelError:
            if pipeline.settings.llm.on_error == "demo":
                return evaluate_text(Subject(renderer.render_template("demo", variables), facts), "demo")
            raise
        text = clean_model_output(completion.text)
        defects = _detect_defects(text, prompt, completion.finish_reason)
        pending = evaluate_text(Subject(text, facts, defects=defects), "model")
        decision, call_info = pending.decision, model_call.take_info()
        if decision.decision is not Verdict.REJECT or decision.ticket or not max_regenerations:
            break
        if not remaining_count:
            # When a rule requests a regeneration and none remains, a reviewer decides. A low score stays a reject.
            rule_ids = {finding.rule for finding in decision.findings if finding.action is Action.REGENERATE}
            if decision.action is Action.REGENERATE and rule_ids - {"score", "empty"}:
                pending = evaluate_text(replace(pending.subject, facts=facts, exhausted=True), "model")
            break
        remaining_count -= 1
        pipeline.record_attempt("discarded", call_info, request_fields=fields, content=text, findings=decision.findings)
        reasons = dict.fromkeys(finding.reason for finding in decision.effective_findings)
        feedback = renderer.render_template("feedback", variables | {"reasons": "\n".join(reasons)})
        retry_messages = [{"role": "assistant", "content": text or "…"}, {"role": "user", "content": feedback}]
        messages = prompt_messages + retry_messages
    pending.model_call = call_info
    return pending


def _format_label(name: str) -> str:
    """The name of an `extra` variable reaches the model too, and can identify its value as a handle or an address."""
    return "" if name in ("topic", "style") else f"{name}: "


def _extract_masked_variables(variables: dict[str, str], masked_text: str) -> dict[str, str]:
    """Slice each variable out of `masked_text`, so that the model never gets a masked span. Masking keeps lengths."""
    masked_variables, start = {}, 0
    for name, value in variables.items():
        start += len(_format_label(name))
        masked_variables[name] = masked_text[start : start + len(value)]
        start += len(value) + 1
    return masked_variables


def _detect_defects(text: str, prompt: str, finish_reason: str | None) -> list[Defect]:
    checks: dict[Defect, bool] = {
        "cut_off": finish_reason == "length",
        "looping": has_repetition_loop(text),
        "echo": is_prompt_echo(text, prompt),
        "refusal": is_refusal(text),
    }
    return [defect for defect, is_present in checks.items() if is_present]
