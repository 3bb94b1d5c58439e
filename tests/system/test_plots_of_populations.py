"""The Python package with [populations] and [matrices], and the snapshots of a ring along a swept axis."""
import os
import tomllib

import h5py
import numpy as np
import pytest
import xarray as xr

import gcmap as package
from plot_helpers import cells, close_figures, made_up, panel, text  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

# A = population + v t, and m is its mean over the populations.
DRIFT = {"parameters": {"v": 1}, "populations": {"count": 3}, "initial": {"x": "population"},
         "fields": {"A": "mean(x, by=population)"}, "observe": {"m": "mean(x)"}, "update": {"x": "x + v"},
         "run": {"N": 60, "steps": 10}}
STEPS = np.arange(11)
SPEEDS = np.array([1.0, 2.0, 4.0])


@pytest.fixture
def run(gcmap, monkeypatch):
    gcmap.enter(monkeypatch)
    return lambda overrides=None, study=DRIFT, output=None: package.run(
        study, overrides, output=output, options=["--device", gcmap.device, "--threads", 1, "--quiet"])


def heights(axes):
    return np.array([line.get_ydata() for line in axes.lines])


def legend(axes):
    return [entry.get_text() for entry in axes.get_legend().get_texts()]


def test_an_unfinished_result_masks_the_same_times_of_every_population(run):
    run({"sweep.v": SPEEDS}, output="a.h5").close()
    committed = np.array([10, 4, -1])
    with h5py.File("a.h5", "r+") as file:
        file.attrs["complete"], file["committed_t"][:] = 0, committed
    expected = np.arange(3)[:, None] + np.outer(SPEEDS, STEPS)[:, None]
    expected = np.where(STEPS <= committed[:, None, None], expected, np.nan)
    with package.open("a.h5") as result:
        for key in [slice(None), 1, (1, 2), (1, 2, 4), (1, 2, 5), np.s_[:, 1], np.s_[:, :, 5], np.s_[1:, ::2, 3::2]]:
            np.testing.assert_array_equal(result.A[key], expected[key])
        np.testing.assert_array_equal(result.A_max, [[10, 11, 12], [np.nan] * 3, [np.nan] * 3])
        np.testing.assert_array_equal(heights(panel(result, at="v=2")), expected[1, :, :5])


@pytest.mark.parametrize("count, form, files", [(3, np.ndarray.tolist, 1), (20, np.array, 2),
                                                (3, lambda W: xr.DataArray(W.T, dims=("column", "row")), 1)])
def test_a_matrix_may_be_an_array_and_a_large_one_is_kept_in_a_file(run, count, form, files):
    W = np.random.default_rng(0).uniform(size=(count, count))
    study = DRIFT | {"matrices": {"W": "1"}, "update": {"x": "couple(W, A)"}, "run": {"N": 60, "steps": 1}}
    with run({"populations.count": count, "matrices.W": form(W)}, study, "a.h5") as result:
        assert len(os.listdir()) == files
        for each in result, run(study=tomllib.loads(result.attrs["input"])):
            np.testing.assert_allclose(each.A[:, 1], W @ np.arange(count), rtol=1e-13)


def test_sizes_may_be_an_array_and_rows_may_hold_formulas(run):
    result = run(study=DRIFT | {"populations": {"sizes": np.array([1, 3])}, "update": {"x": "couple(W, A)"},
                                "matrices": {"W": [[0, "1/4"], np.array([0, 2])]}})
    assert result.m[0] == 0.75 and result.A[:, 1].values.tolist() == [0.25, 2]


@pytest.mark.parametrize("W, message", [(np.ones(3), "a row and a column for each population"),
                                        (np.diag([1, np.inf, 1]), r"W\[1, 1\] is inf"),
                                        (np.ones((20, 20)), r"\(20, 20\).*\(3, 3\)")])
def test_a_wrong_matrix_is_refused_and_leaves_no_file(run, W, message):
    with pytest.raises(package.InputError, match=message):
        run(study=DRIFT | {"matrices": {"W": W}, "update": {"x": "couple(W, A)"}}, output="a.h5")
    assert os.listdir() == []


def test_few_populations_are_lines_in_a_panel_of_their_own(run):
    series, mean, statistic = package.plot(run(), quantity="A,m,A_max").axes
    np.testing.assert_array_equal(heights(series), np.arange(3)[:, None] + STEPS)
    assert legend(series) == [f"population = ${k}$" for k in range(3)]
    np.testing.assert_allclose(heights(mean), [1 + STEPS])
    np.testing.assert_array_equal(statistic.lines[0].get_xydata(), [[0, 10], [1, 11], [2, 12]])


