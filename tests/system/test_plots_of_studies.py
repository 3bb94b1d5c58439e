"""The plots of continuations, stops and points, from real results whose values are known."""
import h5py
import matplotlib
import numpy as np
import pytest
import xarray as xr

import gcmap as package
from gcmap.plots.kinds import KINDS
from gcmap.plots.passages import kaplan_meier
from plot_helpers import cells, close_figures, panel, text  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

# Each point adds its p to x, so m at a point's end is the sum of the values of p so far.
SUM = {"parameters": {"p": 0, "q": 0}, "initial": {"x": 0}, "fields": {"m": "mean(x)"}, "update": {"x": "x + p + q"},
       "run": {"N": 1, "steps": 1}}
CHAIN = SUM | {"sweep": {"p": [1, 4, 2]}, "continuation": {"along": "p", "back": True}}
# x counts the steps from its start, so the three replicas stop at t = level, level + 2 and level + 7.
COUNTER = {"parameters": {"level": 1, "speed": 1}, "initial": {"x": [[0], [-2], [-7]]}, "fields": {"m": "mean(x)"},
           "update": {"x": "x + speed"}, "run": {"N": 1, "steps": 10, "replicas": 3}, "stop": {"high": "m >= level"}}
LEVELS = {"sweep.level": [1, 3, 5, 9, 20]}
POINTS = SUM | {"points": {"p": [3, 1, 2, 1], "q": [10, 40, 20, 30]}}


@pytest.fixture
def run(gcmap, monkeypatch):
    gcmap.enter(monkeypatch)
    options = ["--device", gcmap.device, "--threads", "1"]
    return lambda *arguments, **more: package.run(*arguments, options=options, **more)


def points_of(line):
    return np.asarray(line.get_xydata()).tolist()


def marks(axes):
    """The positions in each group of markers that has any."""
    return [group.get_offsets().tolist() for group in axes.collections
            if hasattr(group, "get_sizes") and len(group.get_offsets())]


def arrows(axes, line):
    """The sign of the horizontal direction of each arrow on a line."""
    return [np.sign(arrow.xy[0] - arrow.xyann[0]) for arrow in axes.texts
            if arrow.arrowprops["color"] == line.get_color()]


def title(figure):
    return figure.texts[0].get_text()


def test_a_loop_is_drawn_in_the_order_in_which_it_was_run(run):
    result = run(CHAIN)
    axes = panel(result, quantity="m_max")
    forward, backward = axes.lines
    assert (forward.get_label(), points_of(forward)) == ("forward", [[1, 1], [4, 5], [2, 7]])
    assert (backward.get_label(), points_of(backward)) == ("backward", [[2, 9], [4, 13], [1, 14]])
    assert [arrows(axes, line)[::3] for line in axes.lines] == [[1, -1], [1, -1]]
    assert panel(result).get_ylabel() == "time mean of $m$"
    alone = panel(result, quantity="m_max", at="direction=1")
    assert points_of(alone.lines[0]) == points_of(backward) and title(alone.figure.canvas.figure).endswith("backward")


def test_a_loop_shows_each_replica_beside_their_mean(run):
    axes = panel(run(CHAIN, {"initial.x": [[0], [10]], "run.replicas": 2}), quantity="m_max")
    assert points_of(axes.lines[0]) == [[1, 6], [4, 10], [2, 12]]
    assert marks(axes)[0] == [[1, 1], [1, 11], [4, 5], [4, 15], [2, 7], [2, 17]]


def test_a_descending_one_way_chain_has_a_line_for_each_value_of_another_axis(run):
    axes = panel(run(SUM | {"sweep": {"q": [0, 10], "p": [3, 2, 1]}, "continuation": {"along": "p"}}), quantity="m_max")
    assert [points_of(line) for line in axes.lines] == [[[3, 3], [2, 5], [1, 6]], [[3, 13], [2, 25], [1, 36]]]
    assert [line.get_label() for line in axes.lines] == ["$q$ = $0$", "$q$ = $10$"]
    assert arrows(axes, axes.lines[0]) == [-1] * 4


