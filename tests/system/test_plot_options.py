"""Every kind of picture applies each option or refuses it, and its labels say what was drawn."""
import h5py
import matplotlib
import numpy as np
import pytest
from matplotlib.colors import LogNorm

import gcmap as package
from gcmap.plots import blocks
from gcmap.plots.kinds import KINDS
from plot_helpers import cells, close_figures, made_up, one_series, panel, text  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

REDUCTIONS = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "std": np.std}
# The other kinds need [continuation], [stop] or [points], and are tested with those tables.
KINDS_OF_GRIDS = [kind for kind in KINDS if kind not in ("hysteresis", "lifetime", "survival", "scatter")]


def everything(sweep, diverged_at=-1, sign=1, in_time=False):
    """Random values for every kind of picture, all of one sign."""
    coords = {"t": np.arange(40), "t_trajectory": np.arange(30, 40), "i": np.arange(3), "map": np.arange(5),
              "exponent": np.arange(4), "tolerance": [1e-8, 1e-4], "cluster": np.arange(2), "x_bin": [0.25, 0.75],
              **({"population": np.arange(3)} if in_time else {}),
              **{time: np.arange(30, 40) for time in ("t_x_histogram", "t_clusters", "t_lyapunov") if in_time}}
    axes = {"A": ["t"], "x": ["t_trajectory", "i"], "x_average": ["map"], "A_mean": [], "A_var": [],
            "lyapunov": ["exponent"], "lyapunov_error": ["exponent"], "clusters": ["tolerance"]}
    if in_time:
        axes |= {"x_histogram_series": ["t_x_histogram", "x_bin"], "clusters_series": ["t_clusters", "tolerance"],
                 "cluster_sizes_series": ["t_clusters", "tolerance", "cluster"], "x_vector": ["exponent", "map"],
                 "lyapunov_series": ["t_lyapunov", "exponent"], "localisation": ["t_lyapunov", "exponent"],
                 "B_mean": ["population"]}
    random = np.random.default_rng(0)
    return made_up(sweep, coords, diverged_at, **{
        name: (own, sign * random.uniform(1, 9, [len((sweep | coords)[axis]) for axis in (*sweep, *own)]))
        for name, own in axes.items()})


GRID = everything({"N": [10, 100], "a": [1.0, 2.0], "replica": [0, 1, 2]})
ONE = everything({})
REPLICAS = everything({"replica": [0, 1, 2, 3]}, diverged_at=[-1, 35, -1, -1])


def drawn(axes):
    """The numbers that a panel shows."""
    return np.concatenate([np.ma.filled(values, np.nan).ravel() for values in (
        *(line.get_ydata() for line in axes.lines), *(mesh.get_array() for mesh in axes.collections),
        *(stairs.get_data().values for stairs in axes.patches)) if values is not None])


@pytest.mark.parametrize("kind", KINDS_OF_GRIDS)
def test_every_kind_applies_the_reduction_and_the_scale(kind):
    """The maximum over two equal replicas and one without values must give the same plot as one of the two alone."""
    grid = everything({"N": [10, 100], "a": [1.0, 2.0], "replica": [0, 1, 2]}, in_time=True)
    doubled = grid.isel(replica=[1, 1, 1]).assign_coords(replica=[0, 1, 2])
    doubled = doubled.assign({name: array.where(array.replica > 0) for name, array in doubled.items()
                              if array.dtype.kind == "f"}).drop_vars("lyapunov_error")
    reduced = panel(doubled, kind=kind, reduce="max", scale="log")
    single = panel(doubled, kind=kind, at={"replica": 1}, scale="log")
    np.testing.assert_allclose(drawn(reduced), drawn(single))
    assert "max of 2 replicas" in text(reduced.figure) and "replica = " not in text(reduced.figure)
    linear = panel(doubled, kind=kind, reduce="max", scale="linear")
    if kind in ("spacetime", "phase", "density"):
        assert [isinstance(axes.collections[0].norm, LogNorm) for axes in (reduced, linear)] == [True, False]
    else:
        assert [axes.get_yscale() for axes in (reduced, linear)] == ["log", "linear"]


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_records_are_reduced_over_the_replicas_that_did_not_diverge(reduce, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 64)
    A, x = (REDUCTIONS[reduce](REPLICAS[name].values[[0, 2, 3]], axis=0) for name in ("A", "x"))
    figure = package.plot(REPLICAS, kind="series,spacetime,return-map,profile", reduce=reduce)
    series, spacetime, return_map, profile = (axes for axes in figure.axes if axes.get_xlabel())
    np.testing.assert_allclose(series.lines[0].get_ydata(), A)
    np.testing.assert_allclose(cells(spacetime.collections[0], x.shape), x)
    np.testing.assert_allclose(return_map.lines[0].get_data(), [A[:-1], A[1:]])
    np.testing.assert_allclose(profile.lines[0].get_ydata(), x[-1])
    assert text(figure).count(f"({reduce} of 3 replicas)") == 4


