import json

from tests.helpers import SAMPLE_CONFIG, run_cli, write_files


def test_a_reviewer_key_cannot_be_limited_to_a_policy(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG, None)
    result = run_cli(tmp_path, "keys", "add", "ann", "--role=reviewer", "--policy=default")
    assert result.exit_code == 2 and "takes no --policy" in result.output
    assert run_cli(tmp_path, "keys", "add", "shop", "--policy=default").exit_code == 0
    keys = json.loads(run_cli(tmp_path, "keys", "list", "--json").stdout)
    assert [(key["name"], key["policies"]) for key in keys] == [("shop", ["default"])]
