"""One pass over a table: read a chunk, judge it, and write it out once it is recorded."""

import gc
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from msgspec import Struct, field
from msgspec.structs import replace

from panguan.auth import LOCAL_CALLER, Caller, generate_request_id
from panguan.concurrency import iterate_cooperatively
from panguan.errors import InvalidInput, PanguanError
from panguan.features.support.config import SupportConfig
from panguan.lab.batch import result_formatter
from panguan.lab.batch.checkpoint import compute_job_fingerprint, open_checkpoint
from panguan.lab.batch.result_formatter import ChatResult, RowResult
from panguan.lab.batch.resume import Chunk, ChunkProcessor
from panguan.lab.batch.row_parser import ChatRequestParser, JudgeRequestParser, Options
from panguan.lab.tables import Row, Table, write_table
from panguan.lab.tables.writers import resolve_output_suffix
from panguan.models import Action, Verdict
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.judge import JudgeService
from panguan.pipeline.schemas import JudgeRequest

_MAX_CHUNK_ROWS = 1_000
_MAX_CHUNK_CHARACTERS = 1_000_000
_MAX_REPORTED_ERRORS = 10
_PROGRESS_INTERVAL_SECONDS = 0.2


class RowError(Struct):
    line: int
    status: int
    code: str
    message: str


class BatchSummary(Struct):
    total: int = 0
    verdicts: dict[Verdict, int] = field(default_factory=lambda: dict.fromkeys(Verdict, 0))
    failed: int = 0
    # Rows that an interrupted run had recorded.
    resumed: int = 0
    # The first `_MAX_REPORTED_ERRORS` errors. The output has the error of every failed row.
    errors: list[RowError] = []

    def add_result(self, row: Row, result: RowResult) -> None:
        self.total += 1
        if not isinstance(result, PanguanError):
            self.verdicts[(result.decision if isinstance(result, ChatResult) else result).decision] += 1
            return
        self.failed += 1
        if self.failed <= _MAX_REPORTED_ERRORS:
            self.errors.append(RowError(row.line, result.status, result.code, result.message))


# Receives the summary of the rows written so far, and their fraction of the file.
ProgressCallback = Callable[[BatchSummary, float], None]


def judge_table(
    judge_service: JudgeService,
    caller: Caller,
    table: Table,
    target: Path | IO[bytes],
    options: Options | None = None,
    *,
    suffix: str | None = None,
    max_rows: int | None = None,
) -> BatchSummary:
    """Judge and record every row for `caller`, and write them to `target` in the format of `suffix`.

    A table of more than `max_rows` rows is refused before any is judged.
    """
    options = options or Options()
    caller.require_policy(options.policy)
    job = _BatchJob(judge_service.pipelines, table, options)
    if max_rows is not None and sum(1 for _ in iterate_cooperatively(islice(table, max_rows + 1))) > max_rows:
        message = f"{table.name} has more than {max_rows:,} rows. Split it, or use `panguan batch`."
        raise InvalidInput(message, code="too_many_rows")
    processor = ChunkProcessor(judge_service, caller, generate_request_id(), False, options.concurrency)
    return job.process_rows(processor, target, suffix)


def judge_file(
    judge_service: JudgeService,
    table: Table,
    output: Path,
    options: Options,
    on_progress: ProgressCallback | None = None,
) -> BatchSummary:
    """For the local user. If the same job was interrupted, the rows that it recorded are not judged again."""
    resolve_output_suffix(output, table)
    job = _BatchJob(judge_service.pipelines, table, options)
    # A truncated file is refused before any row is recorded: a fixed file has another fingerprint.
    deque(table, 0)
    inputs = job.row_parser.input_columns, job.policy.ref, replace(options, column=None, concurrency=None)
    with open_checkpoint(output, compute_job_fingerprint(table.path, table.sheet, *inputs)) as (run_id, is_resuming):
        processor = ChunkProcessor(judge_service, LOCAL_CALLER, run_id, is_resuming, options.concurrency)
        with _reduce_gc_frequency():
            return job.process_rows(processor, output, on_progress=on_progress)


@contextmanager
def _reduce_gc_frequency() -> Iterator[None]:
    """Each chunk triggers many collections, and each of those would traverse the word lists and libraries."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


class _BatchJob:
    def __init__(self, pipelines: PipelineFactory, table: Table, options: Options) -> None:
        self.table = table
        self.policy = pipelines.policies.get_engine(options.policy).policy
        parser_type = ChatRequestParser if self.policy.get_extension(SupportConfig) else JudgeRequestParser
        self.row_parser = parser_type(table, self.policy, options, pipelines.settings.server.limits.json_depth)

    def process_rows(
        self,
        processor: ChunkProcessor,
        target: Path | IO[bytes],
        suffix: str | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> BatchSummary:
        summary, next_report_time = BatchSummary(), time.monotonic() + _PROGRESS_INTERVAL_SECONDS
        is_json = (suffix or str(target)).lower().endswith("jsonl")
        format_result = result_formatter.to_json_fields if is_json else result_formatter.to_table_cells
        with write_table(target, self._get_result_columns(), self.table, suffix=suffix) as writer:
            for chunk in self._iter_chunks():
                start, end = chunk.progress_range
                with closing(processor.judge_chunk(chunk)) as results:
                    rows = iterate_cooperatively(zip(chunk.rows, results, strict=True))
                    for row_count, (row, result) in enumerate(rows, 1):
                        writer.write(format_result(result), row)
                        summary.add_result(row, result)
                        if on_progress and (row_count == len(chunk.rows) or time.monotonic() > next_report_time):
                            on_progress(summary, start + (end - start) * row_count / len(chunk.rows))
                            next_report_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
        summary.resumed = processor.resumed_count
        return summary

    def _get_result_columns(self) -> list[str]:
        if isinstance(self.row_parser, ChatRequestParser):
            return result_formatter.CHAT_COLUMNS
        spec = self.policy.spec
        actions = {word_list.action for word_list in spec.lists.values()} | {rule.action for rule in spec.rules}
        has_masking = Action.MASK in {*actions, *spec.pii.values()}
        has_outputs = bool(spec.otherwise.set) or any(rule.set for rule in spec.rules)
        return result_formatter.build_result_columns(self.row_parser.topic_column is not None, has_masking, has_outputs)

    def _iter_chunks(self) -> Iterator[Chunk]:
        chunk, size, parse_row = Chunk(0), 0, self.row_parser.parse_row
        for row in iterate_cooperatively(self.table):
            chunk.rows.append(row)
            try:
                chunk.requests.append(request := parse_row(row))
                size += len(request.content or "") if isinstance(request, JudgeRequest) else 0
            except InvalidInput as error:
                chunk.requests.append(error)
            if len(chunk.rows) == _MAX_CHUNK_ROWS or size > _MAX_CHUNK_CHARACTERS:
                chunk.progress_range = chunk.progress_range[0], (progress := self.table.progress)
                yield chunk
                chunk, size = Chunk(chunk.first_row_index + len(chunk.rows), progress_range=(progress, progress)), 0
        if chunk.rows:
            chunk.progress_range = chunk.progress_range[0], 1
            yield chunk
