"""Keep blocking or CPU-bound work from stalling the gevent loop, which serves every request of a worker."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator

# Up to this input size, the thread switch costs more than the work.
MAX_INLINE_CHARS = 20_000
_TIME_SLICE_SECONDS = 0.003


def is_gevent_patched() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return monkey is not None and bool(monkey.is_module_patched("threading"))


def run_in_threadpool[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function` on a native thread when serving under gevent, and directly otherwise."""
    if not is_gevent_patched():
        return function(*args, **kwargs)
    from gevent import get_hub

    def capture_result() -> tuple[T] | Exception:
        # gevent prints the traceback of any exception in a pool thread, so an exception is returned as a value.
        try:
            return (function(*args, **kwargs),)
        except Exception as error:
            return error

    result: tuple[T] | Exception = get_hub().threadpool.apply(capture_result)
    if isinstance(result, Exception):
        raise result
    return result[0]


def run_in_threadpool_if_large[**P, T](
    char_count: int, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """Call `function`, whose cost grows with `char_count`, on a native thread above `MAX_INLINE_CHARS`."""
    if char_count > MAX_INLINE_CHARS:
        return run_in_threadpool(function, *args, **kwargs)
    return function(*args, **kwargs)


def iterate_cooperatively[T](items: Iterable[T]) -> Iterable[T]:
    """Yield `items`, and let other requests run after each time slice.

    A native thread would not work: each system call of the other requests would wait for the GIL.
    """
    return _iterate_in_time_slices(items) if is_gevent_patched() else items


def _iterate_in_time_slices[T](items: Iterable[T]) -> Iterator[T]:
    slice_start = time.perf_counter()
    for item in items:
        yield item
        if time.perf_counter() - slice_start > _TIME_SLICE_SECONDS:
            # sleep(0) would run ready greenlets without polling sockets.
            time.sleep(1e-6)
            slice_start = time.perf_counter()
