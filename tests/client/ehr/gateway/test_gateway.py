"""A real gateway: CDS Hooks 2.0 field by field, DiagnosisService, and the runtime under both."""

import json
import re
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qs
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from markdown_it import MarkdownIt

from indicant.diagnosis import diagnose
from indicant.ehr import diagnose_fhir
from indicant.ehr.markdown import as_markdown
from indicant_api.diagnosis.v1.diagnosis_pb2 import DiagnoseRequest, ListProfilesRequest
from indicant_api.diagnosis.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from tests.client.agreement import assert_agree
from tests.client.ehr.gateway.calling import begun, call, gateway
from tests.client.ehr.synthetic import (
    PROFILE,
    TESTS,
    bundle,
    condition,
    hook_call,
    observation,
    quantity,
    troponin,
    write_profile,
)
from tests.servers import wait_for

SERVICE = "/synthetic"
ORIGIN = "https://ehr.example.org"
MARKUP = "**b** [x](http://example.org) <img src=x> `c` a|b"
TIME = datetime.now(UTC).isoformat()
RESULTS = bundle(troponin(quantity(60), TIME, id="t"), observation(id="s"), observation(id="x", status="cancelled"))


@pytest.fixture(scope="module")
def server(profile, examples, tmp_path_factory):
    odd = PROFILE.replace('"Swab"', f'"{MARKUP}"').replace("question.Swab", f'question."{MARKUP}"')
    odd = odd.replace('"Ill"', f'"{"Long" * 30}"').replace("|grade", "|a,b&c#d")
    paths = [profile.path, write_profile(tmp_path_factory.mktemp("odd"), odd, "odd one"), examples / "biliary.toml"]
    with gateway(*paths, "--allow-origin", ORIGIN, "--metrics-port", 0) as started:
        yield started


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


def assert_nothing_empty(node):
    assert node not in (None, "", [], {})
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        assert_nothing_empty(inner)


def test_discovery_has_the_specifications_fields(server):
    reply = call(server)
    assert (reply.status, reply.headers["content-type"], list(reply.json)) == (200, "application/json", ["services"])
    assert_nothing_empty(reply.json)
    synthetic, odd, without_codes = reply.json["services"]
    assert [service["id"] for service in reply.json["services"]] == ["synthetic", "odd one", "biliary"]
    assert set(without_codes) == {"hook", "id", "title", "description"}
    assert set(synthetic) == {*without_codes, "prefetch", "usageRequirements"}
    assert synthetic["hook"] == "patient-view"
    assert all(isinstance(value, str) for key, value in synthetic.items() if key != "prefetch")
    for key, kind, parameter in (("observations", "Observation", "combo-code"), ("conditions", "Condition", "code")):
        searched, _, query = odd["prefetch"][key].partition("?")
        assert (searched, parse_qs(query)["patient"]) == (kind, ["{{context.patientId}}"])
        assert parse_qs(query)[parameter][0].startswith(rf"{TESTS}|troponin,{TESTS}|a\,b&c#d,")


def test_a_card_has_the_specifications_fields(server, embedded, profile):
    reply = call(server, SERVICE, hook_call(RESULTS, bundle(condition(id="c"))))
    assert (reply.status, reply.headers["content-type"], list(reply.json)) == (200, "application/json", ["cards"])
    assert_nothing_empty(reply.json)
    [card] = reply.json["cards"]
    assert set(card) == {"uuid", "summary", "detail", "indicator", "source"}
    assert (uuid.UUID(card["uuid"]).version, card["indicator"], card["source"]) == (4, "info", {"label": "Indicant"})
    same = diagnose_fhir(embedded, profile, bundle(RESULTS, condition(id="c")))
    assert card["summary"] == same.headline()
    assert card["detail"].startswith(as_markdown(same.view()))
    for part in ("for and against", "bounds", "independent", "What to ask next", "cancelled", "medical device"):
        assert part in card["detail"]


def test_markdown_in_a_name_stays_text_and_a_long_summary_keeps_its_numbers(server):
    [card] = call(server, "/odd%20one", hook_call(observation(id="<b>"))).json["cards"]
    [plain] = call(server, SERVICE, hook_call(observation())).json["cards"]
    assert len(card["summary"]) < 140
    assert card["summary"].endswith(plain["summary"].removeprefix("Ill"))
    parts = [part for token in MarkdownIt().enable("table").parse(card["detail"]) for part in token.children or ()]
    assert {part.type for part in parts} == {"text"}
    assert {MARKUP, "Observation/<b>"} <= {part.content for part in parts}


