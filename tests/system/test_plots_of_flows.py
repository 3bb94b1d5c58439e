"""The Python package with flows and common variables: pictures show t·dt, and options that name a t count steps."""
import tracemalloc

import h5py
import numpy as np
import pytest

import gcmap as package
from plot_helpers import close_figures, panel, text  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

DT = 0.01
# x = cos(2 pi 5 time), and the common s = exp(-time).
WAVE = {"initial": {"x": 1, "y": 0}, "common": {"s": 1}, "fields": {"X": "mean(x)"},
        "flow": {"x": "-10*pi*y", "y": "10*pi*x", "s": "-s"}, "run": {"N": 2, "dt": DT, "steps": 199}}
# X = v time, which passes 0.995 at the first step from 0.995/v on.
DRIFT = {"parameters": {"v": 1}, "initial": {"x": 0}, "fields": {"X": "mean(x)"}, "flow": {"x": "v"},
         "stop": {"arrived": "X > 0.995"}, "run": {"N": 1, "dt": DT, "steps": 150, "replicas": 2},
         "sweep": {"v": [0.5, 1, 2]}}


@pytest.fixture
def run(gcmap, monkeypatch):
    gcmap.enter(monkeypatch)
    return lambda study, output=None, **tables: package.run(
        study | tables, output=output, options=["--device", gcmap.device, "--threads", 1, "--quiet"])


def test_the_times_are_coordinates_even_where_nothing_is_written_yet(run):
    run(WAVE, "wave.h5", trajectories={"maps": 1, "every": 50}).close()
    with h5py.File("wave.h5", "r+") as file:
        file.attrs["complete"], file["committed_t"][()] = 0, 60
    with package.open("wave.h5") as result:
        np.testing.assert_array_equal(result.x.time_trajectory, [0, 0.5, 1, 1.5])
        np.testing.assert_allclose(result.s.swap_dims(t="time").sel(time=[0.5, 1]), [np.exp(-0.5), np.nan])
        assert panel(result).lines[0].get_xdata()[-1] == pytest.approx(0.6)


def test_every_panel_against_time_shows_the_same_times(run):
    result = run(WAVE, run=WAVE["run"] | {"steps": 200}, trajectories={"maps": 2, "every": 10},
                 histogram={"x": {"from": -2, "to": 2, "bins": 4, "every": 10}},
                 clusters={"tolerances": [1e-8], "every": 10}, lyapunov={"count": 5, "interval": 10, "vectors": True})
    figure = package.plot(result, kind="series,spacetime,density,clusters,cluster-sizes,finite-time,localisation")
    for axes in figure.axes[:7]:
        assert axes.get_xlabel() == "time" and axes.get_xlim() == pytest.approx((-0.05, 2.05))
    assert "finite-time exponent (1 / time)" in text(figure)
    axes = panel(result, kind="profile", at="t=50")
    assert axes.figure.figure.texts[0].get_text() == "$N$ = $2$,  time = $0.5$"
    assert panel(result, kind="profile").get_ylabel() == "$x$ at time = $2$"


def test_t_counts_steps_and_time_does_not(run, gcmap):
    with run(WAVE, "wave.h5") as result:
        result.load()
    # 0.29/0.01 is below 29, and 0.07/0.01 above 7. Plain xarray must give the same picture.
    for data, at in ((result, "t=7:29"), (gcmap.open("wave.h5"), "time=0.07:0.29")):
        figure = package.plot(data, kind="series", quantity="s", at=at)
        times, values = figure.axes[0].lines[0].get_data()
        np.testing.assert_allclose(times, DT * np.arange(7, 30))
        np.testing.assert_allclose(values, np.exp(-DT * np.arange(7, 30)))
        assert "time = $0.07$ to $0.29$" in text(figure)
    for at, message in (("time=3", "from 0 to 199, and time from 0 to 1.99"), ("t=1,time=1", "both t and time")):
        with pytest.raises(package.InputError, match=message):
            package.plot(result, at=at)


def test_frequencies_and_lags_are_in_units_of_time(run):
    result = run(WAVE, series={"every": 2})
    spectrum, return_map = package.plot(result, kind="spectrum,return-map").axes
    frequencies, power = spectrum.lines[0].get_data()
    assert spectrum.get_xlabel() == "frequency (1 / time)" and frequencies[power.argmax()] == pytest.approx(5)
    assert power.sum() * frequencies[0] == pytest.approx(1 / 2, rel=0.01)
    assert return_map.get_ylabel() == r"$X$$(\mathrm{time} + 0.02)$"
    assert [axes.get_xlabel() for axes in package.plot(result).axes] == ["time", "frequency (1 / time)", "$X$"]


