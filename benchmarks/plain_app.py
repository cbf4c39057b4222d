"""The HTTP baseline: a plain Flask app with the `word in text` loop and one locked SQLite commit for each request.

It runs on the same server as Panguan. Usage: python -m benchmarks.plain_app DIRECTORY JOURNAL, where JOURNAL is
`delete` (SQLite's default) or `wal` (as Panguan sets it). Both sync every commit.
"""

from gevent import monkey

monkey.patch_all()

import sqlite3  # noqa: E402
import sys  # noqa: E402
import threading  # noqa: E402
from pathlib import Path  # noqa: E402

from flask import Flask, request  # noqa: E402

from panguan.web import server  # noqa: E402


def create_app(directory, journal, port):
    words = (directory / "words.txt").read_text(encoding="utf-8").split()
    database, lock = sqlite3.connect(directory / f"{journal}.db"), threading.Lock()
    database.executescript(
        f"PRAGMA journal_mode={journal}; PRAGMA synchronous=FULL;"
        "CREATE TABLE IF NOT EXISTS decisions (id INTEGER PRIMARY KEY, content, decision, hits, created_at)"
    )
    app = Flask(__name__)

    @app.post("/api/judge")
    def judge():
        content = request.get_json()["content"]
        hits = [word for word in words if word in content]
        verdict = "reject" if hits else "pass"
        with lock, database:
            row = (content, verdict, ",".join(hits))
            decision_id = database.execute(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, datetime('now'))", row
            ).lastrowid
        return {"id": decision_id, "content": content, "decision": verdict, "hit_risk_words": hits}

    print(f"Serving: http://127.0.0.1:{port}", flush=True)
    return app, database.close


if __name__ == "__main__":
    listener = server.create_listener("127.0.0.1", 0)
    port = listener.getsockname()[1]
    server.run_server(listener, lambda: create_app(Path(sys.argv[1]), sys.argv[2], port), workers=1, stop_seconds=1)
