"""The settings of one model: the `llm` section of the config, or one of its profiles."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

import requests
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PlainValidator, SecretStr

from panguan.config_model import ConfigModel


def _wrap_secret(value: object) -> SecretStr:
    """Pydantic quotes the input in a validation error, so a value that may contain a secret is wrapped first."""
    return value if isinstance(value, SecretStr) else SecretStr("" if value is None else str(value))


def _validate_api_key(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if match := re.search(r"[^!-~]", key):
        raise ValueError(f"character {match.end()} of the key is whitespace or not ASCII; copy the key again")
    return SecretStr(key)


def _validate_base_url(secret: SecretStr) -> str:
    url = secret.get_secret_value().strip()
    if not url:
        return ""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        requests.PreparedRequest().prepare_url(url, None)
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s#]", url):
        raise ValueError("must be a full URL, such as https://api.deepseek.com/v1 or http://127.0.0.1:11434/v1")
    if "@" in parts.netloc:
        raise ValueError("must not contain a user name or password; put the key in api_key")
    path = parts.path.rstrip("/")
    if path.endswith("/chat/completions"):
        raise ValueError("must not end in /chat/completions, which the client appends")
    return parts._replace(path=path).geturl()


class TokenPrices(ConfigModel):
    """Prices per million tokens, both in the same currency."""

    prompt: float = Field(ge=0)
    completion: float = Field(ge=0)


class ModelSettings(ConfigModel):
    base_url: Annotated[str, PlainValidator(_validate_base_url), BeforeValidator(_wrap_secret)] = ""
    api_key: Annotated[SecretStr, AfterValidator(_validate_api_key), BeforeValidator(_wrap_secret)] = SecretStr("")
    model: str = ""
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, gt=0)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    timeout: float = Field(default=30, gt=0, le=86_400)
    connect_timeout: float = Field(default=10, gt=0, le=86_400)
    stream_timeout: float = Field(default=600, gt=0, le=86_400)
    retries: int = Field(default=2, ge=0, le=10)
    backoff: float = Field(default=0.5, ge=0)
    max_reply_bytes: int = Field(default=16 << 20, gt=0)
    max_stream_bytes: int = Field(default=64 << 20, gt=0)
    stream_usage: bool = True
    json_mode: bool = True
    embedding_model: str = ""
    embedding_batch: int = Field(default=10, gt=0)
    prices: TokenPrices | None = None
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)

    def get_prices(self, model: str) -> TokenPrices | None:
        """`prices` applies only to the configured model."""
        return self.prices if self.model in ("", model) else None
