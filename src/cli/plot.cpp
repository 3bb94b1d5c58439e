// `gcmap plot`: replaces this process with the Python package that is installed with the program.
#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/process.hpp"

namespace gcmap::cli {
namespace {

void put_package_on_python_path() {
  const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "share/gcmap/python";
  const char* before = std::getenv("PYTHONPATH");
  const std::string path = before != nullptr ? fmt::format("{}:{}", folder.string(), before) : folder.string();
  setenv("PYTHONPATH", path.c_str(), /*replace=*/1);
  // This keeps a gcmap.py in the working directory from being imported in place of the package.
  setenv("PYTHONSAFEPATH", "1", /*replace=*/1);
}

void require_modules(const std::string& python) {
  constexpr const char* kListMissing =
      "import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if not u.find_spec(m)), end='')";
  constexpr const char* kOther = "name another Python in GCMAP_PYTHON";
  const auto missing = output_of({python, "-c", kListMissing, "xarray", "h5py", "matplotlib", "gcmap"});
  if (!missing) {
    throw MachineError(fmt::format("plots need Python 3, and {} does not run\n  Install it, or {}.", python, kOther));
  }
  if (missing->ends_with("gcmap")) {
    throw MachineError(
        "the Python package for plots is missing from share/gcmap/python\n  Install gcmap with `cmake --install`.");
  }
  if (!missing->empty()) {
    throw MachineError(fmt::format("plots need modules that {0} lacks: {1}\n  Run `{0} -m pip install {1}`, or {2}.",
                                   python, *missing, kOther));
  }
}

}  // namespace

Exit execute(const PlotCommand& command) {
  const char* chosen = std::getenv("GCMAP_PYTHON");
  const std::string python = chosen != nullptr && *chosen != '\0' ? chosen : GCMAP_DEFAULT_PYTHON;
  put_package_on_python_path();
  require_modules(python);
  std::vector<std::string> words{python, "-m", "gcmap", "plot"};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  replace_process(std::move(words));
}

}  // namespace gcmap::cli