def test_spectra_and_densities_are_reduced_and_not_the_series():
    """The two replicas have the mean 0 at every step."""
    sine = np.sin(2 * np.pi * np.arange(64) / 8)
    result = made_up({"replica": [0, 1]}, {"t": np.arange(64)}, A=(["t"], [sine, -sine]),
                     B=(["t"], [np.full(64, -1.0), np.full(64, 1.0)]))
    axes = panel(result, kind="spectrum", reduce="mean")
    assert axes.lines[0].get_ydata().sum() / 64 == pytest.approx(1 / 2)
    assert axes.get_title() == "1 Hann window of 64 records"
    for reduce, share in [("mean", 0.5), ("max", 1), ("min", 0)]:
        density, edges, _ = panel(result, kind="histogram", quantity="B", reduce=reduce).patches[0].get_data()
        np.testing.assert_allclose(density * np.diff(edges), [share] + [0] * 8 + [share])


@pytest.mark.parametrize("reduce, values", [(None, [1, 10, 100]), ("max", [1, 10, 100]), ("min", [10])])
def test_a_logarithmic_bifurcation_diagram_shows_the_values_of_any_or_of_every_replica(reduce, values):
    result = made_up({"a": [1.0, 2.0], "replica": [0, 1]}, {"t": [0, 1]}, A=(["t"], [[[1.0, 10], [10, 100]]] * 2))
    mesh = panel(result, reduce=reduce, scale="log").collections[0]
    borders = np.asarray(mesh.get_coordinates()[:, 0, 1])
    np.testing.assert_allclose(borders[1:] / borders[:-1], borders[1] / borders[0])
    visited = np.flatnonzero(cells(mesh, (2, len(borders) - 1))[0] > 0)
    np.testing.assert_allclose(borders[visited], values, rtol=0.02)


def test_the_histogram_of_a_statistic_marks_the_reduction():
    result = made_up({"replica": np.arange(4)}, A_var=((), [1, 2, np.nan, 9]))
    axes = panel(result, reduce="median")
    assert (axes.get_title(), axes.lines[0].get_xdata()[0]) == ("median of 3 replicas: $2$", 2)


def test_the_label_of_a_reduction_over_one_replica_says_so():
    assert panel(ONE, kind="series", reduce="max").get_ylabel() == "$A$\n(max of 1 replica)"
    assert panel(ONE, kind="series").get_ylabel() == "$A$"


@pytest.mark.parametrize("kind", sorted(set(KINDS_OF_GRIDS) - {"histogram", "spectrum", "density", "vectors"}))
def test_a_log_scale_is_refused_where_no_value_is_positive(kind):
    result = everything({"N": [10, 100], "a": [1.0, 2.0]}, sign=-1, in_time=True).drop_vars("clusters")
    result = result.assign({name: 0 * result[name] for name in ("clusters_series", "cluster_sizes_series")})
    with pytest.raises(package.InputError, match="no value is positive.*--scale linear"):
        package.plot(result, kind=kind, scale="log")


def test_a_long_series_keeps_its_small_values_on_a_log_scale():
    low, high = panel(one_series(np.tile([-1, 1e-3, 1], 7000)), kind="series", scale="log").get_ylim()
    assert 1e-4 < low < 1e-3 and high >= 1


def test_a_panel_says_what_a_log_scale_cannot_show():
    result = ONE.assign(A=ONE.A - 5, lyapunov=-ONE.lyapunov)
    series, lyapunov = package.plot(result, kind="series,lyapunov", scale="log").axes
    assert (series.get_yscale(), series.get_title()) == ("log", r"values $\leq 0$ lie below the scale")
    assert (lyapunov.get_yscale(), lyapunov.get_title()) == ("linear", "linear scale: no value is positive")


