"""One world session as this process caches it, and the commit of a move in it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

import msgspec
from msgspec.structs import replace

from panguan.errors import Unavailable
from panguan.features.world.attribute_validation import AttributeValues
from panguan.features.world.config import WorldConfig
from panguan.features.world.schemas import MoveDecision, MoveOutcome, MoveRequest, build_move_decision
from panguan.features.world.state import WorldState
from panguan.pipeline.factory import EngineProvider
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.policy.compiler import Policy
from panguan.store.ledger_writer import PendingDecision
from panguan.store.session_entities import SessionEntityStore, SessionHeader
from panguan.store.sessions import retry_on_stale_session
from panguan.store.token_budgets import ModelCallInfo

# A claim on the next write costs a commit, so a move makes one only after this many conflicts. It stops a busy process
# from making the writes of another stale indefinitely.
_CONFLICTS_BEFORE_CLAIM = 2
# A claim that lasts longer belongs to a process that may have died.
_CLAIM_TIMEOUT_SECONDS = 0.25
_CLAIM_POLL_SECONDS = 0.002


class WorldSession:
    """Within a process, moves run in sequence. Across processes, each commit is conditional on the session header."""

    def __init__(
        self,
        policies: EngineProvider,
        store: SessionEntityStore,
        header: SessionHeader,
        changed_entities: dict[str, AttributeValues],
    ) -> None:
        self._policies = policies
        self._store = store
        self._header = header
        self._changed_entities = changed_entities
        self.id, self.owner, self.world_name = header.key, header.caller, header.about["world"]
        self._initial_entities: dict[str, AttributeValues] | None = None
        self._turnstile, self._state_lock = threading.Lock(), threading.Lock()
        # Until a write conflicts with another process, moves skip the read: the commit's condition checks the cache.
        self._is_shared = False
        self._last_outage: Unavailable | None = None

    def read_state[T](self, policy: Policy, read: Callable[[WorldState, int], T]) -> T:
        """Call `read` with the stored state and its revision. Moves wait until it returns."""
        with self._lock_state():
            self._refresh_cache()
            return read(self._build_state(policy), self._header.revision)

    def apply_move(
        self, pipeline: DecisionPipeline, move: MoveRequest, model_call: ModelCallInfo | None
    ) -> MoveDecision:
        if move.dry_run:
            pending, outcome = self.read_state(pipeline.policy, partial(_evaluate_move, pipeline, move))
            return build_move_decision(pending.decision, self.id, outcome, dry_run=True)
        conflicts, outage_before_wait = count(), self._last_outage
        with self._lock_state():
            if (outage := self._last_outage) and outage is not outage_before_wait:
                # Otherwise each waiting move would add a database timeout to the wait of the next.
                raise outage
            try:
                return retry_on_stale_session(lambda: self._commit_move(pipeline, move, model_call, next(conflicts)))
            except Unavailable as error:
                self._last_outage = error
                raise

    @contextmanager
    def _lock_state(self) -> Iterator[None]:
        # The turnstile keeps the order of arrival. A plain lock goes to the newest request, and starves the waiters.
        with self._turnstile:
            self._state_lock.acquire()
        try:
            yield
        finally:
            self._state_lock.release()

    def _commit_move(
        self, pipeline: DecisionPipeline, move: MoveRequest, model_call: ModelCallInfo | None, conflict_count: int
    ) -> MoveDecision:
        self._is_shared |= conflict_count > 0
        if self._is_shared:
            self._wait_for_claim(should_claim=conflict_count >= _CONFLICTS_BEFORE_CLAIM)
        state = self._build_state(pipeline.policy)
        pending, outcome = _evaluate_move(pipeline, move, state, self._header.revision)
        is_applied = outcome.step is None
        entities = state.apply_diff(outcome.diff) if is_applied else {}
        # A refused move also writes the header. On PostgreSQL, a move with a lower id could otherwise commit after it.
        header = self._header.build_next_header(steps=int(is_applied))
        outcome.revision = header.revision
        pending.writes.append(self._store.build_session_update(self._header, header, entities))
        pending.model_call = model_call or pending.model_call
        # The changes are stored as objects, which masking skips: an amount of gold may look like a phone number.
        pending.details |= {name: value for name in MoveOutcome.__struct_fields__ if (value := getattr(outcome, name))}
        pending.details["revision"] = outcome.revision
        pipeline.commit_decisions(pending)
        self._header = header
        self._changed_entities.update(entities)
        return build_move_decision(pending.decision, self.id, outcome)

    def _wait_for_claim(self, should_claim: bool) -> None:
        """Refresh the cache once the claim of any other process has ended or timed out."""
        deadline = time.monotonic() + _CLAIM_TIMEOUT_SECONDS
        while True:
            self._refresh_cache()
            is_expired = time.monotonic() > deadline
            if is_expired or not self._header.claimed:
                if not should_claim:
                    return None
                if self._store.claim_session(self._header, force=is_expired):
                    return self._refresh_cache()
            time.sleep(_CLAIM_POLL_SECONDS)

    def _refresh_cache(self) -> None:
        self._header, changed_entities = self._store.load_changes_since(self._header)
        self._changed_entities.update(changed_entities)

    def _build_state(self, policy: Policy) -> WorldState:
        world, initial_version = policy.require_extension(WorldConfig).world, self._header.about["version"]
        if initial_version == policy.ref.version:
            self._initial_entities = world.initial_state
        elif self._initial_entities is None:
            initial_policy = self._policies.get_engine_for_version(self.world_name, initial_version).policy
            self._initial_entities = initial_policy.require_extension(WorldConfig).world.initial_state
        return WorldState(world, self._changed_entities, self._initial_entities)


def _evaluate_move(
    pipeline: DecisionPipeline, move: MoveRequest, state: WorldState, revision: int
) -> tuple[PendingDecision, MoveOutcome]:
    evaluator = pipeline.policy.require_extension(WorldConfig)
    prepared = evaluator.prepare_move(state, move)
    pending = pipeline.evaluate_subject(prepared.subject)
    # The text of the move is already the content of the row.
    pending.input["move"] = msgspec.to_builtins(replace(move, raw_text=None, content=None))
    return pending, evaluator.build_outcome(prepared, pending.decision, revision)
