"""Sends the events of the webhook outbox as signed HTTP requests."""

import base64
import hmac
import logging
import threading
import time
from contextlib import suppress

import msgspec
import requests
import urllib3

from panguan.errors import PolicyError, Unavailable
from panguan.http_client import open_response
from panguan.settings import WebhookSettings
from panguan.store.webhook_outbox import WebhookOutbox

_log = logging.getLogger(__name__)


class WebhookSender:
    def __init__(self, outbox: WebhookOutbox, endpoints: dict[str, WebhookSettings]) -> None:
        self._outbox = outbox
        self._endpoints = endpoints
        self._signing_keys = {name: _decode_signing_key(name, endpoint) for name, endpoint in endpoints.items()}
        self._threads: dict[str, threading.Thread] = {}
        self._start_lock = threading.Lock()
        self._stop_event = threading.Event()

    def start_due_deliveries(self) -> None:
        """Start one thread for each endpoint that has due events, so that a slow endpoint delays no other."""
        with self._start_lock:
            for name in self._endpoints:
                is_running = name in self._threads and self._threads[name].is_alive()
                if not is_running and not self._stop_event.is_set() and self._outbox.has_due_deliveries(name):
                    self._threads[name] = threading.Thread(target=self._drain_outbox, args=(name,), daemon=True)
                    self._threads[name].start()

    def close(self) -> None:
        """Wait for the requests in progress."""
        with self._start_lock:
            self._stop_event.set()
        for name, thread in self._threads.items():
            thread.join(self._endpoints[name].timeout + 1)

    def _drain_outbox(self, name: str) -> None:
        # The database logs its own failures, and the lease expires.
        with suppress(Unavailable):
            while not self._stop_event.is_set() and self._send_batch(name) and self._outbox.has_due_deliveries(name):
                pass

    def _send_batch(self, name: str) -> bool:
        """Send one leased batch to the endpoint `name`. Return whether it accepted any event."""
        lease = self._outbox.acquire_lease(name)
        errors: dict[int, str | None] = {}
        for row in lease.rows:
            if self._stop_event.is_set() or time.time() > lease.send_deadline:
                break
            errors[row.id] = _post_event(self._endpoints[name], self._signing_keys[name], row.decision_id, row.payload)
        self._outbox.release_lease(lease, errors)
        if failures := [error for error in errors.values() if error]:
            _log.warning("Webhook %s did not accept %d event(s): %s", name, len(failures), failures[0])
        return len(failures) < len(errors)


def _decode_signing_key(name: str, endpoint: WebhookSettings) -> bytes:
    secret = endpoint.secret.get_secret_value()
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_").rstrip("=") + "==")
    except ValueError:
        raise PolicyError(f"review.webhooks.{name}.secret: the text after whsec_ must be Base64.") from None


def _post_event(endpoint: WebhookSettings, signing_key: bytes, decision_id: int, payload: str) -> str | None:
    """Return None on success, else the error. The error omits the URL, which can contain a secret."""
    event = msgspec.json.decode(payload)
    event["data"] = {"decision_id": decision_id, **event["data"]}
    body, sent_at = msgspec.json.encode(event), str(int(time.time()))
    signature = hmac.digest(signing_key, f"{event['id']}.{sent_at}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "panguan",
        "webhook-id": event["id"],
        "webhook-timestamp": sent_at,
        "webhook-signature": "v1," + base64.b64encode(signature).decode(),
    }
    request = requests.Request("POST", endpoint.url.get_secret_value(), headers, data=body)
    try:
        with open_response(request, endpoint.timeout) as response:
            return None if 200 <= response.status < 300 else f"HTTP {response.status}"
    except requests.Timeout:
        return f"no answer within {endpoint.timeout:g} s"
    except requests.exceptions.SSLError:
        return "TLS failed"
    except requests.ConnectionError:
        return "no connection"
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        return type(error).__name__
