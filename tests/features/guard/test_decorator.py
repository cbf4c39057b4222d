import asyncio
import inspect
import threading
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from panguan import ConfirmationRequired, GuardFailed, ReviewRequired, ToolRefused, guard_context
from panguan.errors import InvalidInput
from tests.helpers import query_ledger

if TYPE_CHECKING:
    from collections.abc import Sized

POLICY = """
guard: {}
facts: {params.amount: {type: number, default: 0}}
pii: {mobile: mask}
lists:
  banned: {words: [forbidden], action: block, disguises: false}
rules:
  - {id: large, when: params.amount > 100, action: confirm}
  - {id: huge, when: params.amount > 9000, action: escalate}
"""
PHONE, MASKED_PHONE = "13800138000", "*" * 11


@pytest.fixture
def service(make_service):
    return make_service(POLICY)


@pytest.fixture
def guard(service):
    return service.guard(policy="default")


@pytest.fixture
def calls():
    return []


@pytest.fixture(params=["sync", "async"])
def pay(request, guard, calls):
    def pay(to, amount=500, *extra_args, reply="done", **extra_kwargs):
        calls.append((to, amount, extra_args, extra_kwargs))
        return reply

    async def pay_async(to, amount=500, *extra_args, reply="done", **extra_kwargs):
        return pay(to, amount, *extra_args, reply=reply, **extra_kwargs)

    if request.param == "sync":
        return guard(pay)
    guarded = guard(pay_async)
    return lambda *args, **kwargs: asyncio.run(guarded(*args, **kwargs))


def test_both_the_call_and_the_result_are_judged_in_one_trace(service, pay):
    with guard_context(user_id="u1") as decisions:
        assert pay("li", 5, note="rent") == "done"
    call, result = decisions
    assert (call.stage, result.stage, result.trace_id) == ("action", "tool_result", call.trace_id)
    facts = service.records.get_subject(call.id).facts
    assert facts["user_id"] == "u1"
    assert facts["params"] == {"to": "li", "amount": 5, "extra_args": [], "reply": "done", "note": "rent"}


def test_a_default_argument_is_judged_and_a_confirmation_runs_the_tool_once(pay, calls):
    with guard_context(user_id="u1", trace_id="t"):
        with pytest.raises(ConfirmationRequired) as raised:
            pay("li")
        assert calls == []
        with guard_context(confirm_token=raised.value.token):
            assert pay(to="li", amount=500) == "done"
            with pytest.raises(ConfirmationRequired):
                pay("li")
    assert len(calls) == 1


@dataclass
class Note:
    text: str


@pytest.mark.parametrize(
    ("args", "error"),
    [
        (("li", Decimal(10_000)), ReviewRequired),
        (("forbidden", 1), ToolRefused),
        (("li", 1, b"forbidden"), ToolRefused),
        ((Path("forbidden"), 1), ToolRefused),
        (([Note("forbidden")], 1), ToolRefused),
        ((object(), 1), GuardFailed),
        (("li", float("nan")), GuardFailed),
    ],
)
def test_a_stopped_call_never_runs(pay, calls, args, error):
    with pytest.raises(error) as raised:
        pay(*args)
    assert (calls, raised.value.ran) == ([], False)
    assert (raised.value.decision is None) == (error is GuardFailed)


def test_tool_refused_omits_the_reasons_of_shadow_rules(make_service):
    service = make_service("""
guard: {}
rules:
  - {id: active, when: 'true', action: block, reason: Active reason.}
  - {id: trial, when: 'true', action: block, reason: Shadow reason., shadow: true}
""")
    with pytest.raises(ToolRefused) as raised:
        service.guard(policy="default", name="pay")(lambda: None)()
    assert {finding.rule for finding in raised.value.decision.findings} == {"active", "trial"}
    assert raised.value.message == "pay: Active reason."


def test_it_fails_closed_when_the_ledger_does(pay, calls, tmp_path):
    query_ledger(tmp_path, "CREATE TRIGGER broken BEFORE INSERT ON decisions BEGIN SELECT RAISE(ABORT, 'full'); END")
    with pytest.raises(GuardFailed):
        pay("li", 1)
    assert calls == []


def test_what_is_masked_does_not_reach_the_tool(pay, calls):
    sent = {"phones": [PHONE]}
    pay(sent, 1, int(PHONE), note=f"call {PHONE}")
    assert calls == [({"phones": [MASKED_PHONE]}, 1, (MASKED_PHONE,), {"note": f"call {MASKED_PHONE}"})]
    assert sent == {"phones": [PHONE]}


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (PHONE, MASKED_PHONE),
        ({"a": [PHONE]}, {"a": [MASKED_PHONE]}),
        (Note(PHONE), {"text": MASKED_PHONE}),
        (Note("hi"),) * 2,
        (None,) * 2,
    ],
)
def test_what_is_masked_does_not_reach_the_caller(guard, result, expected):
    assert guard(lambda: result)() == expected


@pytest.mark.parametrize(("result", "error"), [({"page": "a\nforbidden"}, ToolRefused), (iter("ab"), GuardFailed)])
def test_a_stopped_result_is_withheld(guard, result, error):
    with pytest.raises(error) as raised:
        guard(lambda: result)()
    assert raised.value.ran


def test_self_and_ignored_arguments_are_not_judged(service):
    class Tools:
        @service.guard(policy="default", ignore=["connection"])
        def find_user(self, connection, name):
            return name

    assert Tools().find_user(object(), "li") == "li"
    assert list(inspect.signature(Tools().find_user).parameters) == ["connection", "name"]


def test_a_tool_may_have_annotations_that_only_a_type_checker_resolves(guard):
    def count_items(items: Sized) -> int:
        return len(items)

    assert guard(count_items)("abc") == 3


def test_a_generator_is_refused(guard):
    with pytest.raises(InvalidInput, match="yields"):
        guard(lambda: (yield))


def test_async_tools_are_judged_in_a_thread_each_with_its_own_user_id(service, guard):
    evaluations = []
    service.store.review_queue.enqueue_if_required = lambda pending: evaluations.append(
        (threading.get_ident(), pending)
    )

    @guard
    async def greet(name):
        await asyncio.sleep(0)
        return name

    async def greet_as_user(name):
        with guard_context(user_id=name):
            return await greet(name)

    async def greet_concurrently():
        return await asyncio.gather(greet_as_user("a"), greet_as_user("b"))

    assert asyncio.run(greet_concurrently()) == ["a", "b"]
    assert threading.get_ident() not in {thread for thread, _ in evaluations}
    assert {
        (pending.request.user_id, pending.subject.content) for _, pending in evaluations if pending.subject.content
    } == {("a", "a"), ("b", "b")}


def test_an_object_with_an_async_call_is_guarded_as_an_async_tool(service):
    class Echo:
        async def __call__(self, text):
            return text[::-1]

    echo = service.guard(policy="default", name="echo")(Echo())
    assert asyncio.run(echo("ab")) == "ba"
    with pytest.raises(ToolRefused):
        asyncio.run(echo("neddibrof"))


def test_the_decorator_needs_no_parentheses(service):
    @service.guard
    def transfer_money(amount):
        return amount

    assert transfer_money(5) == 5
    with pytest.raises(ConfirmationRequired):
        transfer_money(8000)
