"""Per-minute rate limits, counted in this process or in Redis for all nodes."""

import logging
import time
from functools import cached_property
from typing import Any

from panguan.errors import PanguanError, PolicyError

_REDIS_TIMEOUT_SECONDS = 0.5
_REDIS_RETRY_SECONDS = 2
_log = logging.getLogger(__name__)


class RateLimiter:
    def __init__(self, redis_url: str | None, namespace: str) -> None:
        """`namespace` separates the ledgers that share one Redis."""
        self._redis_window = _create_window(redis_url) if redis_url else None
        self._namespace = namespace
        # While Redis is unavailable: the monotonic time of the next connection attempt.
        self._retry_at: float | None = None

    @cached_property
    def _local_window(self) -> Any:
        return _create_window()

    def count_event(self, event_name: str, identity: str, per_minute: int) -> None:
        """Raise a 429 if `identity` already had `per_minute` events in the last minute."""
        wait_seconds = self._count_in_redis(event_name, identity, per_minute)
        if wait_seconds is None:
            wait_seconds = self._count_in_window(self._local_window, event_name, identity, per_minute)
        if wait_seconds:
            message = f"Too many {event_name}: the limit is {per_minute:,} a minute."
            raise PanguanError(message, code="rate_limited", status=429, retry_after=wait_seconds)

    def _count_in_redis(self, event_name: str, identity: str, per_minute: int) -> float | None:
        if self._redis_window is None:
            return None
        if (retry_at := self._retry_at) is not None:
            if time.monotonic() < retry_at:
                return None
            # Only this request waits for the connection attempt.
            self._retry_at = time.monotonic() + _REDIS_RETRY_SECONDS
        try:
            wait_seconds = self._count_in_window(self._redis_window, event_name, identity, per_minute)
        except self._redis_window.storage.base_exceptions as error:
            if self._retry_at is None:
                _log.error("Redis failed (%s). Each worker counts by itself until it is back.", type(error).__name__)
            self._retry_at = time.monotonic() + _REDIS_RETRY_SECONDS
            return None
        if retry_at is not None:
            self._retry_at = None
            _log.info("Redis is back, and rate limits are shared again.")
        return wait_seconds

    def _count_in_window(self, window: Any, event_name: str, identity: str, per_minute: int) -> float:
        from limits import RateLimitItemPerMinute

        limit = RateLimitItemPerMinute(per_minute, namespace=self._namespace)
        if window.hit(limit, event_name, identity):
            return 0
        return float(max(window.get_window_stats(limit, event_name, identity).reset_time - time.time(), 1))


def _create_window(redis_url: str | None = None) -> Any:
    from limits.errors import ConfigurationError
    from limits.storage import MemoryStorage, RedisStorage
    from limits.strategies import MovingWindowRateLimiter

    if redis_url is None:
        return MovingWindowRateLimiter(MemoryStorage())
    timeouts: dict[str, Any] = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _REDIS_TIMEOUT_SECONDS)
    try:
        return MovingWindowRateLimiter(RedisStorage(redis_url, max_connections=4096, **timeouts))
    except ConfigurationError:
        raise PolicyError("server.rate.redis_url needs the Redis client: pip install redis") from None
    except ValueError:
        message = "server.rate.redis_url must be redis://[:PASSWORD@]HOST:PORT, or rediss:// for TLS."
        raise PolicyError(message) from None
