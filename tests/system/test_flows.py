"""How flows behave: time, random numbers and resets within a step, and the same bits however a run is divided.
Their known answers are in test_validation.py."""
from math import ceil, log

import numpy as np
import pytest
from fault_helpers import stop
from golden_studies import FLOW

METHODS = ["rk4", "heun", "euler"]
# What a step multiplies x by in dx/dt = r x, as a polynomial in r dt.
GROWTH = {"rk4": [1 / 24, 1 / 6, 1 / 2, 1, 1], "heun": [1 / 2, 1, 1], "euler": [1, 1]}
KEEP = "checkpoint.keep=true"
SWEEP = ["sweep.lag=[0, 1, 6]", "sweep.N=[5, 40]", "run.replicas=2"]


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", FLOW)


@pytest.fixture
def small(gcmap):
    return gcmap.write("small.toml", """
        initial.x = 1
        fields.m = "mean(x)"
        flow.x = "-x"
        run = { N = 3, dt = 0.25, steps = 8 }
        [trajectories]""")


@pytest.mark.parametrize("method, offsets, weights", [
    ("rk4", [0, 0.5, 1], [1 / 6, 4 / 6, 1 / 6]), ("heun", [0, 1], [0.5, 0.5]), ("euler", [0], [1])], ids=METHODS)
def test_time_moves_through_the_stages_and_t_does_not(gcmap, small, method, offsets, weights):
    result = gcmap.run(small, f"run.method={method}", "initial={x=0, y=0, z=0}", "common.s=0", "fields.drive=cos(time)",
                       "flow={x='cos(time)', y='drive', s='cos(time)', z='t/dt'}", "observe={clock='time', step='dt'}")
    t = np.arange(9)
    increments = 0.25 * np.cos(0.25 * np.add.outer(t[:-1], offsets)) @ weights
    for integral in result.x[:, 0], result.y[:, 0], result.s:
        np.testing.assert_allclose(np.diff(integral), increments, rtol=0, atol=1e-15)
    np.testing.assert_allclose(np.diff(result.z[:, 0]), t[:-1], rtol=0, atol=1e-14)
    np.testing.assert_allclose(result.drive, np.cos(0.25 * t), rtol=0, atol=1e-15)
    assert (result.clock == 0.25 * t).all() and (result.step == 0.25).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_reset_sees_the_end_of_the_step(gcmap, small, method):
    result = gcmap.run(small, f"run.method={method}", "initial={x=0, y=0, z=0}", "common={s=0, r=0}",
                       "flow={x=1, y=1, z=0, s=1, r=1}", "reset={x='t', y='time', z='x + s', s='time + dt', r='t'}")
    t = np.arange(1, 9)
    last = result.isel(i=0, t=t, t_trajectory=t)
    np.testing.assert_array_equal([last.x, last.r, last.y, last.s], [t, t, 0.25 * t, 0.25 * t + 0.25])
    # All resets use the integrated values, and none the result of another.
    np.testing.assert_allclose(last.z, result.x.values[:-1, 0] + result.s.values[:-1] + 0.5, rtol=1e-15)


def test_only_whole_steps_enter_the_statistics(gcmap, small):
    result = gcmap.run(small, "average.height=x", "histogram.x={from=0, to=2, bins=2}")
    m = result.m.values
    np.testing.assert_allclose([result.m_mean, result.height_average[0], result.m_min], [m.mean(), m.mean(), m[-1]])
    assert result.x_histogram.values.tolist() == [8 * 3, 3]


@pytest.mark.parametrize("method", METHODS)
def test_a_draw_has_one_value_through_the_stages(gcmap, small, method):
    result = gcmap.run(small, f"run.method={method}", "initial.y=1", "common.s=1", "define.own=noise()",
                       "fields={shared='noise()', summed='mean(uniform(0, 1))'}",
                       "flow={x='own*x', y='shared*y', s='summed*s'}", "trajectories.variables=[x, y, own]")
    for variable, rate in ("x", "own"), ("y", "shared"), ("s", "summed"):
        values, rates = result[variable].values.T, result[rate].values.T
        assert np.unique(rates).size == rates.size
        expected = values * np.polyval(GROWTH[method], 0.25 * rates)
        np.testing.assert_allclose(values[..., 1:], expected[..., :-1], rtol=1e-12, err_msg=variable)


