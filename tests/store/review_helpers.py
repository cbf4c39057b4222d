"""Helpers for the tests of the review queue, the ledger search and the dashboard."""

from panguan.auth import Caller, RequestContext
from panguan.pipeline.schemas import JudgeRequest

OTHER_POLICY = """\
lists:
  ads: {words: [刷单返利], action: escalate}
facts:
  amount: {type: number, default: 0}
  memo: {type: string, default: ""}
rules:
  - {id: huge, when: amount > 9000, action: block, ticket: true, reason: "太大 {memo}"}
  - {id: large, when: amount == 5000, action: confirm, reason: 请确认}
  - {id: trial, when: amount == 1, action: block, shadow: true, reason: 试行}
"""


def judge_as_caller(service, caller, **fields):
    return service.judge_service.judge(RequestContext(Caller(caller, "judge")), JudgeRequest(**fields))


def execute_statement(service, statement):
    service.database.write(lambda connection: connection.execute(statement))
