"""`indicant diagnose`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indicant.cli.options import json_option, show, with_services
from indicant.cli.patient import findings_argument, prevalence_option

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@click.argument("profile", type=Path)
@findings_argument
@prevalence_option
@click.option("--fhir", type=Path, metavar="BUNDLE.json", help="Take the findings from FHIR R4 resources.")
@click.option("--as-of", metavar="TIME", help="With --fhir: when results' ages are counted from [default: now].")
@click.option("--risk-assessment", is_flag=True, help="With --fhir: print a FHIR RiskAssessment.")
@json_option
@with_services
def diagnose(
    services: "Services",
    profile: Path,
    findings: list[tuple[str, str]],
    prevalence: float | tuple[float, float] | None,
    fhir: Path | None,
    as_of: str | None,
    risk_assessment: bool,
    as_json: bool,
) -> None:
    """Diagnose one patient from their findings.

    Gives an estimate, guaranteed bounds, a decision and the next question.
    """
    from indicant import diagnosis

    if fhir is None:
        if as_of or risk_assessment:
            raise click.UsageError("--as-of and --risk-assessment need --fhir.")
        show(diagnosis.diagnose(services, profile, findings, prevalence=prevalence), as_json)
        return
    if findings:
        raise click.UsageError("Give the findings or --fhir, not both.")
    from indicant.ehr import diagnose_fhir

    result = diagnose_fhir(services, diagnosis.load_profile(profile), fhir, prevalence=prevalence, as_of=as_of)
    if risk_assessment:
        click.echo(json.dumps(result.to_risk_assessment(), indent=2))
    else:
        show(result, as_json)
