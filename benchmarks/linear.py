"""Linear models through the client, against the textbook method and CONEstrip."""

import itertools
from fractions import Fraction
from pathlib import Path

import numpy as np

import indicant
from benchmarks import families
from benchmarks.textbook import Textbook
from benchmarks.timing import Row, main, race
from coherence_service.language.parser import parse_model

MODELS = Path(__file__).parents[1] / "examples" / "models"
PAPER = ["screening", "asbestosis", "asbestosis-exchangeable", "gist-data", "gist", "gist-restricted"]
_runs = itertools.count()


def ours(client, text):
    """The verdict and the bounds. A new comment each time keeps the server from reusing the model."""
    result = client.bounds(f"{text}\n# {next(_runs)}", seconds=600)
    assert result.verdict != "undecided" and not any(bound.gap for bound in result.bounds)
    return result.verdict, [(bound.lower, bound.upper) for bound in result.bounds]


def paper_row(client, workload, names):
    texts = [(MODELS / f"{name}.prob").read_text() for name in names]
    models = list(map(parse_model, texts))
    for text, model in zip(texts, models, strict=True):
        (verdict, bounds), (their_verdict, their_bounds) = ours(client, text), Textbook(model).answer()
        assert verdict == their_verdict and np.allclose(bounds, their_bounds, atol=1e-7)
    seconds = race(lambda: [ours(client, text) for text in texts], lambda: [Textbook(m).answer() for m in models])
    return Row(workload, "Textbook", *seconds, 3)


def textbook_seconds(client, tests, repeats):
    """Ours and the textbook's. The textbook is spared the examination of the limits, which ours includes."""
    text = families.panel(tests, seed=tests)
    model, answers = parse_model(text), []
    [peer] = race(lambda: answers.append(Textbook(model).answer(tightness=False)[1]), repeats=repeats)
    assert np.allclose(ours(client, text)[1], answers[0], atol=1e-7)
    return *race(lambda: ours(client, text)), peer


def conestrip_row(client):
    """Its conditional check and extension are faulty as shipped, so it is timed on their unconditional forms.

    Those are right here, as every condition has mass and both sides bound the chance that all tests are positive.
    """
    from conestrip.optimization import conditional_lower_prevision_assessment, incurs_sure_loss, natural_extension

    text = families.panel(8, seed=8).replace("ask P(D | ", "ask P(")
    model, answers = parse_model(text), []
    truth = Textbook(model).truth
    worlds = list(range(2 ** len(model.variables)))

    def gamble(formula, sign):
        return [Fraction(sign * int(true)) for true in truth(formula)]

    def conestrip():
        previsions = [
            (gamble(stated.term.event, sign), np.flatnonzero(truth(stated.term.condition)).tolist(), sign * limit)
            for stated in model.statements
            for sign, limit in ((1, stated.lower), (-1, stated.upper))
        ]
        desirable = [each for each, _ in conditional_lower_prevision_assessment(previsions, worlds)]
        assert not incurs_sure_loss([(each, Fraction(0)) for each in desirable], worlds)
        for sign in (1, -1):
            answers.append(
                sign * natural_extension(desirable, gamble(model.queries[0].term.event, sign), worlds).as_fraction()
            )

    [peer] = race(conestrip, repeats=1)
    assert np.allclose(ours(client, text)[1], np.array([answers], float), atol=1e-9)
    return Row("One disease and 8 tests", "CONEstrip", *race(lambda: ours(client, text)), peer, 1000)


def scale_row(client, workload, texts, peer_name, peer, reach):
    """The median over models from several seeds."""
    seconds = []
    for text in texts:
        seconds += race(lambda text=text: _assert_informative(ours(client, text)[1]), repeats=1)
    return Row(workload, peer_name, float(np.median(seconds)), peer, reach)


def _assert_informative(bounds):
    assert any(lower > 0 or upper < 1 for lower, upper in bounds)


def rows():
    with indicant.connect() as client:
        yield paper_row(client, "The paper's six coherent linear models, verdicts and all queries", PAPER)
        yield paper_row(
            client, "The same and its incoherent one, which only we explain and repair", [*PAPER, "gist-conflict"]
        )
        seconds, on_14 = textbook_seconds(client, 14, repeats=3)
        yield Row("One disease and 14 tests, asked about all", "Textbook", seconds, on_14, 100)
        peers = {14: on_14, 10: textbook_seconds(client, 10, repeats=5)[1]}
        for workload, family, size, tests, reach in [
            ("Panel of 1,000 tests, asked about all", families.panel, 1000, 14, 1),
            ("Chain of 500 events", families.chain, 500, 14, 1),
            ("10 diseases, 200 findings with two causes each", families.causes, 200, 14, 1 / 5),
            ("100 events under 200 random clauses", families.clauses, 100, 14, 1 / 5),
            ("50 exchangeable raters, asked about their majority", families.raters, 50, 10, 1),
        ]:
            texts = [family(size, seed) for seed in (11, 12, 13)]
            yield scale_row(client, workload, texts, f"Textbook on {tests} tests", peers[tests], reach)
        yield conestrip_row(client)


if __name__ == "__main__":
    main(rows)