def test_many_populations_of_a_flow_are_an_image_against_time(run):
    study = {name: table for name, table in DRIFT.items() if name != "update"} | {"flow": {"x": "v"}}
    axes = panel(run({"populations.count": 12, "run.dt": 0.5, "run.replicas": 2}, study), reduce="max")
    np.testing.assert_allclose(cells(axes.collections[0], (11, 12)), 0.5 * STEPS[:, None] + np.arange(12))
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_xlim()) == ("time", "population", (-0.25, 5.25))


def test_a_diverged_system_is_drawn_up_to_the_growth_of_any_population():
    values = np.array([[1, 1, 1, 1, 1, 1.0], [2, 2, 2, 2, 1e50, 1e200]])
    result = made_up(coords={"population": [0, 1], "t": np.arange(6)}, diverged_at=6, A=(["population", "t"], values))
    np.testing.assert_array_equal(heights(panel(result)), values[:, :4])


def test_a_statistic_against_a_swept_axis_has_a_line_or_a_row_for_each_population(run):
    sweep = {"sweep.v": SPEEDS, "run.replicas": 2}
    expected = STEPS.var() * SPEEDS**2
    bifurcation, curve = package.plot(run(sweep)).axes
    assert "populations 0 to 2 together" in bifurcation.get_title() and len(legend(curve)) == 3
    np.testing.assert_allclose(heights(curve), [expected] * 3)
    many = run(sweep | {"populations.count": 12})
    expected = 10 * SPEEDS[:, None] + np.arange(12)
    np.testing.assert_array_equal(cells(panel(many, quantity="A_max").collections[0], (3, 12)), expected)
    np.testing.assert_array_equal(heights(panel(many, quantity="A_max", at="population=7")), [expected[:, 7]])
    np.testing.assert_array_equal(heights(panel(many, kind="populations", quantity="A_max")), expected)


@pytest.mark.parametrize("count, kind", [(3, "hysteresis"), (12, "phase")])
def test_a_chain_shows_its_populations(run, count, kind):
    result = run({"populations.count": count, "sweep.v": SPEEDS, "continuation.along": "v"})
    axes = panel(result, quantity="A_max")
    drawn = heights(axes).T if kind == "hysteresis" else cells(axes.collections[0], (3, count))
    np.testing.assert_array_equal(drawn, 10 * SPEEDS.cumsum()[:, None] + np.arange(count))


def test_a_kind_without_room_shows_one_population_and_says_how_to_choose(run):
    result = run()
    first, chosen = (panel(result, kind="return-map", at=at) for at in (None, "population=2"))
    np.testing.assert_array_equal(heights(first), [STEPS[1:]])
    np.testing.assert_array_equal(heights(chosen), [2 + STEPS[1:]])
    assert "population = $0$" in text(first.figure) and "--at population=K" in text(first.figure)
    assert "population = $2$" in text(chosen.figure) and "--at" not in text(chosen.figure)
    with pytest.raises(package.InputError, match="runs from 0 to 2"):
        package.plot(result, at="population=3")
    with pytest.raises(package.InputError, match="population is not an axis of m"):
        package.plot(result, kind="series", quantity="m", at="population=1")


def test_a_swept_parameter_called_population_is_an_axis_like_any_other():
    values = np.outer(SPEEDS, STEPS)
    result = made_up({"population": SPEEDS}, {"t": STEPS}, A=(["t"], values), A_max=([], values[:, -1]))
    series, curve = package.plot(result, kind="series,curve").axes
    np.testing.assert_array_equal(heights(series), values[:1])
    np.testing.assert_array_equal(curve.lines[0].get_xydata().T, [SPEEDS, values[:, -1]])
    assert series.get_title() == "population = $1$" and len(package.plot(result).axes) == 1
    with pytest.raises(package.InputError, match="--kind populations needs"):
        package.plot(result, kind="populations")


def test_snapshots_have_a_panel_for_each_value_on_one_scale():
    states = np.arange(24.0).reshape(3, 2, 4)
    result = made_up({"eps": [0.4, 0.3, 0.1]}, {"t_trajectory": [0, 1], "i": np.arange(4)},
                     x=(["t_trajectory", "i"], states))
    panels = package.plot(result, kind="snapshots").axes
    np.testing.assert_array_equal([heights(axes)[0] for axes in panels], states[:, -1])
    assert [axes.get_title() for axes in panels] == [rf"$\varepsilon$ = ${eps}$" for eps in (0.4, 0.3, 0.1)]
    ((bottom, top),) = {axes.get_ylim() for axes in panels}
    assert bottom < 4 and top > 23
