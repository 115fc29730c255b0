import random

import pytest

from indicant.display import Heading, Paragraph, Table, Verbatim, as_html, as_text, percent, percent_range


@pytest.mark.parametrize(
    ("probability", "shown"),
    [(0, "0%"), (1, "100%"), (0.948814, "94.9%"), (0.0004997, "0.050%"), (0.99996, "99.9960%"), (5e-324, "4.9e-322%")],
)
def test_percent(probability, shown):
    assert percent(probability) == shown


def test_only_certainty_reads_as_certain():
    assert percent(1 - 1e-16) == ">99.9999999%"
    assert percent(1 - 1e-16, -1) == "99.9999999%"


def test_ranges_round_outwards():
    draw = random.Random(0)
    for _ in range(2000):
        lower, upper = sorted(abs(draw.randrange(2) - 10 ** draw.uniform(-14, 0)) for _ in range(2))
        assert float(percent(lower, -1)[:-1]) <= 100 * lower * (1 + 1e-11)
        assert float(percent(upper, 1)[:-1]) >= 100 * upper * (1 - 1e-11)
    assert percent_range(0.1 + 0.2, 0.7 + 0.1) == "30.0% to 80.0%"


def test_columns_align_with_wide_letters():
    assert as_text([Table("lr", ("a", "n"), [("胸痛", "1"), ("x", "22")])]) == "  a      n\n  胸痛   1\n  x     22"


def test_users_text_stays_text():
    text = "<b>\x1b[2J"
    blocks = [Heading(text), Paragraph(text), Verbatim([text]), Table("l", [text], [[text]])]
    assert "<b>" not in as_html(blocks)
    assert "\x1b" not in as_text(blocks)
