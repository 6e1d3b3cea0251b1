"""The OAuth workloads. Their tokens are got as a client gets them, with a person signing in."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx2

from gateways import PASSWORD, USER, Gateway
from load import Exchange

FORM = {"content-type": "application/x-www-form-urlencoded"}


def submit(browser: httpx2.Client, page: str, fields: dict[str, str]) -> httpx2.Response:
    hidden = dict(re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', page))
    return browser.post(re.findall(r'action="(.*?)"', page)[0], data=hidden | fields)


@contextmanager
def signed_in(gateway: Gateway, email: str = USER) -> Iterator[httpx2.Client]:
    with httpx2.Client(base_url=gateway.url, timeout=60, trust_env=False) as browser:
        submit(browser, browser.get("/sign-in").text, {"email": email, "password": PASSWORD})
        if "sign-out" not in browser.get("/account").text:
            raise SystemExit(f"{email} could not sign in.")
        yield browser


def connect(gateway: Gateway, count: int, proof: dict[str, str]) -> list[dict[str, str]]:
    """Makes `count` grants, and returns the token endpoint's reply for each."""
    verifier = secrets.token_urlsafe()
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    query = {"response_type": "code", "code_challenge_method": "S256", "code_challenge": challenge}
    with signed_in(gateway) as browser:

        def grant() -> dict[str, str]:
            page = browser.get("/oauth/authorize", params=query | {"client_id": proof["client_id"]}).text
            code = httpx2.URL(submit(browser, page, {"decision": "allow"}).headers["location"]).params["code"]
            form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
            return dict(browser.post("/oauth/token", data=form | proof).raise_for_status().json())

        return [grant() for _ in range(count)]


def register(gateway: Gateway) -> dict[str, str]:
    metadata = {"redirect_uris": ["https://app.example.com/callback"]}
    client = httpx2.post(f"{gateway.url}/oauth/register", json=metadata, timeout=60, trust_env=False).json()
    return {name: client[name] for name in ("client_id", "client_secret")}


def access_tokens(gateway: Gateway, count: int) -> list[str]:
    return [tokens["access_token"] for tokens in connect(gateway, count, register(gateway))]


def refresh(gateway: Gateway, proof: dict[str, str] | None = None) -> Exchange:
    proof = proof or register(gateway)
    body = urlencode(proof | {"grant_type": "refresh_token", "refresh_token": ""})

    def refresh_tokens(count: int) -> list[str]:
        return [tokens["refresh_token"] for tokens in connect(gateway, count, proof)]

    return Exchange("POST", f"{gateway.url}/oauth/token", FORM, body, "", refresh_tokens)


def introspect(gateway: Gateway) -> Exchange:
    url, proof = f"{gateway.url}/oauth/introspect", register(gateway)
    body = urlencode(proof | {"token": connect(gateway, 1, proof)[0]["access_token"]})
    reply = httpx2.post(url, headers=FORM, content=body, timeout=60, trust_env=False)
    if not reply.json().get("active"):
        raise SystemExit(f"A new token is not active: {reply.text}")
    return Exchange("POST", url, FORM, body, reply.text)
