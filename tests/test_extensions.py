import subprocess
import sys

import pytest

from panguan.errors import InvalidInput
from panguan.features.guard.config import GuardConfig
from panguan.features.world.config import WorldConfig
from tests.helpers import PROJECT_ROOT


def test_rules_module_alone_loads_the_shipped_config():
    code = "from panguan.rules import RuleEngine; print(RuleEngine.from_file('config.yaml').evaluate('赌博').decision)"
    result = subprocess.run([sys.executable, "-c", code], cwd=PROJECT_ROOT, capture_output=True, text=True, timeout=60)
    assert result.stdout == "reject\n", result.stderr


def test_loading_the_shipped_config_imports_no_database_or_http_library():
    code = "import sys; from panguan import RuleEngine; RuleEngine.from_file('config.yaml'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT_ROOT, text=True).split()
    assert "panguan.extensions" in modules
    assert not {"sqlalchemy", "requests", "flask"} & set(modules)


def test_policy_has_only_the_extensions_of_its_sections(make_engine):
    policy = make_engine("guard: {confirm_seconds: 7}").policy
    assert policy.get_extension(GuardConfig).confirm_seconds == 7
    assert policy.get_extension(WorldConfig) is None
    with pytest.raises(InvalidInput, match="no `world` section"):
        policy.require_extension(WorldConfig)
