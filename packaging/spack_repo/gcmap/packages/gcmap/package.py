"""The Spack recipe, which builds the git checkout that contains it."""

from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Gcmap(CMakePackage):
    """A cluster solver for globally coupled maps."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    # There is no cuda_arch: the sort is built for every GPU, and the other kernels at run time for the one in use.
    variant("cuda", default=True, description="Build GPU support")
    variant("python", default=True, description="Install what `gcmap plot` and the Python package need")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.7:1.10,1.12.1: +mpi +hl")
    depends_on("fmt@9:")
    depends_on("tomlplusplus@3.3:")
    depends_on("xxhash@0.8:")
    depends_on("cuda@12.8:", when="+cuda")
    depends_on("nccl", when="+cuda")
    for name in ("python@3.11:", "py-xarray", "py-h5py@3.7:", "py-matplotlib@3.6:"):
        depends_on(name, when="+python", type=("build", "run"))

    conflicts("%gcc@:11", msg="gcmap needs GCC 12 or later")

    def cmake_args(self):
        arguments = [self.define_from_variant("GCMAP_CUDA", "cuda")]
        if self.spec.satisfies("+python"):
            arguments.append(self.define("GCMAP_PYTHON", self.spec["python"].command.path))
        return arguments

    def setup_run_environment(self, env):
        env.prepend_path("PYTHONPATH", self.prefix.share.gcmap.python)