def test_noise_is_a_normal_number_over_the_root_of_dt(gcmap, small):
    def run_with(noise):
        return gcmap.run(small, "run.dt=0.1", f"fields.shared={noise}", f"flow.x=shared - x*({noise})")

    gcmap.assert_same(run_with("noise()"), run_with("normal()/sqrt(dt)"))


def test_integrate_and_fire_neurons_have_their_known_period(gcmap):
    result = gcmap.run(gcmap.write("neurons.toml", """
        quenched.current = "1.5 + i"
        initial = { v = 0, spikes = 0 }
        flow = { v = "current - v", spikes = 0 }
        reset = { v = "where(v >= 1, 0, v)", spikes = "spikes + (v >= 1)" }
        run = { N = 4, dt = 0.01, steps = 1000 }
        [trajectories]"""))
    periods = [ceil(log(current / (current - 1)) / 0.01) for current in 1.5 + np.arange(4)]
    np.testing.assert_array_equal(result.spikes, np.arange(1001)[:, None] // periods)
    assert result.v.max() < 1


def assert_time_coordinates(result):
    for axis, dataset in [("t", "C"), ("t_trajectory", "theta"), ("t_lyapunov", "lyapunov_series"),
                          ("t_theta_histogram", "theta_histogram_series"), ("t_clusters", "clusters_series")]:
        time = result[dataset].coords["time" + axis[1:]]
        assert time.dims == (axis,) and time.size > 1
        np.testing.assert_array_equal(time, result[axis] * 0.05)


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_each_time_axis_has_a_coordinate_in_units_of_time(gcmap, study, engine):
    gcmap("run", study, "run.N=5", "trajectories.at=[20, 21, 90, 5000]")
    result = gcmap.open("all.h5", engine)
    assert_time_coordinates(result)
    assert result.time_trajectory.values.tolist() == [20 * 0.05, 21 * 0.05, 90 * 0.05]


@pytest.mark.parametrize("more", [[], ["run.method=heun", "run.precision=single"], ["run.method=euler", *SWEEP]],
                         ids=METHODS)
def test_several_ranks_give_the_same_bits(gcmap, study, more):
    short = study, "run.steps=40", *more
    gcmap.assert_same(gcmap.run(*short), gcmap.run(*short, ranks=3))


@pytest.mark.parametrize("kind", [[], pytest.param(SWEEP, marks=pytest.mark.long)], ids=["single", "sweep"])
def test_a_stopped_run_resumes_to_the_same_bits(gcmap, study, kind):
    stop(gcmap, study, *kind, "checkpoint.every=2", ranks=2)  # The delay still reaches back before the start.
    stop(gcmap, study, *kind, "checkpoint.every=19")
    assert "resuming" in gcmap("run", study, *kind, "--resume").stdout
    gcmap.assert_same("all.h5", gcmap.run(study, *kind))


def test_a_lengthened_run_has_the_same_bits_and_its_times(gcmap, study):
    gcmap("run", study, KEEP, "series.last=9", "run.steps=47")
    assert "resuming" in gcmap("run", study, KEEP, "series.last=9", "--resume").stdout
    assert_time_coordinates(gcmap.open("all.h5"))
    gcmap.assert_same("all.h5", gcmap.run(study, "series.last=9"))


def test_merged_parts_have_the_same_bits_and_their_times(gcmap, study):
    for part in range(3):
        gcmap("run", study, *SWEEP, "--part", f"{part}/3")
    gcmap("merge", *(f"all.part{part}.h5" for part in range(3)), "-o", "merged.h5")
    for name in "all.part1.h5", "merged.h5":
        assert_time_coordinates(gcmap.open(name))
    gcmap.assert_same("merged.h5", gcmap.run(study, *SWEEP))


def test_a_swept_delay_gives_the_bits_of_each_delay_alone(gcmap, study):
    swept = gcmap.run(study, "run.N=5", "sweep.lag=[0, 2, 3, 6]")
    for lag in 0, 2, 3:
        alone = gcmap.run(study, "run.N=5", f"parameters.lag={lag}")
        for name in "theta", "s":
            np.testing.assert_array_equal(swept[name].sel(lag=lag), alone[name], err_msg=f"{name} at lag {lag}")


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_equals_a_staircase(gcmap, study, method):
    common = study, f"run.method={method}", "run.N=30", "run.transient=0", "series.every=1", "trajectories.every=1"
    chain = gcmap.run(*common, "run.steps=20", "sweep.K=[2, 1, 3]", "continuation.along=K")
    whole = gcmap.run(*common, "run.steps=60", "define.K=where(t < 20, 2, where(t < 40, 1, 3))")
    np.testing.assert_array_equal(chain.time, 0.05 * np.arange(21))
    for name in "theta", "C", "s":
        np.testing.assert_array_equal(chain[name], [whole[name][k:k + 21] for k in (0, 20, 40)], err_msg=name)


def test_a_divergence_names_dt(gcmap, small):
    unstable = small, "run.dt=10", "run.steps=1000", "--overwrite"
    assert "dt = 10 may be too large" in gcmap("run", *unstable, expect=3).stderr
    said = gcmap("run", *unstable, "sweep.N=[1, 100]", "flow.x=-x/N").stdout
    assert "diverged: 1 of 2 systems" in said and "dt = 10 may be too large" in said


@pytest.mark.parametrize("arguments, warns", [
    (["reset.x=where(x < 0.5, 1, x)", "lyapunov.count=1"], True),
    (["reset.x=mod(2*x, 1)", "lyapunov.count=1"], True),
    (["reset.x=mod(x, 2*pi)", "lyapunov.count=1"], False),
    (["reset.x=mod(x + pi, 2*pi) - pi", "lyapunov.count=1"], False),
    (["reset.x=where(x < 0.5, 1, x)"], False),
])
def test_exponents_warn_of_a_reset_that_jumps(gcmap, small, arguments, warns):
    assert ("warning: reset.x may make a variable jump" in gcmap("run", small, *arguments).stderr) == warns


def test_a_delay_of_0_adds_no_dimensions(gcmap, small):
    swept = gcmap.write("swept.toml", f"model = '{small}'\nparameters.k = 0\nsweep.k = [0, 1]")
    spectrum = gcmap.run(swept, "flow.x=-past(m, k)", "run={N=1, dt=0.01, steps=1000}", "lyapunov.count=all").lyapunov
    np.testing.assert_allclose(spectrum.sel(k=0), [-1, np.nan, np.nan, np.nan, np.nan], rtol=1e-9)


def test_noise_that_is_switched_off_is_still_a_value_of_each_map(gcmap, small):
    result = gcmap.run(small, "parameters.a=0", "define.xi=a*noise()", "flow.x=xi - x",
                       "trajectories.variables=[x, xi]", "histogram.xi={from=-1, to=1, bins=1}")
    assert result.xi_histogram.item() == 3 * 9 and (result.xi == 0).all()
    np.testing.assert_array_equal(result.x, gcmap.run(small).x)


def test_a_start_from_a_result_warns_that_common_variables_begin_anew(gcmap, small):
    gcmap("run", small, "-o", "first.h5")
    again = "run", small, "initial.x={file='first.h5', dataset='x'}", "--overwrite"
    assert "common variables" not in gcmap(*again).stderr
    assert "common variables start from their values in [common]" in gcmap(*again, "common.s=0", "flow.s=m").stderr


def test_a_study_of_maps_keeps_the_names_that_flows_take(gcmap):
    result = gcmap.run(gcmap.write("old.toml", """
        parameters = { dt = 0.5, time = 3, noise = 0.25 }
        initial.x = 0
        update.x = "x + dt*time + noise"
        observe.time_trajectory = "mean(x)"
        run = { N = 1, steps = 4 }
        sweep.dt = [0.5, 1]
        [trajectories]"""))
    np.testing.assert_array_equal(result.time_trajectory, np.outer([1.75, 3.25], range(5)))
    assert set(result.coords) == {"dt", "t", "t_trajectory", "i"}
