"""Holds the code to docs/architecture.md: what each folder may include, its namespace, and the example diagnostics."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "architecture.md").read_text()
LIBRARIES = {"MPI": r"mpi\.h", "HDF5": r"hdf5|H5", "CUDA": r"cuda|nvrtc|cub/", "NCCL": r"nccl", "OpenMP": r"omp\.h",
             "toml++": r"toml", "CLI11": r"CLI/", "xxHash": r"xxhash"}
GENERATED = {"model.cuh", "shape.cuh"}
WITHOUT_NAMESPACE = {"kernels/shared", "src/base"}


def allowed_includes():
    """For each folder in the page's table, the folders and libraries that it may include."""
    section = PAGE.split("\n## Folders\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([\w/]+)` \|[^|]*\|([^|]*)\|([^|]*)\|$", section, re.MULTILINE)
    by_name = {Path(folder).name: folder for folder, _, _ in rows}
    allowed = {}
    for folder, folders, libraries in rows:
        everywhere = {"kernels/shared"} if folder.startswith("kernels") else WITHOUT_NAMESPACE
        allowed[folder] = {folder, *everywhere, *(by_name[name] for name in folders.replace(",", " ").split()),
                           *libraries.replace(",", " ").split()}
    return allowed


def source_of(header, including, root):
    """The project's folder or the library that a header belongs to. None for other headers."""
    for start in (including.parent, root / "src", root):
        if (start / header).is_file():
            return (start / header).resolve().parent.relative_to(root.resolve()).as_posix()
    return next((name for name, pattern in LIBRARIES.items() if re.match(pattern, header)), None)


def violations(root):
    allowed = allowed_includes()
    found = []
    for path in sorted(path for top in ("comm", "kernels", "src") for path in (root / top).rglob("*")
                       if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")):
        name = path.relative_to(root)
        folder, text = name.parent.as_posix(), path.read_text()
        if folder not in allowed:
            found.append(f"{name}: its folder is not in the table of docs/architecture.md")
            continue
        for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', text, re.MULTILINE):
            source = source_of(header, path, root)
            # NVRTC has no standard headers, so device code may include nothing from outside.
            is_foreign_to_device = not source and folder.startswith("kernels") and header not in GENERATED
            if is_foreign_to_device or (source and source not in allowed[folder]):
                found.append(f"{name} may not include {header}")
        own = "kernels" if folder.startswith("kernels") else name.parent.name
        namespace = "gcmap" if folder in WITHOUT_NAMESPACE else f"gcmap::{own}"
        first = re.search(r"^namespace ([\w:]+) \{", text, re.MULTILINE)
        if first and not (first[1] + "::").startswith(namespace + "::"):
            found.append(f"{name} must be in the namespace {namespace}")
    return found


def test_every_folder_keeps_to_the_table():
    assert violations(ROOT) == [], "see the table under Folders in docs/architecture.md"


@pytest.mark.parametrize("name, line, complaint", [
    ("src/run/extra.cpp", '#include "cpu/cpu_device.hpp"', " may not include cpu/cpu_device.hpp"),
    ("src/cpu/extra.cpp", '#include "../gpu/gpu_device.hpp"', " may not include ../gpu/gpu_device.hpp"),
    ("src/model/extra.hpp", "#include <engine/engine.hpp>", " may not include engine/engine.hpp"),
    ("src/plan/extra.cpp", "#include <cuda_runtime.h>", " may not include cuda_runtime.h"),
    ("kernels/shared/extra.hpp", "#include <cmath>", " may not include cmath"),
    ("kernels/extra.cuh", '#include "base/range.hpp"', " may not include base/range.hpp"),
    ("src/io/extra.cpp", "namespace gcmap {", " must be in the namespace gcmap::io"),
    ("src/new/extra.cpp", "", ": its folder is not in the table of docs/architecture.md"),
])
def test_a_violation_is_found(tmp_path, name, line, complaint):
    for top in ("comm", "kernels", "src"):
        shutil.copytree(ROOT / top, tmp_path / top)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(line + "\n")
    assert [found for found in violations(tmp_path) if "extra" in found] == [name + complaint]


@pytest.mark.parametrize("name", ["crowding", "peak"])
def test_the_example_diagnostic_compiles(name):
    (example,) = re.findall(rf"^```cpp\n(// \[{name}\].*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    compiler = os.environ.get("GCMAP_COMPILER", "c++")
    compiled = subprocess.run([compiler, "-std=c++20", "-fsyntax-only", f"-I{ROOT}", f"-I{ROOT / 'src'}", "-xc++", "-"],
                              input=example, text=True, capture_output=True)
    assert compiled.returncode == 0, compiled.stderr