def test_a_chain_along_points_is_drawn_against_the_parameter_that_it_names(run):
    result = run(POINTS | {"continuation": {"along": "q"}})
    assert points_of(panel(result, quantity="m_max").lines[0]) == [[10, 13], [40, 54], [20, 76], [30, 107]]
    assert panel(result, against="p").lines[0].get_xdata().tolist() == [3, 1, 2, 1]


def test_other_kinds_show_each_direction_or_the_one_selected(run):
    result = run(CHAIN)
    panels = package.plot(result, kind="curve", quantity="m_max").axes
    assert [(axes.get_title(), axes.lines[0].get_ydata().tolist()) for axes in panels] == [
        ("forward", [1, 7, 5]), ("backward", [14, 9, 13])]
    assert panel(result, at="p=4").lines[0].get_ydata().tolist() == [1, 5]
    assert panel(result, at="p=4,direction=1").lines[0].get_ydata().tolist() == [9, 13]


def test_a_mean_with_a_censored_replica_is_a_lower_bound_that_no_line_joins(run):
    result = run(COUNTER, LEVELS)
    axes = panel(result)
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [4, 6, np.nan, np.nan, np.nan])
    np.testing.assert_allclose(marks(axes)[0], [[5, (5 + 7 + 10) / 3], [9, (9 + 10 + 10) / 3], [20, 10]])
    assert "lower bound: 1 to 3 replicas censored" in text(axes.figure)
    error = np.std([1, 3, 8], ddof=1) / 3**0.5
    np.testing.assert_allclose([bar[:, 1] for bar in axes.collections[-1].get_segments()],
                               [[4 - error, 4 + error], [6 - error, 6 + error]])
    for reduce, exact in [("median", [3, 5, 7]), ("min", [1, 3, 5, 9]), ("max", [8, 10]),
                          ("std", [np.std([1, 3, 8])] * 2)]:
        heights = panel(result, kind="curve", reduce=reduce).lines[0].get_ydata()
        np.testing.assert_allclose(heights, exact + [np.nan] * (5 - len(exact)))


def test_a_phase_diagram_hatches_the_lower_bounds(run):
    axes = panel(run(COUNTER, {"sweep.level": [1, 5], "sweep.speed": [1, 2]}), kind="phase", reduce="max")
    np.testing.assert_array_equal(cells(axes.collections[0], (2, 2)), [[8, 4], [10, 6]])
    hatched = axes.patches[0].get_path()
    assert hatched.contains_points([[1, 1], [1, 2], [5, 1], [5, 2]]).tolist() == [False, False, True, False]


def test_another_stop_and_a_divergence_censor_at_their_times(run):
    """The second replica is stopped at t = 0, and the third diverges at t = 4."""
    result = run(COUNTER, {"parameters.level": 3, "stop.low": "m == -2", "update.x": "x + speed + log(x != -4)"})
    (curve,) = panel(result, quantity="high_at").lines
    assert (points_of(curve), curve.get_label()) == ([[0, 1], [0, 1], [3, 0.5], [4, 0.5]], "2 censored")
    axes = panel(result, quantity="high_at", kind="histogram", reduce="mean")
    density, edges, _ = axes.patches[0].get_data()
    assert (density.tolist(), edges.tolist()) == ([1 / 3], [2.5, 3.5]) and "at least $2.33333$" in axes.get_title()


def test_kaplan_and_meiers_estimate_with_a_tie():
    times, shares = kaplan_meier(np.array([5, 1, 2, 2, 3, 4]), np.array([0, 0, 0, 1, 1, 0], bool))
    assert times.tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(shares, np.cumprod([5 / 6, 4 / 5, 1, 1 / 2, 0]))


