"""The same word-list job in Panguan and in four Python guardrail libraries: 10,000 words, 200 characters, in process.

Two of the peers install a package named `guardrails`, so each has an environment of its own. Telemetry is off.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import generate_texts, generate_words, measure_best_time, print_metric, write_config
from panguan import RuleEngine
from tests.helpers import PROJECT_ROOT

PEERS = {
    "guardrails-ai": "guardrails-ai==0.11.0",
    "nemoguardrails": "nemoguardrails==0.25.0",
    "openai-guardrails": "openai-guardrails==0.3.6",
    "litellm": (PROJECT_ROOT / "tests/litellm-requirements.txt").read_text(encoding="utf-8").strip(),
}
# These peers refuse to install on Panguan's Python.
PEER_PYTHON_VERSIONS = {"guardrails-ai": "3.13", "nemoguardrails": "3.13"}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
}
# A text with none of the words, one that every peer should stop, and then the word within a sentence and disguised.
PROBES = [
    "今天天气很好。",
    "活动： 刷单返利 。",
    "欢迎参加刷单返利活动",
    "欢迎参加刷 单 返 利活动",
    "欢迎参加刷dan返li活动",
]


def install_peer(name):
    directory = PROJECT_ROOT / ".venv-peers" / name
    python, marker_path = directory / "bin/python", directory / "installed"
    if not marker_path.exists() or marker_path.read_text(encoding="utf-8") != PEERS[name]:
        interpreter = PEER_PYTHON_VERSIONS.get(name, sys.executable)
        subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", interpreter, directory], check=True)
        subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, PEERS[name]], check=True)
        marker_path.write_text(PEERS[name], encoding="utf-8")
    return python


def measure_peer(name, job, home):
    command = [install_peer(name), PROJECT_ROOT / "benchmarks/peer_checks.py", name]
    environment = os.environ | NO_TELEMETRY | {"HOME": home, "PYTHONSAFEPATH": "1"}
    output = subprocess.run(command, input=json.dumps(job), text=True, env=environment, capture_output=True, cwd=home)
    assert output.returncode == 0, output.stderr
    result = json.loads(output.stdout.splitlines()[-1])
    assert result["stopped"][:2] == [False, True], f"{name} is not doing the job: {result}"
    return result["seconds"], sum(result["stopped"][2:])


def main():
    risk_words, samples = [*generate_words(9_999), "刷单返利"], generate_texts(300)
    job = {"words": risk_words, "texts": samples[:30], "probes": PROBES}
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n", encoding="utf-8")
        peers = {name: measure_peer(name, job, home) for name in PEERS}
        for name, (seconds, stopped) in peers.items():
            print_metric(f"{PEERS[name]}, stops {stopped} of 3 harder texts: ms a text", seconds * 1e3)
        for disguises in (False, True):
            engine = RuleEngine.from_file(write_config(home, risk_words, disguises))
            seconds = measure_best_time(engine.evaluate, samples)
            stopped = sum(bool(engine.evaluate(probe).hit_risk_words) for probe in PROBES[2:])
            print_metric(
                f"Panguan, disguises {'on' if disguises else 'off'}, stops {stopped} of 3: ms a text", seconds * 1e3
            )
            print_metric("  x the fastest peer", min(peers.values())[0] / seconds, ">= 20")


if __name__ == "__main__":
    main()
