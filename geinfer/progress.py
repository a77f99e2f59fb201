"""How far long work has got, and the time left, on standard error.

A terminal gets a bar, a notebook one line that is rewritten, and a log a line now and then.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

Advance: TypeAlias = Callable[[float], None]

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.25
# A log's lines stay, so they start later and come ever further apart.
_LOG_QUIET_SECONDS = 20.0
_LOG_LONGEST_PAUSE = 600.0


@dataclass
class _Work:
    label: str
    total: float
    outer: "_Work | None"
    done: float = 0
    step: float = 1
    """How many steps the work now in hand counts for."""
    in_hand: float = 0
    """The share of that which inner work has reported."""
    began: float = field(default_factory=time.monotonic)
    moved: float = 0
    ended: threading.Event = field(default_factory=threading.Event)

    def advance(self, steps: float) -> None:
        if steps:
            self.done, self.in_hand = self.done + steps, 0
            self._fill(0)

    def _fill(self, share: float) -> None:
        self.in_hand, self.moved = max(self.in_hand, share), time.monotonic()
        if self.outer is not None:
            self.outer._fill(self.share)

    @property
    def share(self) -> float:
        return min((self.done + self.step * self.in_hand) / self.total, 1) if self.total else 1

    def status(self) -> str:
        share, now = self.share, time.monotonic()
        so_far = f"{share:.0%} in {_duration(now - self.began)}"
        # The pace is that of the finished steps, so the estimate counts down during a slow one.
        left = self.began + (self.moved - self.began) / share - now if share else 0
        return f"{so_far}, about {_duration(left)} left" if left >= 1 else so_far


_current: ContextVar[_Work | None] = ContextVar("progress", default=None)
_drawing = threading.Lock()


@contextmanager
def progress_bar(label: str, total: float, show: bool | None) -> Iterator[Advance]:
    """Yield a function that advances the work by a number of steps.

    With ``show=None`` nothing appears until the work has proved slow. Work that starts inside other
    work shows nothing of its own: it moves the outer bar through its current step.
    """
    outer = _open_work()
    work, drawer = _Work(label, total, outer), None
    if outer is None and show is not False and sys.stderr is not None:
        drawer = threading.Thread(target=_draw, args=(work, bool(show)), daemon=True)
        drawer.start()
    _current.set(work)
    try:
        yield work.advance
    finally:
        _current.set(outer)
        work.ended.set()
        if drawer is not None:
            drawer.join()


@contextmanager
def part_of(advance: Advance, steps: float) -> Iterator[None]:
    """Work that counts for several steps of the open bar, which a bar inside it fills."""
    work = _open_work()
    assert work is not None
    work.step, work.in_hand = steps, 0
    try:
        yield
        advance(steps)
    finally:
        work.step = 1


def _open_work() -> _Work | None:
    work = _current.get()
    return None if work is None or work.ended.is_set() else work


def _draw(work: _Work, asked: bool) -> None:
    """In a thread of its own, so that it starts and keeps time while one slow step runs."""
    with suppress(OSError, ValueError):  # A closed stream is no reason to stop the work.
        if "ipykernel" in sys.modules:
            show, quiet = _in_notebook, _QUIET_SECONDS
        elif sys.stderr.isatty():
            show, quiet = _in_terminal, _QUIET_SECONDS
        else:
            show, quiet = _in_log, _LOG_QUIET_SECONDS
        # Work in several threads would draw over itself, so only the first is shown.
        if (asked or not work.ended.wait(quiet)) and _drawing.acquire(blocking=False):
            try:
                show(work, asked)
            finally:
                _drawing.release()


def _in_terminal(work: _Work, keep: bool) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(30),
        TextColumn("{task.fields[status]}"),
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=not keep,
        redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(work.label, total=1, status="")
        for _ in _moments(work, lambda: _REDRAW_SECONDS):
            bar.update(task, completed=work.share, status=work.status(), refresh=True)


def _in_notebook(work: _Work, keep: bool) -> None:
    """Plain text, since a drawn bar would need ipywidgets."""
    width = 0
    for _ in _moments(work, lambda: _QUIET_SECONDS):
        line = f"{work.label}: {work.status()}"
        width = max(width, len(line))
        print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
    print("\n" if keep else f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)


def _in_log(work: _Work, keep: bool) -> None:
    def pause() -> float:
        return min(max(time.monotonic() - work.began, _LOG_QUIET_SECONDS), _LOG_LONGEST_PAUSE)

    for _ in _moments(work, pause):
        print(f"geinfer: {work.label}: {work.status()}", file=sys.stderr, flush=True)


def _moments(work: _Work, pause: Callable[[], float]) -> Iterator[None]:
    """Now, after each pause, and when the work ends."""
    yield
    while not work.ended.wait(pause()):
        yield
    yield


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
