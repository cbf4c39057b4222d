"""The production server: gunicorn's gevent worker, or gevent's own server on Windows, which cannot fork.

Import this only once gevent has patched the standard library.
"""

import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

import gevent

from panguan.errors import InvalidInput, PanguanError

BACKLOG = 4096
_MAX_CONNECTIONS = 4000
_KEEP_ALIVE_SECONDS = 30
_BOOT_FAILED_EXIT_CODE = 3
# More than the database has connections, so that a commit never waits for a thread.
_THREADPOOL_SIZE = 40

# A request that is in transit when the shutdown begins has this long to arrive.
_GRACE_SECONDS = 0.3

# The application, and the function that closes it.
RunningApp = tuple[WSGIApplication, Callable[[], None]]
AppFactory = Callable[[], RunningApp]


class _IdleConnections:
    """The connections that wait for a request. Keep-alive would delay a shutdown until they time out."""

    def __init__(self) -> None:
        self.timeouts: dict[gevent.Greenlet, gevent.Timeout] = {}

    def start_timeout(self) -> gevent.Timeout:
        """Return the timeout under which the current connection waits for its next request."""
        timeout = self.timeouts[gevent.getcurrent()] = gevent.Timeout(_KEEP_ALIVE_SECONDS, False)
        return timeout

    def remove_current(self) -> None:
        self.timeouts.pop(gevent.getcurrent(), None)

    def close_periodically(self) -> None:
        while True:
            gevent.sleep(_GRACE_SECONDS)
            gevent.get_hub().loop.run_callback(self._close_connections)

    def _close_connections(self) -> None:
        for connection, timeout in list(self.timeouts.items()):
            if timeout.pending:
                connection.throw(timeout)


def create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InvalidInput(f"Cannot listen on {host}:{port}: {cause}. Choose another with --host or --port.") from None


def run_server(listener: socket.socket, create_app: AppFactory, workers: int, stop_seconds: int) -> None:
    """`create_app` runs in each worker, after the fork, so that no connection or thread is shared."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("panguan").setLevel(logging.INFO)

    def start_worker() -> RunningApp:
        gevent.get_hub().threadpool.maxsize = _THREADPOOL_SIZE
        return create_app()

    if sys.platform == "win32":
        serve_in_process(listener, start_worker, stop_seconds)
    else:
        _serve_forked(listener, start_worker, workers, stop_seconds)


def serve_in_process(listener: socket.socket, create_app: AppFactory, stop_seconds: int) -> None:
    from gevent.pywsgi import WSGIHandler, WSGIServer

    idle_connections = _IdleConnections()

    class Handler(WSGIHandler):  # type: ignore[misc]
        def get_environ(self) -> Any:
            # The gateway watches this socket for a disconnect. gunicorn provides "gunicorn.socket" instead.
            return super().get_environ() | {"panguan.socket": self.socket}

        def read_requestline(self) -> Any:
            try:
                with idle_connections.start_timeout():
                    return super().read_requestline()
                return ""  # The timeout suppresses its own exception.
            finally:
                idle_connections.remove_current()

    def stop_server() -> None:
        server.close()
        idle_connections.close_periodically()

    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app, close = create_app()
    server = WSGIServer(listener, app, log=None, spawn=_MAX_CONNECTIONS, handler_class=Handler)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        gevent.signal_handler(signal_number, stop_server)
    try:
        server.serve_forever(stop_timeout=stop_seconds)
    finally:
        close()


def _serve_forked(listener: socket.socket, create_app: AppFactory, workers: int, stop_seconds: int) -> None:
    import resource

    from gunicorn.app.base import BaseApplication
    from gunicorn.workers.base import Worker
    from gunicorn.workers.ggevent import GeventWorker

    # A stream uses two sockets, and the usual soft limit is 256 or 1,024.
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    required_files = 2 * _MAX_CONNECTIONS + 100
    allowed_files = required_files if hard_limit < 0 else min(required_files, hard_limit)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, allowed_files), hard_limit))
    master_pid, idle_connections = os.getpid(), _IdleConnections()
    # The metrics files are in memory if possible: writing a mapped file on a full disk kills the process.
    metrics_directory = tempfile.mkdtemp(prefix="panguan-", dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_directory

    class DrainingWorker(GeventWorker):  # type: ignore[misc]
        alive: bool

        def load_wsgi(self) -> None:
            try:
                self.wsgi, self.close_service = create_app()
            except PanguanError as error:
                print(f"Error: {error.message}", file=sys.stderr, flush=True)
                if self.age <= workers:
                    sys.exit(_BOOT_FAILED_EXIT_CODE)
                # A replacement that starts during an outage must not take the server down. The master tries again.
                time.sleep(1)
                sys.exit(1)

        def run(self) -> None:
            gevent.spawn(self.close_idle_on_stop)
            try:
                super().run()
            finally:
                self.close_service()
                if os.getppid() != master_pid:
                    shutil.rmtree(metrics_directory, ignore_errors=True)

        def close_idle_on_stop(self) -> None:
            while self.alive:
                gevent.sleep(0.2)
            idle_connections.close_periodically()

        def notify(self) -> None:
            Worker.notify(self)
            if os.getppid() != master_pid:
                self.alive = False

        def timeout_ctx(self) -> gevent.Timeout:
            return idle_connections.start_timeout()

        def handle(self, *connection: Any) -> None:
            try:
                super().handle(*connection)
            finally:
                idle_connections.remove_current()

    options = {
        "bind": f"fd://{listener.detach()}",
        "backlog": BACKLOG,
        "workers": workers,
        "worker_class": DrainingWorker,
        "worker_connections": _MAX_CONNECTIONS,
        "worker_tmp_dir": metrics_directory,
        "graceful_timeout": stop_seconds,
        "timeout": 120,
        "keepalive": _KEEP_ALIVE_SECONDS,
        "loglevel": "warning",
        "control_socket_disable": True,
    }

    class Application(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> None:
            """Each worker builds its own."""

    try:
        Application().run()
    except SystemExit as exit_error:
        if exit_error.code == _BOOT_FAILED_EXIT_CODE and os.getpid() == master_pid:
            sys.exit(2)
        raise
    finally:
        if os.getpid() == master_pid:
            shutil.rmtree(metrics_directory, ignore_errors=True)
