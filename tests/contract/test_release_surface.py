"""Every route, JSON field, command, option, YAML key and ledger column of the release still exists, unchanged."""

import re

import pytest
import yaml

from tests.contract.installation import Installation
from tests.contract.release import read_surface
from tests.contract.scenarios.yaml_keys import YAML_SAMPLE_DIRECTORY
from tests.contract.surface import SURFACES


@pytest.mark.parametrize("surface_name", SURFACES)
def test_surface_keeps_every_released_entry(surface_name, tmp_path):
    installation = Installation(tmp_path / "workspace")
    installation.directory.mkdir()
    released_entries = read_surface(surface_name)
    assert released_entries
    assert sorted(released_entries - SURFACES[surface_name](installation)) == []


def list_key_paths(node, prefix=""):
    if isinstance(node, list):
        for item in node:
            yield from list_key_paths(item, prefix)
    elif isinstance(node, dict):
        for key, item in node.items():
            # A fact's name, such as order.id, is one key.
            path = prefix + str(key).replace(".", "_")
            yield path
            yield from list_key_paths(item, f"{path}.")


def test_yaml_samples_use_every_released_key():
    """The scenario `yaml_keys` loads the samples, so it fails for any key that disappears."""
    documents = [yaml.safe_load(path.read_bytes()) for path in YAML_SAMPLE_DIRECTORY.rglob("*.yaml")]
    used_paths = "\n".join(list_key_paths(documents))
    patterns = {key: re.escape(key).replace(r"\*", r"[^.\n]+") for key in read_surface("yaml_keys")}
    assert patterns
    assert sorted(key for key, pattern in patterns.items() if not re.search(f"(?m)^{pattern}$", used_paths)) == []
