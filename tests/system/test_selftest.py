"""`gcmap selftest`, and its frozen checksums against numpy."""
import re

import numpy as np
import pytest


def reduction_tree_sum(terms):
    sums = np.concatenate([terms, np.zeros(-len(terms) % 512)]).reshape(-1, 512)
    while sums.shape[1] > 1:
        sums = np.add(*np.hsplit(sums, 2))
    sums = sums[:, 0]
    while len(sums) > 1:
        sums = np.append(sums, np.zeros(len(sums) % 2))
        sums = sums[0::2] + sums[1::2]
    return sums[0]


def checksum_of_ring(maps):
    x = 2 * (np.arange(maps) + 0.5) / maps - 1
    for _ in range(100):
        f = 1 - 1.99 * (x * x)
        x = 0.9 * f + 0.02 * np.roll(f, -1) + 0.08 * (reduction_tree_sum(f) / maps)
    return int((x.view(np.uint64) * np.arange(1, 2 * maps, 2, dtype=np.uint64)).sum())


def test_the_frozen_checksums_are_numpys(gcmap):
    source = (gcmap.root / "src/cli/selftest.cpp").read_text()
    frozen = re.findall(r"\{kRing, ([\d']+), \w+, (0x\w+)", source)
    assert len(frozen) == 2
    for maps, checksum in frozen:
        assert checksum_of_ring(int(maps.replace("'", ""))) == int(checksum, 16)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_working_machine_passes_and_no_file_is_left(gcmap, ranks):
    report = gcmap("selftest", "--device", gcmap.device, "--threads", 1, ranks=ranks).stdout
    assert len(re.findall("^ok ", report, re.MULTILINE)) >= (2 if gcmap.device == "cpu" else 7) + (ranks > 1)
    assert f"{checksum_of_ring(2003):016x}" in report
    assert re.search(r"a step with its exchange takes [\d.]+ [nµm]s", report)
    if re.search("^ok .* through NCCL", report, re.MULTILINE):
        assert re.search(r"takes [\d.]+ [µm]s in a CUDA graph, [\d.]+ [µm]s with plain launches", report)
    assert report.endswith("all checks passed\n")
    assert not list(gcmap.folder.iterdir())


def test_a_folder_that_cannot_be_written_fails(gcmap):
    failed = gcmap("selftest", "--device", "cpu", "--folder", "nowhere", ranks=2, expect=None)
    assert failed.code != 0
    assert failed.stderr.count("gcmap: ") == 1 and "nowhere" in failed.stderr
