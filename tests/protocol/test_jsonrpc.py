import pytest

from tests.protocol.wire import LEGACY, message, mirrored, modern, outcome


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff", b'{"a": NaN}', b'"\\ud800"', b"{} {}", b'{"a": 1e999}', b"9" * 5000],
)
def test_what_is_not_json_is_a_parse_error(site, body):
    response = site.alice.send(body)
    assert outcome(response) == (400, -32700)
    assert "id" not in response.json()


@pytest.mark.parametrize(
    "change",
    [
        {"jsonrpc": "1.0"},
        {"jsonrpc": 2},
        {"method": 5},
        *({"id": id_} for id_ in (None, True, 1.5, [], {}, "x" * 257)),
    ],
)
def test_a_wrong_envelope_is_an_invalid_request(site, change):
    response = site.alice.send(message("ping") | change)
    assert outcome(response) == (400, -32600)
    assert response.json().get("id") == (None if "id" in change else 1)


@pytest.mark.parametrize("body", [None, 5, "ping", {}, []])
def test_json_that_is_no_message_is_an_invalid_request(site, body):
    assert outcome(site.alice.send(body)) == (400, -32600)


@pytest.mark.parametrize("params", [[], "x", {"_meta": 5}])
def test_params_and_meta_must_be_objects(site, params):
    assert outcome(site.alice.send(message("ping") | {"params": params})) == (400, -32602)


@pytest.mark.parametrize("id_", [0, -1, "", "0", "é\n", 2**53 + 1, 10**40])
def test_an_id_comes_back_exactly(site, id_):
    assert site.alice.send(message("ping", id_)).json() == {
        "jsonrpc": "2.0",
        "id": id_,
        "result": {},
    }


@pytest.mark.parametrize("method", ["notifications/initialized", "notifications/unheard_of"])
def test_a_notification_gets_202_and_no_body(site, method):
    body = modern(method, None)
    for response in (
        site.alice.send(message(method, None)),
        site.alice.send(body, mirrored(body)),
        site.alice.send(body),
    ):
        assert (response.status_code, response.content) == (202, b"")


@pytest.mark.parametrize("member", [{"result": {}}, {"error": {"code": 1, "message": "No."}}])
def test_a_response_is_accepted_and_not_answered(site, member):
    body = {"jsonrpc": "2.0", "id": 1} | member
    response = site.alice.send(body, {"MCP-Protocol-Version": LEGACY[0]})
    assert (response.status_code, response.content) == (202, b"")
