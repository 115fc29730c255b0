"""Users' text stays text, by the word of a CommonMark parser with GitHub's tables."""

import random

from markdown_it import MarkdownIt

from indicant.display import Heading, Paragraph, Table, Verbatim, printable
from indicant.ehr.markdown import as_markdown, escaped

PIECES = [*"\\`*_[]()<>#|~&!:.-+= \n\t1a", "```", "<b>", "&amp;", "](http://x)", "---", "1. ", "    "]


def parsed(text):
    blocks = [Heading(text), Paragraph(text), Table("lr", (text, "x"), [(text, "y")]), Verbatim([text])]
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(blocks))


def test_no_text_changes_the_structure_or_is_changed():
    draw = random.Random(1)
    structure = [token.type for token in parsed("plain")]
    for _ in range(2000):
        text = "".join(draw.choices(PIECES, k=draw.randint(1, 6)))
        if shown := printable(text).strip():
            tokens = parsed(text)
            assert [token.type for token in tokens] == structure, text
            cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.children]
            assert cells == [[("text", cell)] for cell in (shown, shown, shown, "x", shown, "y")]


def test_bare_addresses_are_broken_up_and_numbers_left_alone():
    assert escaped("https://a.org www.a.org a@a.org") == r"https\://a.org www\.a.org a\@a.org"
    assert escaped("-1.25 to 94.9% (high)") == "-1.25 to 94.9% (high)"
