"""An OAuth client and its user's browser, step by step."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

from mcp_resources import testing

CALLBACK = "https://assistant.test/callback"
ENDPOINT = "http://testserver/mcp"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]


def given(values):
    return {name: value for name, value in values.items() if value is not None}


def query_of(response):
    return dict(parse_qsl(urlsplit(response["Location"]).query))


def ping(token, **headers):
    client = testing.Client(headers={"Authorization": f"Bearer {token}", **headers})
    return client.post("resources/list")


class Assistant:
    def __init__(self, user, issuer="/mcp/oauth", **defaults):
        self.issuer = issuer
        self.http = Client(enforce_csrf_checks=True, **defaults)
        self.browser = Client(**defaults)
        self.browser.force_login(user)
        self.client_id = None

    def register(self, **metadata):
        usual = {
            "client_name": "Helpful",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        }
        response = self.http.post(
            f"{self.issuer}/register", given(usual | metadata), content_type="application/json"
        )
        if response.status_code == 201:
            self.client_id = response.json()["client_id"]
        return response

    def consent_url(self, **changes):
        if self.client_id is None:
            self.register()
        usual = {
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "response_type": "code",
            "state": "a b&c",
            "scope": "mcp",
            "resource": ENDPOINT,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        return f"{self.issuer}/authorize?{urlencode(given(usual | changes), doseq=True)}"

    def code(self, **changes):
        return query_of(self.browser.post(self.consent_url(**changes), {"allow": ""}))["code"]

    def token_request(self, path="token", **form):
        body = urlencode(given({"client_id": self.client_id} | form))
        return self.http.post(f"{self.issuer}/{path}", body, "application/x-www-form-urlencoded")

    def redeem(self, code, **changes):
        usual = {"code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self.token_request(grant_type="authorization_code", **usual | changes)

    def refresh(self, tokens, **changes):
        secret = tokens["refresh_token"]
        return self.token_request(grant_type="refresh_token", refresh_token=secret, **changes)

    def sign_in(self, **changes):
        return self.redeem(self.code(**changes)).json()
