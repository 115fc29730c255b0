"""A diagnosis as a FHIR R4 RiskAssessment."""

from typing import TYPE_CHECKING, Any

from indicant.display import percent, stated_percent
from indicant.ehr.bindings import UCUM
from indicant.ehr.markdown import escaped
from indicant.ehr.subjects import as_reference
from indicant.errors import InputError

if TYPE_CHECKING:
    from indicant.ehr.diagnosing import ChartDiagnosis

CAUTION = "Decision support that each site must validate on its own patients; not a certified medical device."


def risk_assessment(diagnosis: "ChartDiagnosis") -> dict[str, Any]:
    """Two predictions of the one outcome: the estimate's credible interval, then the bounds."""
    if diagnosis.patient is None:
        raise InputError("fhir", "names no patient, and a RiskAssessment needs one")
    if not diagnosis.used:
        raise InputError("fhir", "holds no usable result, so there is no risk to assess")
    estimate, bounds = diagnosis.estimate, diagnosis.bounds
    level, before = stated_percent(diagnosis.level), diagnosis.prevalence
    prevalence = " to ".join(dict.fromkeys(map(percent, (before.lower, before.upper))))
    estimated = f"The {level} credible interval of the estimate, {percent(estimate.probability)}."
    estimated += f" The prevalence is taken to be {prevalence}."
    if len(diagnosis.studies) > 1:
        estimated += " It assumes that findings from different studies are independent."
    if diagnosis.unweighed:
        estimated += f" It leaves out {', '.join(diagnosis.unweighed)}."
    bounded = f"Bounds that hold with at least {level} credibility, whatever the dependence that no study measured"
    bounded += ", if the profile's knowledge is true." if diagnosis.knowledge else "."
    passed_over = [f"Passed over for {r.question}: {r.resource}, as {r.reason}." for r in diagnosis.passed_over]
    return {
        "resourceType": "RiskAssessment",
        "status": "final",
        "method": {"text": f"Indicant: {diagnosis.title}"},
        "subject": as_reference(diagnosis.patient),
        "occurrenceDateTime": diagnosis.as_of,
        "basis": [as_reference(name) for name in dict.fromkeys(result.resource for result in diagnosis.used)],
        "prediction": [
            _prediction(diagnosis.disease, estimate.lower, estimate.upper, estimated),
            _prediction(diagnosis.disease, bounds.lower, bounds.upper, bounded),
        ],
        "note": [{"text": escaped(text)} for text in (diagnosis.headline(), *diagnosis.remarks, *passed_over, CAUTION)],
    }


def _prediction(disease: str, lower: float, upper: float, rationale: str) -> dict[str, Any]:
    low, high = ({"value": 100 * limit, "unit": "%", "system": UCUM, "code": "%"} for limit in (lower, upper))
    return {"outcome": {"text": disease}, "probabilityRange": {"low": low, "high": high}, "rationale": rationale}