@pytest.mark.parametrize(
    "observations", [None, bundle(), observation(status="entered-in-error"), troponin(quantity(5))]
)
def test_no_usable_finding_means_no_card(server, observations):
    assert call(server, SERVICE, hook_call(observations)).json == {"cards": []}


@pytest.mark.parametrize(
    ("status", "path", "body"),
    [
        (412, SERVICE, hook_call(None) | {"prefetch": {"observations": RESULTS}}),
        (412, SERVICE, {key: value for key, value in hook_call(None).items() if key != "prefetch"}),
        (412, SERVICE, hook_call(RESULTS, {"resourceType": "OperationOutcome"})),
        (412, SERVICE, hook_call(RESULTS | {"link": [{"relation": "next", "url": "secret"}]})),
        (400, SERVICE, hook_call(RESULTS, patient="secret")),
        (400, SERVICE, hook_call(RESULTS, condition(patient="secret"))),
        (400, SERVICE, hook_call("secret")),
        (400, SERVICE, hook_call(observation(code="secret"))),
        (400, SERVICE, hook_call(RESULTS) | {"hook": "order-sign"}),
        (400, SERVICE, hook_call(RESULTS) | {"context": {}}),
        (400, SERVICE, b"{secret"),
        (400, SERVICE, b'"secret\xff"'),
        (404, "/secret", hook_call(RESULTS)),
        pytest.param(413, SERVICE, b" " * (2**24 + 1), id="too large"),
    ],
)
def test_a_refusal_has_its_status_and_no_patient_value(server, status, path, body):
    reply = call(server, path, body)
    assert (reply.status, list(reply.json)) == (status, ["error"])
    assert "secret" not in reply.json["error"] + server.output()


def test_patient_data_is_never_redirected(server):
    assert call(server, f"{SERVICE}/", hook_call(RESULTS)).status == 404


def test_only_the_named_origin_may_call_from_a_browser(server):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    for origin, allowed in ((ORIGIN, ORIGIN), ("https://elsewhere.example.org", None)):
        reply = call(server, SERVICE, headers={"Origin": origin, **asking}, method="OPTIONS")
        assert (reply.headers.get("access-control-allow-origin"), reply.status == 200) == (allowed, bool(allowed))


def test_a_call_is_logged_and_counted_without_its_content(server, channel):
    reply = call(server, SERVICE, hook_call(observation(patient="secret"), patient="secret"), {"X-Request-Id": "r-1"})
    assert (reply.headers["x-request-id"], reply.headers["cache-control"]) == ("r-1", "no-store")
    [line] = [line for line in server.log("call") if line["request_id"] == "r-1"]
    assert (line["method"], line["code"]) == ("cds-hooks/patient-view", "OK")
    assert not re.search("secret|positive", server.output())
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.listening['metrics_port']}") as metrics:
        assert b'indicant_calls_total{code="OK",method="cds-hooks/patient-view"}' in metrics.read()
    check = health_pb2.HealthCheckRequest(service="indicant_api.diagnosis.v1.DiagnosisService")
    assert health_pb2_grpc.HealthStub(channel).Check(check).status == health_pb2.HealthCheckResponse.SERVING


def test_the_profiles_are_listed(channel):
    synthetic, *others = DiagnosisServiceStub(channel).ListProfiles(ListProfilesRequest()).profiles
    assert (synthetic.name, synthetic.disease, len(others)) == ("synthetic", "Ill", 2)
    assert {question.name: question.cuts for question in synthetic.questions}["Troponin"] == [14, 52]
    assert f"{TESTS}|swab" in synthetic.codes


