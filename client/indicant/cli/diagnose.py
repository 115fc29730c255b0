import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indicant.cli.options import json_option, show, with_services
from indicant.errors import InputError

if TYPE_CHECKING:
    from indicant.transport import Services


def split_findings(context: click.Context, argument: click.Parameter, typed: tuple[str, ...]) -> list[tuple[str, str]]:
    for finding in typed:
        if "=" not in finding or finding.startswith("="):
            raise InputError(finding, "a finding is written QUESTION=ANSWER, with no space around the =")
    return [(question, answer) for question, _, answer in (finding.partition("=") for finding in typed)]


@click.command()
@click.argument("profile", type=Path)
@click.argument("findings", nargs=-1, metavar="[QUESTION=ANSWER]...", callback=split_findings)
@click.option(
    "--prevalence", metavar="P|LOW,HIGH", help="The probability before any finding, in place of the profile's."
)
@click.option("--fhir", type=Path, metavar="BUNDLE.json", help="Take the findings from FHIR R4 resources.")
@click.option("--as-of", metavar="TIME", help="With --fhir: when results' ages are counted from [default: now].")
@click.option("--risk-assessment", is_flag=True, help="With --fhir: print a FHIR RiskAssessment.")
@json_option
@with_services
def diagnose(
    services: "Services",
    profile: Path,
    findings: list[tuple[str, str]],
    prevalence: str | None,
    fhir: Path | None,
    as_of: str | None,
    risk_assessment: bool,
    as_json: bool,
) -> None:
    """Diagnose one patient: estimate, guaranteed bounds, decision and next question."""
    from indicant import diagnosis
    from indicant.scoring.policy import read_prevalence

    before = None if prevalence is None else read_prevalence(prevalence)
    if isinstance(before, dict):
        raise InputError("prevalence", "must be one number or a range: a profile is about one disease")
    if fhir is None:
        if as_of or risk_assessment:
            raise click.UsageError("--as-of and --risk-assessment need --fhir.")
        show(diagnosis.diagnose(services, profile, findings, prevalence=before), as_json)
        return
    if findings:
        raise click.UsageError("Give the findings or --fhir, not both.")
    from indicant.ehr import diagnose_fhir

    result = diagnose_fhir(services, diagnosis.load_profile(profile), fhir, prevalence=before, as_of=as_of)
    if risk_assessment:
        click.echo(json.dumps(result.to_risk_assessment(), indent=2))
    else:
        show(result, as_json)
