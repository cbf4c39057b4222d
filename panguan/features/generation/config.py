"""The `prompts` section of a policy: the templates of the messages that request a text for a topic."""

import re
from functools import cache, cached_property

from panguan.encoding import read_text
from panguan.errors import InvalidInput
from panguan.policy.compiler import Policy, PolicyExtension
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.source_bundle import BUNDLED_DIRECTORY
from panguan.policy.word_lists import compute_short_hash
from panguan.policy.yaml_parser import parse_yaml

_TEMPLATE_VARIABLE = re.compile(r"\{(\w+)\}")


class PromptsConfig(PolicyExtension["PromptRenderer"]):
    """Each is a template with `{name}` variables. An omitted template is taken from the bundled config.yaml."""

    key = "prompts"

    system: str | None = None
    user: str | None = None
    feedback: str | None = None
    demo: str | None = None
    defaults: dict[str, str] = {}

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> PromptRenderer:
        if self.user is not None and "{topic}" not in self.user:
            raise ValueError("the prompt `user` must contain {topic}.")
        return PromptRenderer(self)


@cache
def _load_default_prompts() -> PromptsConfig:
    bundled_config = parse_yaml(read_text(BUNDLED_DIRECTORY / "config.yaml"), "config.yaml")
    return PromptsConfig.model_validate(bundled_config["prompts"])


class PromptRenderer:
    def __init__(self, config: PromptsConfig) -> None:
        self._config = config

    @cached_property
    def _templates(self) -> dict[str, str]:
        templates = _load_default_prompts().model_dump() | self._config.model_dump(exclude_none=True)
        return {name: text.strip() for name, text in templates.items() if name != "defaults"}

    @cached_property
    def version(self) -> str:
        return compute_short_hash(*(self._templates[name] for name in ("system", "user", "feedback")))

    def build_messages(self, variables: dict[str, str]) -> list[dict[str, str]]:
        """A variable that no template uses is appended to the user message as a line, so that none is ignored."""
        used_names = set(_TEMPLATE_VARIABLE.findall(self._templates["system"] + self._templates["user"]))
        extra_lines = [f"{name}: {value}" for name, value in variables.items() if name not in used_names]
        system = self.render_template("system", variables)
        user = "\n".join([self.render_template("user", variables), *extra_lines])
        return [*([{"role": "system", "content": system}] if system else []), {"role": "user", "content": user}]

    def render_template(self, template_name: str, variables: dict[str, str]) -> str:
        values = _load_default_prompts().defaults | self._config.defaults | variables

        def get_value(match: re.Match[str]) -> str:
            if match[1] not in values:
                raise InvalidInput(f'The prompt needs "{match[1]}". Set it in `extra`, or under prompts.defaults.')
            return values[match[1]]

        return _TEMPLATE_VARIABLE.sub(get_value, self._templates[template_name])


DEFAULT_PROMPT_RENDERER = PromptRenderer(PromptsConfig())
