"""The deployment settings in config.yaml. They are read at startup and are not part of any policy version."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr, SecretStr

from panguan.config_model import ConfigModel
from panguan.encoding import read_text
from panguan.errors import InvalidInput, PolicyError
from panguan.llm_client import ModelSettings
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.source_bundle import BUNDLED_DIRECTORY, SETTINGS_KEYS, parse_settings_tree
from panguan.policy.yaml_parser import YamlMapping, substitute_variables


def _validate_origin(value: str) -> str:
    scheme, _, host = value.rstrip("/").partition("://")
    if scheme not in ("http", "https") or not host or set(host) & set("/*?"):
        raise ValueError("must be an origin such as https://app.example.com, with no path and no wildcard.")
    return value.rstrip("/").lower()


def _validate_http_url(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://.")
    return value


SecretHttpUrl = Annotated[SecretStr, AfterValidator(_validate_http_url)]


class RequestLimits(ConfigModel):
    body_bytes: int = Field(4 << 20, gt=0)
    content_chars: int = Field(200_000, gt=0)
    topic_chars: int = Field(2_000, gt=0)
    json_depth: int = Field(64, gt=0, le=200)
    batch_items: int = Field(1_000, gt=0)
    upload_bytes: int = Field(4 << 20, gt=0)
    upload_rows: int = Field(5_000, gt=0)


class RateLimits(ConfigModel):
    # Defaults for API keys that have no limit of their own. None means unlimited.
    requests_per_minute: int | None = Field(None, gt=0)
    daily_tokens: int | None = Field(None, gt=0)
    failed_sign_ins_per_minute: int = Field(10, gt=0)
    redis_url: SecretStr | None = None


class ServerSettings(ConfigModel):
    host: str = "127.0.0.1"
    port: int = Field(5000, ge=0, le=65535)
    workers: int = Field(1, ge=1, le=256)
    cors_origins: list[Annotated[str, AfterValidator(_validate_origin)]] = []
    # How long a graceful shutdown waits for requests in flight.
    stop_seconds: int = Field(60, ge=1)
    limits: RequestLimits = RequestLimits()
    rate: RateLimits = RateLimits()


class LLMSettings(ModelSettings):
    on_error: Literal["fail", "demo"] = "fail"
    # The maximum number of concurrent model calls in one batch.
    concurrency: int = Field(8, ge=1, le=256)
    # Additional models by name. A profile inherits every setting that it does not override.
    profiles: dict[str, ModelSettings] = {}


class DatabaseSettings(ConfigModel):
    url: SecretStr = SecretStr("sqlite:///decisions.db")
    mask_personal_data: bool = True
    # How long a write waits for another process's lock.
    busy_seconds: float = Field(5, gt=0)


class LogSettings(ConfigModel):
    file: str = "logs/decision.log"
    max_megabytes: float = Field(50, gt=0)
    backups: int = Field(10, ge=1)


class WebhookSettings(ConfigModel):
    url: SecretHttpUrl
    secret: SecretStr = Field(min_length=8)
    events: list[Literal["queued", "reviewed"]] = ["queued", "reviewed"]
    # Send only the decisions requested by these API keys. None means all decisions.
    callers: list[str] | None = None
    # The total timeout of one delivery attempt, in seconds.
    timeout: float = Field(10, gt=0, le=60)


class ReviewSettings(ConfigModel):
    sample_rate: float = Field(0, ge=0, le=1)
    claim_seconds: float = Field(600, gt=0)
    # How long a failed webhook delivery is retried.
    retry_hours: float = Field(72, gt=0)
    webhooks: dict[str, WebhookSettings] = {}


class GatewaySettings(ConfigModel):
    policy: str = "moderation"
    # How the gateway and the hooks handle the verdict `review`, which their clients cannot represent.
    on_review: Literal["withhold", "allow"] = "withhold"


class ExternalServiceSettings(ConfigModel):
    """An external HTTP service that a policy refers to by name."""

    url: SecretHttpUrl
    token: SecretStr | None = None
    timeout: float = Field(5, gt=0)


class Settings(ConfigModel):
    server: ServerSettings = ServerSettings()
    llm: LLMSettings = LLMSettings()
    database: DatabaseSettings = DatabaseSettings()
    log: LogSettings = LogSettings()
    review: ReviewSettings = ReviewSettings()
    gateway: GatewaySettings = GatewaySettings()
    services: dict[str, ExternalServiceSettings] = {}

    _config_path: Path = PrivateAttr()
    _base_directory: Path = PrivateAttr()
    _missing_model_reason: str = PrivateAttr("")

    @property
    def config_path(self) -> Path:
        """The file that these settings came from. It also contains the policy `default`."""
        return self._config_path

    @property
    def base_directory(self) -> Path:
        """The directory that contains the ledger, the log and policies/."""
        return self._base_directory

    @property
    def missing_model_reason(self) -> str:
        """Why no model is configured; empty when one is."""
        return self._missing_model_reason


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Load `path`, else ./config.yaml, else the bundled config with its data in the working directory."""
    config_path = Path(path or "config.yaml").absolute()
    base_directory = config_path.parent
    if path is None and not config_path.exists():
        config_path = BUNDLED_DIRECTORY / "config.yaml"
    try:
        text = read_text(config_path)
    except InvalidInput as error:
        raise PolicyError(f"{error.message}. `panguan init` writes a starter config.") from None
    root = parse_settings_tree(text, config_path.name)
    unset_variables: list[str] = []

    def record_unset_variable(name: str) -> str:
        unset_variables.append(name)
        return ""

    data: dict[str, Any] = {
        key: substitute_variables(root[key], os.environ.get, record_unset_variable if key == "llm" else None)
        for key in SETTINGS_KEYS
        if key in root
    }
    if isinstance(llm := data.get("llm"), YamlMapping):
        data["llm"] = _expand_profiles(llm)
    settings = Diagnostics(root).validate_model(Settings, data)
    settings._config_path, settings._base_directory = config_path, base_directory
    if unset_variables:
        settings._missing_model_reason = f"{' and '.join(dict.fromkeys(unset_variables))} not set"
    elif not settings.llm.base_url:
        settings._missing_model_reason = "llm.base_url is not set"
    return settings


def _expand_profiles(llm: YamlMapping) -> dict[str, Any]:
    values = {key: value for key, value in llm.items() if value != ""}
    shared_values = {key: value for key, value in values.items() if key in ModelSettings.model_fields}
    if isinstance(profiles := values.get("profiles"), YamlMapping):
        for name, profile in profiles.items():
            if isinstance(profile, YamlMapping):
                # A profile with its own base_url must not inherit this provider's API key.
                profiles[name] = shared_values | ({"api_key": None} if "base_url" in profile else {}) | profile
    return values
