"""Choosing the kind of report from its input, and writing it."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from indicant.diagnosis import Diagnosis, Profile, diagnose
from indicant.errors import InputError
from indicant.extras import require_extra
from indicant.files.text import FilePath, check_output, naming, read_text, replacing
from indicant.records.model import FittedModel, load_model
from indicant.tables.requests import CELLS, Assumptions
from indicant.transport import Services

if TYPE_CHECKING:
    from indicant.report.page import Page

READING = ("columns", "sheet", "decimal")


class Report(NamedTuple):
    """The files that were written. `exit_status` is 1 for an incoherent model and 3 for an undecided one."""

    path: Path
    figures: tuple[Path, ...]
    exit_status: int


def report(
    services: Services,
    /,
    source: Any,
    output: FilePath,
    *,
    figures: FilePath | None = None,
    title: str | None = None,
    **options: Any,
) -> Report:
    """Write one self-contained HTML page to `output`, and its figures as SVG and PDF to the folder `figures`.

    What `source` is decides the kind of report, and which `options` it takes:

    - a file or frame of tables: `weigh`'s `prevalence`, priors, `level`, `columns`, `sheet` and `decimal`;
    - a fitted model, or its `.json` file, which takes `level`;
    - a `.prob` file: `ask` and `seconds`, as in `bounds`;
    - a profile or its `.toml` file: `findings` and `prevalence`, as in `diagnose`; or a diagnosis already made.
    """
    require_extra("report", "a report")
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(str(output), "a report's name must end in .html")
    check_output(output, [source])
    page = _page(services, source, {name: value for name, value in options.items() if value is not None})
    page = page._replace(title=title or page.title)
    drawings = {chart.name: chart.render("svg") for chart in page.charts()}
    files = {Path(output): page.html(drawings).encode(errors="replace")}
    if figures is not None:
        with naming(figures, "made a folder"):
            Path(figures).mkdir(parents=True, exist_ok=True)
        for chart in page.charts():
            files[Path(figures, f"{chart.name}.svg")] = drawings[chart.name]
            files[Path(figures, f"{chart.name}.pdf")] = chart.render("pdf")
    with ExitStack() as drafts:  # no file is replaced until all are written
        for path, content in files.items():
            drafts.enter_context(replacing(path, [source])).write_bytes(content)
    return Report(Path(output), tuple(files)[1:], page.exit_status)


def _page(services: Services, source: Any, options: Mapping[str, Any]) -> "Page":
    from indicant.files.reading import is_path, read_table
    from indicant.report.bounds import bounds_page
    from indicant.report.model import model_page
    from indicant.report.patient import patient_page
    from indicant.report.tables import tables_page

    name, suffix = (Path(source).name, Path(source).suffix.lower()) if is_path(source) else ("", "")
    if isinstance(source, Diagnosis | FittedModel):
        _only(options, "a result")
        return patient_page(source) if isinstance(source, Diagnosis) else model_page(source, "Weights of evidence")
    if suffix == ".toml" or isinstance(source, Profile):
        _only(options, "a profile", "findings", "prevalence")
        return patient_page(diagnose(services, source, **{"findings": {}, **options}))
    if suffix == ".json":
        _only(options, "a fitted model", "level")
        return model_page(load_model(services, source, **options), name)
    if suffix == ".prob":
        _only(options, "a .prob file", "ask", "seconds")
        return bounds_page(services, read_text(source), name, options.get("ask", ()), options.get("seconds"))
    _only(options, "tables", *Assumptions._fields, *READING)
    table = read_table(source, CELLS, **{key: options.get(key) for key in READING})
    return tables_page(services, table, name or "Tables", Assumptions(*map(options.get, Assumptions._fields)))


def _only(options: Mapping[str, Any], kind: str, *known: str) -> None:
    for option in options:
        if option not in known:
            raise InputError(option, f"has no meaning in a report on {kind}")
