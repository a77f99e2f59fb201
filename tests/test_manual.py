"""Every example in the README and the manual runs, and prints what the page says it prints."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import geinfer as gi

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n*```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]+)")
PUBLIC = [
    *(name for name in gi.__all__ if name not in ("plots", "schemas")),
    *(f"plots.{name}" for name in gi.plots.__all__),
    *(f"schemas.{name}" for name in gi.schemas.__all__),
]


def text(page):
    return page.read_text(encoding="utf-8")


def lines(output):
    return [line.rstrip() for line in output.strip().splitlines()]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text(page))], ids=lambda page: page.name
)
def test_the_examples_on_a_page(page, capsys):
    namespace = {"__name__": "__main__"}
    for code, shown in EXAMPLE.findall(text(page)):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or lines(printed) == lines(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text(page), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []


def test_the_readmes_first_command(capsys):
    result = runpy.run_path(str(ROOT / "docs/examples/breast_cancer.py"))
    wrong = (result["predictions"] != result["test"]["target"]).mean()
    assert capsys.readouterr().out.startswith(f"error = {wrong:.4f}")


def test_the_friedman_picture():
    result = runpy.run_path(str(ROOT / "docs/examples/friedman.py"))
    assert result["risk"] == pytest.approx(7.055, abs=0.2)
    assert result["losses"].std() == pytest.approx(11, abs=1.5)
    assert Path("friedman.png").stat().st_size > 10_000


def test_the_reference_has_an_entry_with_a_sentence_for_everything_public():
    pages = "".join(map(text, (ROOT / "docs/reference").glob("*.md")))
    entries = re.findall(r"^#+ `\w+`\n\n(?:.+\n)+\n::: geinfer\.(\S+)$", pages, re.MULTILINE)
    assert set(PUBLIC) - set(entries) == set()


def test_the_page_of_metrics_is_current():
    made = runpy.run_path(str(ROOT / "docs/metrics_page.py"))["page"]()
    remedy = "python docs/metrics_page.py > docs/reference/metrics.md"
    assert text(ROOT / "docs/reference/metrics.md") == made, f"run: {remedy}"


def test_the_whole_api_script_leaves_nothing_out():
    script = text(ROOT / "docs/examples/whole_api.py")
    assert [name for name in PUBLIC if not re.search(rf"\bgi\.{name}\b", script)] == []
