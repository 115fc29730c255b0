"""The only module that knows HiGHS. Nothing that it returns is trusted until it has been confirmed."""

import threading
from dataclasses import dataclass

import numpy as np
from highspy import HighsBasis, HighsBasisStatus, HighsModelStatus, HighsStatus, MatrixFormat, ObjSense
from highspy._core import _Highs, cb

from coherence_service.programs.program import Floats, Indices, Matrix
from service_runtime.budget import Budget

Options = dict[str, bool | float | str]

QUICK_ENTRIES = 3000
WATCH_SECONDS = 0.05
LASTING: Options = {"output_flag": False, "threads": 1, "small_matrix_value": 1e-12, "mip_rel_gap": 0.0}
KEEN: Options = {
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "simplex_strategy": 0,  # primal from a feasible basis, and otherwise dual
    "simplex_dual_edge_weight_strategy": 1,  # Devex, as steepest edge is slow to start from a given basis
}
FORGIVING: Options = {
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-7,
    "dual_feasibility_tolerance": 1e-7,
    "simplex_strategy": 1,
    "simplex_dual_edge_weight_strategy": -1,
}

_thread = threading.local()


@dataclass(frozen=True)
class Problem:
    """Minimise `costs . x` with x and `matrix x` inside their (lower, upper) limits."""

    costs: Floats
    matrix: Matrix
    column_limits: tuple[Floats, Floats]
    row_limits: tuple[Floats, Floats]


@dataclass(frozen=True)
class Guess:
    """The optimum, or else zeros and the starting basis. In `basis`, j is a column and ~i the slack of row i."""

    optimal: bool
    point: Floats
    duals: Floats
    basis: list[int]


def run_simplex(problem: Problem, start: list[int], budget: Budget) -> Guess:
    """A run that stalls starts again with HiGHS's own, more forgiving settings."""
    width, height = len(problem.costs), len(problem.row_limits[0])
    highs = _load(problem, np.zeros(width, np.int32))
    if start:
        highs.setBasis(_statuses(start, width))
    for options, patience in ((KEEN, 2), (FORGIVING, 50)):
        pivots, seconds = patience * (width + height + 50), highs.getRunTime() + budget.remaining()
        _set(highs, options | {"simplex_iteration_limit": pivots, "time_limit": seconds})
        if len(problem.matrix.values) > QUICK_ENTRIES:
            _run_watched(highs, cb.HighsCallbackType.kCallbackSimplexInterrupt, budget)
        else:
            highs.run()
        budget.check()
        if (status := highs.getModelStatus()) == HighsModelStatus.kOptimal:
            solution, basis = highs.getSolution(), highs.getBasicVariables()[1]  # type: ignore[attr-defined]
            return Guess(True, np.array(solution.col_value), np.array(solution.row_dual), basis.tolist())
        if status == HighsModelStatus.kInfeasible:
            break
        highs.clearSolver()
    return Guess(False, np.zeros(width), np.zeros(height), start)


def run_branch_and_bound(problem: Problem, budget: Budget) -> tuple[Floats | None, float]:
    """The best point in whole numbers, if there is one, and a floor under the cost of all of them."""
    highs = _load(problem, np.ones(len(problem.costs), np.int32))
    # Unlike the simplex method's clock, this one starts afresh with each run.
    _set(highs, FORGIVING | {"presolve": "on", "simplex_iteration_limit": 2**31 - 1, "time_limit": budget.remaining()})
    _run_watched(highs, cb.HighsCallbackType.kCallbackMipInterrupt, budget)
    budget.check()
    if highs.getModelStatus() == HighsModelStatus.kOptimal:
        return np.round(highs.getSolution().col_value), highs.getInfo().mip_dual_bound
    return None, np.inf if highs.getModelStatus() == HighsModelStatus.kInfeasible else -np.inf


def _run_watched(highs: _Highs, interrupt: cb.HighsCallbackType, budget: Budget) -> None:
    """The callback is switched on only to stop the run, since each call waits for the interpreter's lock."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            if not budget.remaining():
                highs.startCallback(interrupt)

    def stop(_kind: object, _message: str, _output: object, control: cb.HighsCallbackInput, _data: object) -> None:
        control.user_interrupt = True

    highs.setCallback(stop, None)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        highs.run()
    finally:
        done.set()
        watcher.join()
        if not budget.remaining():
            del _thread.highs  # it remembers having been interrupted


def _load(problem: Problem, integrality: Indices) -> _Highs:
    """This thread's solver, holding the problem. Making a solver costs more than solving a small program."""
    if not hasattr(_thread, "highs"):
        _thread.highs = _Highs()
        _set(_thread.highs, LASTING)
    highs: _Highs = _thread.highs
    matrix, height = problem.matrix, len(problem.row_limits[0])
    starts = np.searchsorted(matrix.rows, np.arange(height)).astype(np.int32)
    status = highs.passModel(
        *(len(problem.costs), height, len(matrix.values), int(MatrixFormat.kRowwise), int(ObjSense.kMinimize), 0.0),
        *(problem.costs, *problem.column_limits, *problem.row_limits),
        *(starts, matrix.columns, matrix.values, integrality),
    )
    if status == HighsStatus.kError:  # a coefficient is out of its range, so there will be no guess
        highs.clearModel()
    return highs


def _set(highs: _Highs, options: Options) -> None:
    for option, value in options.items():
        highs.setOptionValue(option, value)


def _statuses(basis: list[int], width: int) -> HighsBasis:
    statuses = [HighsBasisStatus.kLower] * (width + len(basis))
    basic = HighsBasisStatus.kBasic
    for variable in basis:
        statuses[variable] = basic
    result = HighsBasis()
    result.col_status, result.row_status = statuses[:width], statuses[: width - 1 : -1]
    result.alien = False
    return result
