import csv
import io
import re
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from geinfer.records.render.axes import forest
from geinfer.records.render.document import (
    Banner,
    Bullets,
    Document,
    Facts,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from geinfer.records.render.html import html_fragment, html_page
from geinfer.records.render.markup import latex, markdown
from geinfer.records.render.text import WIDTH, printable, safe_csv, text
from tests.records.samples import HOSTILE, an_interval

PLACES = 11


def everywhere(words):
    blocks = [
        Banner(f"A {words} b", words),
        Heading(words),
        Paragraph(words),
        Bullets([words]),
        Facts([(f"A {words} b", words)]),
        Table((words, "b"), [(words, "1"), (words, "2")], numeric=(1,)),
    ]
    return Document(words, blocks)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("words", HOSTILE)
def test_text_stays_text_in_html_and_the_terminal(words):
    page = Page(html_fragment(everywhere(words)))
    assert page.tags == Page(html_fragment(everywhere("plain"))).tags
    assert page.text.count(words) == PLACES
    assert text(everywhere(words)).count(words) == PLACES


def test_an_interval_is_kept_whole_in_html_and_the_text_around_it_is_escaped():
    source = html_fragment(Document("", [Paragraph("<i> [0.1, 0.2]")]))
    assert '<p>&lt;i&gt; <span class="whole">[0.1, 0.2]</span></p>' in source


@settings(max_examples=100)
@given(st.sampled_from(HOSTILE) | st.text(r"a1 \`*_[]()<>|$~#&;:!.+-=", min_size=1).map(str.strip))
@example("1. first")
@example("[a]: b")
@example("---")
def test_text_stays_text_in_markdown(words):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    words = words or "a"
    page = Page(parser.render(markdown(everywhere(words))))
    plain = Page(parser.render(markdown(everywhere("plain"))))
    assert page.tags == plain.tags
    assert page.text == plain.text.replace("plain", words)


def test_latex_escapes_every_special_character():
    source = latex(Document("", [Table(("a", "b"), [(r"[x] \input{y} 5% & $1 #_^~<>|", "--")])]))
    assert (
        r"{[}x{]} \textbackslash{}input\{y\} 5\% \& \$1 \#\_\textasciicircum{}\textasciitilde{}"
        r"\textless{}\textgreater{}\textbar{} & -{}- \\"
    ) in source


@pytest.mark.parametrize("render", [text, markdown, latex, html_page])
def test_control_characters_are_spelled_out(render):
    shown = render(everywhere("a\x1b[2J\x9b\r\u202e\x00\ud800\nb"))
    assert not re.search("[\x1b\x9b\r\u202e\x00\ud800]", shown)
    assert "x1b" in shown


def test_a_message_keeps_its_lines():
    assert printable("a\n- b\x07") == "a\n- b\\x07"


@pytest.mark.parametrize("lead", range(70, 96, 5))
def test_wrapping_never_splits_an_interval(lead):
    words = f"{'x' * (lead // 2)} {'y' * (lead // 2)} [0.06566, 0.07580] and [-1.5e-10, inf] " * 3
    shown = text(Document("", [Paragraph(words), Table(("a", "b"), [(words, "end")])]))
    assert shown.count("[0.06566, 0.07580]") == shown.count("[-1.5e-10, inf]") == 6
    assert max(map(len, shown.splitlines())) <= WIDTH


def test_columns_line_up_after_wide_letters():
    shown = text(Document("", [Table(("name", "n"), [("東京", "1"), ("Oslo", "20")], (1,))]))
    assert shown.splitlines() == ["name   n", "----  --", "東京   1", "Oslo  20"]


def test_a_spreadsheet_finds_no_formula_and_numbers_are_untouched():
    names = ["=1+1", "+x", "-x", " @x", "\t=x", "ok", None]
    frame = pd.DataFrame({"=name": pd.Categorical(names), "point": -0.5})
    rows = list(csv.reader(io.StringIO(safe_csv(frame))))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'+x", "'-x", "' @x", r"\t=x", "ok", ""]
    assert {row[1] for row in rows[1:]} == {"-0.5"}
    assert frame.columns[0] == "=name"


def test_plot_labels_stay_text_and_the_page_is_reproducible():
    def draw(ax):
        forest(ax, HOSTILE, [0.07] * len(HOSTILE), [an_interval()] * len(HOSTILE))

    document = Document("t", [Figure(draw, "caption")])
    source = html_page(document)
    page = Page(source)
    assert all(words in page.text for words in HOSTILE if len(words) <= 26)
    assert not {"script", "img"} & set(page.tags)
    assert source == html_page(document)
