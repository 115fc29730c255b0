"""A diagnosis, field by field. `wording` says how it reads."""

from collections.abc import Iterable, Mapping
from typing import Literal

from indicant.diagnosis import wording
from indicant.display import Block
from indicant.results import Interval, Posterior, Record, Result

Decision = Literal["above_threshold", "below_threshold", "seek_evidence"]


class Estimate(Record):
    """The predictive probability of the disease, its credible interval, and the total weight of the findings."""

    probability: float
    lower: float
    upper: float
    weight: Posterior


class PatientBounds(Record):
    """The probability lies in here whatever the dependence that nobody measured. Each end is tight within `gap`."""

    lower: float
    upper: float
    gap: float


class FindingWeight(Record):
    """What a finding adds to the weight for the disease, once the findings that it is `given` have been counted."""

    question: str
    answer: str
    study: str
    given: tuple[str, ...]
    weight: Posterior
    guarded: bool
    """Only the prior speaks for the weight, so the probability does not count it."""


class StudyEstimate(Record):
    """The estimate from one study's findings alone, and in each of its settings if it has several."""

    study: str
    estimate: Estimate
    settings: tuple[Estimate, ...]


class Outcome(Record):
    """An answer's chance, and the probability of the disease and the decision that would follow it."""

    answer: str
    chance: float
    probability: float
    decision: Decision | None


class NextQuestion(Record):
    """An open question. `settles` is the chance that its answer settles the case."""

    question: str
    diagnosability: float
    settles: float | None
    cost: float
    outcomes: tuple[Outcome, ...]
    assumes_independence: bool


class Diagnosis(Result):
    """What a patient's findings say about one disease.

    `basis` names the interval that decided. `unweighed` lists the findings that no study covers, which count in the
    bounds only. `narrowing` holds lines that would narrow the bounds if they were added to the profile's knowledge.
    """

    title: str
    disease: str
    findings: Mapping[str, str]
    prevalence: Interval
    thresholds: Interval | None
    level: float
    knowledge: bool
    estimate: Estimate
    bounds: PatientBounds
    decision: Decision | None
    basis: Literal["estimate", "bounds", "disagreement"] | None
    weights: tuple[FindingWeight, ...]
    unweighed: tuple[str, ...]
    studies: tuple[StudyEstimate, ...]
    next: tuple[NextQuestion, ...]
    remarks: tuple[str, ...]
    narrowing: tuple[str, ...]

    def headline(self) -> str:
        """The diagnosis in one sentence."""
        return wording.headline(self)

    def view(self) -> Iterable[Block]:
        return wording.view(self)

    def rows(self) -> Iterable[Record]:
        return self.weights
