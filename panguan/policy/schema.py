"""The schema of a policy file."""

import re
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from panguan.config_model import ConfigModel
from panguan.errors import InvalidInput
from panguan.matching.matcher import DISGUISES
from panguan.matching.personal.detector import PERSONAL_DATA_TYPES
from panguan.matching.regex_set import check_pattern
from panguan.models import Action, Stage, Verdict
from panguan.policy.source_bundle import PolicySource, resolve_relative_path
from panguan.policy.yaml_parser import YamlScalar, to_python_value
from panguan.validation import format_suggestion

_HAN = r"[\u3400-\u9fff]"
# Unquoted, YAML reads such a sequence of words as one word, which would never match.
_MULTIPLE_WORDS_PATTERN = re.compile(
    rf"[，、；]|{_HAN}(?: ?[,;|] ?| - |\t){_HAN}|{_HAN}{{2}}\s+{_HAN}{{2,}}\s+{_HAN}{{2}}"
)
_LINE_FOLD_PATTERN = re.compile(rf"{_HAN} {_HAN}| - ")


class LoadedFile(NamedTuple):
    name: str
    text: str


def _resolve_path_value(value: Any) -> str:
    if not isinstance(value, YamlScalar) or not value:
        raise ValueError("must be a path, relative to this file")
    return resolve_relative_path(value.file, value)


def _validate_file(value: Any, info: ValidationInfo[PolicySource]) -> LoadedFile:
    name = _resolve_path_value(value)
    try:
        return LoadedFile(name, info.context.read_file(name))
    except InvalidInput as error:
        raise ValueError(error.message) from None


def _validate_directory(value: Any, info: ValidationInfo[PolicySource]) -> list[LoadedFile]:
    try:
        names = info.context.list_text_files(_resolve_path_value(value))
        return [LoadedFile(name, info.context.read_file(name)) for name in names]
    except InvalidInput as error:
        raise ValueError(error.message) from None


def _validate_word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise ValueError("a word cannot be empty. Remove it.")
    if isinstance(value, YamlScalar) and not value.is_quoted:
        if _MULTIPLE_WORDS_PATTERN.search(value) or (value.is_multiline and _LINE_FOLD_PATTERN.search(value)):
            raise ValueError(
                f'"{value}" is read as one word. Separate words with an ASCII comma inside [ ], '
                "or give each a `- ` line at the same indent, or quote the phrase."
            )
        if value[0] + value[-1] in ("“”", "‘’"):
            raise ValueError(f"the curly quotes of {value} are read as part of the word. Remove them.")
    return value.strip()


def _validate_pattern(value: str) -> str:
    check_pattern(value)
    return value


def _parse_disguises(value: Any) -> frozenset[str]:
    enabled = to_python_value(value)
    if isinstance(enabled, bool):
        return frozenset(DISGUISES if enabled else ())
    if not isinstance(value, list):
        raise ValueError(f"must be true, false or a list out of {', '.join(DISGUISES)}")
    for disguise in map(str, value):
        if disguise not in DISGUISES:
            raise ValueError(f'unknown disguise "{disguise}".{format_suggestion(disguise, DISGUISES)}')
    return frozenset(map(str, value))


def _validate_personal_data_type(value: str) -> str:
    if value not in PERSONAL_DATA_TYPES:
        raise ValueError(f'unknown type of personal data "{value}".{format_suggestion(value, PERSONAL_DATA_TYPES)}')
    return value


def _parse_timezone(value: Any) -> ZoneInfo:
    try:
        return ZoneInfo(str(value))
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f'unknown time zone "{value}". Use a name such as Asia/Shanghai.') from None


