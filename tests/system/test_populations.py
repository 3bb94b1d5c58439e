"""[populations], [matrices], by=population and couple() against numpy, and with the rest of the program."""
import math

import h5py
import numpy as np
import pytest
from fault_helpers import assert_partial_result_matches, stop
from golden_studies import COUPLED

LINEAR = """
    parameters = { g = 0.4, p = 0, delay = 1, reach = 1 }
    populations.count = 3
    matrices.W = "(1 + row + 3*column)/18"
    initial.x = "normal()"
    fields.m = "mean(x, by=population)"
    update.x = "0.5*x + g*couple(W, m)"
    run = { N = 10, steps = 4 }
    [trajectories]
"""
W = (1 + np.arange(9).reshape(3, 3).T) / 18
FROM_FILE = "matrices.W={file='W.h5', dataset='W'}"
SPLIT = ["--exchange", "mpi"]
REDUCTIONS = {"sum": math.fsum, "mean": np.mean, "min": np.min, "max": np.max, "var": np.var, "std": np.std}
# The populations end before, on and after the edges of tiles. Some are a single map, and one covers several tiles.
SIZES = [1, 30, 1, 479, 1, 1, 1700, 347, 3, 537]


@pytest.fixture
def study(gcmap):
    return gcmap.write("study.toml", LINEAR)


@pytest.fixture
def coupled(gcmap):
    return gcmap.write("coupled.toml", COUPLED)


def write_matrix(gcmap, matrix):
    with h5py.File(gcmap.folder / "W.h5", "w") as file:
        file["W"] = matrix


def averaging(population):
    """The matrix that takes the maps to the means of their populations."""
    members = population == np.unique(population)[:, np.newaxis]
    return members / members.sum(axis=1, keepdims=True)


def assert_linear_steps(x, matrix, g=0.4):
    population = np.arange(x.shape[1]) * len(matrix) // x.shape[1]
    felt = x[:-1] @ averaging(population).T @ np.transpose(matrix)
    np.testing.assert_allclose(x[1:], 0.5 * x[:-1] + g * felt[:, population], rtol=0, atol=1e-14)


def matrices_of(gcmap, study, count, *arguments):
    """At step t the field is the unit vector t, so the series of its product is the matrix."""
    return gcmap.run(study, f"populations.count={count}", f"run={{N={count}, steps={count - 1}}}",
                     "fields.unit=population == t", "observe.entry=couple(W, unit)", *arguments).entry.values


