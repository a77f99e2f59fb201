import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import geinfer as gi
from tests.summary import cases


@pytest.fixture
def ax():
    return Figure().add_subplot()


def dots(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]


@pytest.mark.parametrize("name", gi.plots.__all__)
def test_each_plot_draws_on_the_given_axes_and_nowhere_else(ax, name):
    summary = cases.leaky() if name == "leak_effect" else cases.clean()
    figures = pyplot.get_fignums()
    assert getattr(gi.plots, name)(summary, ax=ax) is ax
    assert ax.has_data()
    assert pyplot.get_fignums() == figures


def test_without_axes_a_plot_makes_its_own():
    estimate = cases.clean().estimates["auc"]
    ax = gi.plots.intervals(estimate)
    pyplot.close(ax.figure)
    assert list(ax.lines[0].get_xdata()) == [estimate.interval.low, estimate.interval.high]


def test_slices_are_drawn_at_their_points(ax):
    gi.plots.slices(cases.clean(), ax, metric="error")
    assert dots(ax) == [each.estimates["error"].point for each in cases.clean().slices]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["north", "south", "west"]


def test_the_leak_effect_shows_all_three_sets_of_rows(ax):
    estimate = cases.leaky().estimates["error"]
    effect = estimate.leak_effect
    gi.plots.leak_effect(estimate, ax)
    assert dots(ax) == [estimate.point, effect.flagged.point, effect.unflagged.point]


def test_plain_losses_can_be_plotted(ax):
    losses = np.random.default_rng(0).exponential(size=500)
    mean = gi.plots.loss_distribution(losses, ax).lines[0].get_xdata()[0]
    path = gi.plots.convergence(losses, Figure().add_subplot()).lines[0]
    assert mean == pytest.approx(losses.mean())
    assert path.get_xydata()[-1] == pytest.approx([500, losses.mean()])


def test_a_plot_with_nothing_to_show_says_what_it_needs(ax):
    with pytest.raises(gi.InputError, match="by="):
        gi.plots.slices(cases.leaky(), ax)
    with pytest.raises(gi.InputError, match="No row was flagged"):
        gi.plots.leak_effect(cases.clean(), ax)
    with pytest.raises(gi.InputError, match=r"geinfer\.summarize"):
        gi.plots.calibration(cases.clean().estimates["auc"], ax)
