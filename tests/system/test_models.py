"""Each built-in model shows, at its defaults, what its comment says."""
import numpy as np
import pytest


@pytest.fixture
def run(gcmap):
    def run_model(name, *overrides, maps=500, transient=3000):
        study = gcmap.write("study.toml", f'model = "{name}"\n[run]\nN = {maps}\ntransient = {transient}\nsteps = 2000')
        return gcmap.run(study, *overrides)
    return run_model


def test_tent_maps_oscillate_collectively_without_synchronising(run):
    result = run("tent", maps=5000)
    assert result.A_var > 0.1 and result.spread_min > 0.05


def test_circle_maps_lock(run):
    assert run("circle").winding_mean == pytest.approx(0.5, abs=1e-4)


def test_kuramoto_oscillators_order(run):
    assert run("kuramoto", transient=500).R_mean == pytest.approx(0.675, abs=0.01)


def test_henon_maps_synchronise_on_the_attractor(run):
    result = run("henon", "lyapunov.count=1")
    assert result.spread_max < 1e-12
    assert result.lyapunov.item() == pytest.approx(0.419, abs=0.03)


def test_feedback_quiets_rulkov_neurons_that_go_on_bursting(run):
    result = run("rulkov", "run.steps=7000", "trajectories.maps=1", maps=2000, transient=1000)
    before, after = slice(None, 3000), slice(6000, None)
    assert result.X.sel(t=before).std() > 5 * result.X.sel(t=after).std()
    assert result.x.sel(t_trajectory=after).std() > 0.8 * result.x.sel(t_trajectory=before).std()


def test_standard_maps_cluster_unless_hot(run):
    cold, hot = run("standard", "sweep.heat=[0,1]").R_mean
    assert cold == pytest.approx(0.6, abs=0.03) and hot < 0.1


def test_the_ring_zigzags(run):
    assert run("ring").likeness_mean == pytest.approx(-0.8, abs=0.1)


def test_the_chimera_coexists_with_synchrony(run):
    result = run("chimera", "sweep.scatter=[0.01,0.17]", transient=6000)
    assert result.R1_min.values == pytest.approx([1, 1], abs=1e-6)
    assert result.R2_mean.values == pytest.approx([1, 0.7], abs=0.05)


def test_the_nonlocal_ring_is_smooth_then_broken_then_a_chimera(run):
    result = run("nonlocal", "sweep={eps=[0.43, 0.37, 0.28], N=[400, 1600]}", "run.steps=10",
                 "observe.jump=max(abs(shift(x, 1) - x))", "observe.smooth=mean(abs(shift(x, 1) - x) < 0.01)")
    roughness, jump = (result[name][:, 0].values / result[name][:, 1].values for name in ("roughness_mean", "jump_max"))
    assert roughness[:2] == pytest.approx([4, 4], abs=0.3) and roughness[2] < 2
    assert jump[:2] == pytest.approx([4, 1], abs=0.4)
    assert 0.2 < result.smooth_mean[2, 1] < 0.98


def test_populations_feel_their_two_neighbours_on_a_ring(run):
    result = run("populations", "sweep.mix=[0, 0.3]", "run.steps=1", "trajectories.maps=all", maps=80)
    f = 1 - 1.8 * result.x.values[:, 0].reshape(2, 8, 10)**2
    A, mix = f.mean(axis=2, keepdims=True), np.reshape([0, 0.3], (2, 1, 1))
    felt = (1 - mix) * A + mix / 2 * (np.roll(A, 1, axis=1) + np.roll(A, -1, axis=1))
    np.testing.assert_allclose(result.x[:, 1], (0.8 * f + 0.2 * felt).reshape(2, 80), rtol=0, atol=1e-15)


def test_kuramoto_flow_orders_less_with_a_phase_lag(run):
    result = run("kuramoto_flow", "sweep.alpha=[0, 0.7, 1.3, 3]", transient=2000)
    assert result.R_mean[:2].values == pytest.approx(np.sqrt(1 - 0.5 / np.cos([0, 0.7])), abs=0.003)
    assert result.R_mean[2:].max() < 0.1
    # The sign of the lag shows only in the rotation of the mean field, at width tan(alpha) - K sin(alpha).
    phase = np.unwrap(np.arctan2(result.S[1], result.C[1]))
    assert (phase[-1] - phase[0]) / 20 == pytest.approx(0.5 * np.tan(0.7) - 2 * np.sin(0.7), abs=0.01)


def test_noise_raises_the_threshold_of_kuramoto_flow(run):
    """Here 2 (width + D) = 2. Without noise, R would be 0.64 at K = 1.7."""
    result = run("kuramoto_flow", "parameters.D=0.5", "sweep.K=[1.7, 2.3]", "run={method='heun', dt=0.05}",
                 maps=4000, transient=1000)
    assert result.R_mean[0] < 0.1 and result.R_mean[1] > 0.35


def test_stuart_landau_oscillators_synchronise_above_the_threshold(run):
    result = run("stuart_landau", "sweep.K=[1.95, 2.05]", "initial={x='1 + 0.001*normal()', y=0}", maps=50,
                 transient=10000)
    assert result.R_max[0] < 0.95
    assert [result.R_min[1], result.R_max[1]] == pytest.approx([1, 1], abs=1e-5)


def test_the_mean_field_of_stuart_landau_oscillators_is_chaotic(run):
    result = run("stuart_landau", "run.steps=2e4", "series.every=10", "lyapunov.count=1", maps=400)
    assert result.lyapunov > 0.05
    assert result.R_var > 0.005  # Independent oscillators would give about 0.0005.
    R = (result.R - result.R.mean()).values
    assert max(abs(np.mean(R[lag:] * R[:-lag])) for lag in range(250, 750)) < 0.5 * R.var()


def test_theta_neurons_fire_at_the_rate_of_the_stationary_state(run):
    s = 1
    for _ in range(50):
        w = np.sqrt(0.5 + s + 0.1j)
        z = (1 - w) / (1 + w)
        s = 1 - 4 / 3 * z.real + (z**2).real / 3
    assert s == pytest.approx(1.178, abs=5e-4)
    result = run("theta_neurons", "initial.spikes=0", "flow.spikes=0", "reset.spikes=spikes + (theta >= pi)",
                 "observe.fired=mean(spikes)", maps=2000, transient=5000)
    assert result.s_mean == pytest.approx(s, abs=0.002)
    assert (result.fired[-1] - result.fired[0]) / 20 == pytest.approx(w.real / np.pi, abs=0.003)


@pytest.mark.parametrize("steps, tolerance", [(5e4, 0.02), pytest.param(2e6, 0.005, marks=pytest.mark.long)])
def test_a_roessler_oscillator_has_the_known_exponents(run, steps, tolerance):
    result = run("roessler", f"run.steps={steps}", "lyapunov={count=3, every=10}", "series.last=0", maps=1)
    assert result.lyapunov.values == pytest.approx([0.0714, 0, -5.3943], abs=tolerance)


def test_roessler_oscillators_synchronise_only_at_a_stronger_coupling(run):
    result = run("roessler", "sweep.eps=[0.1, 0.3]", "run.steps=5e4", "lyapunov.count=1", "observe.width=std(x)",
                 "series.last=0", maps=8, transient=30000)
    assert result.width_mean[0] > 0.5 and result.width_max[1] < 1e-6
    assert result.lyapunov[1].item() == pytest.approx(0.071, abs=0.015)
