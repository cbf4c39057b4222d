"""Loads YAML files that use every key of the release, and runs their cases."""

import shutil

from tests.contract.installation import CONTRACT_DIRECTORY

YAML_SAMPLE_DIRECTORY = CONTRACT_DIRECTORY / "yaml_samples"


def check_yaml_samples(installation, upstream, state):
    yield from _check_policies(installation, ".")

    sample_directory = shutil.copytree(YAML_SAMPLE_DIRECTORY, installation.directory / "samples")
    # The samples extend the release's own base policies, since the shipped ones may change.
    for name in ("board.yaml", "world-base.yaml", "world-base-en.yaml"):
        shutil.copy(installation.directory / "policies" / name, sample_directory / "policies")
    yield from _check_policies(installation, "samples")

    # Loading proves that a key exists only while an unknown key is an error.
    config = installation.read_file("samples/config.yaml")
    for key in ("stop_seconds", "pass_threshold"):
        installation.write_file("samples/config.yaml", config.replace(f"{key}:", f"renamed_{key}:"))
        installation.run_command("--config", "samples/config.yaml", "check", "--policy", "default", exit_code=2)


def _check_policies(installation, directory):
    """Yields each policy's version, which the ledger refers to, and the number of its cases, which all pass."""
    config_path = installation.directory / directory / "config.yaml"
    paths = [config_path, *sorted(config_path.parent.glob("policies/*.yaml"))]
    report = installation.run_json_command("--config", config_path, "check", *paths)
    for policy in report["policies"]:
        yield f"{directory}/{policy['name']}", {"version": policy["version"], "cases": policy["cases"]}
