"""[points], constants as numbers, a start for each replica, reductions in initial values, and titles."""
import h5py
import numpy as np
import pytest

A, EPS = [1.5, 1.9, 1.5, 1.7], [0.3, 0.1, 0.3, 0.2]
POINTS = [f"points.a={A}", f"points.eps={EPS}"]
FROM_FILE = [f"points.{name}={{file='in.h5', dataset='{name}'}}" for name in ("a", "eps")]


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", "model = 'logistic'\nrun = { N = 50, steps = 20 }")


def save(gcmap, **datasets):
    with h5py.File(gcmap.folder / "in.h5", "w") as file:
        file.update(datasets)


def test_each_point_equals_a_run_with_its_values(gcmap, study):
    more = ["parameters.twice=2*a", "observe.top=twice*max(x)", "run.replicas=2"]
    result = gcmap.run(study, *POINTS, "sweep.N=[50, 7]", *more, ranks=2)
    assert result.A_mean.dims == ("point", "N", "replica") and result.point.values.tolist() == [0, 1, 2, 3]
    assert result.a.dims == ("point",) and result.a.values.tolist() == A and result.eps.values.tolist() == EPS
    assert (result.twice == 2 * result.a).all()
    for point, (a, eps) in enumerate(zip(A, EPS)):
        alone = gcmap.run(study, *POINTS, f"parameters.a={a}", f"parameters.eps={eps}", "run.N=7", *more)
        gcmap.assert_same(result.sel(point=point, N=7, drop=True).drop_vars(["a", "eps", "twice"]), alone)
    assert "a swept" in gcmap("info", "result0.h5").stdout


def test_points_from_a_file_are_checked_on_resume_and_merge_without_it(gcmap, study):
    save(gcmap, a=A, eps=np.array([EPS]).T)
    whole = gcmap.run(study, *POINTS)
    gcmap.assert_same(gcmap.run(study, *FROM_FILE, output="all.h5"), whole)
    assert "is also the result" in gcmap("run", study, *FROM_FILE, "-o", "in.h5", "--overwrite", expect=2).stderr
    for part in range(2):
        gcmap("run", study, *FROM_FILE, "--part", f"{part}/2")
    save(gcmap, a=A[::-1], eps=EPS)
    assert "points.a reads from its file have changed" in gcmap("run", study, *FROM_FILE, "--resume", expect=2).stderr
    (gcmap.folder / "in.h5").unlink()
    gcmap("merge", "all.part0.h5", "all.part1.h5", "-o", "merged.h5")
    gcmap.assert_same("merged.h5", whole)


def test_a_chain_may_follow_a_curve(gcmap, study):
    along_curve = gcmap.run(study, "points.a=[1.5, 1.9]", "points.eps=[0.1, 0.1]", "continuation.along=point")
    np.testing.assert_array_equal(along_curve.A, gcmap.run(study, "sweep.a=[1.5, 1.9]", "parameters.eps=0.1",
                                                           "continuation.along=a").A)


@pytest.mark.parametrize("arguments, datasets, message", [
    ([POINTS[0], "points.eps=[0.1]"], {}, "points.eps has 1 value, and points.a has 4"),
    (["points.N=[5, 6]"], {}, "N cannot be in [points]"),
    (["points.epz=[5, 6]"], {}, "did you mean 'eps'"),
    (["points.a=1.5"], {}, "must be a list or a file"),
    ([*POINTS, "observe.point=A"], {}, "would both write 'point'"),
    (FROM_FILE[:1], {"a": [1, np.nan]}, "is NaN at point 1"),
    (FROM_FILE[:1], {"a": [1, np.inf]}, "is infinite at point 1"),
    (FROM_FILE[:1], {"a": np.ones((3, 2))}, "has the shape (3, 2)"),
    (FROM_FILE[:1], {"a": []}, "has no values"),
    (["sweep.a={from=0, to='2*b', count=3}"], {}, "'b' is not a constant"),
    (["run.N=1e3/3"], {}, "its value is 333.33"),
    (["sweep.a=['1/0']"], {}, "must be a finite number"),
    (["initial.x={file='in.h5', dataset='x', replicas=true}", "run.replicas=3"], {"x": np.ones((50, 3))}, "transpose"),
    (["initial.x={file='in.h5', dataset='x', replicas=true}"], {"x": np.ones((2, 50))}, "(replicas, N) is (1, 50)"),
    (["initial.x=x - mean(x)"], {}, "depends on itself"),
    (["title=[1]"], {}, "title must be a text"),
    (["run.title=Mine"], {}, "move it above the first table"),
])
def test_refusals(gcmap, study, arguments, datasets, message):
    save(gcmap, **datasets)
    assert message in gcmap("check", study, *arguments, expect=2).stderr


