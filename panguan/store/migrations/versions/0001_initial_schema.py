"""The first schema. It imports nothing from database.py, whose tables change with later revisions."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "0001"
down_revision = None

ID = BigInteger().with_variant(sa.Integer(), "sqlite")


def _build_columns(column_type: Any, *names: str, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, column_type, nullable=nullable) for name in names]


def _create_table(name: str, primary_key: dict[str, Any], *columns: Column[Any], **options: Any) -> None:
    """`primary_key` maps the names of the table's first columns to their types. Only a key named `id` is generated."""
    key_columns = [Column(key, key_type, autoincrement=key == "id") for key, key_type in primary_key.items()]
    op.create_table(name, *key_columns, *columns, sa.PrimaryKeyConstraint(*primary_key), **options)


def _create_index(table: str, *columns: str, partial: bool = False) -> None:
    """The index is named after its first column. If `partial`, it omits the rows in which that column is NULL."""
    condition = sa.text(f"{columns[0]} IS NOT NULL") if partial else None
    op.create_index(f"ix_{table}_{columns[0]}", table, columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    _create_table(
        "attempts",
        {"id": ID},
        *_build_columns(Text, "request_id", "created_at", "policy", "policy_version", "caller", "outcome"),
        *_build_columns(Text, "trace_id", "user_id", "session_id", "model", "prompt_version", nullable=True),
        *_build_columns(BigInteger, "prompt_tokens", "completion_tokens", nullable=True),
        *_build_columns(Double, "cost", "model_ms", nullable=True),
        *_build_columns(Text, "message", "findings", "input", "content", nullable=True),
    )
    _create_index("attempts", "created_at")
    _create_index("attempts", "request_id")
    _create_index("attempts", "user_id", partial=True)
    _create_table("decision_rules", {"rule": Text, "shelf": Text, "decision_id": ID}, sqlite_with_rowid=False)
    _create_table(
        "decisions",
        {"id": ID},
        *_build_columns(Text, "request_id", "created_at", "policy", "policy_version", "stage", "source", "caller"),
        *_build_columns(Text, "decision", "action", "hit_risk_words", "hit_keywords", "shelf"),
        Column("total_score", Double),
        Column("masked", sa.Boolean, nullable=False),
        *_build_columns(Text, "external_id", "trace_id", "user_id", "session_id", nullable=True),
        *_build_columns(Text, "model", "prompt_version", nullable=True),
        *_build_columns(BigInteger, "prompt_tokens", "completion_tokens", nullable=True),
        *_build_columns(Double, "cost", "model_ms", nullable=True),
        Column("rules_ms", Double, nullable=False),
        *_build_columns(Text, "scores", "weighted", "findings", "outputs", "context"),
        *_build_columns(Text, "signals", "input", "details", "content", nullable=True),
        sqlite_autoincrement=True,
    )
    _create_index("decisions", "created_at", "id")
    _create_index("decisions", "external_id", "id", partial=True)
    _create_index("decisions", "request_id")
    _create_index("decisions", "session_id", "id", partial=True)
    _create_index("decisions", "shelf", "id")
    _create_index("decisions", "trace_id", "id", partial=True)
    _create_index("decisions", "user_id", "shelf", "id", partial=True)
    _create_table(
        "deliveries",
        {"id": ID},
        Column("decision_id", ID, nullable=False),
        *_build_columns(Text, "created_at", "webhook", "event", "payload"),
        Column("tries", sa.Integer, nullable=False),
        Column("due_at", Double),
        Column("last_error", Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_due", "deliveries", ["webhook", "due_at"])
    _create_table(
        "idempotency",
        {"key": Text},
        *_build_columns(Text, "fingerprint", "holder"),
        Column("decision_id", ID),
        Column("expires_at", Double, nullable=False),
    )
    _create_index("idempotency", "expires_at")
    _create_table(
        "keys",
        {"name": Text},
        Column("digest", Text, nullable=False, unique=True),
        *_build_columns(Text, "role", "created_at"),
        Column("trusted", sa.Boolean, nullable=False),
        *_build_columns(Text, "policies", "revoked_at", nullable=True),
        Column("requests_per_minute", sa.Integer),
        Column("daily_tokens", BigInteger),
    )
    _create_table(
        "objections", {"decision_id": ID, "kind": Text}, *_build_columns(Text, "created_at", "caller", "reason")
    )
    _create_index("objections", "created_at")
    _create_table(
        "policies",
        {"name": Text},
        Column("active", Text, nullable=False),
        *_build_columns(Text, "file_version", "canary", nullable=True),
        Column("canary_share", Double),
    )
    _create_table(
        "policy_changes",
        {"id": ID},
        *_build_columns(Text, "created_at", "name", "version", "change", "author", "reason"),
    )
    _create_index("policy_changes", "name", "id")
    _create_table("policy_versions", {"name": Text, "version": Text}, Column("source", Text, nullable=False))
    _create_table(
        "queue",
        {"decision_id": ID},
        *_build_columns(Text, "created_at", "kind", "policy"),
        *_build_columns(Text, "note", "claimed_by", nullable=True),
        Column("claimed_until", Double),
    )
    op.create_index("ix_queue_both", "queue", ["policy", "kind", "created_at", "decision_id"])
    _create_index("queue", "claimed_by", partial=True)
    _create_index("queue", "created_at", "decision_id")
    _create_index("queue", "kind", "created_at", "decision_id")
    _create_index("queue", "policy", "created_at", "decision_id")
    _create_table(
        "reviews",
        {"id": ID},
        Column("decision_id", ID, nullable=False),
        *_build_columns(Text, "created_at", "reviewer", "decision", "reason"),
    )
    _create_index("reviews", "created_at")
    _create_index("reviews", "decision_id")
    _create_table("secrets", {"name": Text}, Column("value", Text, nullable=False))
    _create_table(
        "session_parts",
        {"session": Text, "part": Text},
        Column("revision", BigInteger, nullable=False),
        Column("state", Text, nullable=False),
    )
    op.create_index("ix_session_parts_revision", "session_parts", ["session", "revision"])
    _create_table(
        "sessions",
        {"kind": Text, "key": Text},
        *_build_columns(Text, "caller", "updated_at"),
        Column("revision", BigInteger, nullable=False),
        Column("expires_at", Double),
        Column("user_id", Text),
        Column("decision_id", ID),
        Column("state", Text, nullable=False),
    )
    _create_index("sessions", "expires_at", partial=True)
    _create_table(
        "sketched",
        {"decision_id": ID},
        Column("scope", Text, nullable=False),
        Column("accepted", sa.Boolean, nullable=False),
        Column("bands", sa.LargeBinary, nullable=False),
    )
    _create_index("sketched", "scope", "accepted", "decision_id")
    _create_table("sketches", {"band": BigInteger, "decision_id": ID}, sqlite_with_rowid=False)
    _create_table("token_use", {"caller": Text, "day": Text}, Column("tokens", BigInteger, nullable=False))