def test_listed_times_below_1_get_the_ticks_of_a_log_axis(run):
    axes = panel(run(WAVE, series={"at": [0, 1, 3, 10, 30, 100]}), kind="series")
    assert axes.get_xscale() == "symlog"
    np.testing.assert_allclose(axes.get_xticks()[:4], [0, 0.01, 0.1, 1])


def test_lifetimes_are_in_units_of_time(run):
    result = run(DRIFT)
    assert result.arrived_at[:, 0].values.tolist() == [-1, 100, 50]
    lifetime, survival = package.plot(result).axes
    np.testing.assert_allclose(lifetime.lines[0].get_ydata(), [np.nan, 1, 0.5])
    np.testing.assert_allclose(lifetime.collections[0].get_offsets(), [[0.5, 1.5]])  # the censored systems
    np.testing.assert_allclose(lifetime.collections[-1].get_segments(), [[[1, 1]] * 2, [[2, 0.5]] * 2])  # no error
    np.testing.assert_allclose(lifetime.lines[-1].get_ydata(), 1.5)  # the end of the run
    np.testing.assert_allclose([line.get_xdata()[-1] for line in survival.lines], [1.5, 1, 0.5])
    density, edges, _ = panel(result, kind="histogram", quantity="arrived_at", at="v=2").patches[0].get_data()
    np.testing.assert_allclose([*edges, *density], [0.495, 0.505, 1 / DT])
    assert "arrived at time = $0.5$" in text(package.plot(result, kind="series", at="v=2"))


def test_a_divergence_is_in_units_of_time(run):
    """X is not finite after the time 0.505/v."""
    result = run(DRIFT, fields={"X": "mean(x) + sqrt(0.505 - v*time)"}, stop={"arrived": "X < 0"})
    axes = panel(result, quantity="diverged_at")
    np.testing.assert_allclose(axes.lines[0].get_ydata()[1:], [0.51, 0.26])
    assert axes.get_ylabel().startswith("time until divergence")
    assert "diverged at time = $0.51$" in text(package.plot(result, kind="series", at="v=1"))


def test_a_stop_at_a_time_is_no_lifetime(run):
    figure = package.plot(run(DRIFT, stop={"enough": "time > 1/v"}))
    assert figure.axes[0].get_ylabel() == "$X$"


def test_a_common_variable_has_an_exponent_and_a_component_of_the_vectors(run):
    """The variables decay independently, so the first vector turns towards s, which decays most slowly."""
    result = run(DRIFT, common={"s": 1}, flow={"x": "-10*x", "s": "-v*s"}, lyapunov={"vectors": True},
                 run={"N": 2, "dt": DT, "transient": 200, "steps": 100})
    axes = panel(result, kind="curve", quantity="lyapunov")
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [-0.5, -1, -2], rtol=1e-6)
    assert axes.get_ylabel() == r"Lyapunov exponent $\lambda_{1}$ (1 / time)"
    axes = panel(result, quantity="s_vector")
    np.testing.assert_allclose(abs(axes.lines[0].get_ydata()), 1)
    assert axes.get_ylabel() == r"$\delta$$s$ of vector 1"


def test_a_map_keeps_its_own_time_and_dt(run):
    result = run({"parameters": {"dt": 0.5}, "initial": {"x": 0}, "common": {"s": 0}, "fields": {"time": "mean(x)"},
                  "update": {"x": "x + dt", "s": "time"}, "run": {"N": 1, "steps": 3}})
    assert "time" in result.data_vars
    axes = panel(result)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("$t$", "time")
    np.testing.assert_array_equal(axes.lines[0].get_data(), [[0, 1, 2, 3], [0, 0.5, 1, 1.5]])
    swept = run({"parameters": {"time": 1}, "initial": {"x": 0}, "fields": {"X": "mean(x)"}, "update": {"x": "time"},
                 "run": {"N": 1, "steps": 1}, "sweep": {"time": [1, 2]}})
    np.testing.assert_array_equal(panel(swept, at="time=2").lines[0].get_data(), [[0, 1], [0, 2]])


def test_the_times_of_a_long_series_are_not_loaded(run):
    steps = 1_100_000
    run(DRIFT, "long.h5", stop={"arrived": "X < 0"}, sweep={},
        run={"N": 1, "dt": DT, "method": "euler", "steps": steps}).close()
    tracemalloc.start()
    with package.open("long.h5") as result:
        last = panel(result, kind="series", at="time=10999:").lines[0].get_xydata()[-1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(last, steps * DT)
    assert peak < 8 * steps / 2
