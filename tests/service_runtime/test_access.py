"""TLS, mutual TLS and tokens, between our client and real servers."""

import ssl
import subprocess
import sys
import urllib.request
from contextlib import closing

import pytest
import trustme

from indicant.errors import InputError, UnavailableError
from indicant.transport import Credentials, Services, remote
from service_runtime.probe import is_serving
from tests.servers import ROOT, running
from tests.stand_in import ask


@pytest.fixture(autouse=True)
def one_attempt(monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0,))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """An authority, a server and a client that it vouches for, a stranger, and two tokens."""
    folder, ours, other = tmp_path_factory.mktemp("secrets"), trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca.pem")
    other.cert_pem.write_to_path(folder / "other-ca.pem")
    for name, authority, host in [("server", ours, "127.0.0.1"), ("client", ours, "ward"), ("stranger", other, "ward")]:
        issued = authority.issue_cert(host)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    (folder / "tokens").write_text("new-sesame\nold-sesame\n")
    return folder


def with_tls(files, *more):
    return ["-m", "tests.stand_in", "--tls-cert", files / "server.pem", "--tls-key", files / "server.key", *more]


@pytest.fixture(scope="module")
def by_token(files):
    with running(*with_tls(files, "--token-file", files / "tokens")) as server:
        yield server


@pytest.fixture(scope="module")
def by_certificate(files):
    with running(*with_tls(files, "--tls-client-ca", files / "ca.pem", "--health-port", 0, "--metrics-port", 0)) as it:
        yield it


def call(server, **credentials):
    given = Credentials(**credentials) if credentials else None
    with closing(Services(coherence=server.address, credentials=given)) as services:
        return ask(services, "hello")


@pytest.mark.parametrize("token", ["new-sesame", "old-sesame"])
def test_each_listed_token_is_taken(by_token, files, token):
    assert call(by_token, ca=files / "ca.pem", token=token).endswith("hello")


@pytest.mark.parametrize("token", [None, "new-sesam", "new-sesame2", "NEW-SESAME"])
def test_a_wrong_token_is_refused(by_token, files, token):
    with pytest.raises(UnavailableError, match="refused the call: the token is missing or wrong"):
        call(by_token, ca=files / "ca.pem", token=token)
    assert by_token.log("call")[-1]["code"] == "UNAUTHENTICATED"
    assert "sesam" not in by_token.output().lower()


def test_credentials_come_from_the_environment(by_token, files, monkeypatch):
    monkeypatch.setenv("INDICANT_CA", str(files / "ca.pem"))
    monkeypatch.setenv("INDICANT_TOKEN_FILE", str(files / "tokens"))
    assert call(by_token).endswith("hello")


def test_the_client_trusts_only_its_authority(by_token, files):
    for trust in ({"ca": files / "other-ca.pem"}, {"tls": True}):
        with pytest.raises(UnavailableError, match="the TLS handshake failed"):
            call(by_token, token="new-sesame", **trust)


def test_a_server_with_tls_takes_no_plain_calls(by_token):
    with pytest.raises(UnavailableError, match="does it want TLS"):
        call(by_token, token="new-sesame")


def test_mutual_tls_needs_a_certificate_from_the_authority(by_certificate, files):
    for offered in ({}, {"cert": files / "stranger.pem", "key": files / "stranger.key"}):
        with pytest.raises(UnavailableError, match="certificate"):
            call(by_certificate, ca=files / "ca.pem", **offered)
    assert by_certificate.log("call") == []
    assert call(by_certificate, ca=files / "ca.pem", cert=files / "client.pem", key=files / "client.key")


@pytest.mark.parametrize(
    "names",
    [
        ("ca.pem", "client.pem", "stranger.key"),
        ("ca.pem", "client.key", "client.pem"),
        ("tokens", "client.pem", "client.key"),
    ],
)
def test_a_clients_bad_tls_files_are_not_blamed_on_the_server(by_certificate, files, names):
    ca, cert, key = (files / name for name in names)
    with pytest.raises(InputError, match="TLS files must be PEM"):
        call(by_certificate, ca=ca, cert=cert, key=key)


def test_probes_need_no_certificate_but_get_only_health(by_certificate):
    address = f"127.0.0.1:{by_certificate.listening['health_port']}"
    assert is_serving(address)
    with closing(Services(coherence=address)) as services, pytest.raises(UnavailableError, match="does not know"):
        ask(services, "hello")


def test_metrics_are_behind_the_same_tls(by_certificate, files):
    context = ssl.create_default_context(cafile=files / "ca.pem")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    url = f"https://127.0.0.1:{by_certificate.listening['metrics_port']}/metrics"
    with pytest.raises(OSError):
        opener.open(url)
    context.load_cert_chain(files / "client.pem", files / "client.key")
    with opener.open(url) as page:
        assert b"indicant_calls_admitted" in page.read()


@pytest.mark.parametrize("name", ["absent.pem", "tokens"])
def test_a_client_names_an_unusable_file(by_token, files, name):
    with pytest.raises(InputError, match=name):
        call(by_token, ca=files / name)


def test_a_key_that_does_not_match_stops_the_start(files):
    command = [sys.executable, *with_tls(files, "--tls-key", files / "client.key")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=ROOT)
    assert result.returncode == 2
    assert "matching, unencrypted key" in result.stderr
