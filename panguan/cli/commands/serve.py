import gc
import os
import sys

import click

from panguan.cli.context import open_settings
from panguan.errors import InvalidInput


@click.command("serve")
@click.option("--host", help="By default server.host. Any but a loopback address needs a key to exist.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default server.port. 0 picks a free one.")
@click.option("--workers", type=click.IntRange(1, 256), help="Processes. By default server.workers.")
def start_server(host: str | None, port: int | None, workers: int | None) -> None:
    """Serve the API and the console."""
    # NumPy would start a thread for each core, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from gevent import monkey

    monkey.patch_all()
    from panguan.service import Panguan
    from panguan.validation import is_loopback
    from panguan.web import server

    settings = open_settings()
    host = host or settings.server.host
    if not is_loopback(host):
        with Panguan(settings) as service:
            if not service.keys.get_callers_by_digest():
                message = f"With no key, anyone who reaches {host} could use this server."
                raise InvalidInput(f"{message} Create one first: panguan keys add NAME --role admin")
    listener = server.create_listener(host, settings.server.port if port is None else port)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

    def create_worker_app() -> server.RunningApp:
        from panguan.web.app import create_app

        gc.disable()
        service = Panguan.start(settings)
        app = create_app(service)
        # These objects live as long as the process, so the collector need not traverse them again.
        gc.freeze()
        gc.enable()
        reason = settings.missing_model_reason
        model = f"not configured ({reason})" if reason else f"configured ({settings.llm.model})"
        lines = [
            f"Config:  {settings.config_path}",
            f"Policy:  default, version {service.policies.get_loaded_versions()['default']}",
            f"Model:   {model}",
            f"Ledger:  {service.database}",
            f"Access:  {'by key' if service.keys.get_callers_by_digest() else 'the local user only (no key exists)'}",
            f"Serving: {address} (worker {os.getpid()})",
        ]
        sys.stdout.write("\n".join(lines) + "\n")
        sys.stdout.flush()
        return app, service.close

    server.run_server(listener, create_worker_app, workers or settings.server.workers, settings.server.stop_seconds)
