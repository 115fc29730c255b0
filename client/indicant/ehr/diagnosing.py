"""A diagnosis from one patient's FHIR resources."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from os import PathLike
from typing import Any

from indicant.diagnosis import Diagnosis, Profile, diagnose, fit_profile
from indicant.diagnosis.profile import Prevalence
from indicant.display import Block, Heading, Paragraph, Table
from indicant.ehr.bindings import bind, require_codes
from indicant.ehr.bundles import entries, parse_json
from indicant.ehr.charts import Chart, PassedOver, UsedResult, read_chart
from indicant.ehr.risk import risk_assessment
from indicant.ehr.times import Clock
from indicant.files.text import read_text
from indicant.transport import Services


class ChartDiagnosis(Diagnosis):
    """A diagnosis, with the results that it rests on and those that it does not."""

    patient: str | None
    as_of: str
    used: tuple[UsedResult, ...]
    passed_over: tuple[PassedOver, ...]

    def headline(self) -> str:
        """Whoever reads only this still learns that the chart holds results which the numbers leave out."""
        unusable = len({result.question for result in self.passed_over if result.problem})
        return super().headline() + (f"; {unusable} finding{'s' * (unusable > 1)} unusable" if unusable else "")

    def view(self) -> Iterator[Block]:
        yield from super().view()
        yield Heading("Results used")
        if self.used:
            rows = [(r.question, r.answer, r.date or "undated", r.resource) for r in self.used]
            yield Table("llll", ("Question", "Answer", "Date", "Resource"), rows)
        else:
            yield Paragraph("None. A question with no usable result is unanswered, not negative.")
        yield from _passed_over("Unusable, so the question is unanswered", (r for r in self.passed_over if r.problem))
        yield from _passed_over("Passed over", (r for r in self.passed_over if not r.problem))

    def to_risk_assessment(self) -> dict[str, Any]:
        """This diagnosis as a FHIR R4 RiskAssessment. Its probabilities are percentages."""
        return risk_assessment(self)


def _passed_over(heading: str, results: Iterable[PassedOver]) -> Iterator[Block]:
    if rows := [(r.question, r.date or "undated", r.resource, r.reason) for r in results]:
        yield Heading(heading)
        yield Table("llll", ("Question", "Date", "Resource", "Reason"), rows)


def diagnose_fhir(
    services: Services,
    profile: Profile,
    fhir: str | PathLike[str] | Mapping[str, Any],
    *,
    prevalence: Prevalence | None = None,
    as_of: datetime | str | None = None,
) -> ChartDiagnosis:
    """Diagnose one patient from FHIR R4 Observations and Conditions, found by the `codes` of the profile's questions.

    `fhir` is a Bundle or one resource: parsed JSON, or the path of a JSON file. `as_of` reads the chart for an
    earlier time: later results are passed over, and `max_age` is counted from it. The default is now.
    """
    clock = Clock(as_of)
    bindings = bind(fit_profile(services, profile))
    require_codes(bindings)
    place = str(fhir) if isinstance(fhir, str | PathLike) else "fhir"
    content = parse_json(read_text(fhir), place) if isinstance(fhir, str | PathLike) else fhir
    chart = read_chart(entries(content, place), bindings, clock, place)
    return diagnose_chart(services, profile, chart, clock, prevalence)


def diagnose_chart(
    services: Services,
    profile: Profile,
    chart: Chart,
    clock: Clock,
    prevalence: Prevalence | None = None,
) -> ChartDiagnosis:
    findings = {result.question: result.answer for result in chart.used}
    diagnosis = diagnose(services, profile, findings, prevalence=prevalence)
    return ChartDiagnosis(**vars(diagnosis), **chart._asdict(), as_of=str(clock))
