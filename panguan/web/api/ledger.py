"""The ledger of decisions: search, export, statistics and erasure."""

import tempfile
from contextlib import ExitStack
from typing import Literal

from flask import Response
from werkzeug.wsgi import FileWrapper

from panguan.auth import RequestContext
from panguan.errors import Forbidden
from panguan.service import Panguan
from panguan.store.erasure import ErasureRequest, ErasureResult
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import DecisionPage, Filter, LedgerReader, PageQuery
from panguan.store.statistics import Stats, StatsQuery
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)
_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl; charset=utf-8",
}


class ExportQuery(Filter, kw_only=True):
    format: Literal["csv", "xlsx", "jsonl"] = "csv"


@blueprint.add_route("GET", "/api/decisions", "judge", "judge_list_decisions")
def list_decisions(service: Panguan, context: RequestContext, query: PageQuery) -> DecisionPage:
    """Search the ledger, newest first. A judge key sees only its own decisions."""
    return service.records.get_page(query, context.caller.caller_filter)


@blueprint.add_route("GET", "/api/decisions/<int:decision_id>", "judge", "judge_get_decision")
def get_decision(service: Panguan, context: RequestContext, decision_id: int) -> DecisionRecord:
    """One decision, with its reviews, its attempts and its final verdict."""
    return service.records.get_record(decision_id, context.caller.caller_filter)


@blueprint.add_route("GET", "/api/decisions/export", "judge", "stats_export")
def export_decisions(service: Panguan, context: RequestContext, query: ExportQuery) -> Response:
    """The decisions that match, as a spreadsheet, oldest first. A judge key gets only its own.

    More than 100,000 are a 422.
    """
    return build_export_response(service.records, query, context.caller.caller_filter)


def build_export_response(records: LedgerReader, query: ExportQuery, only_caller: str | None) -> Response:
    from panguan.lab.export import export_ledger

    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        export_ledger(records, query, file, suffix=query.format, only_caller=only_caller)
        on_failure.pop_all()
    disposition = f'attachment; filename="decisions.{query.format}"'
    headers = {"Content-Disposition": disposition, "Content-Length": str(file.tell())}
    file.seek(0)
    return Response(FileWrapper(file, 1 << 16), content_type=_CONTENT_TYPES[query.format], headers=headers)


@blueprint.add_route("GET", "/api/stats", "reviewer", "stats_stats")
def get_stats(service: Panguan, context: RequestContext, query: StatsQuery) -> Stats:
    """The dashboard's figures for a time window."""
    return service.compute_stats(query)


@blueprint.add_route("POST", "/api/ledger/erase", "admin", "ledger_erase")
def erase_text(service: Panguan, context: RequestContext, body: ErasureRequest) -> ErasureResult:
    """Remove the text of one user's decisions, or of one decision, permanently.

    Verdicts, scores, rules' names and ids stay. It is safe to send again.
    """
    if context.caller.policies is not None:
        raise Forbidden("Erasure reaches every policy, so it needs an admin key that is not limited to some.")
    return service.erase_text(body)
