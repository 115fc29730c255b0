"""Who may call CDS Hooks."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import jwt
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec

from indicant.ehr.gateway import tokens
from indicant.ehr.gateway.server import HookSettings, _authentication
from indicant.errors import InputError
from service_runtime.errors import LimitExceeded, Unauthenticated
from service_runtime.settings import Settings
from tests.client.ehr.gateway.calling import ISSUER, KEYS, PUBLIC_URL, bearer, call, connect, gateway, write_keys
from tests.client.ehr.synthetic import hook_call, observation

OTHER_ISSUER, OTHER_KEY = "https://other.example.org", ec.generate_private_key(ec.SECP384R1())
SERVICE, DISCOVERY = "/synthetic", f"{PUBLIC_URL}/cds-services"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return write_keys(tmp_path_factory.mktemp("keys") / "keys.json")


@pytest.fixture(scope="module")
def server(profile, keys):
    other = write_keys(keys.with_name("other.json"), {"ES384": OTHER_KEY})
    issuers = ["--issuer", ISSUER, keys, "--issuer", OTHER_ISSUER, other]
    with gateway(profile.path, *issuers, "--public-url", f"{PUBLIC_URL}/") as started:
        yield started


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"algorithm": "RS384"},
        {"aud": [f"{DISCOVERY}{SERVICE}"]},
        {"iss": OTHER_ISSUER, "key": OTHER_KEY},
        {"iat": int(time.time()) + 3600},
        {"nbf": int(time.time()) + 240},
    ],
)
def test_a_good_token_is_accepted_once(server, changes):
    token = bearer(SERVICE, **changes)
    assert len(call(server, SERVICE, hook_call(observation()), token).json["cards"]) == 1
    assert call(server, SERVICE, hook_call(observation()), token).status == 401


BAD = {
    "expired": {"exp": int(time.time()) - 1},
    "unsigned": {"algorithm": "none", "kid": "ES384"},
    "HMAC": {"algorithm": "HS384", "key": "k" * 48, "kid": "RS384"},
    "weaker algorithm": {"algorithm": "RS256", "key": KEYS["RS384"], "kid": "RS384"},
    "unknown issuer": {"iss": "https://unknown.example.org"},
    "another issuer's key": {"key": OTHER_KEY},
    "unknown key": {"kid": "retired"},
    "another audience": {"aud": "https://elsewhere.example.org/cds-services"},
    "another service": {"aud": f"{DISCOVERY}/other"},
    "only the base": {"aud": PUBLIC_URL},
    "not yet valid": {"nbf": int(time.time()) + 3600},
    "endless": {"exp": float("inf")},
    "issuers in a list": {"iss": [ISSUER]},
    "empty jti": {"jti": ""},
    "jti in a list": {"jti": ["a"]},
    **{f"no {claim}": {claim: None} for claim in ("iss", "aud", "exp", "iat", "jti")},
}


@pytest.mark.parametrize("changes", BAD.values(), ids=BAD)
def test_a_bad_token_gets_a_bare_401(server, changes):
    for path, body in (("", None), (SERVICE, hook_call(observation()))):
        reply = call(server, path, body, bearer(path, **changes))
        assert (reply.status, reply.body) == (401, b"")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("expired", "xpired"), ("unknown key", "`kid`"), ("only the base", "Audience"), ("no jti", "MissingRequired")],
)
def test_the_log_says_why_a_token_was_refused(server, fault, reason):
    identity = call(server, headers=bearer(**BAD[fault])).headers["x-request-id"]
    [line] = [line for line in server.log("token_refused") if line["request_id"] == identity]
    assert reason in line["reason"]


def test_discovery_needs_a_token_of_its_own(server):
    assert call(server, headers=bearer()).status == 200
    basic = {"Authorization": bearer()["Authorization"].replace("Bearer", "Basic")}
    for headers in ({}, {"Authorization": "Bearer a.b.ç"}, basic, bearer(SERVICE)):
        assert call(server, headers=headers).status == 401
    assert call(server, "/unknown", {}).status == 401


def test_of_simultaneous_replays_one_gets_through(server):
    token = bearer()
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(lambda _: call(server, headers=token).status, range(8))) == [200] + [401] * 7


def test_a_token_is_forgotten_only_when_it_has_expired(keys, monkeypatch):
    issuers, now = tokens.Issuers([(ISSUER, keys)]), time.time()
    first, second = (bearer(exp=now + life)["Authorization"] for life in (100, 300))
    monkeypatch.setattr(tokens, "MAX_LIVE_TOKENS", 1)
    issuers.check(first, DISCOVERY)
    with pytest.raises(LimitExceeded):
        issuers.check(second, DISCOVERY)
    monkeypatch.setattr(time, "time", lambda: now + 200)
    with pytest.raises(Unauthenticated):
        issuers.check(first, DISCOVERY)
    issuers.check(second, DISCOVERY)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "not a JWK Set"),
        ({"keys": [{"kty": "EC", "kid": "a", "crv": "P-384"}]}, "not a JWK Set"),
        ({"keys": [{"kty": "oct", "kid": "a", "k": "c2VjcmV0"}]}, "no ES384 or RS384 key"),
        ({"keys": [jwt.get_algorithm_by_name("ES384").to_jwk(OTHER_KEY, as_dict=True)]}, "private key"),
    ],
)
def test_a_bad_key_file_is_refused(tmp_path, content, message):
    (tmp_path / "keys.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        tokens.Issuers([(ISSUER, tmp_path / "keys.json")])


def test_unsafe_settings_are_refused_before_anything_listens(keys):
    wide = Settings(host="0.0.0.0", tls_cert=keys, tls_key=keys, tls_client_ca=keys)
    for settings, hooks, option in [
        (wide, HookSettings(0, [], None, []), "--issuer"),
        (Settings(tokens=("t",)), HookSettings(0, [], None, []), "--issuer"),
        (wide, HookSettings(0, [(ISSUER, keys)], None, []), "--public-url"),
        (
            Settings(host="0.0.0.0", allow_unauthenticated=True),
            HookSettings(0, [(ISSUER, keys)], PUBLIC_URL, []),
            "--tls",
        ),
    ]:
        with pytest.raises(InputError, match=option):
            _authentication(settings, hooks)


def test_hooks_are_served_over_mutual_tls_and_an_idle_connection_does_not_hold_up_the_drain(profile, keys, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair := tmp_path / "pair.pem")
    options = ["--tls-cert", pair, "--tls-key", pair, "--tls-client-ca", tmp_path / "ca.pem", "--drain-seconds", 20]
    with gateway(profile.path, *options, "--issuer", ISSUER, keys, "--public-url", PUBLIC_URL) as server:
        tls = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        for lacking in (None, tls):
            with pytest.raises(OSError):
                call(server, headers=bearer(), tls=lacking)
        authority.issue_cert("ehr.example.org").configure_cert(tls)
        with closing(connect(server, tls)) as pooled:
            pooled.request("GET", "/cds-services", headers=bearer())
            assert pooled.getresponse().status == 200
            server.process.terminate()
            assert server.process.wait(60) == 0
        assert [line for line in server.log("library") if line["level"] == "error"] == []