def test_the_maps_are_divided_by_count_or_by_weights(gcmap, study):
    index = [study, "initial.x=population", "sweep.N=[7, 10, 16, 1000, 1537]"]
    equal, weighted = gcmap.run(*index, "populations.count=7"), gcmap.run(*index, "populations.sizes=[3, 5, 8]")
    for k, maps in enumerate([7, 10, 16, 1000, 1537]):
        i = np.arange(maps)
        ends = np.floor(np.array([3, 8]) * maps / 16 + 0.5)
        np.testing.assert_array_equal(equal.x[k, 0, :maps], i * 7 // maps)
        np.testing.assert_array_equal(weighted.x[k, 0, :maps], np.searchsorted(ends, i, side="right"))


@pytest.mark.parametrize("precision, tolerance, ranks", [("double", 1e-13, 3), ("single", 1e-5, 1)])
def test_each_reduction_has_numpys_value_and_the_bits_of_where(gcmap, study, precision, tolerance, ranks):
    arguments = [study, f"populations.sizes={SIZES}", f"run={{N={sum(SIZES)}, steps=2}}", f"run.precision={precision}",
                 "update.x=0.5*x + g*normal()", f"sweep.p={list(range(len(SIZES)))}"]
    for name in REDUCTIONS:
        arguments += [f"observe.{name}0={name}(x, by=population)",
                      f"observe.{name}1={name}(x, where=x > 0, by=population)",
                      f"observe.{name}0_one={name}(x, where=population == p)",
                      f"observe.{name}1_one={name}(x, where=x > 0 and population == p)"]
    result = gcmap.run(*arguments, *SPLIT, ranks=ranks)
    assert result.mean1.isnull().any(), "no population is without a selected map"
    for name, reduce in REDUCTIONS.items():
        for selects in 0, 1:
            found = result[f"{name}{selects}"].values[0]
            np.testing.assert_array_equal(found, result[f"{name}{selects}_one"], err_msg=name)
            for t, x in enumerate(result.x.values[0]):
                terms = [part[part > 0] if selects else part for part in np.split(x, np.cumsum(SIZES)[:-1])]
                expected = [reduce(part) if len(part) or name == "sum" else np.nan for part in terms]
                np.testing.assert_allclose(found[:, t], expected, rtol=tolerance, atol=tolerance, err_msg=name)


def test_a_start_may_use_reductions_by_population(gcmap, study):
    result = gcmap.run(study, "quenched.u=uniform(0, 1)", "initial.x=u - mean(u, by=population)",
                       "trajectories.variables=[x, u]")
    population, u = np.arange(10) * 3 // 10, result.u.values
    np.testing.assert_allclose(result.x[0], u - (averaging(population) @ u)[population], rtol=0, atol=1e-15)


def test_a_map_sees_the_past_of_its_own_population(gcmap, study):
    result = gcmap.run(study, "sweep.delay=[0, 1, 3]", "initial.m=10 + population", "run.steps=8",
                       "update.x=g*x + past(m, delay)", "fields.memory=0.5*past(memory, 1) + m")
    for delay, x, m, memory in zip([0, 1, 3], result.x.values, result.m.values, result.memory.values):
        earlier = np.vstack([np.tile([10, 11, 12], (delay, 1)), m.T])
        np.testing.assert_array_equal(x[1:], 0.4 * x[:-1] + earlier[:8, np.arange(10) * 3 // 10])
        np.testing.assert_array_equal(memory, 0.5 * np.pad(memory[:, :-1], [(0, 0), (1, 0)]) + m)


def test_a_formula_a_list_and_a_file_give_the_same_matrix(gcmap, study):
    write_matrix(gcmap, W)
    result = gcmap.run(study)
    assert_linear_steps(result.x.values, W)
    gcmap.assert_same(gcmap.run(study, f"matrices.W={W.tolist()}"), result)
    gcmap.assert_same(gcmap.run(study, FROM_FILE), result)


def test_a_matrix_follows_the_sweep(gcmap, study):
    result = gcmap.run(study, "sweep={reach=[0.5, 2], N=[11, 600]}", "populations.count=11",
                       "matrices.W=exp(-abs(row - column)/reach)/count + row/N")
    row, column = np.indices((11, 11))
    for reach in 0.5, 2:
        for maps in 11, 600:
            matrix = np.exp(-abs(row - column) / reach) / 11 + row / maps
            assert_linear_steps(result.x.sel(reach=reach, N=maps).values[:2, :maps], matrix)


def test_a_network_has_a_population_for_each_map(gcmap, study):
    matrix = np.random.default_rng(1).normal(size=(515, 515)) / 23
    write_matrix(gcmap, matrix)
    network = [study, FROM_FILE, "populations.count=515", "run.N=515"]
    result = gcmap.run(*network)
    assert_linear_steps(result.x.values, matrix)
    gcmap.assert_same(gcmap.run(*network, *SPLIT, ranks=2), result)


def test_a_product_is_summed_in_the_order_of_the_manual(gcmap, study):
    matrix = np.random.default_rng(2).normal(size=(29, 29))
    write_matrix(gcmap, matrix)
    result = gcmap.run(study, FROM_FILE, "populations.count=29", "run.N=100", "observe.felt=couple(W, m)")
    products = matrix[:, :, np.newaxis] * result.m.values
    parts = [np.cumsum(products[:, k::8], axis=1)[:, -1] for k in range(8)]
    while len(parts) > 1:
        parts = [left + right for left, right in zip(parts[::2], parts[1::2])]
    np.testing.assert_array_equal(result.felt, parts[0])


def test_a_random_matrix_is_drawn_once_for_each_entry_and_replica(gcmap, study):
    random = ["matrices.W=uniform(0, 1)/count"]
    drawn = 40 * matrices_of(gcmap, study, 40, *random, "run.replicas=2", "sweep.g=[0.1, 0.4]")
    np.testing.assert_array_equal(drawn[0], drawn[1])
    assert np.unique(drawn[0]).size == 3200
    assert [drawn.mean(), drawn.var()] == pytest.approx([1 / 2, 1 / 12], rel=0.05)
    assert_linear_steps(gcmap.run(study, *random, "populations.count=40", "run.N=100").x.values, drawn[0, 0] / 40)


def test_row_and_column_are_always_the_indices_but_count_may_be_a_parameter(gcmap, study):
    found = matrices_of(gcmap, study, 3, "parameters={row=7, column=8, count=100}", "observe.own=row + column",
                        "matrices.W=count + 10*row + column")
    np.testing.assert_array_equal(found, [[100, 101, 102], [110, 111, 112], [120, 121, 122]])


def test_a_draw_in_a_field_is_common_to_all_populations(gcmap, study):
    xi = gcmap.run(study, "fields.xi=normal()*(1 + population)").xi.values
    assert np.unique(xi[0]).size == 5
    np.testing.assert_array_equal(xi, np.outer([1, 2, 3], xi[0]))


def test_the_datasets_of_a_population_gain_its_dimension(gcmap, study):
    result = gcmap.run(study, "sweep.g=[0.1, 0.4]", "run={replicas=4, steps=40}", "fields.whole=mean(x)",
                       "observe={twice='2*m', top='max(m)', second='mean(m, where=population == 1)'}",
                       "histogram.m={from=-0.5, to=0.5, bins=5, every=1}", "populations.sizes=[1, 1, 8]")
    assert result.population.values.tolist() == [0, 1, 2]
    assert result.m.dims == result.twice.dims == ("g", "replica", "population", "t")
    assert result.whole.dims == result.top.dims == ("g", "replica", "t")
    assert result.m_error.dims == ("g", "replica", "population") and result.diverged_at.dims == ("g", "replica")
    for name in "mean", "var", "min", "max":
        np.testing.assert_allclose(result[f"m_{name}"], getattr(result.m, name)("t"), rtol=1e-12)
    np.testing.assert_array_equal(result.top, result.m.max("population"))
    np.testing.assert_array_equal(result.second, result.m.sel(population=1))
    counts = np.apply_along_axis(lambda m: np.histogram(m, 5, (-0.5, 0.5))[0], -1, result.m.values.swapaxes(2, 3))
    np.testing.assert_array_equal(result.m_histogram_series, counts)
    np.testing.assert_array_equal(result.m_histogram, counts.sum(axis=2))


def test_info_describes_a_result_with_populations(gcmap, study):
    gcmap("run", study)
    assert "population" in gcmap("info", "study.h5").stdout


def test_one_diverging_population_marks_its_system(gcmap, study):
    """The maps of the last population are 1e100^t, and overflow at t = 4."""
    growing = [study, "initial.x=1", "update.x=where(population == 2, g, 0.5)*x", "run.steps=9"]
    result = gcmap.run(*growing, "sweep.g=[1, 1e100]")
    assert result.diverged_at.values.tolist() == [-1, 4]
    np.testing.assert_array_equal(result.m[:, 0], [0.5**np.arange(10), [1, 0.5, 0.25, 0.125, 0.0625] + 5 * [np.nan]])
    assert result.m_mean[1].isnull().all() and result.m_mean[0].notnull().all()
    gcmap("run", *growing, "parameters.g=1e100", "stop.late=t == 7", expect=3)
    stopped = gcmap.open("study.h5")
    assert stopped.diverged_at == 4 and stopped.late_at == -1


def test_a_divergence_at_the_start_or_at_the_end_is_explained(gcmap, study):
    said = gcmap("run", study, "fields.m=mean(x, by=population, where=i > 4)", expect=3).stderr
    assert "diverged at t = 0;" in said and "a mean over no maps" in said
    empty = [study, "--overwrite", "fields.m=mean(x, by=population, where=i > 4)"]
    assert "a mean over no maps" in gcmap("run", *empty, "run.replicas=2").stdout
    assert "diverged at t = 0;" in gcmap("run", *empty, "run.steps=0", expect=3).stderr
    said = gcmap("run", study, "--overwrite", "fields.m=population", "update.x=log(x) + couple(W, m)", expect=3).stderr
    assert "diverged at t = 4 or earlier;" in said


def test_a_stop_may_reduce_the_values_of_the_populations(gcmap, study):
    result = gcmap.run(study, "initial.x=2^population", "update.x=g*x", "parameters.g=0.5", "run.steps=20",
                       "stop.all=max(m) < 0.1", "passage.first=mean(m, where=population == 0) < 0.1")
    assert (result.first_at, result.all_at) == (4, 6)
    np.testing.assert_array_equal(result.m_min, [1 / 64, 1 / 32, 1 / 16])


def test_the_exponents_with_a_delay_are_those_of_the_linear_map(gcmap, study):
    """The state is x, and the three means one and two steps ago. Complex pairs converge as 1/steps."""
    result = gcmap.run(study, "update.x=(0.3 + 0.1*i)*x + g*couple(W, m) - 0.2*past(m, 2)", "lyapunov.count=all",
                       "run={N=5, transient=500, steps=2e4}", "series.last=0", "trajectories.maps=0", "initial.x=0")
    population = np.arange(5) * 3 // 5
    matrix = np.zeros((11, 11))
    matrix[:5, :5] = np.diag(0.3 + 0.1 * np.arange(5)) + 0.4 * (W @ averaging(population))[population]
    matrix[:5, 8:] = -0.2 * np.eye(3)[population]
    matrix[5:8, :5], matrix[8:, 5:8] = averaging(population), np.eye(3)
    expected = np.sort(np.log(abs(np.linalg.eigvals(matrix))))[::-1]
    np.testing.assert_allclose(result.lyapunov, expected, rtol=0, atol=2e-4)
    assert result.lyapunov.sum() == pytest.approx(expected.sum(), abs=1e-10)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_field_that_outlasts_the_maps_sets_the_largest_exponent(gcmap, study, precision):
    """The maps' part of the tangent vector shrinks so much faster that it cannot set the vector's scale."""
    result = gcmap.run(study, "fields.m=0.9*past(m, 1) + mean(x, by=population)", "update.x=0.1*x + g*couple(W, m)",
                       "parameters.g=0", "lyapunov.count=1", "run={transient=100, steps=3000}",
                       f"run.precision={precision}")
    assert result.lyapunov.item() == pytest.approx(math.log(0.9), abs=1e-9)


def test_a_maximum_by_population_has_the_derivative_of_its_extreme_map(gcmap, study):
    """The last map of each population stays its largest, so the matrix is triangular."""
    result = gcmap.run(study, "fields.m=max(x, by=population)", "initial.x=0", "lyapunov.count=all",
                       "update.x=0.3*x + g*m/(1 + population) + i", "run={N=6, transient=300, steps=50}")
    np.testing.assert_allclose(result.lyapunov, np.log([0.7, 0.5, 0.3 + 0.4 / 3, 0.3, 0.3, 0.3]), rtol=0, atol=1e-12)


def test_a_split_system_stops_and_resumes_to_the_same_bits(gcmap, coupled):
    whole = gcmap.run(coupled)
    assert whole.diverged_at == -1 and whole.lyapunov.notnull().all()
    stop(gcmap, coupled, "checkpoint.every=13", *SPLIT, ranks=3)
    assert_partial_result_matches(gcmap.open("coupled.h5"), whole)
    assert "resuming" in gcmap("run", coupled, "--resume").stdout
    gcmap.assert_same("coupled.h5", whole)


@pytest.mark.parametrize("last, ranks", [("all", 1), (9, 3)])
def test_a_lengthened_sweep_has_the_same_bits(gcmap, coupled, last, ranks):
    sweep = [coupled, "sweep.a=[1.7, 2.5]", "run.replicas=2", f"series.last={last}", "checkpoint.keep=true"]
    gcmap("run", *sweep, "run.steps=44")
    gcmap("run", *sweep, "--resume", *SPLIT, ranks=ranks)
    gcmap.assert_same("coupled.h5", gcmap.run(*sweep))


def test_merged_parts_have_the_same_bits(gcmap, coupled):
    sweep = [coupled, "sweep={a=[1.7, 2.5], N=[700, 1100]}", "run.replicas=2"]
    for part in range(3):
        gcmap("run", *sweep, "--part", f"{part}/3")
    gcmap("merge", *sorted(gcmap.folder.glob("*.part?.h5")), "-o", "merged.h5")
    gcmap.assert_same("merged.h5", gcmap.run(*sweep))


def test_a_chain_changes_the_matrix_and_the_radius(gcmap, coupled):
    changing = [coupled, "parameters.R=floor(eps*N)", "matrices.W=eps*uniform(0, 2)", "sweep.eps=[0.1, 0.3, 0.05]",
                "continuation.along=eps", "update.x=0.5*f + 0.1*couple(W, A) + 0.1*near + 0.1*past(A, 2)",
                "run={N=1100, transient=0, steps=6}", "series.every=1", "trajectories={maps='all', every=1}",
                "observe.felt_A=couple(W, A)", "quenched.p=population", "trajectories.variables=[x, near, p]"]
    chain = gcmap.run(*changing)
    gcmap.assert_same(gcmap.run(*changing, *SPLIT, ranks=3), chain)
    np.testing.assert_array_equal(chain.x[1:, 0], chain.x[:-1, -1])
    first = matrices_of(gcmap, gcmap.write("study.toml", LINEAR), 11, "matrices.W=uniform(0, 2)")
    population, earlier = chain.p.values[0].astype(int), np.zeros((11, 2))
    for eps, x, A in zip(chain.eps.values, chain.x.values, chain.A.values):
        f, radius = 1 - 1.8 * x**2, int(eps * 1100)
        near = np.mean([np.roll(f, s, axis=1) for s in range(-radius, radius + 1)], axis=0)
        felt = eps * first @ A + np.hstack([earlier, A[:, :-2]])
        np.testing.assert_allclose(x[1:], (0.5 * f + 0.1 * near + 0.1 * felt[population].T)[:-1], rtol=0, atol=1e-13)
        earlier = A[:, -3:-1]


def test_a_changed_matrix_is_refused_on_resuming(gcmap, study):
    kept = [study, FROM_FILE, "checkpoint.keep=true", "--resume"]
    write_matrix(gcmap, W)
    gcmap("run", *kept)
    write_matrix(gcmap, W.T)
    assert "matrices.W" in gcmap("run", *kept, "run.steps=8", expect=2).stderr
    write_matrix(gcmap, W)
    gcmap("run", *kept, "run.steps=8")
    assert_linear_steps(gcmap.open("study.h5").x.values, W)


@pytest.mark.parametrize("matrix, cause", [(np.ones((3, 4)), "(3, 4)"), (np.ones(9), "(9"),
                                           (np.where(W == W[1, 2], np.nan, W), "row 1, column 2"),
                                           (np.where(W == W[1, 2], np.inf, W), "row 1, column 2")],
                         ids=["oblong", "flat", "NaN", "infinite"])
def test_a_bad_matrix_in_a_file_is_refused_before_any_work(gcmap, study, matrix, cause):
    write_matrix(gcmap, matrix)
    assert cause in gcmap("run", study, FROM_FILE, expect=2).stderr
    assert not list(gcmap.folder.glob("study.h5*"))


@pytest.mark.parametrize("words, cause", [
    ("matrices.W=[[1,2],[3,4]]", "has the shape (2, 2), and must have (3, 3)"),
    ("matrices.W=[[1,2,3],[1,2],[1,2,3]]", "row 1 of matrices.W has 2 numbers"),
    ("matrices.W=[[1,2,3],[1,2,nan],[1,2,3]]", "row 1, column 2 of matrices.W must be a finite number"),
    ("matrices.W=sqrt(g-row) sweep.g=[2,1]", "matrices.W is NaN in row 2, column 0 at g = 1"),
    ("matrices.W=row==col", "a matrix is a formula of row, column, count"),
    ("parameters.W=1", "needs the name of a matrix here, but 'W' is parameters.W"),
    ("matrices.V=1", "the matrix 'V' is set, but nothing uses it"),
    ("update.x=couple(W,x)", 'couple a field such as A = "mean(x, by=population)"'),
    ("update.x=couple(W,past(m,3))", "after naming the formula in [fields]"),
    ("update.x=W@m", "write couple(W, A)"),
    ("matrices.W=t", "'t' cannot be used in a matrix"),
    ("matrices.W=g populations.count=4096 run.N=4096 sweep.g={from=0,to=1,count=17}", "the limit is 268435456"),
    ("populations.count=4097 run.N=5000", "at most 4096"),
    ("sweep.N=[3,2]", "has no map at N = 2"),
    ("populations.sizes=[50,1,50]", "population 1 (of 0 to 2) has no map at N = 10"),
    ("run.lookahead=2", "run.lookahead cannot be used with populations"),
    ("stop.high=m>1", "stop.high has a value for each population"),
    ("passage.high=m>1", "passage.high has a value for each population"),
    ("common.s=0 update.s=m", "update.s has a value for each population"),
    ("fields.m=mean(x)", "the field 'm' has one value for the whole system"),
    ("quenched.population=1", "'population' is the index of a map's population")])
def test_populations_without_a_meaning_are_refused_before_any_work(gcmap, study, words, cause):
    assert cause in gcmap("run", study, *words.split(), expect=2).stderr
    assert list(gcmap.folder.iterdir()) == [study]


def test_an_old_study_keeps_its_names(gcmap):
    result = gcmap.run(gcmap.write("old.toml", """
        parameters = { window = 1, population = 2, couple = 4, row = 8, column = 16, count = 32, by = 64 }
        initial.x = 0
        fields.A = "mean(by, where=population > 0)"
        update.x = "x + window + population + couple + row + column + count + A"
        run = { N = 3, steps = 1 }
        sweep.population = [2, 130]
        trajectories.last = 1"""))
    assert result.A.dims == ("population", "t")
    np.testing.assert_array_equal(result.x[:, 0], [[127] * 3, [255] * 3])
