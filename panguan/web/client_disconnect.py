"""Detects that a client has disconnected while its request waits for the model. WSGI reports it only on a write."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from wsgiref.types import WSGIEnvironment

from panguan.concurrency import is_gevent_patched
from panguan.errors import ClientDisconnectedError
from panguan.features.gateway.chat_completions import DisconnectWatcher

_READ_EVENT = 1


def create_disconnect_watcher(environ: WSGIEnvironment) -> DisconnectWatcher:
    connection = environ.get("gunicorn.socket") or environ.get("panguan.socket")
    return partial(_watch_connection, connection) if connection and is_gevent_patched() else nullcontext


@contextmanager
def _watch_connection(connection: socket.socket) -> Iterator[None]:
    import gevent

    request_greenlet = gevent.getcurrent()
    watcher = gevent.get_hub().loop.io(connection.fileno(), _READ_EVENT)

    def check_connection() -> None:
        watcher.stop()
        try:
            # Readable data is the next request of the client.
            is_connected = bool(connection.recv(1, socket.MSG_PEEK))
        except OSError:
            is_connected = False
        if not is_connected:
            request_greenlet.throw(ClientDisconnectedError())

    watcher.start(check_connection)
    try:
        yield
    finally:
        watcher.stop()
        watcher.close()