@pytest.mark.parametrize("result, options, message", [
    (ONE, {"reduce": "std"}, "needs several replicas.*run.replicas"),
    (GRID, {"reduce": "std", "at": "replica=1"}, "needs several replicas.*widen --at replica"),
    (GRID, {"at": "t=10:20", "quantity": "A_var"}, "t is not an axis of A_var; .*choose from: .*A"),
    (GRID, {"at": "t=10:20", "kind": "phase"}, "t is not an axis of clusters"),
    (GRID, {"at": "i=1", "kind": "series", "quantity": "A"}, "i is not an axis of A; .*choose from: x"),
    (GRID, {"at": "tolerance=1e-4", "kind": "spectrum"}, "tolerance is not an axis of A"),
    (GRID, {"at": "exponent=1", "quantity": "A_mean"}, "exponent is not an axis of A_mean"),
    (GRID, {"at": "a=1", "kind": "phase"}, "needs two swept axes, so --at leaves nothing"),
    (ONE, {"at": "t=35", "kind": "spacetime"}, "--at leaves nothing"),
    (one_series(np.arange(9.0)), {"at": "t=3"}, "--at leaves single numbers"),
    (ONE, {"kind": "series", "quantity": "lyapunov"}, "it needs --kind lyapunov"),
    (GRID, {"quantity": "diverged_at"}, "no system diverged"),
    (ONE, {"kind": "series", "title": r"$\nonsense$"}, "between dollar signs"),
    (ONE.isel(t=[0, 1, 3]), {"kind": "return-map"}, "evenly spaced"),
    (ONE.A, {}, "pick datasets with quantity"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_no_panel_can_apply_is_refused_with_the_cause(result, options, message):
    with pytest.raises(package.InputError, match=message):
        package.plot(result, **options)


def test_labels_count_the_replicas_that_have_a_value():
    diverged_at = np.array([[3, 5, -1, -1, -1], [-1, 2, -1, 4, -1]])
    result = made_up({"a": [1.0, 2.0], "replica": np.arange(5)}, None, diverged_at,
                     A_var=((), np.where(diverged_at < 0, 1.0, np.nan)), A_error=((), [[np.nan] * 4 + [1], [1] * 5]))
    axes = panel(result, quantity="diverged_at")
    assert axes.lines[0].get_ydata().tolist() == [4, 3] and axes.get_ylabel().endswith("(mean of 2 replicas)")
    assert panel(result, quantity="A_error").get_ylabel().endswith("(mean of 1 to 5 replicas)")
    assert panel(result, quantity="diverged_at", at="a=1").get_ylabel() == "probability density\n(2 replicas)"
    assert [line.get_label() for line in panel(result, quantity="A_var,diverged_at").lines] == [
        "Var $A$ (mean of 3 replicas)", "diverged_at (mean of 2 replicas)"]


def test_unfinished_replicas_count_as_far_as_they_are_written(tmp_path):
    values = np.arange(12.0).reshape(3, 4)
    result = made_up({"replica": [0, 1, 2]}, {"t": np.arange(4)}, A=(["t"], values))
    result.to_netcdf(tmp_path / "a.h5", engine="h5netcdf")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.attrs["complete"], file.attrs["last_t"], file["committed_t"][:] = 0, 3, [0, 2, -1]
    figure = package.plot(tmp_path / "a.h5", kind="series", reduce="mean")
    assert figure.axes[0].lines[0].get_ydata().tolist() == [2, 5, 6]
    assert "(mean of 1 to 2 replicas)" in text(figure) and "unfinished" in text(figure)


def test_each_panel_names_only_the_axes_that_its_quantity_has():
    figure = package.plot(ONE, kind="series,spectrum,lyapunov", quantity="x", at="t=30:39,i=1")
    titles = [axes.get_title().splitlines()[0] for axes in figure.axes]
    assert titles == ["$i$ = $1$,  $t$ = $30$ to $39$"] * 2 + ["whole run"]
    axes = panel(GRID, kind="curve", quantity="A_var,clusters", at="a=1,tolerance=1e-4")
    assert "tolerance = $0.0001$" in text(axes.figure)


def test_selected_exponents_keep_their_numbers():
    axes = panel(ONE, kind="lyapunov", at="exponent=2:3")
    np.testing.assert_array_equal(axes.lines[0].get_data(), [[3, 4], ONE.lyapunov[2:]])
    axes = panel(GRID, kind="curve", at="a=1,exponent=2")
    np.testing.assert_allclose(axes.lines[0].get_ydata(), GRID.lyapunov.values[:, 0, :, 2].mean(axis=1))
    assert r"\lambda_{3}" in panel(GRID, kind="curve", quantity="lyapunov_error", at="exponent=2").get_ylabel()


def test_a_range_of_maps_applies_to_their_averages():
    axes = panel(ONE, quantity="x_average", at="i=1:2")
    np.testing.assert_array_equal(axes.lines[0].get_data(), [[1, 2], ONE.x_average[1:3]])


def test_every_quantity_gets_a_panel():
    labels = [axes.get_ylabel() for axes in package.plot(ONE, quantity="A,x_average,lyapunov").axes]
    assert labels == ["$A$", "time average of $x$", r"Lyapunov exponent $\lambda_k$"]


def test_one_quantity_does_not_hide_another():
    result = made_up({"a": [1.0, 2.0]}, A_var=((), [1e-4, 1]), A_mean=((), [-1.0, -2]))
    axes = panel(result, quantity="A_var,A_mean,diverged_at")
    assert axes.get_ylim()[0] < -2 and axes.get_ylabel() == "Var $A$, time mean of $A$"
    assert axes.get_title() == "no values of diverged_at"


def test_the_lines_of_a_legend_differ_in_look_and_name():
    result = everything({"a": [1.0, 2.0], "b": 1.4011551 + 1e-7 * np.arange(8)})
    lines = panel(result, kind="curve", quantity="A_var,A_mean").lines
    looks = {(matplotlib.colors.to_hex(line.get_color()), line.get_linestyle()) for line in lines}
    assert len(looks) == len({line.get_label() for line in lines}) == 16


def test_a_legend_marks_a_line_without_values():
    result = made_up({"a": [1.0, 2.0], "b": [1.0, 2.0]}, A_var=((), [[1, np.nan], [2, np.nan]]))
    assert [line.get_label() for line in panel(result, kind="curve").lines] == ["$b$ = $1$", "$b$ = $2$ (no values)"]


def test_names_of_the_study_are_not_taken_for_statistics():
    result = made_up({"a_max": [1.0, 2.0], "b": [1.0, 2.0]}, {"t": [0, 1]}, A_var=((), np.ones((2, 2))),
                     x_mean=(["t"], np.arange(8.0).reshape(2, 2, 2))).assign_attrs(input='observe.x_mean = "mean(x)"')
    assert panel(result).get_xlabel() == "a_max"
    assert panel(result, kind="histogram").get_xlabel() == "x_mean"


def test_a_recorded_histogram_names_its_range():
    result = made_up(coords={"x_bin": [0.25]}, x_histogram=(["x_bin"], [7]))
    axes = panel(result.assign_attrs(input="histogram.x = { from = 0, to = 0.5, bins = 1 }"))
    density, edges, _ = axes.patches[0].get_data()
    assert (density.tolist(), edges.tolist(), axes.get_title()) == ([2], [0, 0.5], "of the values from $0$ to $0.5$")


def test_the_colour_bar_shows_that_diverging_values_are_clipped():
    assert panel(REPLICAS, kind="spacetime", at="replica=1").collections[0].colorbar.extend == "both"


def test_dpi_overrides_matplotlibs_settings(tmp_path):
    with matplotlib.rc_context({"savefig.dpi": 20}):
        package.plot(ONE, tmp_path / "a.png", kind="series", dpi=50)
    assert matplotlib.image.imread(tmp_path / "a.png").shape[:2] == (4.8 * 50, 6.4 * 50)


def test_the_command_reduces_a_real_result(gcmap):
    gcmap.write("study.toml", """
        model = "logistic"
        parameters = { a = 2.0, eps = 0 }
        initial = { x = "uniform(-2, 2)" }
        run = { N = 1, steps = 50, replicas = 20 }""")
    result = gcmap.run("study.toml", output="a.h5")
    diverged = int((result.diverged_at >= 0).sum())
    assert 1 < diverged < 19
    for options, expected in [("-k series --reduce mean", f"(mean of {20 - diverged} replicas)"),
                              ("-q diverged_at", f"({diverged} replicas)")]:
        gcmap("plot", "a.h5", "-o", "a.svg", *options.split())
        assert expected in (gcmap.folder / "a.svg").read_text()
