"""Verdicts, reasons and bounds as the contract's messages."""

from collections.abc import Iterable, Sequence

from coherence_service.cases import Case
from coherence_service.extension import Range
from coherence_service.language.formulas import TRUTH, Variable
from coherence_service.language.notation import assessment_text, conditional_text, number_text
from coherence_service.language.statements import (
    Assessment,
    Comparison,
    Exchangeability,
    Independence,
    Query,
    Statement,
)
from coherence_service.linear.joint import Atom
from coherence_service.linear.layers import Stake
from coherence_service.reasons.conflicts import Clash, Conflict, clash, losing_bet
from coherence_service.reasons.repairs import Repair
from coherence_service.reasons.supports import Reason
from coherence_service.restriction import Restriction
from coherence_service.verdicts import Judgement, Tightened
from indicant_api.coherence.v1 import coherence_pb2 as api
from service_runtime.budget import Budget

ASSUMPTIONS: dict[api.Assumption.ValueType, type] = {
    api.ASSUMPTION_EXCHANGEABILITY: Exchangeability,
    api.ASSUMPTION_COMPARISONS: Comparison,
    api.ASSUMPTION_INDEPENDENCE: Independence,
}


def judgement_message(case: Case, judgement: Judgement, budget: Budget, explain: bool = False) -> api.Judgement:
    conflicts = [_conflict(conflict, budget, explain) for conflict in judgement.conflicts]
    kinds = set(map(type, case.statements))
    effort = case.agreeing.engine.effort
    way = api.Representation.Value(f"REPRESENTATION_{effort.way.upper().replace(' ', '_')}")
    return api.Judgement(
        verdict=api.Verdict.Value(f"VERDICT_{judgement.verdict.upper()}"),
        conflict=conflicts[0] if conflicts else None,
        further_conflicts=conflicts[1:],
        repair=_repair(judgement.repair) if judgement.repair else None,
        tightened=map(_tightened, judgement.tightened),
        programs=api.Programs(representation=way, rows=effort.rows, columns=effort.columns) if effort.columns else None,
        variables=[
            api.Variable(name=variable.name, values=() if variable.values == TRUTH else variable.values)
            for variable in case.model.variables
        ],
        assumptions=[assumption for assumption, kind in ASSUMPTIONS.items() if kind in kinds],
    )


def _statements(statements: Iterable[Statement]) -> list[api.Statement]:
    return [api.Statement(line=statement.source.line, text=statement.source.text) for statement in statements]


def _conflict(conflict: Conflict, budget: Budget, explain: bool) -> api.Conflict:
    found = clash(conflict, budget.within(budget.remaining() / 4))
    return api.Conflict(
        statements=_statements(conflict.statements),
        minimal=conflict.minimal,
        mendable=conflict.mendable,
        stakes=map(_stake, losing_bet(conflict, budget) if explain else ()),
        clash=_clash(found) if found else None,
    )


def _clash(found: Clash) -> api.Clash:
    source, term = found.assessment.source, conditional_text(found.assessment.term)
    return api.Clash(line=source.line, term=term, stated=found.stated, implied=found.implied)


def _stake(stake: Stake) -> api.Stake:
    assessment = stake.assessment
    assert isinstance(assessment, Assessment)
    price = assessment.lower if stake.amount > 0 else assessment.upper
    assert price is not None
    return api.Stake(
        line=assessment.source.line,
        term=conditional_text(assessment.term),
        price=number_text(price),
        tickets=number_text(stake.amount),
    )


def _line(assessment: Assessment) -> str:
    return assessment_text(assessment.term, assessment.lower, assessment.upper)


def _repair(repair: Repair) -> api.Repair:
    replacements = [
        api.Replacement(line=new.source.line, old=new.source.text, text=_line(new)) for new in repair.widened
    ]
    return api.Repair(replacements=replacements, widening=float(repair.amount), rounding_only=repair.rounding_only)


def _tightened(tightened: Tightened) -> api.Tightened:
    stated, out_of_reach, reached = tightened
    lower = max(reached.lower, float(stated.lower or 0))
    upper = min(reached.upper, 1.0 if stated.upper is None else float(stated.upper))
    return api.Tightened(
        line=stated.source.line,
        text=stated.source.text,
        lower=min(lower, upper),
        upper=upper,
        unreached=[number_text(limit.value) for limit in out_of_reach],
    )


def bound_message(
    case: Case, query: Query, bounds: Range | None, reasons: Sequence[Reason] | None = None, relaxed: bool = False
) -> api.Bound:
    """A query without bounds has an impossible condition."""
    if bounds is None:
        return api.Bound(query=conditional_text(query.term), label=query.label, impossible=True)
    return api.Bound(
        query=conditional_text(query.term),
        label=query.label,
        lower=bounds.lower,
        upper=bounds.upper,
        gap=bounds.gap,
        violation=bounds.violation if relaxed else None,
        lower_reason=_reason(case, reasons[0]) if reasons else None,
        upper_reason=_reason(case, reasons[1]) if reasons else None,
    )


def _reason(case: Case, reason: Reason) -> api.Reason:
    layers = reason.witness.layers if reason.witness else ()
    witness = [api.Layer(atoms=[_atom(atom, case.model.variables) for atom in layer.atoms()]) for layer in layers]
    return api.Reason(statements=_statements(reason.statements), witness=witness)


def _atom(atom: Atom, variables: Sequence[Variable]) -> api.Atom:
    facts = ((variable, atom.values.get(variable, 0)) for variable in variables)
    return api.Atom(
        holds=[
            variable.name if variable.values == TRUTH else f"{variable.name} is {variable.values[value]}"
            for variable, value in facts
            if value or variable.values != TRUTH
        ],
        mass=number_text(atom.mass),
        share=float(atom.mass),
        tallies=[
            api.Tally(events=[each.name for each in variables if each in events], count=count)
            for events, count in atom.counts.items()
        ],
    )


def restriction_message(case: Case, query: Query, found: Restriction) -> api.RestrictResponse:
    common = found.intersection
    return api.RestrictResponse(
        unpinned=bound_message(case, query, found.unpinned),
        pinned=[
            api.Pinned(line=pin.source.line, pin=_line(pin), lower=bounds.lower, upper=bounds.upper)
            for pin, bounds in found.pinned
        ],
        intersection=api.Interval(lower=common[0], upper=common[1]) if common else None,
        suggestion=_line(found.suggestion) if found.suggestion else None,
    )