def test_the_survival_of_a_leaky_tent_map_is_geometric_and_ends_with_the_run(run):
    axes = panel(run({"initial": {"x": "uniform(0, 1)"}, "update": {"x": "2.5*min(x, 1 - x)"}, "series": {"last": 0},
                      "fields": {"top": "max(x)"}, "stop": {"escaped": "top > 1"},
                      "run": {"N": 1, "steps": 6, "replicas": 10_000}}))
    t, share = axes.lines[0].get_data()
    np.testing.assert_allclose(share, 0.8 ** np.array(t), atol=0.02)
    assert t[-1] == 6 and axes.lines[0].get_label() == f"{share[-1] * 10_000:.0f} censored"


def test_a_running_system_is_censored_at_its_committed_t(run):
    run(COUNTER, {"sweep.level": [1, 3]}, output="a.h5").close()
    with h5py.File("a.h5", "r+") as file:
        file.attrs["complete"], file["committed_t"][1], file["high_at"][1, 2] = 0, 7, 9
    lifetime, survival = package.plot("a.h5").axes
    assert lifetime.lines[0].get_ydata()[0] == 4 and marks(lifetime) == [[[3, (3 + 5 + 7) / 3]]]
    assert survival.lines[1].get_label().endswith("1 censored")


def test_notes_on_times_at_the_end_of_the_transient_and_on_curves_left_out(run):
    result = run(COUNTER, {"sweep.level": list(range(1, 11)), "run.transient": 2})
    assert "2 at the end of the transient" in panel(result, kind="lifetime").get_title()
    assert "8 of 10 curves" in panel(result, kind="survival").get_title()


def test_a_stop_that_only_sets_the_length_is_no_lifetime(run):
    result = run(SUM | {"sweep": {"N": [1, 2]}, "stop": {"done": "t >= 2*N"}, "run": {"steps": 9}}, {"parameters.p": 1})
    assert panel(result).get_ylabel() == "Var $m$"
    assert panel(result, quantity="done_at").lines[0].get_ydata().tolist() == [2, 4]


def test_every_kind_copes_with_stops_in_chains_over_points(run):
    result = run({"model": "logistic", "points": {"a": [1.9, 1.99], "eps": [0.1, 0.05]}, "sweep": {"N": [4, 6]},
                  "continuation": {"along": "point", "back": True}, "run": {"steps": 400, "replicas": 2},
                  "stop": {"over": "t >= 40 and A > 0.4"}, "trajectories": {},
                  "populations": {"count": 2}, "observe": {"B": "mean(x, by=population)"},
                  "clusters": {"tolerances": [1e-3], "every": 2},
                  "histogram": {"x": {"from": -1, "to": 1, "bins": 4, "every": 2}},
                  "lyapunov": {"count": 2, "interval": 4, "vectors": True}})
    ends = result.over_at[0, 0, 0].values
    assert 0 < ends[0] != ends[1] < 300
    for kind in KINDS:
        axes = panel(result, kind=kind, reduce=None if kind == "survival" else "mean")
        if axes.get_xlabel() == "$t$" and KINDS[kind].wide:
            assert ends.max() - 4 <= axes.get_xlim()[1] <= ends.max() + 2, kind
        matplotlib.pyplot.close("all")
    counts = panel(result, kind="histogram", quantity="clusters_series", reduce="mean").patches[0].get_data()
    assert counts.edges[0] >= 0.5
    now, later = panel(result, kind="return-map").lines[0].get_data()
    np.testing.assert_array_equal(later, result.A[0, 0, 0, 0, 1:ends[0] + 1])


def test_a_system_that_stops_at_once_gets_an_overview_up_to_its_stop(run):
    figure = package.plot(run(COUNTER, {"initial.x": 0, "run.replicas": 1, "run.steps": 500, "parameters.level": 3}))
    assert [points_of(axes.lines[0]) for axes in figure.axes] == [[[0, 0], [1, 1], [2, 2], [3, 3]]]
    assert "high at $t$ = $3$" in title(figure)


