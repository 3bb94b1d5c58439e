"""What the plots show, for made-up results with known answers and for real ones."""
import sys
import tracemalloc

import h5py
import matplotlib
import numpy as np
import pytest

import gcmap as package
from gcmap.__main__ import main
from gcmap.plots import blocks
from plot_helpers import cells, close_figures, made_up, one_series, panel  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def test_the_spectrum_of_a_sine_has_its_frequency_and_variance():
    t = 2 * np.arange(4096)
    frequency, power = panel(one_series(5 + 3 * np.sin(2 * np.pi * t / 16), 2), kind="spectrum").lines[0].get_data()
    assert frequency[power.argmax()] == 1 / 16
    assert power.sum() * frequency[0] == pytest.approx(3**2 / 2)


@pytest.mark.parametrize("records", [33, 101, 256, 383, 500, 1023])
def test_a_short_series_resolves_a_sine(records):
    t = 3 * np.arange(records)
    frequency, power = panel(one_series(5 + 3 * np.sin(2 * np.pi * 0.07 * t), 3), kind="spectrum").lines[0].get_data()
    assert len(frequency) >= min(records // 2, 128)
    assert abs(frequency[power.argmax()] - 0.07) <= frequency[0] / 2
    assert power.sum() * frequency[0] == pytest.approx(3**2 / 2, rel=1e-3)


@pytest.mark.parametrize("records", [8, 100, 101, 5000])
def test_the_spectrum_of_period_two_has_its_variance(records):
    frequency, power = panel(one_series((-1.0) ** np.arange(records)), kind="spectrum").lines[0].get_data()
    assert power.argmax() == len(power) - 1
    assert power.sum() * frequency[0] == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("records", [100, 101])
def test_the_spectrum_of_noise_obeys_parsevals_theorem(records):
    values = np.random.default_rng(1).normal(size=records)
    window = np.sin(np.pi * np.arange(records) / records) ** 2
    tapered = (values - values.mean()) * window
    frequency, power = panel(one_series(values), kind="spectrum").lines[0].get_data()
    assert power.sum() * frequency[0] == pytest.approx(tapered.var() / np.mean(window**2), rel=1e-12)


def test_the_spectrum_leaves_out_windows_with_a_gap(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 600)
    values = np.sin(2 * np.pi * np.arange(1024) / 8)
    values[5] = np.nan
    frequency, power = panel(one_series(values), kind="spectrum").lines[0].get_data()
    assert power.sum() * frequency[0] == pytest.approx(1 / 2)


def test_the_return_map_of_one_map_is_its_parabola():
    x = [0.3]
    for _ in range(200):
        x.append(1 - 2 * x[-1] ** 2)
    now, later = panel(one_series(np.array(x)), kind="return-map").lines[0].get_data()
    np.testing.assert_array_equal(later, 1 - 2 * now**2)


def test_the_histogram_of_a_ramp_is_flat():
    density, edges, _ = panel(one_series(np.linspace(1, 5, 10_000)), kind="histogram").patches[0].get_data()
    assert (edges[0], edges[-1]) == (1, 5)
    np.testing.assert_allclose(density, 1 / 4, rtol=0.02)


def test_a_long_series_keeps_its_spike():
    values = np.zeros(30_001)
    values[12_345] = 7
    t, height = panel(one_series(values), kind="series").collections[0].get_paths()[0].vertices.T
    assert height.max() == 7 and abs(t[height.argmax()] - 12_345) < 20


def test_a_phase_diagram_sorts_its_axes_and_leaves_diverged_replicas_out():
    clusters = np.array([[[1, 3], [4, -1]], [[-1, -1], [5, 7]], [[2, 2], [8, 9]]])
    result = made_up({"a": [3.0, 1.0, 2.0], "eps": [0.1, 0.2], "replica": [0, 1]}, {"tolerance": [1e-8]},
                     np.where(clusters < 0, 5, -1), clusters=(["tolerance"], clusters[..., np.newaxis]))
    values, grey = panel(result).collections
    np.testing.assert_array_equal(cells(values, (3, 2)), [[np.nan, 6], [2, 8.5], [2, 4]])
    assert np.argwhere(cells(grey, (3, 2)) == 1).tolist() == [[0, 0]]
    assert cells(panel(result, reduce="max").collections[0], (3, 2))[0, 1] == 7


def test_further_axes_are_fixed_and_named():
    values = np.arange(1.0, 13).reshape(1, 2, 3, 2)
    result = made_up({"k": [5.0], "a": [1.0, 2.0], "b": [1.0, 2.0, 3.0], "c": [0.1, 0.2]}, A_var=((), values))
    assert package.plot(result).texts[0].get_text() == "$k$ = $5$,  $c$ = $0.1$"
    np.testing.assert_array_equal(cells(panel(result).collections[0], (2, 3)), values[0, :, :, 0])
    np.testing.assert_array_equal(cells(panel(result, at={"a": 1.9}).collections[0], (3, 2)), values[0, 1])
    np.testing.assert_array_equal(panel(result, at={"a": 1, "c": 0.2}).lines[0].get_ydata(), values[0, 0, :, 1])


def test_a_sweep_over_n_is_drawn_beside_one_over_n():
    axes = panel(made_up({"N": [10, 100, 1000]}, A_mean=((), [1.0] * 3), A_var=((), [0.5] * 3)))
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_ylabel()) == ("log", "log", "Var $A$")
    sizes, guide = axes.lines[1].get_data()
    assert sizes[0] * guide[0] == pytest.approx(sizes[1] * guide[1])


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    records = 4_000_000
    with h5py.File(tmp_path / "long.h5", "w") as file:
        file.attrs["complete"], file["committed_t"], file["diverged_at"] = 1, records, -1
        file["t"], file["A"] = np.arange(records), np.sin(np.arange(records))
        file["t"].make_scale()
        file["A"].dims[0].attach_scale(file["t"])
    monkeypatch.setattr(blocks, "BLOCK", 1 << 16)
    tracemalloc.start()
    package.plot(tmp_path / "long.h5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * records / 2


@pytest.mark.parametrize("options, message", [
    ("--kind spectrom", "no kind 'spectrom'; choose from: series, return-map, spectrum, histogram"),
    ("--kind phase", "nothing for a phase picture; choose from: series"),
    ("--quantity B", "no 'B'; choose from: A"),
    ("--at a=1", "no axis 'a'; choose from: t"),
    ("--at t=500", "from 0 to 99"),
    ("--at t=0:2 --kind spectrum", "needs 8 records of A, and there are 3"),
    ("--at t=1,5", "not of the form"),
    ("--at t=0:50:2", "not of the form"),
    ("--at t=nan:5", "not of the form"),
    ("--at t=0:9 --at t=20:29", "names t twice"),
    ("-o picture.h5", "png"),
    ("-o missing/picture.png", "no folder missing"),
    ("--dpi 0", "between 20 and 1200"),
])
def test_a_bad_option_exits_with_2_and_the_choices(options, message, tmp_path, monkeypatch, capsys):
    one_series(np.arange(100.0)).to_netcdf(tmp_path / "a.h5", engine="h5netcdf")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gcmap", "plot", "a.h5", *options.split()])
    with pytest.raises(SystemExit) as stop:
        sys.exit(main())
    assert stop.value.code == 2 and message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


@pytest.mark.parametrize("at", ["a=\N{MINUS SIGN}1, t=10:19", ["a=-1", "t=10:19"], {"a": "-1", "t": "10:19"}])
def test_plot_accepts_the_command_line_syntax(at):
    values = np.arange(200.0).reshape(2, 100)
    result = made_up({"a": [1.0, -1.0]}, {"t": np.arange(100)}, A=(["t"], values), B=(["t"], -values))
    series, first, second = package.plot(result, kind="series, return-map", quantity=["B,A"], at=at, dpi="40").axes
    assert [line.get_ydata()[0] for line in series.lines] == [-110, 110]
    assert first.lines[0].get_xdata().tolist() == list(range(-110, -119, -1))
    assert second.lines[0].get_xdata().tolist() == list(range(110, 119))


@pytest.mark.parametrize("arguments, message", [
    ({"at": {"t": slice(0, 50, 2)}}, "not of the form"),
    ({"at": {"t": (0, 50)}}, "not of the form"),
    ({"kind": 3}, "must be text"),
    ({"dpi": "fine"}, "between 20 and 1200"),
    ({"output": 3}, "must be a path"),
])
def test_a_bad_argument_raises_an_input_error(arguments, message):
    with pytest.raises(package.InputError, match=message):
        package.plot(one_series(np.arange(100.0)), **arguments)


def run(gcmap, *overrides, **options):
    gcmap.write("study.toml", 'model = "logistic"\n[run]\nN = 4\ntransient = 300\nsteps = 200\n')
    gcmap("run", "study.toml", *overrides, **options)
    return gcmap.folder / "study.h5"


def test_the_command_draws_one_system_without_a_display(gcmap):
    path = run(gcmap, "trajectories.maps=4", "lyapunov.count=all", "histogram.x={from=-1,to=1,bins=8}", "average.x=x")
    gcmap("plot", "study.h5", env={"DISPLAY": "", "PYTHONPATH": ""})
    assert matplotlib.image.imread(gcmap.folder / "study.png").std() > 0.1
    assert [axes.get_ylabel() for axes in package.plot(path).axes if axes.get_xlabel()] == [
        "$A$", "map $i$", "$A$$(t + 1)$", "power density of $A$", "probability density", "probability density",
        r"Lyapunov exponent $\lambda_k$"]
    with package.open(path) as result:
        np.testing.assert_array_equal(panel(result, kind="profile").lines[0].get_ydata(), result.x[-1])
        np.testing.assert_array_equal(panel(result, quantity="x_average").lines[0].get_ydata(), result.x_average)


def test_the_bifurcation_diagram_finds_the_fixed_point_and_the_cycle(gcmap):
    path = run(gcmap, "run.N=1", "sweep.a=[0.5, 1, 2.5]", "run.replicas=2", "parameters.eps=0")
    mesh, grey = panel(path).collections
    borders = mesh.get_coordinates()[:, 0, 1]
    visited = [np.flatnonzero(column > 0).tolist() for column in cells(mesh, (3, len(borders) - 1))]
    assert visited == [(np.searchsorted(borders, orbit) - 1).tolist() for orbit in ([3**0.5 - 1], [0, 1], [])]
    np.testing.assert_array_equal(cells(grey, (3, 1))[:, 0], [np.nan, np.nan, 1])


@pytest.mark.parametrize("complete", [1, 0])
def test_the_fill_value_of_any_integer_dataset_is_a_gap(gcmap, complete):
    path = run(gcmap, "sweep.a=[1.5, 1.6, 5]", "clusters.tolerances=[1e-8]")
    with h5py.File(path, "r+") as file:
        file.move("distinct_states", "visits")
        file["visits"][:2] = [4, 7]
        file.attrs["complete"] = complete
    np.testing.assert_array_equal(panel(path, quantity="visits").lines[0].get_ydata(), [4, 7, np.nan])


def test_an_array_derived_from_an_integer_dataset_keeps_its_negative_values(gcmap):
    result = package.open(run(gcmap, "sweep.a=[1.5, 1.6, 1.7]", "clusters.tolerances=[1e-8]"))
    result["excess"] = result.distinct_states.copy(data=[-3, -1, 2])
    np.testing.assert_array_equal(panel(result, quantity="excess").lines[0].get_ydata(), [-3, -1, 2])


def test_a_diverged_system_is_drawn_up_to_its_divergence(gcmap):
    path = run(gcmap, "run.transient=0", "parameters.a=1.5", "update.x=f + (t > 100)", "trajectories.maps=4", expect=3)
    figure = package.plot(path, gcmap.folder / "a.png", dpi=40)
    t, values = figure.axes[0].lines[0].get_data()
    assert t[-1] >= 100 and np.abs(values).max() < 10
    assert "diverged at" in figure.texts[0].get_text()
