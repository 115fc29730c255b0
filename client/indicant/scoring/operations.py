"""Scoring a table of patients with a model or a profile."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from indicant.arguments import as_number
from indicant.errors import InputError, placed
from indicant.files.cells import listing
from indicant.files.reading import Source, beside, is_path
from indicant.files.table import Extended
from indicant.files.text import FilePath
from indicant.files.writing import write_table
from indicant.records.answers import Coder
from indicant.records.model import FittedModel, read_model
from indicant.scoring.patients import Patients
from indicant.scoring.policy import Prevalence, disease_prevalences, read_prevalence, read_thresholds
from indicant.scoring.scorer import STAND_IN, Scorer
from indicant.scoring.summary import Tally
from indicant.transport import Services
from indicant_api.evidence.v1.patients_pb2 import ScoreRequest, Study

if TYPE_CHECKING:
    from indicant.diagnosis import Profile


def score(
    services: Services,
    /,
    model: "FittedModel | Profile | FilePath",
    patients: Source,
    *,
    prevalence: Prevalence | None = None,
    prevalence_column: str | None = None,
    thresholds: str | Sequence[float] | None = None,
    level: float | None = None,
    k: float | None = None,
    k_prime: float | None = None,
    unasked: str | Sequence[str] | None = None,
    prefix: str = "",
    output: FilePath | None = None,
    progress: Callable[[int], None] | None = None,
    as_of: datetime | str | None = None,
    columns: str | Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Any:
    """Each patient's probability of the disease, with its interval, the weight of evidence and a decision.

    Returns the patients with those columns added, as a pandas frame if they came as one and otherwise as a polars
    frame. With `output` they are streamed to that file instead, and a `ScoreSummary` is returned. A row that cannot be
    scored has its cause in `problem`, and no numbers.

    Args:
        model: a fitted model or a profile, or the path of either.
        patients: a path or a frame. With a profile, also the files or the folder of a FHIR Bulk Data export.
        prevalence: a probability, a pair of limits, or one for each disease, as in `{"A": 0.1, "B": 0.2}`.
        prevalence_column: a column with each patient's own prevalence.
        thresholds: the probabilities below and above which a case is settled.
        level: the credibility of the intervals. By default 0.95.
        k, k_prime: the SDs by which the weight must clear the upper and the lower threshold, in place of its interval.
        unasked: questions that the patients have no column for.
        prefix: put before the names of the new columns.
        progress: called after each batch with the number of rows so far.
        as_of: for FHIR, the moment from which the ages of results are counted.
        columns, sheet, decimal: as for `fit`.
    """
    if not isinstance(prefix, str) or not isinstance(prevalence_column, str | None):
        raise InputError("", "prefix and prevalence_column must be text")
    scorer, inputs = _open(services, model)
    _set_prevalence(scorer, prevalence, prevalence_column)
    policy = scorer.shared.policy
    if thresholds is not None:
        policy.thresholds.CopyFrom(read_thresholds(thresholds))
    for name, value in {"level": level, "k": k, "k_prime": k_prime}.items():
        if value is not None:
            setattr(policy, name, as_number(name, value))
    with placed(lambda place: _option(place, model)):
        scorer.check()
    rows = Patients(patients, scorer, unasked, as_of, columns=columns, sheet=sheet, decimal=decimal)
    if output is None:
        batches = _scored(scorer, rows, prefix, progress)
        first, *more = (beside(rows.sources[0], batch.table, batch.spread()) for batch in batches)
        return pl.concat([first, *more]) if more else first
    tally = Tally()
    write_table(output, _scored(scorer, rows, prefix, progress, tally), inputs=[*inputs, *rows.sources])
    remarks = [f"Taken as unanswered, having no column: {listing(sorted(rows.absent))}."] if rows.absent else []
    return tally.summary(str(output), policy.HasField("thresholds"), remarks)


def _scored(
    scorer: Scorer, patients: Patients, prefix: str, progress: Callable[[int], None] | None, tally: Tally | None = None
) -> Iterator[Extended]:
    names, done = {name: prefix + name for name in scorer.columns}, 0
    for table, columns in patients:
        table.check_free(names.values(), "rename it, or give them a --prefix")
        scores = scorer.score(table, columns)
        if tally:
            tally.add(table, scores)
        places = None if scores.places is None else pl.Series(scores.places)
        yield Extended(table, scores.results[list(names)].rename(names), places)
        if progress:
            progress(done := done + len(table.frame))


def _open(services: Services, model: Any) -> tuple[Scorer, list[object]]:
    """A scorer with the evidence alone, and the files that this came from."""
    if isinstance(model, FittedModel) or (is_path(model) and Path(model).suffix.lower() != ".toml"):
        message, inputs = (model.message, model.sources) if isinstance(model, FittedModel) else (read_model(model), [])
        shared = ScoreRequest(studies=[Study(name="model", settings=[message])])
        return Scorer(services, shared, list(map(Coder, message.questions))), [model, *inputs]
    from indicant.diagnosis import Profile, fit_profile, load_profile

    profile = load_profile(model) if is_path(model) else model
    if not isinstance(profile, Profile):
        raise InputError("model", f"must be a fitted model, a profile or a path, not {type(model).__name__}")
    fitted = fit_profile(services, profile)
    fitted.require_coherent()
    if not fitted.questions:
        raise InputError(str(profile.path), "has no questions to score patients on")
    shared = ScoreRequest(studies=fitted.studies, policy=fitted.policy())
    named = [study.get("records") or study.get("model") or [] for study in profile.study]
    files = [profile.path.parent / file for some in named for file in ([some] if isinstance(some, str) else some)]
    return Scorer(services, shared, list(fitted.coders.values()), profile=fitted), [profile.path, *files]


def _set_prevalence(scorer: Scorer, prevalence: Prevalence | None, column: str | None) -> None:
    scorer.prevalence_column, shared = column, scorer.shared
    if prevalence is None:
        if scorer.profile:
            return
        if not column:
            raise InputError("prevalence", "is needed, since records do not show it; or name a prevalence column")
        shared.policy.prevalence.lower = shared.policy.prevalence.upper = STAND_IN
    elif column:
        raise InputError("prevalence", "cannot be given together with a prevalence column")
    elif isinstance(given := read_prevalence(prevalence), tuple):
        shared.policy.prevalence.lower, shared.policy.prevalence.upper = given
    else:
        each = disease_prevalences(given, None if scorer.profile else shared.studies[0].settings[0])
        scorer.diseases = list(each)
        shared.disease_prevalences.extend(each.values())


def _option(place: str, model: object) -> str:
    """The user's name for a field of the request."""
    if place.startswith("studies"):
        return f"{model if is_path(model) else 'model'}{place.partition('settings[0]')[2].replace('.', ', ', 1)}"
    return place.removeprefix("policy.").replace("disease_prevalences", "prevalence")
