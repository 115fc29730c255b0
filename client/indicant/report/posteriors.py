"""The figures of one table: the post-test band, and Figs 2 to 4 of Pereira and Pericchi (1990)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from indicant.display import percent, stated_percent
from indicant.report.charts import AGAINST, FOR, GREY, INK, Chart
from indicant.tables.weighing import PredictiveValue, Weighing
from indicant_api.evidence.v1 import tables_pb2 as pb

PPV, NPV = "Positive predictive value", "Negative predictive value"
BLUES = ("#3f87b8", "#74a9ce", "#a3c6df", "#c9deed", "#e6f0f7")


def charts(weighing: Weighing, traced: pb.TraceResponse, name: str) -> Iterator[Chart]:
    level = stated_percent(weighing.level)
    caption = f"One patient's probability of the disease after each answer, with its {level} credible band."
    yield Chart(f"{name}-post-test", caption, partial(_post_test, traced, weighing.prevalence))
    if not (weighing.prevalence and weighing.ppv and weighing.npv):
        return
    at = f"at a prevalence of {percent(weighing.prevalence)}"
    caption = f"Credible regions for the two predictive values together, {at}."
    caption += " The cross is their joint mode." * bool(weighing.joint_mode)
    yield Chart(f"{name}-regions", caption, partial(_regions, traced.joint, weighing))
    for short, title, curve, value in (("ppv", PPV, traced.ppv, weighing.ppv), ("npv", NPV, traced.npv, weighing.npv)):
        caption = f"The posterior of the {title.lower()} {at}. The shortest {level} interval is shaded."
        yield Chart(f"{name}-{short}", caption, partial(_density, curve, value, title))


def _post_test(traced: pb.TraceResponse, prevalence: float | None, figure: Figure) -> None:
    axes = _axes(figure, "Probability before the answer", "Probability after it")
    for curve, colour, answer in ((traced.positive, FOR, "positive"), (traced.negative, AGAINST, "negative")):
        axes.fill_between(curve.before, curve.lower, curve.upper, color=colour, alpha=0.18, linewidth=0)
        axes.plot(curve.before, curve.probability, color=colour, label=answer)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--", label="no change")
    if prevalence:
        axes.axvline(prevalence, color=INK, linewidth=0.8, linestyle=":", label="prevalence")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1, handlelength=1.5)


def _regions(joint: pb.JointDensity, weighing: Weighing, figure: Figure) -> None:
    axes = _axes(figure, PPV, NPV)
    ppv, npv, height = (np.reshape(values, (joint.side, -1)) for values in (joint.ppv, joint.npv, joint.log_density))
    for region, colour in reversed(list(zip(joint.regions, BLUES, strict=True))):
        axes.contourf(ppv, npv, height, [region.log_density, np.inf], colors=[colour])
    inside = height >= joint.regions[-1].log_density
    for set_limits, values in ((axes.set_xlim, ppv[inside]), (axes.set_ylim, npv[inside])):
        margin = 0.06 * np.ptp(values) + 1e-9
        set_limits(max(0, values.min() - margin), min(1, values.max() + margin))
    if weighing.joint_mode:
        axes.plot(weighing.joint_mode.ppv, weighing.joint_mode.npv, "+", color=INK, markersize=8, clip_on=False)
    keys = [
        Patch(color=colour, label=f"{region.level:.0%}") for region, colour in zip(joint.regions, BLUES, strict=True)
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=5, columnspacing=1, handlelength=1.5)


def _density(curve: pb.Curve, value: PredictiveValue, title: str, figure: Figure) -> None:
    axes = _axes(figure, title, "Relative density")
    x, y = np.array(curve.x), np.array(curve.y)
    y /= min(y.max(), 8 * np.median(y)) or 1  # an infinite peak would flatten the rest
    axes.plot(x, y, color=INK)
    if value.shortest:
        inside = np.clip(x, value.shortest.lower, value.shortest.upper)
        axes.fill_between(inside, np.interp(inside, x, y), color=BLUES[2], linewidth=0)
    axes.set_ylim(0, 1.05)
    axes.set_xlim(max(0, axes.get_xlim()[0]), min(1, axes.get_xlim()[1]))


def _axes(figure: Figure, across: str, up: str) -> Axes:
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.10g}%"))
    return axes