def _wrap_string_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# A file, or the Markdown and text files of a directory. The content is part of the policy version.
PolicyFile = Annotated[LoadedFile, PlainValidator(_validate_file)]
PolicyDirectory = Annotated[list[LoadedFile], PlainValidator(_validate_directory)]
YamlValue = Annotated[Any, BeforeValidator(to_python_value)]
Word = Annotated[str, BeforeValidator(_validate_word)]
Pattern = Annotated[str, AfterValidator(_validate_pattern)]
Disguises = Annotated[frozenset[str], PlainValidator(_parse_disguises)]
TimeZone = Annotated[ZoneInfo, PlainValidator(_parse_timezone)]
Stages = Annotated[list[Stage], BeforeValidator(_wrap_string_in_list), Field(min_length=1)]
Score = Annotated[float, Field(ge=0, le=100)]
Proportion = Annotated[float, Field(ge=0, le=1)]
ALL_STAGES: list[Stage] = ["input", "action", "tool_result", "output"]


def _validate_weight_sum[T: (dict[str, float], ScoreWeights)](weights: T) -> T:
    if abs((total := sum(dict(weights).values())) - 1) > 1e-6:
        raise ValueError(f"the weights sum to {total:g}. Make them sum to 1.")
    return weights


Weighting = Annotated[dict[str, Proportion], AfterValidator(_validate_weight_sum)]


class ScoreWeights(ConfigModel):
    length_score: Proportion = 0
    keyword_score: Proportion = 0
    risk_score: Proportion = 0
    format_score: Proportion = 0


class LengthScore(ConfigModel):
    bands: dict[Annotated[int, Field(ge=0)], Score] = {200: 100.0, 100: 70.0}
    otherwise: Score = 40.0


class KeywordScore(ConfigModel):
    multiplier: float = Field(10.0, gt=0)
    max: Score = 100.0


class RiskScore(ConfigModel):
    clean: Score = 100.0
    hit: Score = 0.0


class FormatScore(ConfigModel):
    longer_than: int = Field(20, ge=0)
    endings: str = "。！？.!?…"
    closers: str = "”’\"'」』）)】]》〉〕}｝］＂＇»"
    complete: Score = 100.0
    otherwise: Score = 60.0


class EvaluationSpec(ConfigModel):
    risk_words: list[Word] = []
    risk_word_files: list[PolicyFile] = []
    risk_patterns: list[Pattern] = []
    allow_words: list[Word] = []
    disguises: Disguises = frozenset(DISGUISES)
    keyword_bonus: dict[Word, float] = {}
    weights: Annotated[ScoreWeights, AfterValidator(_validate_weight_sum)] | None = None
    min_length: int | None = Field(None, ge=0)
    max_length: int | None = Field(None, ge=1)
    length: LengthScore = LengthScore()
    keyword: KeywordScore = KeywordScore()
    risk: RiskScore = RiskScore()
    format: FormatScore = FormatScore()


class Thresholds(ConfigModel):
    pass_threshold: Score = 80.0
    review_threshold: Score = 60.0
    pass_include_equal: bool = True
    review_include_equal: bool = True
    regenerate: int = Field(0, ge=0, le=10)


class Provenance(ConfigModel):
    """Who asked for a rule or a list, when and why."""

    owner: str | None = None
    since: str | None = None
    why: str | None = None


class CombinationSpec(ConfigModel):
    """Hits of other lists that occur near each other. A term is a list name, or several joined by |."""

    all: list[str] = Field(min_length=1, max_length=4)
    # The maximum number of Chinese characters or Latin words between two consecutive terms.
    within: int = Field(6, ge=0, le=100)
    any_order: bool = False
    across_sentences: bool = False
    # A hit of one of these lists in the same sentence cancels the combination.
    unless: list[str] = []
    # Lists of which one must be hit in the same sentence.
    only_with: list[str] = []
    # Where the first term must be: `content`, or the names of facts.
    fields: list[str] = []


class ExcuseSpec(ConfigModel):
    """Lists that show that a combination is mentioned and not requested. The `not_*` lists show the opposite."""

    after: list[str] = []
    near: list[str] = []
    not_after: list[str] = []
    not_near: list[str] = []


class ListSpec(Provenance):
    words: list[Word] = []
    files: list[PolicyFile] = []
    patterns: list[Pattern] = []
    together: list[CombinationSpec] = []
    excuse: ExcuseSpec | None = None
    allow: list[Word] = []
    disguises: Disguises = frozenset(DISGUISES)
    action: Action | None = None
    stage: Stages = ALL_STAGES
    reason: str | None = None
    category: str | None = None
    ticket: bool = False
    shadow: bool = False


