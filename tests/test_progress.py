import io
import sys
import threading
from types import SimpleNamespace

import pytest

from geinfer import progress
from geinfer.progress import part_of, progress_bar


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty, self.written = lambda: terminal, threading.Event()

    def write(self, text):
        count = super().write(text)
        if "Fitting" in text:
            self.written.set()
        return count


def showing(monkeypatch, place):
    monkeypatch.setattr(sys, "stderr", stream := Stream(place == "terminal"))
    monkeypatch.setenv("TERM", "xterm")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    return stream


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_slow_work_is_shown_before_its_first_step_ends(monkeypatch, place):
    stream = showing(monkeypatch, place)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LOG_QUIET_SECONDS", 0.01)
    with progress_bar("Fitting", 4, None):
        assert stream.written.wait(60)
    assert ("\x1b" in stream.getvalue()) == (place == "terminal")
    assert ("\n" in stream.getvalue()) == (place != "notebook")


@pytest.mark.parametrize(("show", "quiet"), [(None, 3600), (False, 0)])
def test_quick_or_silenced_work_shows_nothing(monkeypatch, show, quiet):
    stream = showing(monkeypatch, "log")
    monkeypatch.setattr(progress, "_LOG_QUIET_SECONDS", quiet)
    with progress_bar("Fitting", 1, show) as advance:
        advance(1)
    assert not stream.getvalue()


def test_inner_work_moves_the_outer_bar_and_draws_nothing(capsys):
    with progress_bar("Outer", 10, True) as advance:
        with part_of(advance, 4), progress_bar("Inner", 2, True) as inner:
            inner(1)
        with part_of(advance, 6), progress_bar("Inner", 3, True) as inner:
            inner(1)
            assert progress._current.get().outer.share == pytest.approx(0.6)
    shown = capsys.readouterr().err
    assert "Outer: 100%" in shown
    assert "Inner" not in shown


def test_the_time_left_counts_down_during_a_slow_step(monkeypatch):
    clock = iter([60, 60, 120])
    work = progress._Work("Fitting", 10, None, began=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=clock.__next__))
    work.advance(1)
    assert work.status() == "10% in 60 s, about 9 min left"
    assert work.status() == "10% in 2 min, about 8 min left"
