"""Each built-in model shows, at its defaults, what its comment says."""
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
