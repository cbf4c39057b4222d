"""The policy extensions: the top-level YAML sections that belong to features.

Loading any policy imports these modules, so each imports the store and the model client only to build its runtime.
"""

from panguan.features.board.config import BoardConfig
from panguan.features.generation.config import PromptsConfig
from panguan.features.guard.config import GuardConfig
from panguan.features.signals.config import SignalsConfig
from panguan.features.support.config import SupportConfig
from panguan.features.world.config import WorldConfig

# Middleware runs in this order, outermost first.
EXTENSIONS = (PromptsConfig, SignalsConfig, GuardConfig, SupportConfig, WorldConfig, BoardConfig)
