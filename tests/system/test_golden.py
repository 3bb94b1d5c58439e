"""Results have the bits that release 0.1.0 gave them, and the files that it wrote can still be resumed.

fixtures/golden.json was made by commit ede62b2. To add the hashes of a new study, run this file with GCMAP_ADD_GOLDEN=1
and with GCMAP_PROGRAM naming the release that first had its features. Hashes that are there are never replaced.
"""
import hashlib
import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from golden_studies import STUDIES

FIXTURES = Path(__file__).with_name("fixtures")
GOLDEN = FIXTURES / "golden.json"

# Release 0.1.0 differentiated min and max by a finite difference. These are its values, which the exact derivative
# changes in the tenth digit.
CORRECTED = {
    "extremes with an exponent": {"lyapunov": [0.4332093670], "lyapunov_error": [0.0056989378]},
    "format1_exponents": {
        "lyapunov": [[0.1667448520, 0.0809471265, 0.0782202361], [0.1096823489, 0.0633820366, 0.0456178974]],
        "lyapunov_error": [[0.0233534473, 0.0100806742, 0.0121917688], [0.0110900860, 0.0120513762, 0.0123142426]]},
}


def hashes_of(path):
    """Describes each dataset by its type, its dimensions and the first 16 digits of the SHA-256 of its bytes."""
    def describe(dataset):
        dimensions = ", ".join(f"{axis[0].name[1:] if axis else 'size'}={size}"
                               for axis, size in zip(dataset.dims, dataset.shape))
        return f"{dataset.dtype}({dimensions}) {hashlib.sha256(dataset[()].tobytes()).hexdigest()[:16]}"

    with h5py.File(path) as file:
        return {name: describe(dataset) for name, dataset in file.items()}


def assert_golden(name, path):
    golden = json.loads(GOLDEN.read_text())
    if name not in golden and os.environ.get("GCMAP_ADD_GOLDEN") == "1":
        golden[name] = hashes_of(path)
        GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
    found, expected = hashes_of(path), golden[name]
    with h5py.File(path) as file:
        for dataset, released in CORRECTED.get(name, {}).items():
            np.testing.assert_allclose(file[dataset], released, rtol=0, atol=1e-9)
            del found[dataset], expected[dataset]
    assert found == expected


@pytest.mark.parametrize("name", STUDIES)
def test_every_dataset_has_its_released_bits(gcmap, name):
    with h5py.File(gcmap.folder / "given.h5", "w") as file:
        file["x"] = np.arange(120).reshape(3, 40) / 128 - 0.25
        file["a"] = (1.5 + np.arange(40) / 128).astype("float32")
    study, arguments = STUDIES[name]
    gcmap("run", gcmap.write("study.toml", study), *arguments)
    assert_golden(name, next(gcmap.folder.glob("study*.h5")))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("name", ["format1", "format1_exponents", "format2", "format2_chains"])
def test_a_stored_checkpoint_resumes_to_the_released_bits(gcmap, name, ranks):
    for path in FIXTURES.glob(f"{name}.*"):
        shutil.copy(path, gcmap.folder)
    assert "not complete" in gcmap("info", f"{name}.h5").stdout
    said = gcmap("run", f"{name}.toml", "--resume", ranks=ranks)
    assert "resuming" in said.stdout and "checkpoint" not in said.stderr
    assert_golden(name, gcmap.folder / f"{name}.h5")
    corrected = list(CORRECTED.get(name, []))
    gcmap.assert_same(gcmap.open(f"{name}.h5").drop_vars(corrected), gcmap.run(f"{name}.toml").drop_vars(corrected))
