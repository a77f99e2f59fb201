"""The page as a browser shows it."""

import os
import re

import pytest

from tests.summary import cases
from validation.summaries.browser import chromium, find_chromium


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        reason = "there is no Chromium on PATH"
        pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
    with chromium() as started:
        yield started


@pytest.fixture(scope="module", params=["clean", "leaky", "hostile"])
def shown(request, browser, tmp_path_factory):
    """The page on a phone, with everything that it logged or asked for."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    getattr(cases, request.param)().save(path)
    page, events = browser.new_page(viewport={"width": 375, "height": 667}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda sent: sent.url == path.as_uri() or events.append(sent.url))
    page.goto(path.as_uri())
    yield page, events
    page.close()


def test_the_page_logs_nothing_and_asks_for_nothing(shown):
    page, events = shown
    assert events == []
    assert page.locator("script, img, iframe, a").count() == 0
    assert page.locator("figure svg").count() >= 4


@pytest.mark.parametrize("width", [1280, 600, 375])
def test_the_page_never_scrolls_sideways(shown, width):
    page, _ = shown
    page.set_viewport_size({"width": width, "height": 667})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width != 600:
        spilling = "tables => tables.filter(t => t.scrollWidth > t.clientWidth).length"
        assert page.eval_on_selector_all(".table", spilling) == 0


def test_the_verdict_is_on_a_phones_first_screen(shown):
    page, _ = shown
    page.set_viewport_size({"width": 375, "height": 667})
    banner = page.locator(".banner")
    assert banner.inner_text().startswith("Verdict")
    assert banner.bounding_box()["y"] + banner.bounding_box()["height"] < 667


def test_the_page_prints_on_a_few_sheets(shown):
    assert 2 <= len(re.findall(rb"/Type\s*/Page\b", shown[0].pdf(format="A4"))) <= 8
