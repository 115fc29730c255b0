"""The rules on settings. Nothing here opens a port."""

import click
import pytest
from click.testing import CliRunner

from service_runtime.settings import Settings, with_settings

TLS = ["--tls-cert", __file__, "--tls-key", __file__]
TOKEN = {"INDICANT_TOKEN": "sesame"}


def read(*arguments, env=None):
    """The settings that a server would get, or the text of their refusal."""
    seen = []
    command = click.command()(with_settings(lambda settings: seen.append(settings)))
    result = CliRunner().invoke(command, list(map(str, arguments)), env=env, catch_exceptions=False)
    return seen[0] if seen else result.output


def test_flags_beat_the_environment_which_beats_the_defaults():
    assert read() == Settings()
    given = read("--workers", 3, env={"INDICANT_WORKERS": "2", "INDICANT_QUEUE": "0"})
    assert given == Settings(workers=3, queue=0)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_authentication(host):
    assert read("--host", host).on_loopback


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example", "127.0.0.1.example"])
def test_a_wider_host_needs_authentication(host):
    assert "callers must authenticate" in read("--host", host)
    assert "callers must authenticate" in read("--host", host, *TLS)
    assert "callers must authenticate" in read("--host", host, env={"INDICANT_ALLOW_UNAUTHENTICATED": "0"})
    assert read("--host", host, "--allow-unauthenticated").host == host
    assert read("--host", host, *TLS, "--tls-client-ca", __file__).host == host
    assert read("--host", host, *TLS, env=TOKEN).tokens == ("sesame",)


def test_tokens_cross_the_network_in_clear_only_on_request():
    assert "in clear" in read("--host", "::", "--allow-unauthenticated", env=TOKEN)
    assert read("--host", "::", "--allow-plaintext", env=TOKEN).tokens == ("sesame",)


def test_a_blank_secret_does_not_switch_authentication_off(tmp_path):
    (tmp_path / "tokens").write_text("\n")
    assert "must hold a token" in read("--token-file", tmp_path / "tokens")
    assert "must hold a token" in read(env={"INDICANT_TOKEN": ""})
    assert "sesame" not in repr(read(env=TOKEN))


@pytest.mark.parametrize("option", ["--tls-cert", "--tls-key", "--tls-client-ca"])
def test_half_of_tls_is_refused(option):
    assert "needs both" in read(option, __file__)
