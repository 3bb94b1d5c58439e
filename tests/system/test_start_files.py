"""Initial values from files written by other programs are either read as intended or refused with the cause."""
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from fault_helpers import Suspended, fault

NO_STEPS = """
    initial.x = { file = "start.h5", dataset = "x" }
    update.x = "x"
    run = { N = 4, steps = 0 }
    trajectories = {}
"""
X = np.array([0.25, -0.5, 0.75, 0.125])
ENGINES = pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])


@pytest.fixture
def start(gcmap):
    gcmap.write("still.toml", NO_STEPS)
    return gcmap.folder / "start.h5"


def read_by(gcmap, *arguments):
    """Runs the study, and returns the initial values that it read and its warnings."""
    said = gcmap("run", "still.toml", *arguments, "--overwrite")
    return gcmap.open("still.h5").x.values[0], said.stderr


def assert_reads(gcmap, expected, *arguments):
    values, warnings = read_by(gcmap, *arguments)
    np.testing.assert_array_equal(values, expected)
    assert not warnings


def refusal(gcmap, *arguments):
    message = gcmap("run", "still.toml", *arguments, "--overwrite", expect=2).stderr
    assert message.startswith("gcmap: still.toml:2:") and "initial.x" in message
    return message


def save(path, values, attributes=None, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **options).attrs.update(attributes or {})


@pytest.mark.parametrize("engine, encoding", [
    ("netcdf4", {"dtype": "int16", "scale_factor": 1e-4, "_FillValue": -9999}),
    ("h5netcdf", {"dtype": "int32", "scale_factor": 1e-7, "add_offset": 0.3, "_FillValue": -1}),
    ("h5netcdf", {"dtype": "float64", "add_offset": 100.0}),
    ("netcdf4", {"dtype": "int16", "scale_factor": np.float32(0.01), "add_offset": np.float32(0.1), "_FillValue": 999}),
])
def test_packed_values_are_unpacked_as_netcdf_does(gcmap, start, engine, encoding):
    xr.Dataset({"x": ("map", X)}).to_netcdf(start, engine=engine, encoding={"x": encoding})
    with netCDF4.Dataset(start) as file:
        expected = file["x"][:].data
    np.testing.assert_allclose(expected, X, atol=0.006)
    assert_reads(gcmap, expected)


def test_unsigned_values_in_signed_bytes(gcmap, start):
    save(start, np.array([0, 127, -128, -2], "int8"), {"_Unsigned": "true", "scale_factor": [0.5], "_FillValue": [-1]})
    assert_reads(gcmap, [0, 63.5, 64, 127])


@ENGINES
def test_a_value_that_xarray_saved_as_missing_is_refused(gcmap, start, engine):
    holed = xr.Dataset({"x": ("map", [0.1, 0.2, np.nan, 0.3])})
    holed.to_netcdf(start, engine=engine, encoding={"x": {"_FillValue": -9999.0}})
    assert "no value for map 2: it holds -9999 there, which its _FillValue marks as missing" in refusal(gcmap)


@pytest.mark.parametrize("values, attributes, cause", [
    (np.float32([0, 1e20, 0, 0]), {"missing_value": [-1.0, 1e20]}, "missing_value"),
    (np.int16([0, 101, 0, 0]), {"valid_range": np.int16([0, 100]), "scale_factor": 0.01}, "valid_range"),
    (np.float64([0, -1, 0, 0]), {"valid_min": 0.0}, "valid_min"),
    (np.float64([0, netCDF4.default_fillvals["f8"], 0, 0]), {}, "default _FillValue"),
])
def test_other_marks_of_a_missing_value(gcmap, start, values, attributes, cause):
    save(start, values, attributes)
    message = refusal(gcmap)
    assert "no value for map 1" in message and cause in message


@pytest.mark.parametrize("kind", ["i2", "u2", "i4", "u4", "i8", "u8", "f4"])
def test_what_the_netcdf_library_left_unwritten_is_missing(gcmap, start, kind):
    with netCDF4.Dataset(start, "w") as file:
        file.createDimension("map", 4)
        file.createVariable("x", kind, "map")[:3] = 1
    assert "no value for map 3" in refusal(gcmap)


def test_a_dataset_that_was_never_written_gives_a_warning(gcmap, start):
    with netCDF4.Dataset(start, "w") as file:
        file.createDimension("x", 4)
    assert "was never written" in read_by(gcmap)[1]


def test_the_series_of_one_map_gives_a_warning(gcmap, start):
    earlier = gcmap.run("still.toml", "initial.x=i", "run.steps=3")
    earlier.isel(i=0).to_netcdf(start, engine="h5netcdf")
    assert "is a series in time" in read_by(gcmap)[1]


def test_no_integer_counts_as_missing_in_a_plain_hdf5_file(gcmap, start):
    save(start, np.uint16([0, 1, 2, 65535]))
    assert_reads(gcmap, [0, 1, 2, 65535])


def test_a_mask_of_booleans(gcmap, start):
    save(start, X > 0.2)
    assert_reads(gcmap, [1, 0, 1, 0])
    with h5py.File(start, "w") as file:  # as PyTables and Julia store one
        bits = h5py.h5d.create(file.id, b"x", h5py.h5t.STD_B8LE, h5py.h5s.create_simple((4,)))
        bits.write(h5py.h5s.ALL, h5py.h5s.ALL, np.uint8([0, 1, 1, 0]), mtype=h5py.h5t.STD_B8LE)
    assert_reads(gcmap, [0, 1, 1, 0])


