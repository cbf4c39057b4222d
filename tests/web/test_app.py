import pytest
from flask import request

from panguan.web.app import API_BLUEPRINTS
from tests.helpers import PASSING_TEXT, query_ledger

API_ROUTES = [route for blueprint in API_BLUEPRINTS for route in blueprint.api_routes]


def test_before_request_hook_runs_for_every_api_route(make_client, tmp_path):
    client = make_client()
    client.application.before_request(lambda: ("refused by the hook", 418))
    for route in API_ROUTES:
        path = route.path.replace("<int:decision_id>", "1")
        assert client.open(path, method=route.method, json={"content": PASSING_TEXT}).status_code == 418, route.path
    assert query_ledger(tmp_path, "SELECT * FROM decisions") == []


def test_hooks_can_read_the_body_and_change_the_response(make_client):
    client, bodies = make_client(), []
    client.application.before_request(lambda: bodies.append(request.get_json()))

    @client.application.after_request
    def add_header(response):
        response.headers["X-Operator"] = response.json["decision"]
        return response

    response = client.post("/api/judge", json={"content": PASSING_TEXT})
    assert (response.headers["X-Operator"], bodies) == ("pass", [{"content": PASSING_TEXT}])


@pytest.mark.parametrize(
    "route",
    [route for route in API_ROUTES if "<name>" in route.path and "/policies/" in route.path],
    ids=lambda route: route.operation_id,
)
def test_admin_key_of_another_policy_is_refused_by_each_policy_route(make_client, route):
    client = make_client()
    headers = {"Authorization": f"Bearer {client.service.keys.create_key('ann', 'admin', policies=['moderation'])}"}
    response = client.open(route.path.replace("<name>", "default"), method=route.method, json={}, headers=headers)
    assert response.status_code == 403
