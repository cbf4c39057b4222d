"""Every speed benchmark, one after another, each in a process of its own: python -m benchmarks [NAME...]"""

import subprocess
import sys

NAMES = (
    "judge",
    "matching",
    "personal",
    "lab",
    "tables",
    "ledger",
    "guard",
    "gateway",
    "support",
    "world",
    "board",
    "scorer",
    "console",
)

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"These could not finish: {', '.join(failed)}" if failed else 0)
