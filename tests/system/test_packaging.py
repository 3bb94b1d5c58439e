"""The installed program and the Debian package, made from the build folder of the program under test."""
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from conftest import PROGRAM, ROOT

BUILD = PROGRAM.parents[1]
needs_the_build = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="needs the build folder")


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@needs_the_build
def test_libraries_that_load_others_can_use_the_programs_search_path(tmp_path):
    """NVRTC loads its builtins with dlopen, which ignores the program's RUNPATH."""
    output_of("cmake", "--install", BUILD / "src", "--prefix", tmp_path)
    assert "RUNPATH" not in output_of("readelf", "--dynamic", tmp_path / "bin/gcmap")
    assert "gcmap" in output_of(tmp_path / "bin/gcmap", "--version")


@needs_the_build
@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs Debian's tools")
def test_debians_python_finds_the_package_and_its_solver(gcmap):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", gcmap.folder, "-D",
              "CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF")
    output_of("dpkg", "--extract", next(gcmap.folder.glob("*.deb")), gcmap.folder / "root")
    script = "import gcmap; print(gcmap.run({'model': 'logistic', 'run': {'N': 5, 'steps': 7}}).A.size)"
    env = gcmap.env | {"PYTHONPATH": str(gcmap.folder / "root/usr/lib/python3/dist-packages")}
    assert output_of(sys.executable, "-c", script, env=env, cwd=gcmap.folder).split()[-1] == "8"


def test_no_two_headers_define_the_same_class():
    """That would break the one-definition rule: the linker could use the member functions of one class for the
    other."""
    classes = Counter()
    for header in [*ROOT.glob("src/**/*.hpp"), *ROOT.glob("comm/*.hpp"), *ROOT.glob("kernels/shared/*.hpp")]:
        text = header.read_text()
        namespace = "".join(re.findall(r"^namespace (\S+)", text, re.MULTILINE)[:1])
        names = re.findall(r"^(?:class|struct|enum class) (?:alignas\(\d+\) )?(\w+)[^;\n]*\{", text, re.MULTILINE)
        classes.update(f"{namespace}::{name}" for name in names)
    assert len(classes) > 50 and [name for name, count in classes.items() if count > 1] == []
