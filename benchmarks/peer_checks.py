"""One peer's word-list check, timed inside that peer's own environment. benchmarks/peers.py runs this.

It reads {"words", "texts", "probes"} as JSON, and prints the seconds for a text and which probes were stopped.
"""

import asyncio
import json
import re
import sys
import time


def create_guardrails_ai_check(words):
    from guardrails import Guard
    from guardrails.validator_base import FailResult, PassResult, Validator, register_validator

    @register_validator(name="word-list", data_type="string")
    class WordList(Validator):
        def _validate(self, value, metadata):
            hits = [word for word in words if word in value]
            return FailResult(error_message=",".join(hits)) if hits else PassResult()

    guard = Guard().use(WordList(on_fail="noop"))
    guard.configure(allow_metrics_collection=False)
    return lambda text: not guard.validate(text).validation_passed


def create_nemoguardrails_check(words):
    from nemoguardrails import LLMRails, RailsConfig

    patterns = {"regex_detection": {"input": {"patterns": [re.escape(word) for word in words]}}}
    config = {"models": [], "rails": {"config": patterns, "input": {"flows": ["regex check input"]}}}
    rails = LLMRails(RailsConfig.from_content(yaml_content=json.dumps(config, ensure_ascii=False)))
    return lambda text: rails.check([{"role": "user", "content": text}]).status.value == "blocked"


def create_openai_guardrails_check(words):
    from guardrails.checks.text.keywords import KeywordCfg, match_keywords

    config = KeywordCfg(keywords=words)
    return lambda text: match_keywords(text, config, "Keyword Filter").tripwire_triggered


def create_litellm_check(words):
    from fastapi import HTTPException
    from litellm.proxy.guardrails.guardrail_hooks.litellm_content_filter.content_filter import ContentFilterGuardrail
    from litellm.types.guardrails import BlockedWord

    guardrail = ContentFilterGuardrail(blocked_words=[BlockedWord(keyword=word, action="BLOCK") for word in words])
    loop = asyncio.new_event_loop()

    def check_text(text):
        try:
            loop.run_until_complete(guardrail.apply_guardrail({"texts": [text]}, {}, "request"))
        except HTTPException:
            return True
        return False

    return check_text


def main():
    job = json.load(sys.stdin)
    check_text = globals()[f"create_{sys.argv[1].replace('-', '_')}_check"](job["words"])
    stopped = [bool(check_text(probe)) for probe in job["probes"]]
    rounds = []
    for _ in range(3):
        started = time.process_time()
        for text in job["texts"]:
            check_text(text)
        rounds.append((time.process_time() - started) / len(job["texts"]))
    print(json.dumps({"seconds": min(rounds), "stopped": stopped}))


if __name__ == "__main__":
    main()
