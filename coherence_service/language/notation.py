"""Names, numbers, formulas and assessments as `.prob` text that reads back to the same meaning."""

import json
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from coherence_service.language.formulas import FALSE, TRUE, TRUTH, Count, Formula, Is, Not
from coherence_service.language.statements import Conditional
from coherence_service.language.tokens import NAME, Tokens


def name_text(name: str) -> str:
    tokens = Tokens(name)
    return name if tokens.kind == NAME and tokens.text == name else json.dumps(name, ensure_ascii=False)


def number_text(number: Fraction) -> str:
    """A decimal where a short one is exact, and otherwise a ratio."""
    if number.denominator == 1:
        return str(Decimal(number.numerator))
    context = Context(prec=40, traps=[])
    decimal = context.divide(number.numerator, number.denominator)
    return f"{Decimal(number.numerator)}/{Decimal(number.denominator)}" if context.flags[Inexact] else f"{decimal:g}"


def formula_text(formula: Formula) -> str:
    if formula in (TRUE, FALSE):
        return "true" if formula == TRUE else "false"
    if isinstance(formula, Is):
        variable = formula.variable
        if variable.values == TRUTH:
            return ("" if formula.value else "not ") + name_text(variable.name)
        return f"{name_text(variable.name)} is {name_text(variable.values[formula.value])}"
    if isinstance(formula, Not):
        return f"not {_operand_text(formula.part)}"
    if connective := _connective(formula):
        return connective.join(map(_operand_text, formula.parts))
    parts = ", ".join(map(formula_text, formula.parts))
    if formula.least == formula.most:
        return f"exactly({formula.least}, {parts})"
    at_least, at_most = f"atleast({formula.least}, {parts})", f"atmost({formula.most}, {parts})"
    if formula.most >= len(formula.parts):
        return at_least
    return f"({at_least} and {at_most})" if formula.least else at_most


def conditional_text(term: Conditional) -> str:
    """The user's own words where there are any."""
    if term.text:
        return term.text
    given = "" if term.condition == TRUE else f" | {formula_text(term.condition)}"
    return f"P({formula_text(term.event)}{given})"


def assessment_text(term: Conditional, lower: Fraction | None, upper: Fraction | None) -> str:
    """A line to paste. A limit of None is not stated."""
    text = conditional_text(term)
    if upper is None:
        return f"{text} >= {number_text(lower or Fraction(0))}"
    if lower is None:
        return f"{text} <= {number_text(upper)}"
    if lower == upper:
        return f"{text} = {number_text(lower)}"
    return f"{text} in [{number_text(lower)}, {number_text(upper)}]"


def _connective(formula: Formula) -> str:
    if not isinstance(formula, Count) or not 1 < len(formula.parts) == formula.most:
        return ""
    return {1: " or ", formula.most: " and "}.get(formula.least, "")


def _operand_text(formula: Formula) -> str:
    return f"({formula_text(formula)})" if _connective(formula) else formula_text(formula)
