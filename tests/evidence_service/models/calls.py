"""The evidence service's calls on arrays of codes: one row a question, 0 for no answer."""

from types import SimpleNamespace

import numpy as np

from indicant.transport import Services
from indicant_api.evidence.v1 import models_pb2 as m
from indicant_api.evidence.v1 import patients_pb2 as p

EMBEDDED = Services(evidence="", coherence="")
FULL, NONE, LEARNED, AUTO = m.DEPENDENCE_FULL, m.DEPENDENCE_NONE, m.DEPENDENCE_LEARNED, m.DEPENDENCE_UNSPECIFIED
ABOVE, BELOW, SEEK = p.DECISION_ABOVE_THRESHOLD, p.DECISION_BELOW_THRESHOLD, p.DECISION_SEEK_EVIDENCE
HEALTHY, DISEASED = 1, 2

BILIARY = {  # Pereira and Pericchi (1990), Table 2
    "codes": [[1, 1, 2, 2, 1, 1, 1, 2, 2], [1, 2, 1, 2, 0, 1, 2, 1, 2]],
    "states": [DISEASED] * 5 + [HEALTHY] * 4,
    "counts": [28, 12, 1, 4, 7, 2, 9, 2, 35],
}


def columns(codes):
    return [np.asarray(column, np.uint8).tobytes() for column in codes]


def doubles(values):
    return b"" if values is None else np.asarray(values, "<f8").tobytes()


def fit_request(codes, states, counts=None, dependence=AUTO, *, sizes=None, names=None, **design):
    """Questions are Q0, Q1 and so on, with the answers "1", "2" and so on: their codes."""
    sizes = sizes or [max(2, int(np.max(column))) for column in codes]
    names = names or [f"Q{place}" for place in range(len(sizes))]
    questions = [
        m.Question(name=name, answers=[str(code + 1) for code in range(size)])
        for name, size in zip(names, sizes, strict=True)
    ]
    records = m.Records(answers=columns(codes), states=columns([states])[0], counts=doubles(counts))
    return m.FitRequest(design=m.Design(questions=questions, dependence=dependence, **design), records=records)


def fit(*arguments, services=EMBEDDED, **options):
    return services.call([fit_request(*arguments, **options)], m.FitResponse)


def table(name, tp, fn, fp, tn):
    return fit([[1, 2, 1, 2]], [DISEASED, DISEASED, HEALTHY, HEALTHY], [tp, fn, fp, tn], names=[name]).model


def studies(models):
    """Each is a model, or a list of one question's settings."""
    return [
        p.Study(name=f"study {place}", settings=model if isinstance(model, list) else [model])
        for place, model in enumerate(models)
    ]


def interval(limits):
    return None if limits is None else dict(zip(("lower", "upper"), np.broadcast_to(limits, 2), strict=True))


def policy(prevalence=0.5, thresholds=None, **options):
    return p.Policy(prevalence=interval(prevalence), thresholds=interval(thresholds), **options)


def assess(models, findings, *, bounds=None, other_findings=False, costs=None, services=EMBEDDED, **options):
    """Findings are a dictionary, or the codes of Q0, Q1 and so on."""
    if not isinstance(findings, dict):
        findings = {f"Q{place}": code for place, code in enumerate(findings) if code}
    request = p.AssessRequest(
        studies=studies(models),
        findings={name: str(code) for name, code in findings.items()},
        policy=policy(**options),
        bounds=interval(bounds),
        other_findings=other_findings,
        costs=costs,
    )
    return services.call(request, p.AssessResponse)


def score(models, codes, *, fields=None, services=EMBEDDED, **options):
    request = p.ScoreRequest(studies=studies(models), policy=policy(**options), answers=columns(codes), **fields or {})
    reply = services.call(request, p.ScoreResponse)
    return SimpleNamespace(
        **{
            name: np.frombuffer(getattr(reply, name))
            for name in ("probability", "lower", "upper", "weight", "weight_sd")
        },
        decision=np.frombuffer(reply.decision, np.uint8),
        guarded=np.frombuffer(reply.guarded, bool),
        diseases=np.array([np.frombuffer(column) for column in reply.disease_probabilities]),
    )


def enclose(models, services=EMBEDDED, **options):
    return services.call(p.EncloseRequest(studies=studies(models), **options), p.EncloseResponse).intervals