def test_a_formula_of_constants_stands_for_any_number(gcmap, study):
    typed = ["sweep.a={from='pi/2', to='sqrt(3)', count='2*2'}", "points.eps=['1/8', 0.25]", "run.N=3*2^4",
             "run.steps=4*5", "histogram.x={from='-pi/4', to='pi/4', bins='2 + 2'}", "series.at=['2*5', 20]"]
    plain = [f"sweep.a={{from={np.pi / 2!r}, to={3**0.5!r}, count=4}}", "points.eps=[0.125, 0.25]", "run.N=48",
             f"histogram.x={{from={-np.pi / 4!r}, to={np.pi / 4!r}, bins=4}}", "series.at=[10, 20]"]
    gcmap.assert_same(gcmap.run(study, *typed), gcmap.run(study, *plain))


@pytest.mark.parametrize("maps, options", [(5, []), (100_000, []), (1100, ["--exchange", "mpi"])])
def test_each_replica_starts_from_its_row(gcmap, study, maps, options):
    start = np.random.default_rng(1).uniform(-1, 1, (7, maps))
    save(gcmap, x=start)
    common = [f"run.N={maps}", "run.replicas=7", "run.steps=1", "trajectories.every=1"]
    first = gcmap.run(study, *common, "initial.x={file='in.h5', dataset='x', replicas=true}", "sweep.a=[1.5, 2, 1.7]",
                      *options, ranks=2)
    np.testing.assert_array_equal(first.x[:, :, 0], np.broadcast_to(start, (3, 7, maps)))
    earlier = gcmap.run(study, *common, output="earlier.h5")
    later = gcmap.run(study, *common, "initial.x={file='earlier.h5', dataset='x', replicas=true}")
    np.testing.assert_array_equal(later.x[:, 0], earlier.x[:, -1])


def test_initial_values_may_reduce_earlier_ones(gcmap):
    study = gcmap.write("centred.toml", """
        quenched = { w = "normal(3, 2)", omega = "(w - mean(w))/std(w)" }
        initial = { x = "omega/max(abs(omega))", y = "x - mean(x, where=w > 3)" }
        update = { x = "x", y = "y" }
        trajectories.variables = ["w", "omega", "x", "y"]
        run = { N = 3000, steps = 0, replicas = 2 }""")
    result = gcmap.run(study)
    omega = (result.w - result.w.mean("i")) / result.w.std("i")
    x = omega / abs(omega).max("i")
    for name, expected in [("omega", omega), ("x", x), ("y", x - x.where(result.w > 3).mean("i"))]:
        np.testing.assert_allclose(result[name].squeeze(), expected, rtol=0, atol=1e-14, err_msg=name)
    gcmap.assert_same(result, gcmap.run(study, "--exchange", "mpi", ranks=3))
    deep = [f"quenched.q{k + 1}=q{k} - mean(q{k})" for k in range(16)]
    assert "the limit is 15" in gcmap("check", study, "quenched.q0=i", *deep, "update.x=q16", expect=2).stderr


def test_the_title_is_kept_as_typed_and_may_change(gcmap):
    title = 'Run #3:  "ε" at $5 \\ s'
    study = gcmap.write("a.toml", f"title = '{title}'\nmodel = 'logistic'\nrun = {{ N = 5, steps = 1 }}")
    result = gcmap.run(study, output="a.h5")
    assert result.title == title and title in gcmap("info", "a.h5").stdout
    assert gcmap.run(gcmap.write("again.toml", result.input)).title == title
    assert gcmap.run(study, "title=Longer", "run.steps=2", "--resume", output="a.h5").title == "Longer"
