"""The plots of records in time and of Lyapunov vectors, log time axes, and the fits against N."""
import tracemalloc

import h5py
import numpy as np
import pytest

import gcmap as package
from gcmap.plots import blocks
from gcmap.plots.fits import fit
from plot_helpers import cells, close_figures, made_up, panel  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

SIZES = np.geomspace(1e2, 1e8, 13).round().astype(int)


def densities(counts, sweep=None, diverged_at=-1):
    times, bins = np.shape(counts)[-2:]
    return made_up(sweep, {"t_x_histogram": 10 * np.arange(times), "x_bin": (np.arange(bins) + 0.5) / bins},
                   diverged_at, x_histogram_series=(["t_x_histogram", "x_bin"], counts))


def finite_time(values, name="lyapunov_series"):
    times, count = values.shape
    return made_up(coords={"t_lyapunov": 5 * np.arange(1, times + 1), "exponent": np.arange(count)},
                   lyapunov=(["exponent"], values.mean(axis=0)), **{name: (["t_lyapunov", "exponent"], values)})


def test_each_column_of_the_density_is_normalised():
    mesh = panel(densities([[1, 3], [8, 0], [-1, -1]])).collections[0]
    np.testing.assert_array_equal(cells(mesh, (3, 2)), [[0.5, 1.5], [2, 0], [np.nan, np.nan]])
    assert mesh.get_coordinates()[0, :, 0].tolist() == [-5, 5, 15, 25]
    assert mesh.get_coordinates()[:, 0, 1].tolist() == [0, 0.5, 1]


def test_the_densities_of_the_replicas_that_did_not_diverge_are_reduced():
    result = densities([[[1, 0]] * 2, [[50, 50]] * 2, [[0, 9]] * 2], {"replica": [0, 1, 2]}, [-1, -1, 15])
    np.testing.assert_array_equal(cells(panel(result, reduce="mean").collections[0], (2, 2)), [[1.5, 0.5]] * 2)


def test_a_peak_in_one_of_many_bins_is_kept():
    counts = np.zeros((2, 10_001), int)
    counts[:, 7778] = 5
    mesh = panel(densities(counts)).collections[0]
    edges = np.asarray(mesh.get_coordinates()[:, 0, 1])
    shares = cells(mesh, (2, len(edges) - 1))[0] * np.diff(edges)
    assert len(edges) < 1000 and shares[np.searchsorted(edges, 0.7778) - 1] == pytest.approx(1)


def test_one_time_of_the_density_is_a_histogram():
    axes = panel(densities([[1, 3], [8, 0]]), at="t=9")
    assert axes.patches[0].get_data().values.tolist() == [2, 0]
    assert axes.figure.canvas.figure.texts[0].get_text() == "$t$ = $10$"


def test_cluster_sizes_are_stacked_up_to_a_divergence():
    sizes = np.array([[[5, 3], [8, 0]], [[4, 4], [7, 1]], [[-1, -1]] * 2])
    result = made_up(coords={"t_clusters": [0, 2, 4], "tolerance": [1e-8, 1e-4], "cluster": [0, 1]}, diverged_at=3,
                     cluster_sizes_series=(["t_clusters", "tolerance", "cluster"], sizes),
                     clusters_series=(["t_clusters", "tolerance"], [[2, 1], [2, 2], [-1, -1]]))
    counts, stacked, _ = package.plot(result, kind="clusters,cluster-sizes").axes
    assert [line.get_ydata().tolist() for line in counts.lines] == [[2, 2], [1, 2]]
    assert [stairs.get_data().values.tolist() for stairs in stacked.patches] == [[8, 8], [5, 4]]
    assert (counts.get_title(), stacked.get_title()) == ("", "tolerance = $10^{-8}$")
    assert panel(result, kind="cluster-sizes", at="tolerance=1e-4").patches[1].get_data().values.tolist() == [8, 7]


def test_few_exponents_are_lines_and_many_an_image():
    values = np.arange(60.0).reshape(10, 6)
    np.testing.assert_array_equal(cells(panel(finite_time(values)).collections[0], (10, 6)), values)
    lines = panel(finite_time(values), at="exponent=1:3").lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], values.T[1:4])
    axes = panel(finite_time(values), kind="histogram", at="exponent=2")
    assert axes.patches[0].get_data().edges[[0, -1]].tolist() == [2, 56] and r"\lambda_{3}" in axes.get_xlabel()


