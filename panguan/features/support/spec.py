"""The schema of a policy's `support` section."""

from typing import Literal

from pydantic import Field

from panguan.config_model import ConfigModel
from panguan.policy.schema import Pattern, PolicyDirectory, Proportion, Word, YamlValue

ORDER_FACT_PREFIX = "order."
ORDER_ID_FACT = "order.id"
CHAT_MODES = ("auto", "confirm", "review")
VERIFICATION_STATUSES = ("none", "claimed", "verified", "remembered", "unconfirmed", "failed")


class ClueConfig(ConfigModel):
    value: YamlValue
    match: list[Pattern] = Field(min_length=1)
    # If false, a match puts the fact in `chat.doubtful`.
    sure: bool = True


class FactExtractionConfig(ConfigModel):
    """How one fact is extracted from a message."""

    # The first clue that matches gives the value. If none matches, the aliases are searched.
    # A clue whose value is the default of a string fact means that the message does not state the fact.
    clues: list[ClueConfig] = []
    aliases: dict[str, list[Word]] = {}
    # A date, a number or a match of `shape` is extracted if it is adjacent to a match of `near`, or was just asked for.
    near: Pattern | None = None
    shape: Pattern | None = None
    # Values on which the model and the clues may differ without making the fact doubtful.
    alike: list[YamlValue] = []
    lasts: Literal["matter", "question"] = "matter"
    # When this fact changes, the facts collected earlier in the session are cleared.
    identifies: bool = False


class OrderLookupConfig(ConfigModel):
    service: str
    # The callers whose `user_id` is sent to the service. An untrusted front end can send the id of any user.
    callers: Literal["trusted", "any"] = "trusted"


class ClaimConfig(ConfigModel):
    """One statement that a reply can make. A decision approves the claims that its template makes."""

    match: list[Pattern] = Field(min_length=1)
    # Claims that this claim also approves, and that count as made when a reply makes this claim.
    implies: list[str] = []
    # Additional words that a reply may use if the claim is approved, separated by spaces.
    words: str = ""
    # Numbers that are part of a name, and so need not occur in the template.
    numbers: list[float] = []


class WordingConfig(ConfigModel):
    max_length: int = Field(100, ge=20, le=2000)
    regenerate: int = Field(1, ge=0, le=5)
    courtesy: list[Pattern] = []
    # Words that any reply may use, separated by spaces.
    words: str = ""
    claims: dict[str, ClaimConfig] = {}
    # Patterns that a reply must not match, even if it consists of allowed words.
    never: list[Pattern] = []


class FaqConfig(ConfigModel):
    directory: PolicyDirectory = Field(alias="folder")
    synonyms: dict[Word, list[Word]] = {}
    min_match: Proportion = 0.5


class LlmTaskConfig(ConfigModel):
    """One model task. `prompt` precedes the built-in instructions."""

    enabled: bool = True
    profile: str | None = None
    prompt: str = ""


class SupportSpec(ConfigModel):
    mode: Literal["auto", "confirm", "review"] = "auto"
    understand: dict[str, FactExtractionConfig] = {}
    another_order: list[Pattern] = []
    lookup: OrderLookupConfig | None = None
    # Values of `next_action` that are issued at most once per order and session.
    once: list[str] = []
    # The reason and the reply if no rule provides them.
    fallback: str = Field(min_length=1)
    wording: WordingConfig = WordingConfig()
    faq: FaqConfig | None = None
    extraction_model: LlmTaskConfig = LlmTaskConfig()
    wording_model: LlmTaskConfig = LlmTaskConfig()
    session_hours: float = Field(24, gt=0)