def test_grpc_the_command_line_and_python_agree(channel, embedded, profile, cli, tmp_path):
    def over_grpc(**request):
        response = DiagnosisServiceStub(channel).Diagnose(DiagnoseRequest(profile="synthetic", **request))
        return MessageToDict(response, preserving_proto_field_name=True)

    (tmp_path / "p.json").write_text(json.dumps(RESULTS))
    python = diagnose_fhir(embedded, profile, RESULTS, as_of=TIME)
    command = json.loads(cli("diagnose", profile.path, "--fhir", tmp_path / "p.json", "--as-of", TIME, "--json").stdout)
    served = over_grpc(fhir=json.dumps(RESULTS), as_of=TIME)
    assert json.loads(served.pop("risk_assessment"))["basis"] == python.to_risk_assessment()["basis"]
    assert_agree(served, python.to_dict())
    assert_agree(command, python.to_dict())

    typed = diagnose(embedded, profile, {"Troponin": 20}, prevalence=(0.2, 0.4))
    served = over_grpc(findings={"troponin": "20"}, prevalence={"lower": 0.2, "upper": 0.4})
    assert_agree(served, typed.to_dict())


@pytest.mark.parametrize(
    ("request_", "code", "message"),
    [
        ({"profile": "secret"}, "NOT_FOUND", "there are: synthetic"),
        ({"findings": {"Swab": "secret"}}, "INVALID_ARGUMENT", "Swab"),
        ({"fhir": ""}, "INVALID_ARGUMENT", "fhir"),
        ({"fhir": json.dumps(bundle(RESULTS, condition(patient="secret")))}, "INVALID_ARGUMENT", "one patient"),
        ({"fhir": "{}", "findings": {"Swab": "yes"}}, "INVALID_ARGUMENT", "together"),
        ({"fhir": "{}", "profile": "biliary"}, "INVALID_ARGUMENT", "codes"),
        ({"as_of": "2025"}, "INVALID_ARGUMENT", "as_of"),
        ({"prevalence": {"upper": 0.5}}, "INVALID_ARGUMENT", "both"),
        ({"prevalence": {"lower": 2, "upper": 2}}, "INVALID_ARGUMENT", "prevalence"),
    ],
)
def test_a_bad_grpc_request_is_refused_without_its_values(server, channel, request_, code, message):
    with pytest.raises(grpc.RpcError) as refusal:
        DiagnosisServiceStub(channel).Diagnose(DiagnoseRequest(**{"profile": "synthetic"} | request_))
    assert (refusal.value.code().name, message in refusal.value.details()) == (code, True)
    assert "secret" not in refusal.value.details() + server.output()


def test_overload_is_refused_at_once_and_a_running_call_outlives_sigterm(profile, addresses):
    remote = [word for name, address in addresses.items() for word in (f"--{name}", address)]
    body = json.dumps(hook_call(RESULTS)).encode()
    with (
        gateway(profile.path, *remote, "--workers", 1, "--queue", 0) as server,
        closing(begun(server, SERVICE, body)) as running,
    ):
        assert (call(server, SERVICE, body).status, call(server).status) == (429, 200)
        server.process.terminate()
        wait_for(lambda: server.log("draining"))
        running.send(body)
        assert len(json.load(running.getresponse())["cards"]) == 1
        assert server.process.wait(30) == 0


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("prevalence = 0.3", 'prevalence = 0.3\nknowledge = "P(Ill) >= 0.9"', 1), ("P1D", "a day", 2)],
)
def test_an_incoherent_or_unreadable_profile_stops_the_start(cli, profile, tmp_path, old, new, status):
    bad = write_profile(tmp_path, PROFILE.replace(old, new), "bad")
    run = cli("serve", "gateway", profile.path, bad, "--port", 0, "--http-port", 0)
    assert (run.returncode, "bad.toml" in run.stderr) == (status, True)


def test_a_missing_extra_gives_the_install_command(profile):
    code = "import sys; sys.modules['uvicorn'] = None; from indicant.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", code, "serve", "gateway", profile.path], capture_output=True, text=True)
    assert (run.returncode, "pip install 'indicant[ehr]'" in run.stderr) == (2, True)


def test_the_manual_leads_from_start_to_its_card():
    root = Path(__file__).parents[4]
    manual = (root / "docs" / "ehr.md").read_text()
    start, commands, *_ = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    [shown] = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])["cards"]
    with gateway(*start.removeprefix("indicant serve gateway").split()) as server:
        script = commands.replace(":8080", f":{server.listening['http_port']}").replace("curl", "curl --noproxy '*'")
        discovery, answer = (
            json.loads(subprocess.check_output(line, shell=True, cwd=root)) for line in script.splitlines()
        )
    assert discovery["services"][0]["id"] == "coronary"
    assert [card | {"uuid": "...", "detail": "..."} for card in answer["cards"]] == [shown]
