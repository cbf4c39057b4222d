"""The facts of an order and their verification status, from the request or from the order service."""

from collections.abc import Mapping
from typing import Any

import msgspec
import requests
from msgspec import Struct

from panguan.errors import InvalidInput, Unavailable
from panguan.features.support.compiled_config import CompiledSupportConfig
from panguan.features.support.spec import ORDER_FACT_PREFIX, ORDER_ID_FACT
from panguan.http_client import NETWORK_ERRORS, TIMEOUT_ERRORS, open_response
from panguan.settings import ExternalServiceSettings
from panguan.validation import format_suggestion

_MAX_RESPONSE_BYTES = 1 << 20


class Order(Struct, omit_defaults=True):
    """`verification_status` is the fact `chat.order`. The keys of `values` are fact names."""

    verification_status: str = msgspec.field(default="none", name="standing")
    values: dict[str, Any] = {}
    unreadable: list[str] = []

    @property
    def id(self) -> str | None:
        return self.values.get(ORDER_ID_FACT)

    @property
    def is_trusted(self) -> bool:
        return self.verification_status in ("verified", "remembered")


def parse_order(config: CompiledSupportConfig, fields: Mapping[str, Any], verification_status: str) -> Order:
    """If `fields` contains only the id, the order's status is "none" and not `verification_status`."""
    order = Order()
    for field in config.order_fields:
        value, name = fields.get(field), ORDER_FACT_PREFIX + field
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if (coerced_value := config.extractors[name].coerce_value(value)) is None:
            order.unreadable.append(name)
        else:
            order.values[name] = coerced_value
    if order.unreadable or order.values.keys() - {ORDER_ID_FACT}:
        order.verification_status = verification_status
    return order


def parse_provided_order(config: CompiledSupportConfig, fields: Mapping[str, Any], is_trusted: bool) -> Order:
    for field in fields:
        if field not in config.order_fields:
            suggestion = format_suggestion(field[:100], config.order_fields)
            raise InvalidInput(f'Unknown field "order.{field[:100]}".{suggestion}', code="unknown_field")
    return parse_order(config, fields, "verified" if is_trusted else "claimed")


def look_up_order(
    config: CompiledSupportConfig, service: ExternalServiceSettings | None, order_id: str, user_id: str
) -> Order:
    """The order is verified only if the service returns this `order_id` and `user_id`. A failure raises Unavailable."""
    if service is None:
        raise _build_service_error("is not under `services` in the config")
    fields = _fetch_order_json(service, {"id": order_id, "user_id": user_id})
    returned_ids = [str(value) if type(value := fields.get(key)) in (str, int) else None for key in ("id", "user_id")]
    if returned_ids != [order_id, user_id]:
        return Order("unconfirmed")
    return msgspec.structs.replace(parse_order(config, fields, "verified"), verification_status="verified")


def _fetch_order_json(service: ExternalServiceSettings, query: dict[str, str]) -> dict[str, Any]:
    headers = requests.utils.default_headers()
    if service.token:
        headers["Authorization"] = f"Bearer {service.token.get_secret_value()}"
    request = requests.Request("GET", service.url.get_secret_value(), headers, params=query)
    try:
        with open_response(request, service.timeout) as response:
            if response.status == 404:
                return {}
            if response.status != 200:
                raise _build_service_error(f"returned HTTP {response.status}")
            body = response.read(_MAX_RESPONSE_BYTES + 1, decode_content=True)
        if len(body) > _MAX_RESPONSE_BYTES:
            raise _build_service_error(f"returned more than {_MAX_RESPONSE_BYTES} bytes")
        return msgspec.json.decode(body, type=dict[str, Any])
    except TIMEOUT_ERRORS:
        raise _build_service_error(f"did not respond within its timeout of {service.timeout:g} s") from None
    except NETWORK_ERRORS as error:
        # The error's message contains the URL, which may contain a credential.
        raise _build_service_error(f"could not be reached ({type(error).__name__})") from None
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise _build_service_error("did not return a JSON object") from None


def _build_service_error(cause: str) -> Unavailable:
    return Unavailable(f"The order service {cause}.", code="order_service_failed")
