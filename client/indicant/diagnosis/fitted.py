"""A profile made ready for patients: its studies fitted, and its coherence model written and checked."""

import re
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby
from numbers import Real
from os import PathLike

from indicant.diagnosis.profile import Prevalence, Profile, QuestionEntry, load_profile
from indicant.diagnosis.statements import Line, Vocabulary, comment
from indicant.diagnosis.studies import read_studies
from indicant.display import Paragraph, Table, as_text
from indicant.errors import IncoherentError, InputError, LimitError, placed
from indicant.files.cells import fold, match
from indicant.files.text import FilePath
from indicant.records.answers import YES_NO, Coder
from indicant.transport import Services
from indicant_api.coherence.v1 import coherence_pb2 as coherence
from indicant_api.evidence.v1 import patients_pb2 as evidence
from indicant_api.evidence.v1.models_pb2 import Question
from indicant_api.evidence.v1.quantities_pb2 import Interval


class FittedProfile:
    """`questions` are those of each study in turn, `weighed` in all, then those that only the knowledge declares."""

    def __init__(self, services: Services, profile: Profile) -> None:
        self.profile = profile
        self.studies = read_studies(services, profile)
        studied = [question for study in self.studies for question in study.settings[0].questions]
        self.weighed = len(studied)
        with placed(lambda field: profile.place(_key(field))):
            costs = {name: entry.cost for name, entry in _entries(profile, studied, strict=False).items()}
            self.assess(services, evidence.AssessRequest(policy=self.policy(), costs=costs))
            request = evidence.EncloseRequest(studies=self.studies, level=profile.level)
            nodes = services.call(request, evidence.EncloseResponse).intervals

        self.vocabulary = Vocabulary(profile.disease, studied)
        self._lines = list(self._write(nodes))
        self._text = "".join(f"{line.text}\n" for line in self._lines)
        with placed(self._origin):
            judgement = services.call(self.bounds_request(), coherence.BoundsResponse).judgement
        self._judgement = judgement
        self.states_independence = coherence.ASSUMPTION_INDEPENDENCE in judgement.assumptions

        declared = judgement.variables[1 + self.weighed :]
        self.questions = (*studied, *(Question(name=v.name, answers=v.values or YES_NO) for v in declared))
        self.vocabulary = Vocabulary(profile.disease, self.questions)
        self.coders = {fold(question.name): Coder(question) for question in self.questions}
        self.entries = _entries(profile, self.questions, strict=True)

    def policy(self, prevalence: Prevalence | None = None) -> evidence.Policy:
        profile = self.profile
        return evidence.Policy(
            prevalence=_interval(profile.prevalence if prevalence is None else prevalence),
            thresholds=profile.thresholds and _interval(profile.thresholds),
            level=profile.level,
            independent_studies=profile.independent_studies,
            k=profile.k,
            k_prime=profile.k_prime,
        )

    def text(self, prevalence: Prevalence | None = None) -> str:
        """The coherence model, with the profile's own prevalence or another."""
        if prevalence is None:
            return self._text
        changed = self.vocabulary.prevalence(_interval(prevalence))
        return "".join(f"{(changed if line.origin == changed.origin else line).text}\n" for line in self._lines)

    def bounds_request(self, ask: Sequence[str] = (), prevalence: Prevalence | None = None) -> coherence.BoundsRequest:
        return coherence.BoundsRequest(model=self.text(prevalence), ask=ask, ask_only=True, mark_impossible=True)

    def assess(self, services: Services, request: evidence.AssessRequest) -> evidence.AssessResponse:
        request.studies.extend(self.studies)
        with placed(_key):
            return services.call(request, evidence.AssessResponse)

    def check_prevalence(self, services: Services, prevalence: Prevalence | None) -> None:
        """Have the evidence service judge a new prevalence before it is written into the model. That takes no study."""
        if prevalence is not None:
            with placed(_key):
                services.call(evidence.AssessRequest(policy=self.policy(prevalence)), evidence.AssessResponse)

    def require_coherent(self, judgement: coherence.Judgement | None = None) -> None:
        """Refuse to go on unless the model, or the variant that got this judgement, is known to be consistent."""
        judgement = judgement or self._judgement
        if judgement.verdict == coherence.VERDICT_UNDECIDED:
            raise LimitError(f"{self.profile.path}: time ran out before its statements were shown to agree")
        if judgement.verdict == coherence.VERDICT_INCOHERENT:
            rows = [(f"{self._lines[s.line - 1].origin}:", s.text) for s in judgement.conflict.statements]
            blocks = (
                Paragraph(f"{self.profile.path} gives no diagnosis, because these statements cannot all be true:"),
                Table("ll", (), rows),
                Paragraph("Check them against their sources. `indicant check` on the profile suggests a repair."),
            )
            raise IncoherentError(as_text(blocks))

    def _write(self, nodes: Sequence[evidence.NodeInterval]) -> Iterator[Line]:
        profile = self.profile
        yield comment(profile.title or profile.disease)
        yield from self.vocabulary.declarations()
        yield self.vocabulary.prevalence(_interval(profile.prevalence))
        for study, intervals in groupby(nodes, lambda node: node.study):
            yield Line("", "")
            yield comment(f"{study}. All the studies' intervals hold together with {profile.level:.4g} credibility.")
            yield from map(self.vocabulary.node, intervals)
        if profile.knowledge.strip():
            yield Line("", "")
            yield comment("Knowledge")
            for number, text in enumerate(re.split(r"\r\n?|\n", profile.knowledge.rstrip()), 1):
                yield Line(f"knowledge line {number}", text)

    def _origin(self, field: str) -> str:
        """The place in the profile of a place in its model."""
        return self.profile.place(re.sub(r"^line (\d+)", lambda found: self._lines[int(found[1]) - 1].origin, field))


def fit_profile(services: Services, profile: Profile | FilePath) -> FittedProfile:
    """The profile made ready, once: it keeps the result. An incoherent profile fits too."""
    if isinstance(profile, str | PathLike):
        profile = load_profile(profile)
    if not isinstance(profile, Profile):
        raise InputError(
            "profile", f"must be a path or come from load_profile, but is of type {type(profile).__name__}"
        )
    kept = vars(profile)
    with kept.setdefault("fitting", threading.Lock()):
        if "fitted" not in kept:
            kept["fitted"] = FittedProfile(services, profile)
    fitted: FittedProfile = kept["fitted"]
    return fitted


def export(services: Services, profile: Profile | FilePath) -> str:
    """The `.prob` model that a profile stands for."""
    return fit_profile(services, profile).text()


def _entries(profile: Profile, questions: Sequence[Question], strict: bool) -> dict[str, QuestionEntry]:
    """The `[question.NAME]` tables, under the names that their studies use."""
    names = [question.name for question in questions]
    entries = {}
    for written, entry in profile.question.items():
        name, place = match(written, names), profile.place(f"question.{written}")
        if name in entries:
            raise InputError(place, "is described twice")
        if name:
            entries[name] = entry
        elif strict:
            raise InputError(place, f"is not one of the profile's questions: {', '.join(names)}")
    return entries


def _interval(value: Prevalence) -> Interval:
    match value:
        case Real():
            return Interval(lower=value, upper=value)
        case (Real() as lower, Real() as upper):
            return Interval(lower=lower, upper=upper)
    raise InputError("prevalence", f"must be a number or a pair of numbers, but is {value!r}")


def _key(field: str) -> str:
    return re.sub(r"^costs\[(.*)\]$", r"question.\1.cost", field.removeprefix("policy."))