def test_points_are_scattered_by_their_parameters(run):
    run(POINTS, output="a.h5").close()
    result = xr.load_dataset("a.h5", engine="h5netcdf")
    dots = panel(result, quantity="m_max").collections[0]
    assert dots.get_offsets().tolist() == [[3, 10], [1, 40], [2, 20], [1, 30]]
    assert dots.get_array().tolist() == [13, 41, 22, 31]
    axes = panel(result, quantity="m_max", against="q", at="p=1:2")
    assert points_of(axes.lines[0]) == [[40, 41], [20, 22], [30, 31]] and axes.get_title().endswith("differ in $p$")
    assert points_of(panel(result, kind="curve", quantity="m_max", against="q").lines[0]) == [
        [10, 13], [20, 22], [30, 31], [40, 41]]
    figure = package.plot(result, at="p=1.4,q=33")
    assert figure.axes[0].lines[0].get_ydata().tolist() == [0, 31] and "$q$ = $30$" in title(figure)
    for options, message in [({"against": "r"}, "choose from: p, q"), ({"at": "p=9"}, "from 1 to 3"),
                             ({"against": "p", "kind": "curve"}, "values all differ"),
                             ({"against": "p,q,point"}, "room for 2"), ({"at": "p=3:,q=20:"}, "no point lies")]:
        with pytest.raises(package.InputError, match=message):
            package.plot(result, **options)


def test_a_scatter_marks_bounds_and_keeps_minus_one_off_its_scale(run):
    axes = panel(run(COUNTER, {"points": {"level": [1, 5, 5], "speed": [1, 1, 2]}}), reduce="max", scale="log")
    exact, bounds = axes.collections[:2]
    assert (exact.get_array().tolist(), bounds.get_offsets().tolist()) == ([8, 6], [[5, 1]])
    assert (exact.norm.vmin, exact.norm.vmax) == (6, 10)


@pytest.mark.parametrize("levels, expected, style", [([3, 1], [[1, 4], [3, 6]], "-"),
                                                     ([3, 1, 3], [[3, 6], [1, 4], [3, 6]], "None")])
def test_lifetimes_over_one_parameter_are_joined_unless_a_value_repeats(run, levels, expected, style):
    line = panel(run(COUNTER, {"points.level": levels})).lines[0]
    assert (points_of(line), line.get_linestyle()) == (expected, style)


def test_a_few_points_are_lines_against_a_swept_axis(run):
    lines = panel(run(SUM | {"points": {"p": [2, 1]}, "sweep": {"q": [10, 20]}}), quantity="m_max").lines
    assert {line.get_label(): points_of(line) for line in lines} == {"$p$ = $1$": [[10, 11], [20, 21]],
                                                                     "$p$ = $2$": [[10, 12], [20, 22]]}


def test_a_part_opens_with_its_points_and_is_drawn_only_after_the_merge(gcmap, run):
    part = package.run(POINTS, options=["--part", "1/2", "--device", gcmap.device])
    np.testing.assert_array_equal(part.m_max, (part.p + part.q).values[part.system])
    with pytest.raises(package.InputError, match="gcmap merge"):
        package.plot(part)


def test_the_new_names_mean_nothing_without_their_tables(run):
    result = run({"parameters": {"direction": 0, "point": 0, "kick_at": "direction - 1"}, "initial": {"x": 0},
                  "update": {"x": "point + kick_at"}, "fields": {"m": "mean(x)"}, "run": {"N": 1, "steps": 1},
                  "sweep": {"direction": [0, 1], "point": [0, 1, 2]}})
    axes = panel(result, quantity="kick_at")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("direction", "point")
    assert cells(axes.collections[0], (2, 3)).tolist() == [[-1] * 3, [0] * 3]


def test_the_title_is_plain_text_until_an_option_replaces_it(gcmap, run):
    result = run(SUM | {"title": r"from $1_ to $2 \$ for ε"})
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        package.plot(result, "a.svg")
    assert r">from $1_ to $2 \$ for ε<" in (gcmap.folder / "a.svg").read_text()
    assert title(package.plot(result, title="other")) == "other" and not package.plot(result, title="").texts