def test_localisation_against_the_exponent_is_its_time_mean(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 7)
    values = np.random.default_rng(0).uniform(size=(10, 3))
    line = panel(finite_time(values, "localisation"), kind="lyapunov", quantity="localisation").lines[0]
    np.testing.assert_allclose(line.get_data(), [[1, 2, 3], values.mean(axis=0)])


def test_a_field_may_be_called_localisation():
    result = made_up(coords={"t": np.arange(9)}, localisation=(["t"], np.arange(9.0)))
    assert [axes.get_ylabel() for axes in package.plot(result).axes] == ["localisation"]


def test_a_record_on_any_time_axis_is_a_series():
    result = made_up(coords={"t_crowding": [0, 5, 10]}, crowding_series=(["t_crowding"], [1.0, 2, 4]))
    np.testing.assert_array_equal(panel(result).lines[0].get_data(), [[0, 5, 10], [1, 2, 4]])


def test_a_long_vector_keeps_the_map_on_which_it_is_localised():
    vector = np.full((1, 100_000), 1e-4)
    vector[0, 54_321] = -1
    result = made_up(coords={"exponent": [0], "map": np.arange(100_000)}, x_vector=(["exponent", "map"], vector))
    for scale, peak in ("linear", -1), ("log", 1):
        maps, components = panel(result, kind="vectors", scale=scale).lines[0].get_data()
        assert components[np.searchsorted(maps, 54_321, "right") - 1] == peak and len(maps) < 1000


@pytest.mark.parametrize("times, scale, edges", [
    ([1, 10, 100, 1000], "log", 10 ** np.arange(-0.5, 4)),
    ([0, 2, 20, 200], "symlog", [-1, 1, 2 * 10**0.5, 20 * 10**0.5, 200 * 10**0.5]),
    ([100, 102, 110, 150], "linear", [99, 101, 106, 130, 170])])
def test_the_time_axis_suits_the_times(times, scale, edges):
    result = made_up(coords={"t": times, "t_trajectory": times, "i": [0, 1]}, A=(["t"], np.arange(4.0)),
                     x=(["t_trajectory", "i"], np.ones((4, 2))))
    series, spacetime, _ = package.plot(result).axes
    assert series.get_xscale() == spacetime.get_xscale() == scale and series.get_xlim()[0] <= times[0]
    np.testing.assert_allclose(spacetime.collections[0].get_coordinates()[0, :, 0], edges)


def test_uneven_records_have_no_spectrum_or_return_map():
    times = np.unique(np.geomspace(1, 1e6, 200).astype(int))
    result = made_up(coords={"t": times}, A=(["t"], 1 / times))
    assert len(package.plot(result).axes) == 1
    for kind in ("spectrum", "return-map"):
        with pytest.raises(package.InputError, match="needs evenly spaced records, and those of A are not"):
            package.plot(result, kind=kind)


def test_memory_does_not_grow_with_the_records_or_the_maps(tmp_path, monkeypatch):
    length = 2_000_000
    with h5py.File(tmp_path / "long.h5", "w") as file:
        file.attrs["complete"], file["committed_t"], file["diverged_at"] = 1, length, -1
        for axis, size in {"t_lyapunov": length, "map": length, "exponent": 2}.items():
            file[axis] = np.arange(size)
            file[axis].make_scale()
        for name, axes in {"lyapunov_series": ("t_lyapunov", "exponent"), "x_vector": ("exponent", "map")}.items():
            dataset = file.create_dataset(name, [len(file[axis]) for axis in axes], float, fillvalue=1)
            for dimension, axis in zip(dataset.dims, axes):
                dimension.attach_scale(file[axis])
    monkeypatch.setattr(blocks, "BLOCK", 1 << 16)
    tracemalloc.start()
    package.plot(tmp_path / "long.h5", kind="finite-time,vectors")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * length / 2


