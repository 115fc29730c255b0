"""The coherence service's handlers: they read a request, share out its time, and answer."""

import math
from collections.abc import Sequence
from contextlib import suppress

from coherence_service.agreeing import DEFAULT_GAP
from coherence_service.cases import IMPOSSIBLE, Case, borrowed, refuse
from coherence_service.extension import Emptied, Search
from coherence_service.language.formulas import Formula
from coherence_service.language.parser import parse_queries
from coherence_service.language.statements import Query
from coherence_service.messages import ASSUMPTIONS, bound_message, judgement_message, restriction_message
from coherence_service.reasons.supports import explain
from coherence_service.restriction import restriction
from coherence_service.verdicts import MAX_EXAMINED_STATEMENTS, Judgement, judge, judge_and_extend
from indicant_api.coherence.v1 import coherence_pb2 as api
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, OutOfTime, Violation
from service_runtime.service import Service

DEFAULT_SECONDS = 30.0
MIN_GAP = 1e-8
SHARE_OF_DEADLINE = 0.85
"""The search ends this far towards the call's deadline, so that what it found still reaches the caller."""


def check(request: api.CheckRequest, call: Budget) -> api.CheckResponse:
    search, budget = _search(request.search, call)
    with borrowed(request.model, call) as case:
        judgement = judge(case, search, budget)
        return api.CheckResponse(judgement=judgement_message(case, judgement, budget, request.explain))


def bounds(request: api.BoundsRequest, call: Budget) -> api.BoundsResponse:
    search, budget = _search(request.search, call, request.method)
    if not ASSUMPTIONS.keys() >= set(request.without):
        raise InvalidInput("without", "must hold only kinds of statement that the contract names")
    with borrowed(request.model, call, frozenset(ASSUMPTIONS[kind] for kind in request.without)) as case:
        asked, impossible = _further_queries(case, request.ask, "ask[{}]", call, budget, request.mark_impossible)
        queries = asked if request.ask_only else [*case.model.queries, *asked]
        terms = [query.term for query in queries if query.term.condition not in impossible]
        examine = not request.ask_only and len(case.statements) <= MAX_EXAMINED_STATEMENTS
        judgement, ranges = judge_and_extend(case, terms, search, budget, examine=examine)
        response = api.BoundsResponse(judgement=judgement_message(case, judgement, budget, request.explain))
        if not judgement.conflicts:
            reasons = explain(case, ranges.values(), search, budget) if request.explain else {}
            response.bounds.extend(
                bound_message(case, query, ranges.get(query.term), reasons.get(query.term), search.relaxed)
                for query in queries
            )
        return response


def restrict(request: api.RestrictRequest, call: Budget) -> api.RestrictResponse:
    search, budget = _search(request.search, call)
    with borrowed(request.model, call) as case:
        (query, *more), _ = _further_queries(case, [request.query], "query", call, budget)
        if more:
            raise InvalidInput("query", "expected one probability, such as `P(K | F)`")
        judgement, found = judge(case, search, budget), None
        if judgement.verdict in ("coherent", "loose"):
            try:
                found = restriction(case, query.term, judgement.tightened, search, budget)
            except (OutOfTime, Emptied):
                judgement = Judgement("undecided")
        response = restriction_message(case, query, found) if found else api.RestrictResponse()
        response.judgement.CopyFrom(judgement_message(case, judgement, budget))
        return response


def _search(asked: api.Search, call: Budget, method: int = api.METHOD_GLOBAL) -> tuple[Search, Budget]:
    seconds = asked.seconds if asked.HasField("seconds") else DEFAULT_SECONDS
    gap = asked.gap if asked.HasField("gap") else DEFAULT_GAP
    if not 0 < seconds < math.inf:
        raise InvalidInput("search.seconds", f"must be a finite number above 0, but is {seconds:g}")
    if not MIN_GAP <= gap < 1:
        raise InvalidInput("search.gap", f"must be at least {MIN_GAP:g} and below 1, but is {gap:g}")
    if method not in api.Method.values():
        raise InvalidInput("method", f"must be a method that the contract names, but is {method}")
    return Search(gap, method == api.METHOD_RELAXATION), call.within(min(seconds, call.remaining() * SHARE_OF_DEADLINE))


def _further_queries(
    case: Case, texts: Sequence[str], field: str, call: Budget, budget: Budget, mark_impossible: bool = False
) -> tuple[Sequence[Query], set[Formula]]:
    """The queries, and those of their conditions that are impossible. `field` is the pattern of a text's place."""
    try:
        queries = parse_queries(case.model, texts, call)
    except InvalidInput as error:
        refuse([Violation(field.format(place.removeprefix("queries")[1:-1]), why) for place, why in error.violations])
        raise
    impossible = set()
    with suppress(OutOfTime):  # the bounds will then have no time either
        for condition in {query.term.condition for query in queries}:
            if case.rules_out(condition, budget):
                impossible.add(condition)
    if impossible and not mark_impossible:
        faulty = (
            index
            for index, text in enumerate(texts)
            if any(query.term.condition in impossible for query in parse_queries(case.model, [text], call))
        )
        refuse([Violation(field.format(index), IMPOSSIBLE) for index in faulty])
    return queries, impossible


SERVICE = Service(
    api.DESCRIPTOR.services_by_name["CoherenceService"], {"Check": check, "Bounds": bounds, "Restrict": restrict}
)
