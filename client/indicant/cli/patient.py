"""The arguments that describe one patient, for `diagnose` and `report`."""

import click

from indicant.errors import InputError


def _findings(context: click.Context, argument: click.Parameter, typed: tuple[str, ...]) -> list[tuple[str, str]]:
    for finding in typed:
        if "=" not in finding or finding.startswith("="):
            raise InputError(finding, "a finding is written QUESTION=ANSWER, with no space around the =")
    return [(question, answer) for question, _, answer in (finding.partition("=") for finding in typed)]


def _prevalence(
    context: click.Context, option: click.Parameter, typed: str | None
) -> float | tuple[float, float] | None:
    if typed is None:
        return None
    from indicant.scoring.policy import read_prevalence

    if isinstance(limits := read_prevalence(typed), dict):
        raise InputError("prevalence", "must be one number or a range: only score takes one for each disease")
    return limits[0] if limits[0] == limits[1] else limits


findings_argument = click.argument("findings", nargs=-1, metavar="[QUESTION=ANSWER]...", callback=_findings)
prevalence_option = click.option(
    "--prevalence",
    metavar="P|LOW,HIGH",
    callback=_prevalence,
    help="The probability before any finding. For a profile it may be a range, and replaces its own.",
)
