"""The near-duplicate index. It stores the band keys of accepted texts; the texts themselves are in `decisions`."""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from typing import Any

import sqlalchemy as sa

from panguan.database import Database, Row, WriteOperation, decisions, sketched, sketches

# Texts from one template share some bands, so only the newest texts of a band are read and the likeliest compared.
_MAX_DECISIONS_PER_BAND = 24
_MAX_CANDIDATES = 16
_PRUNE_BATCH_SIZE = 400

_SELECT_TEXTS = sa.select(decisions.c.id, decisions.c.content).where(decisions.c.id.in_(sa.bindparam("ids")))
_DELETE_BAND_ROW = sketches.delete().where(*(column == sa.bindparam(column.name) for column in sketches.c))


class Sketch:
    """The band keys of one text in the index named `scope`. Texts in different scopes share no key."""

    def __init__(self, scope: str, keys: Sequence[int]) -> None:
        salt = int.from_bytes(hashlib.shake_128(scope.encode()).digest(8), "little", signed=True)
        self.scope = scope
        self.bands = [key ^ salt for key in dict.fromkeys(keys)]

    def find_candidates(self, database: Database) -> list[tuple[int, str]]:
        """Return the ids and stored texts of the accepted decisions that are most likely to be duplicates."""
        return database.read(self._query_candidates, is_key_lookup=True) if self.bands else []

    def _query_candidates(self, connection: sa.Connection) -> list[tuple[int, str]]:
        ids_by_band = defaultdict(list)
        bands = {f"band{index}": band for index, band in enumerate(self.bands)}
        for band, decision_id in connection.execute(_build_band_query(len(bands)), bands).all():
            ids_by_band[band].append(decision_id)
        # A band that few texts share is stronger evidence than one that many templated texts share.
        scores: defaultdict[int, float] = defaultdict(float)
        for ids in ids_by_band.values():
            for decision_id in ids:
                scores[decision_id] += 1 / len(ids)
        candidate_ids = nlargest(_MAX_CANDIDATES, scores, key=lambda decision_id: (scores[decision_id], decision_id))
        rows = connection.execute(_SELECT_TEXTS, {"ids": candidate_ids}).all() if candidate_ids else ()
        return [(decision_id, text) for decision_id, text in rows if text]

    def build_rows(self, accepted: bool) -> list[tuple[sa.Table, Row]]:
        """Return rows for a WriteUnit. Unless `accepted`, the bands are stored, and indexed only by a later review."""
        packed_bands = struct.pack(f"<{len(self.bands)}q", *self.bands)
        sketch_row = {"decision_id": None, "scope": self.scope, "accepted": accepted, "bands": packed_bands}
        band_rows = _build_band_rows(None, packed_bands) if accepted else []
        return [(sketched, sketch_row), *((sketches, row) for row in band_rows)]


@cache
def _build_band_query(band_count: int) -> Any:
    newest = sketches.select().order_by(sketches.c.decision_id.desc()).limit(_MAX_DECISIONS_PER_BAND)
    band_queries = (newest.where(sketches.c.band == sa.bindparam(f"band{index}")) for index in range(band_count))
    return sa.union_all(*(query.subquery().select() for query in band_queries))


def _build_band_rows(decision_id: int | None, packed: bytes) -> list[Row]:
    return [{"band": band, "decision_id": decision_id} for (band,) in struct.iter_unpack("<q", packed)]


def update_index_after_review(connection: sa.Connection, decision_id: int, *, accepted: bool) -> None:
    """Add the decision's text to its index if `accepted`, else remove it."""
    update = sketched.update().where(sketched.c.decision_id == decision_id, sketched.c.accepted != accepted)
    if packed := connection.scalar(update.values(accepted=accepted).returning(sketched.c.bands)):
        connection.execute(sketches.insert() if accepted else _DELETE_BAND_ROW, _build_band_rows(decision_id, packed))


def remove_from_duplicate_index(connection: sa.Connection, decision_ids: Sequence[int]) -> None:
    delete = sketched.delete().where(sketched.c.decision_id.in_(decision_ids)).returning(sketched)
    accepted_rows = [row for row in connection.execute(delete).all() if row.accepted]
    if band_rows := [band_row for row in accepted_rows for band_row in _build_band_rows(row.decision_id, row.bands)]:
        connection.execute(_DELETE_BAND_ROW, band_rows)


def build_prune_write(scope: str, max_texts: int) -> WriteOperation:
    """Return a write that leaves `max_texts` - 1 accepted texts in `scope`. It also deletes older unaccepted texts."""
    in_scope, ids, accepted = sketched.c.scope == scope, sketched.c.decision_id, sketched.c.accepted
    newest = sa.select(ids).where(in_scope, accepted == sa.true()).order_by(ids.desc())

    def prune_index(connection: sa.Connection, _: int | None) -> None:
        if excess_ids := connection.scalars(newest.offset(max_texts - 1).limit(_PRUNE_BATCH_SIZE)).all():
            remove_from_duplicate_index(connection, excess_ids)
            connection.execute(sketched.delete().where(in_scope, accepted == sa.false(), ids < excess_ids[0]))

    return prune_index
