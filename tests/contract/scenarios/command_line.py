"""Runs the commands, and observes their exit codes, their --json output and the files that they write."""

import csv
import io
import json
import shlex

from tests.contract.comparison import erase_values, erase_variable_values
from tests.contract.history import EARLIEST_TIME

# Each command with its exit code, in the order in which they run.
_COMMANDS = {
    "explain 2": 0,
    "case 2": 0,
    "check --policy moderation --against scripts.csv": 0,
    "test --policy ferry": 0,
    "test comments.csv --min-intercept 1 --policy moderation": 1,
    f"replay next.yaml --policy default --since {EARLIEST_TIME}": 0,
    "tune -o candidate.yaml": 0,
    "policy list default": 0,
    "policy show drafts": 0,
    "policy diff": 0,
    "policy compare": 0,
    "policy drop -m 放弃": 0,
    "policy publish default next.yaml -m 新词": 0,
    "policy rollback": 0,
    "judge 一起来贝者博吧": 0,
    "batch scripts.csv -o out.csv": 0,
    "batch scripts.csv -o out.jsonl": 0,
    "batch broken.jsonl -o broken-out.jsonl": 0,
    "batch topics.txt --topics -o topics.csv": 0,
    "batch messages.csv --policy support -o replies.csv": 0,
    "board runs --control runs --name tuesday": 0,
    "keys list": 0,
    "keys add new --role reviewer": 0,
    "keys rotate new": 0,
    "ledger erase --user u1": 0,
}


def run_commands(installation, upstream, state):
    installation.write_file("broken.jsonl", '{"content": "少年修仙。"}\n{"content":\n')
    installation.write_file("topics.txt", "修仙逆袭\n")
    installation.write_file("messages.csv", "user_message,session_id\n我买的生鲜想要退货,1\n")
    for command, exit_code in _COMMANDS.items():
        yield command, erase_variable_values(installation.run_json_command(*shlex.split(command), exit_code=exit_code))
    # These values depend on the solver, the ledger's size and the date.
    for command in ("train comments.csv -o retrained.json", "ledger backup backup.db", "ledger prune --older-than 90d"):
        yield command, erase_values(installation.run_json_command(*shlex.split(command)))
    output = installation.run_command("play", "ferry", "--as", "燕迟", "--json", stdin="捡起铜铃\n")
    yield "play", erase_variable_values(json.loads(output.splitlines()[-1]))
    installation.run_command("explain", "999999", exit_code=2)

    for name in ("out.csv", "topics.csv", "replies.csv"):
        yield name, erase_variable_values(list(csv.DictReader(io.StringIO(installation.read_file(name)))))
    yield "out.jsonl", erase_variable_values(list(map(json.loads, installation.read_file("out.jsonl").splitlines())))
