import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import PROJECT_ROOT


@pytest.mark.full
def test_no_generated_request_gets_a_server_error(either_database, make_server, mock_llm, tmp_path):
    config = (PROJECT_ROOT / "config.yaml").read_text(encoding="utf-8")
    server = make_server(config, env={"LLM_BASE_URL": mock_llm.base_url})
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    options = ["--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=15", "--seed=1", "--no-shrink"]
    run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
    assert run.returncode == 0, run.stdout[-6000:] + server.output[-3000:]
    assert "Traceback" not in server.output
