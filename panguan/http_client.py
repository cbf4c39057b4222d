"""HTTP with a deadline for the whole call. The `timeout` of `requests` applies to each read separately."""

import http.client
import io
import socket
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from panguan.validation import is_loopback

NETWORK_ERRORS = (OSError, urllib3.exceptions.HTTPError, http.client.HTTPException)
TIMEOUT_ERRORS = (TimeoutError, requests.Timeout, urllib3.exceptions.ReadTimeoutError)
READ_SIZE = 1 << 16
_POOL_SIZE = 1024  # This limits the idle connections, not the concurrent requests.


class DeadlineReader(io.RawIOBase):
    """A socket's timeout restarts with each byte received. This reader sets it to the time until `deadline`."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.file = sock.makefile("rb", buffering=0)
        # urllib3 has just set the socket's timeout to the remainder of the request's total timeout.
        self.deadline = time.monotonic() + (sock.gettimeout() or 0)
        self._is_peeking = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if self._is_peeking:
            return None
        remaining_seconds = self.deadline - time.monotonic()
        if remaining_seconds <= 0:
            raise TimeoutError
        self.sock.settimeout(remaining_seconds)
        return self.file.readinto(buffer)

    def makefile(self, mode: str) -> io.BufferedReader:
        buffered: io.BufferedReader = io.BufferedReader(self)
        # A strong reference would form a cycle, and only the garbage collector would free each response's buffer.
        self._buffered_reader_ref = weakref.ref(buffered)
        return buffered

    def peek_buffer(self) -> bytes:
        """Return the bytes that are received but not yet read, without blocking."""
        self._is_peeking = True
        try:
            buffered = self._buffered_reader_ref()
            return b"" if buffered is None or self.closed else buffered.peek()
        finally:
            self._is_peeking = False

    def close(self) -> None:
        self.file.close()
        super().close()


class DeadlineConnection:
    """Mixed into urllib3's connection classes, so that status line, headers and body share one deadline."""

    def response_class(self, sock: socket.socket, *args: Any, **kwargs: Any) -> http.client.HTTPResponse:
        self.reader = DeadlineReader(sock)
        return http.client.HTTPResponse(cast(socket.socket, self.reader), *args, **kwargs)


class DeadlineAdapter(HTTPAdapter):
    """A connection pool for one server. Unlike a Session, it resolves the proxy and the CA bundle only once."""

    def __init__(self, url: str) -> None:
        super().__init__(pool_connections=1, pool_maxsize=_POOL_SIZE)
        with requests.Session() as session:
            environment = session.merge_environment_settings(url, {}, None, None, None)
        self._proxies = {} if is_loopback(urlsplit(url).hostname or "") else dict(environment["proxies"])
        self._verify = environment["verify"]
        self._request_targets: dict[str | None, str] = {}
        self._pool: Any = None
        self._pool_lock = threading.Lock()

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        with self._pool_lock:
            if self._pool is None:
                pool: Any = super().get_connection_with_tls_context(request, True, self._proxies)
                pool.ConnectionCls = type("Connection", (DeadlineConnection, pool.ConnectionCls), {})
                if pool.scheme == "https":
                    ca_path = self._verify if isinstance(self._verify, str) else DEFAULT_CA_BUNDLE_PATH
                    context = pool.conn_kw["ssl_context"] = urllib3.util.create_urllib3_context()
                    context.load_verify_locations(*((None, ca_path) if Path(ca_path).is_dir() else (ca_path,)))
                self._pool = pool
            return self._pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The pool's shared TLS context verifies certificates. The base class parses the CA bundle per connection."""

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        if request.url not in self._request_targets:
            self._request_targets[request.url] = super().request_url(request, self._proxies)
        return self._request_targets[request.url]

    def build_response(self, req: Any, resp: Any) -> Any:
        """Return urllib3's response unchanged, because no caller needs cookies or text decoding."""
        return resp

    def close(self) -> None:
        with self._pool_lock:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()
        super().close()


def close_response(response: urllib3.HTTPResponse) -> None:
    """Close the connection, unless the response was read to its end and the connection is back in the pool."""
    response.close()
    response.release_conn()


@contextmanager
def open_response(request: requests.Request, timeout_seconds: float) -> Iterator[urllib3.HTTPResponse]:
    """Send `request` on a new connection, and follow no redirect. `timeout_seconds` includes reading the body."""
    timeout: Any = urllib3.Timeout(total=timeout_seconds)
    with (
        closing(DeadlineAdapter(request.url)) as adapter,
        closing(cast(urllib3.HTTPResponse, adapter.send(request.prepare(), timeout=timeout))) as response,
    ):
        yield response
