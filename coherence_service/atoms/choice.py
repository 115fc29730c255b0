"""Which representation suits a model."""

from collections.abc import Sequence

from coherence_service.atoms.chains import NARROW_CELLS, Chains
from coherence_service.atoms.cliques import CliqueTree
from coherence_service.atoms.counts import Counts
from coherence_service.atoms.elimination import MAX_CLIQUE_CELLS, Decomposition, TooWide, cells
from coherence_service.atoms.generation import Generation
from coherence_service.atoms.panels import Panels
from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.language.formulas import TRUE, Formula, Scope
from service_runtime.budget import Budget

FEW_ATOMS = 128
WHOLE_CELLS = 2**14
EASY_ENTRIES = 150_000
MAX_ENTRIES = 1_000_000
MAX_TREE_CELLS = 2**27
MAX_SEARCHED_VARIABLES = 1000
MAX_SEARCHED_FORMULAS = 2500


def represent(
    logic: Sequence[Formula], terms: Sequence[Term], panels: Panels, way: Way | None, budget: Budget
) -> Representation:
    """Counts where they serve, on top of a clique tree if that is small enough, and otherwise column generation."""
    if panels.panels:
        terms = [Term(TRUE, term.condition) if panels.singled_out(term) else term for term in terms]
        plain = [Term(*map(panels.counted, term)) for term in terms if not panels.singled_out(term)]
        plain += [term for panel in panels.panels for case in panel.classes() for term in case]
        return Counts(panels, represent(list(map(panels.counted, logic)), plain, Panels([]), None, budget))
    scope = Scope().union(*(rule.scope for rule in logic), *(part.scope for term in terms for part in term))
    if way == "column generation":
        return Generation(logic, scope)
    if way == "enumeration" or (way != "clique tree" and len(scope) < FEW_ATOMS and cells(scope) <= FEW_ATOMS):
        return CliqueTree(Chains(logic, terms, MAX_CLIQUE_CELLS), Decomposition.single(scope), budget).lay_out(budget)
    formulas = len(logic) + len(set(terms))
    searchable = way != "clique tree" and len(scope) <= MAX_SEARCHED_VARIABLES and formulas <= MAX_SEARCHED_FORMULAS
    try:
        return _clique_tree(logic, terms, _rivalling_search(terms) if searchable else MAX_ENTRIES, budget)
    except TooWide:
        if searchable:
            return Generation(logic, scope)
        raise


def _rivalling_search(terms: Sequence[Term]) -> int:
    """The size of a tree that is as much work as column generation, which many terms or many values slow down."""
    values = sum(len(variable.values) for event, condition in terms for variable in event.scope | condition.scope)
    return min(MAX_ENTRIES, max(EASY_ENTRIES, 500 * len(terms), 4 * values))


def _clique_tree(logic: Sequence[Formula], terms: Sequence[Term], limit: int, budget: Budget) -> CliqueTree:
    """Chains suit a few wide formulas. Where many overlap, it is cheaper to list their scopes whole."""
    plans, failures = [], []
    widths = [cells(scope) for scope in {event.scope | condition.scope for event, condition in terms}]
    widths += [cells(rule.scope) for rule in logic]
    for whole in (0, WHOLE_CELLS) if any(NARROW_CELLS < width <= WHOLE_CELLS for width in widths) else (0,):
        budget.check()
        try:
            chains = Chains(logic, terms, whole)
            plans.append((chains, Decomposition.of(chains.scopes)))
        except TooWide as failure:
            failures.append(failure)
            continue
        if not chains.auxiliaries or max(map(cells, plans[-1][1].cliques)) <= FEW_ATOMS:
            break
    if not plans:
        raise failures[-1]
    chains, tree = min(plans, key=lambda plan: plan[1].cells)
    if tree.cells <= MAX_TREE_CELLS and (atoms := CliqueTree(chains, tree, budget)).fits(terms, limit, budget):
        return atoms.lay_out(budget)
    raise TooWide(max(tree.cliques, key=cells))