def test_a_variable_as_octave_saves_it(gcmap, start):
    with h5py.File(start, "w") as file:
        file.update({"x/type": np.bytes_("matrix"), "x/value": X[:, None], "runs/first": X, "runs/second": X})
    assert_reads(gcmap, X)
    said = gcmap("check", "still.toml", "initial.x.dataset=runs", expect=2)
    assert "is a group that holds: first, second" in said.stderr


def test_a_filter_that_is_lacking_is_named(gcmap, start):
    save(start, np.zeros(4000), compression="lzf")
    for command in ("run", "check"):
        assert "filter 'lzf'" in gcmap(command, "still.toml", "run.N=4000", expect=2).stderr


def test_a_file_of_another_format_is_refused_with_the_supported_formats(gcmap, start):
    xr.Dataset({"x": ("map", X)}).to_netcdf(start, engine="netcdf4", format="NETCDF3_64BIT")
    assert "HDF5 or netCDF-4" in refusal(gcmap)


def test_one_large_compressed_chunk_is_not_read_again_for_each_piece(gcmap, start):
    maps = 2_000_000  # gcmap reads this many values in eight pieces
    save(start, np.arange(maps) % 7, compression="gzip", compression_opts=1, chunks=(maps,), dtype="float64")
    arguments = ["run", "still.toml", f"run.N={maps}", "trajectories.maps=[1999999]", "--overwrite"]

    def makes(reads):
        failing = fault(gcmap, "error 5", reads, file="start.h5", calls="read")
        return "fault: failing" in gcmap(*arguments, expect=None, **failing).stderr

    assert makes(1) and not makes(22)
    assert gcmap.open("still.h5").x.item() == (maps - 1) % 7


def test_ambiguous_shapes_give_a_warning_or_an_error(gcmap, start):
    save(start, np.array([[X - 1, X]]))
    values, warnings = read_by(gcmap)
    assert (values == X).all() and "has 2 rows, and the last row is taken" in warnings
    assert "the last row is taken" in gcmap("check", "still.toml").stderr
    save(start, np.zeros((2, 3, 4)))
    assert "shape (2, 3, 4)" in refusal(gcmap)
    save(start, np.zeros((4, 3)))
    assert "transpose" in refusal(gcmap)


@ENGINES
def test_what_xarray_saves_from_a_sweep(gcmap, start, engine):
    sweep = gcmap.run(gcmap.write("sweep.toml", 'model = "logistic"\nrun = { N = 4, steps = 3 }\ntrajectories = {}'),
                      "sweep.a=[1.7, 1.8, 1.9]")
    one = sweep[["x"]].sel(a=1.8)
    for selection in (one, one.isel(t_trajectory=-1), one.transpose(), sweep.sel(a=[1.8])):
        selection.to_netcdf(start, engine=engine)
        assert_reads(gcmap, one.x[-1])
    for whole in (sweep, sweep[["x"]].isel(t_trajectory=-1)):
        whole.to_netcdf(start, engine=engine)
        assert "holds 3 systems" in refusal(gcmap)
    sweep.x.to_netcdf(start, engine=engine)
    assert "shape (3, 4, 4)" in refusal(gcmap)
    sweep.x.isel(t_trajectory=-1).to_netcdf(start, engine=engine)
    assert "3 rows along 'a', and the last row is taken" in read_by(gcmap)[1]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_file_that_changes_during_a_sweep_never_gives_mixed_starts(gcmap, start, ranks):
    maps = 3_000_000  # five such systems fill a batch
    sweep = ["still.toml", f"run.N={maps}", f"run.replicas={12 * ranks}", "trajectories.maps=2", "--device", "cpu",
             "--overwrite"]
    save(start, np.full(maps, 0.25, "float16"))
    job = Suspended(gcmap, *sweep, ranks=ranks)
    save(gcmap.folder / "new.h5", np.full(maps, 0.5, "float16"))
    (gcmap.folder / "new.h5").rename(start)
    job.finish(expect=0)
    assert (gcmap.open("still.h5").x == 0.25).all()

    job = Suspended(gcmap, *sweep, ranks=ranks)
    with h5py.File(start, "r+") as file:
        file["x"][maps - 1] = 0.75
    assert "has changed since the run began" in job.finish(expect=1).stderr


def test_a_start_from_a_result_warns_of_what_it_does_not_continue(gcmap):
    study = gcmap.write("walk.toml", """
        initial.x = 0
        fields.A = "mean(x)"
        update.x = "x + normal()"
        run = { N = 4000, steps = 100 }
        trajectories.last = 1
    """)
    first = gcmap.run(study, output="first.h5")
    again = ["run", study, 'initial.x={file="first.h5", dataset="x"}', "--overwrite"]
    assert "repeats that run's noise. Set another run.seed" in gcmap(*again).stderr
    assert not gcmap(*again, "run.seed=1").stderr
    assert gcmap.open("walk.h5").x.var() == pytest.approx(200, rel=0.1)
    assert not gcmap(*again, "update.x=x/2", "quenched.q=normal()", "average.y=q").stderr
    assert not gcmap(*again, "update.x=x/2 + A", "run.lookahead=3").stderr
    assert "no delay history" in gcmap(*again, "update.x=past(A, 2)").stderr
    assert "t in the formulas starts again" in gcmap(*again, "update.x=x + sin(t)").stderr
    first.to_netcdf(gcmap.folder / "first.h5", engine="h5netcdf")
    assert "noise" in gcmap("check", *again[1:]).stderr