def test_a_real_sweep_with_padded_diverged_and_unfinished_systems(gcmap):
    gcmap.write("study.toml", """
        model = "logistic"
        run = { steps = 40 }
        sweep = { N = [3, 8], a = [1.9, 3] }
        series = { at = [0, 1, 3, 10, 30] }
        histogram = { x = { from = -1, to = 1, bins = 4, every = 10 } }
        clusters = { tolerances = [1e-6], every = 10 }
        lyapunov = { count = "all", interval = 10, vectors = true }""")
    result = gcmap.run("study.toml", output="a.h5").sel(N=3, a=1.9)
    path = gcmap.folder / "a.h5"
    panels = {axes.get_ylabel(): axes for axes in package.plot(path, at="N=3,a=1.9").axes}
    assert {"$x$", "number of clusters", "cluster sizes, stacked", "mean localisation $Y_k$"} < set(panels)
    np.testing.assert_array_equal([line.get_ydata() for line in panels["finite-time exponent"].lines],
                                  result.lyapunov_series.T[:3])
    np.testing.assert_array_equal([line.get_ydata() for line in panels[r"$\delta$$x$ of the vectors"].lines],
                                  result.x_vector[:3, :3])
    assert panel(path, kind="clusters", at="N=8,a=3").lines[0].get_ydata().min() > 0
    with h5py.File(path, "r+") as file:
        file.attrs["complete"], file["committed_t"][0, 0] = 0, 25
    assert panel(path, kind="clusters").lines[0].get_xdata().tolist() == [0, 10, 20]
    with pytest.raises(package.InputError, match="x_vector has no values"):
        package.plot(path, kind="vectors")


@pytest.mark.parametrize("law, values, parameters", [
    ("log", 0.4 - 0.03 / np.log(SIZES), [0.4, -0.03]), ("power", 0.4 + 2 * SIZES**-0.37, [0.4, 2, 0.37]),
    ("power", 5e-3 + 70 / SIZES, [5e-3, 70, 1])])
def test_a_fit_finds_an_exact_law(law, values, parameters):
    found = fit(law, SIZES, np.where(SIZES == 1000, np.nan, values), np.full(13, 1e-4))
    np.testing.assert_allclose(found.parameters, parameters, rtol=1e-6)
    assert found.chi_square < 1e-6 and found.degrees_of_freedom == 12 - len(parameters)


@pytest.mark.parametrize("law, exact", [("log", 1 / np.log(SIZES)), ("power", SIZES**-0.3)])
def test_the_errors_of_a_fit_equal_the_scatter_of_repeated_fits(law, exact):
    errors, random = np.linspace(1e-3, 3e-3, 13), np.random.default_rng(0)
    found = [fit(law, SIZES, random.normal(exact, errors), errors) for _ in range(60)]
    np.testing.assert_allclose(np.std([each.parameters for each in found], axis=0), found[0].errors, rtol=0.3)
    assert np.mean([each.chi_square / each.degrees_of_freedom for each in found]) == pytest.approx(1, abs=0.2)


def test_the_panel_draws_the_errors_and_the_fits():
    values = 0.4 + 0.02 * SIZES**-0.5
    result = made_up({"N": SIZES[::-1]}, A_mean=((), values[::-1]), A_error=((), np.linspace(2e-5, 1e-5, 13)))
    axes = panel(result, quantity="A_mean", fit="log,power")
    np.testing.assert_allclose(axes.collections[0].get_segments()[0], [[100, 0.40199], [100, 0.40201]])
    sizes, fitted = axes.lines[2].get_data()
    np.testing.assert_allclose(fitted, 0.4 + 0.02 * sizes**-0.5)
    assert r"$\gamma$ = $0.5000 \pm" in axes.lines[2].get_label() and "/$11$" in axes.lines[1].get_label()
    assert "unweighted" in panel(result.drop_vars("A_error"), fit="log").lines[1].get_label()
    assert "no best fit" in panel(result.assign(A_mean=np.log(result.N)), quantity="A_mean",
                                  fit="power").lines[1].get_label()


def test_the_error_of_a_mean_over_replicas_comes_from_their_scatter():
    result = made_up({"N": [10, 100], "replica": [0, 1, 2]}, A_mean=((), [[1, 3, np.nan], [1, 2, 3]]))
    bars = np.array(panel(result).collections[0].get_segments())[..., 1]
    np.testing.assert_allclose(bars, [[1, 3], [2 - 3**-0.5, 2 + 3**-0.5]])


@pytest.mark.parametrize("options, message", [
    ({"fit": "cubic"}, "no fit 'cubic'; choose from: log, power"),
    ({"fit": "power", "at": "N=:1000"}, "needs values at 4 or more N, and there are 3"),
    ({"fit": "log", "kind": "curve"}, "--fit log cannot be applied")])
def test_a_fit_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(package.InputError, match=message):
        package.plot(made_up({"N": SIZES}, A_var=((), 1 / SIZES)), **options)
