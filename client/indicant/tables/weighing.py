"""What one table says, and how a reader sees it."""

import math
from collections.abc import Iterator, Mapping

from indicant.display import Block, Heading, Paragraph, Table, percent, percent_range, stated_percent
from indicant.results import Interval, Posterior, Record, Result


class AnswerEvidence(Record):
    """`probability` is that of the disease for one patient with this answer: the posterior predictive."""

    weight: Posterior
    likelihood_ratio: Posterior
    inverse_likelihood_ratio: Posterior
    probability: float | None


class PredictiveValue(Record):
    mean: float
    sd: float
    lower: float
    upper: float
    mode: float | None
    shortest: Interval | None


class PredictivePair(Record):
    ppv: float
    npv: float


class PlainEstimate(Record):
    estimate: float
    lower: float | None
    upper: float | None


class PlainEstimates(Record):
    """From the counts alone, with Clopper-Pearson, Katz and Woolf intervals. What is undefined is None."""

    sensitivity: PlainEstimate | None
    specificity: PlainEstimate | None
    lr_positive: PlainEstimate | None
    lr_negative: PlainEstimate | None
    odds_ratio: PlainEstimate | None
    ppv: PlainEstimate | None
    npv: PlainEstimate | None


class Weighing(Result):
    """The evidence of one yes/no question. `counts` and `prior` give each cell's real and imagined patients."""

    counts: Mapping[str, int]
    prior: Mapping[str, float]
    prevalence: float | None
    level: float
    positive: AnswerEvidence
    negative: AnswerEvidence
    diagnosability: Posterior
    alpha: Posterior
    alpha_prime: Posterior
    sensitivity: Posterior
    specificity: Posterior
    odds_ratio: Posterior
    ppv: PredictiveValue | None
    npv: PredictiveValue | None
    joint_mode: PredictivePair | None
    plain: PlainEstimates
    remarks: tuple[str, ...]

    def view(self) -> Iterator[Block]:
        yield from self.evidence_view()
        yield from self.predictive_view()
        yield from self.accuracy_view()

    def evidence_view(self) -> Iterator[Block]:
        tp, fn, fp, tn = self.counts.values()
        rows = [["Diseased", f"{tp:,}", f"{fn:,}"], ["Healthy", f"{fp:,}", f"{tn:,}"]]
        yield Table("lrr", ["Patients", "Positive", "Negative"], rows)
        yield from map(Paragraph, self.remarks)
        yield Heading("Weight of evidence")
        interval = interval_title(self.level)
        yield Table(
            "lrrrrl",
            ["Answer", "Weight", "SD", interval, "Likelihood ratio", "Speaks"],
            [_answer_row("Positive", self.positive, tp, fp), _answer_row("Negative", self.negative, fn, tn)],
        )
        yield Paragraph(
            "A weight is the natural logarithm of a likelihood ratio: above 0 it speaks for the disease. "
            f"The diagnosability is {_with_sd(self.diagnosability)}: the expected weight for the disease among the "
            f"diseased, {_with_sd(self.alpha)}, plus that against it among the healthy, {_with_sd(self.alpha_prime)}."
        )

    def predictive_view(self) -> Iterator[Block]:
        if not (self.prevalence and self.ppv and self.npv):
            yield Paragraph("Predictive values need a prevalence, which the table cannot supply.")
            return
        yield Heading(f"At a prevalence of {percent(self.prevalence)}")
        yield Paragraph(
            f"One patient's probability of the disease is {_rate(self.positive.probability)} after a positive answer "
            f"and {_rate(self.negative.probability)} after a negative one."
        )
        header = ["Predictive value", "Mean", interval_title(self.level), "Mode", "Shortest interval"]
        rows = [_predictive_row("Positive (PPV)", self.ppv), _predictive_row("Negative (NPV)", self.npv)]
        yield Table("lrrrr"[: len(rows[0])], header[: len(rows[0])], rows)

    def accuracy_view(self) -> Iterator[Block]:
        yield Heading("Beside the plain estimates")
        plain, level = self.plain, stated_percent(self.level)
        rows = [
            ["Sensitivity", *_rates(self.sensitivity), *_rates(plain.sensitivity)],
            ["Specificity", *_rates(self.specificity), *_rates(plain.specificity)],
            ["Likelihood ratio +", *_ratios(self.positive.likelihood_ratio), *_ratios(plain.lr_positive)],
            ["Likelihood ratio -", *_ratios(self.negative.likelihood_ratio), *_ratios(plain.lr_negative)],
            ["Odds ratio", *_ratios(self.odds_ratio), *_ratios(plain.odds_ratio)],
        ]
        yield Table("lrrrr", ["", "Posterior mean", f"{level} credible", "Plain estimate", f"{level} confidence"], rows)
        cells = ", ".join(f"{size:g} to {cell}" for cell, size in self.prior.items())
        prior = "the uniform prior" if set(self.prior.values()) == {1} else f"a prior that adds {cells}"
        yield Paragraph(
            f"The posterior is exact, under {prior}. The plain intervals are Clopper-Pearson, Katz and Woolf."
            + (" A dash marks what is undefined or not computed." if any("-" in row for row in rows) else "")
        )


def interval_title(level: float) -> str:
    return f"{stated_percent(level)} interval"


def decimal_places(sd: float | None) -> int:
    """Enough to show two digits of an SD."""
    return min(6, max(2, 1 - math.floor(math.log10(sd)))) if sd else 2


def speaks(weight: Posterior, diseased: float, healthy: float) -> str:
    """Which way an answer points, given the patients who had it. It is "unseen" where only the prior points."""
    if (weight.lower or 0) > 0:
        return "for" if diseased else "unseen"
    if (weight.upper or 0) < 0:
        return "against" if healthy else "unseen"
    return "unclear"


def _answer_row(name: str, answer: AnswerEvidence, diseased: int, healthy: int) -> list[str]:
    weight, digits = answer.weight, decimal_places(answer.weight.sd)
    limits = f"{weight.lower:+.{digits}f} to {weight.upper:+.{digits}f}"
    return [
        name,
        f"{weight.mean:+.{digits}f}",
        f"{weight.sd:.{digits}f}",
        limits,
        _ratios(answer.likelihood_ratio)[1],
        speaks(weight, diseased, healthy),
    ]


def _predictive_row(name: str, value: PredictiveValue) -> list[str]:
    peak = [_rate(value.mode), percent_range(value.shortest.lower, value.shortest.upper)] if value.shortest else []
    return [name, percent(value.mean), percent_range(value.lower, value.upper), *peak]


def _with_sd(posterior: Posterior) -> str:
    digits = decimal_places(posterior.sd)
    return f"{posterior.mean:.{digits}f} (SD {posterior.sd:.{digits}f})"


def _rate(value: float | None) -> str:
    return "-" if value is None else percent(value)


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if 99.95 <= value < 1e9 else f"{value:#.3g}"


def _rates(found: Posterior | PlainEstimate | None) -> list[str]:
    if not found or found.lower is None or found.upper is None:
        return ["-", "-"]
    return [_rate(_centre(found)), percent_range(found.lower, found.upper)]


def _ratios(found: Posterior | PlainEstimate | None) -> list[str]:
    if not found:
        return ["-", "-"]
    return [_ratio(_centre(found)), "-" if found.lower is None else f"{_ratio(found.lower)} to {_ratio(found.upper)}"]


def _centre(found: Posterior | PlainEstimate) -> float | None:
    return found.mean if isinstance(found, Posterior) else found.estimate
