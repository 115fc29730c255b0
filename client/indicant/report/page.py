"""A report's content, and its rendering as one HTML page that needs no other file."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from indicant.display import Block, Heading, as_html
from indicant.report.charts import Chart

Part = Block | Chart

_templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)


class Page(NamedTuple):
    kind: str
    title: str
    lead: str
    parts: Sequence[Part]
    exit_status: int = 0

    def charts(self) -> list[Chart]:
        return [part for part in self.parts if isinstance(part, Chart)]

    def html(self, drawings: Mapping[str, bytes]) -> str:
        """`drawings` has each chart's SVG, by name. Like `as_html`, matplotlib has escaped the text in them."""
        inline = {name: Markup(svg[svg.index(b"<svg") :].decode()) for name, svg in drawings.items()}
        runs = [(drawn, list(parts)) for drawn, parts in itertools.groupby(self.parts, lambda p: isinstance(p, Chart))]
        return _templates.get_template("page.html").render(
            page=self, runs=runs, drawings=inline, as_html=as_html, version=version("indicant")
        )


def illustrated(blocks: Iterable[Block], charts: Mapping[str, Iterable[Chart]]) -> Iterator[Part]:
    """The blocks, with charts straight under the headings that start with their keys. Any others come last."""
    waiting = dict(charts)
    for block in blocks:
        yield block
        for start in [start for start in waiting if isinstance(block, Heading) and block.text.startswith(start)]:
            yield from waiting.pop(start)
    yield from itertools.chain(*waiting.values())