class FactSpec(ConfigModel):
    type: Literal["string", "id", "number", "integer", "boolean", "date", "list", "map"]
    default: Any = None
    one_of: list[Any] | None = None
    # An expression that computes the value if the subject does not provide it.
    derive: str | None = None
    # Whether the word lists scan its text. The default is true only for a map.
    match: bool | None = None
    # Only a feature or `derive` sets it, never a caller.
    internal: bool = False
    description: str | None = None


class OutcomeSpec(ConfigModel):
    action: Action | None = None
    stage: Stages = ALL_STAGES
    reason: str | None = None
    set: dict[str, YamlValue] = {}
    ticket: bool = False


class RuleSpec(OutcomeSpec, Provenance):
    id: str = Field(min_length=1, max_length=100)
    when: str
    level: Literal["hard", "soft"] = "hard"
    priority: int = 0
    points: float | None = None
    concerns: dict[str, Proportion] = {}
    shadow: bool = False
    enabled: bool = True


class ArbitrationSpec(ConfigModel):
    weightings: dict[str, Weighting]
    # An expression that returns the name of a weighting. Any other value selects `default`.
    by: str | None = None
    margin: Proportion = 0.05


class RiskCondition(ConfigModel):
    when: str
    levels: dict[str, Proportion]


class RiskProfile(ConfigModel):
    stage: Stages = ALL_STAGES
    # variable -> value -> dimension -> level
    tables: dict[str, dict[str, dict[str, Proportion]]] = {}
    conditions: list[RiskCondition] = []
    weights: dict[str, Weighting]
    by: str | None = None
    ceilings: dict[str, Proportion] = {}


class Expectation(ConfigModel):
    decision: Verdict | None = None
    action: Action | None = None
    total_score: float | None = None
    hit_risk_words: list[str] | None = None
    hit_keywords: list[str] | None = None
    rules: list[str] = []
    outputs: dict[str, YamlValue] = {}

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: Any) -> Any:
        return {"action" if data in list(Action) else "decision": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Expectation:
        exact_values = self.decision, self.action, self.total_score, self.hit_risk_words, self.hit_keywords
        if not (self.rules or self.outputs) and all(value is None for value in exact_values):
            raise ValueError("expects nothing. Give a decision, action, total_score, rules or outputs.")
        return self


class CaseSpec(ConfigModel):
    name: str = ""
    content: str | None = None
    facts: dict[str, Any] = {}
    stage: Stage = "output"
    now: datetime | None = None
    timezone: TimeZone | None = None
    signals: dict[str, float | None] = {}
    # The remaining Subject fields, for a case exported from a decision.
    context: dict[str, YamlValue] = {}
    # For a world: the move, the differences from the initial state, and the expected state after the move.
    move: dict[str, YamlValue] | None = None
    state: dict[str, dict[str, YamlValue]] = {}
    after: dict[str, dict[str, YamlValue]] = {}
    expect: Expectation


class PolicySpec(ConfigModel):
    extends: str | None = None
    description: str = ""
    language: Literal["zh", "en"] = "zh"
    timezone: TimeZone = ZoneInfo("Asia/Shanghai")
    # The text that an end user sees instead of a withheld reply.
    message: str | None = None
    evaluation: EvaluationSpec = EvaluationSpec()
    decision: Thresholds = Thresholds()
    lists: dict[str, ListSpec] = {}
    pii: dict[Annotated[str, AfterValidator(_validate_personal_data_type)], Action] = {}
    facts: dict[str, FactSpec] = {}
    models: dict[str, PolicyFile] = {}
    risk: RiskProfile | None = None
    rules: list[RuleSpec] = []
    arbitration: ArbitrationSpec | None = None
    otherwise: OutcomeSpec = OutcomeSpec()
    cases: list[CaseSpec] = []
    case_files: list[PolicyFile] = []


class ExtensionSchema(ConfigModel):
    """The part of a PolicyExtension that the loader needs: its fields and its top-level YAML key."""

    key: ClassVar[str]
