"""The messages of CDS Hooks 2.0: a profile as a `patient-view` service, and a call's answer as a card."""

import re
import uuid
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import quote

from msgspec import Meta

from indicant.display import Paragraph, printable
from indicant.ehr.bindings import question_names
from indicant.ehr.bundles import Entry, IncompleteChart, entries, parse_json, shaped
from indicant.ehr.charts import read_chart
from indicant.ehr.diagnosing import ChartDiagnosis, diagnose_chart
from indicant.ehr.gateway.catalogue import Served
from indicant.ehr.markdown import as_markdown
from indicant.ehr.resources import Element
from indicant.ehr.risk import CAUTION
from indicant.ehr.times import Clock
from indicant.transport import Services
from service_runtime.errors import FailedPrecondition

MAX_SUMMARY = 139
# Unlike `code`, `combo-code` also finds components. Servers' default pages are short, and a paged Bundle is refused.
PREFETCH = {
    "observations": "Observation?patient={{context.patientId}}&combo-code=CODES&_count=1000",
    "conditions": "Condition?patient={{context.patientId}}&code=CODES&_count=1000",
}


class Context(Element, frozen=True):
    patient_id: Annotated[str, Meta(min_length=1)]


class Call(Element, frozen=True):
    hook: Literal["patient-view"]
    hook_instance: str
    context: Context
    prefetch: dict[str, Any] | None = None


def describe(served: Served) -> dict[str, Any]:
    """The service's entry in discovery."""
    profile = served.fitted.profile
    service = {"hook": "patient-view", "id": served.name, "title": profile.title or served.name}
    if not served.bindings:
        return service | {"description": "Gives no cards, because no question of this profile has codes."}
    codes = ",".join(quote(re.sub(r"[\\,$]", r"\\\g<0>", code), safe=":/|") for code in served.bindings)
    return service | {
        "description": f"The probability of {profile.disease}, from {', '.join(question_names(served.bindings))}.",
        "prefetch": {key: template.replace("CODES", codes) for key, template in PREFETCH.items()},
        "usageRequirements": f"Every prefetch key must be sent, unpaged, since nothing is fetched. {CAUTION}",
    }


def answer(services: Services, served: Served, body: bytes) -> dict[str, Any]:
    call = shaped(parse_json(body, "request"), Call, "request")
    clock = Clock()
    prefetched = _prefetched(call.prefetch or {}) if served.bindings else ()
    chart = read_chart(prefetched, served.bindings, clock, "request", f"Patient/{call.context.patient_id}")
    return {"cards": [_card(diagnose_chart(services, served.fitted.profile, chart, clock))] if chart.used else []}


def _prefetched(prefetch: dict[str, Any]) -> Iterator[Entry]:
    for key in PREFETCH:
        if key not in prefetch:
            raise FailedPrecondition(f"prefetch.{key} is missing; send null if there is no such data")
        try:
            if prefetch[key] is not None:
                yield from entries(prefetch[key], f"prefetch.{key}")
        except IncompleteChart as error:
            raise FailedPrecondition(str(error)) from None


def _card(diagnosis: ChartDiagnosis) -> dict[str, Any]:
    summary = printable(diagnosis.headline())
    if len(summary) > MAX_SUMMARY:  # the start is the disease's name; the numbers must stay whole
        summary = f"{summary[:30]}…{summary[31 - MAX_SUMMARY :]}"
    return {
        "uuid": str(uuid.uuid4()),
        "summary": summary,
        "detail": as_markdown([*diagnosis.view(), Paragraph(CAUTION)]),
        "indicator": "warning" if diagnosis.decision == "above_threshold" else "info",
        "source": {"label": "Indicant"},
    }
