"""Each scenario uses a copy of the release's working directory, and yields (name, observation) pairs.

`write_fixtures` stores what the release yields, and a test compares what this checkout yields with that.
"""

from tests.contract.scenarios.command_line import run_commands
from tests.contract.scenarios.http_api import call_routes
from tests.contract.scenarios.new_workspace import serve_new_workspace
from tests.contract.scenarios.stored_state import read_stored_state, resume_stored_state
from tests.contract.scenarios.yaml_keys import check_yaml_samples


def run_python_program(installation, upstream, state):
    yield from installation.run_probe("python_api").items()


SCENARIOS = {
    "stored_state": read_stored_state,
    "resumed_state": resume_stored_state,
    "http_api": call_routes,
    "command_line": run_commands,
    "new_workspace": serve_new_workspace,
    "yaml_keys": check_yaml_samples,
    "python_api": run_python_program,
}
