#include "gpu/compiler.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <random>
#include <sstream>
#include <vector>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

namespace gcmap::gpu {
namespace {

namespace fs = std::filesystem;

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw MachineError(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
}

std::vector<std::string> options_for(int architecture) {
  return {fmt::format("-arch=sm_{}", architecture), "--fmad=false", "-std=c++20", "-default-device",
          "--ptxas-options=-v"};
}

// Each release of CUDA drops support for the oldest GPUs, and cannot compile for GPUs that came out after it.
void require_support(int architecture) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> supported(count);
  check(nvrtcGetSupportedArchs(supported.data()));
  if (std::ranges::count(supported, architecture) > 0) return;
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  throw MachineError(fmt::format("CUDA {}.{} cannot compile for this GPU, which is sm_{}\n  Build gcmap with {} CUDA.",
                                 major, minor, architecture,
                                 architecture < std::ranges::min(supported) ? "an earlier" : "a later"));
}

std::vector<EmbeddedFile> headers_of(const KernelSource& source) {
  std::vector<EmbeddedFile> headers{{"shape.cuh", source.shape}, {"model.cuh", source.model}};
  headers.insert(headers.end(), kernel_files().begin(), kernel_files().end());
  return headers;
}

std::string fetch(nvrtcProgram program, auto get_size, auto get) {
  size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

// The largest number that precedes `unit` in the log of ptxas, which reports on each kernel separately.
int max_reported(const std::string& log, std::string_view unit) {
  int most = 0;
  for (size_t end = log.find(unit); end != std::string::npos; end = log.find(unit, end + 1)) {
    most = std::max(most, std::stoi("0" + log.substr(log.find_last_not_of("0123456789", end - 1) + 1)));
  }
  return most;
}

std::optional<fs::path> cache_folder() {
  if (const char* folder = std::getenv("GCMAP_CACHE")) return folder;
  if (const char* caches = std::getenv("XDG_CACHE_HOME")) return fs::path(caches) / "gcmap";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".cache/gcmap";
  return std::nullopt;
}

// A cache entry is a checksum followed by the cubin, so that an entry truncated by a full disk is not loaded.
std::string checksum(std::string_view cubin) { return fmt::format("{:016x}", hash(cubin)); }

std::optional<std::string> read_entry(const fs::path& path) {
  const std::string entry = (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  const size_t checksum_size = checksum("").size();
  if (entry.size() <= checksum_size || !entry.starts_with(checksum(std::string_view(entry).substr(checksum_size))))
    return std::nullopt;
  return entry.substr(checksum_size);
}

// The entry is written under a temporary name and then renamed, so that other processes never see a part of it.
void publish_entry(const fs::path& path, const std::string& cubin) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path pending = fmt::format("{}.{:08x}", path.string(), std::random_device()());
  std::ofstream(pending, std::ios::binary) << checksum(cubin) << cubin;
  fs::rename(pending, path, ignored);
}

}  // namespace

Compiled compile(const KernelSource& source, int architecture) {
  require_support(architecture);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedFile& header : headers_of(source)) {
    names.push_back(header.name.data());
    texts.push_back(header.text.data());
  }
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.main.c_str(), "gcmap.cu", static_cast<int>(names.size()), texts.data(),
                           names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  const nvrtcResult result = nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  const std::string log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  if (result != NVRTC_SUCCESS) {
    throw MachineError(fmt::format("NVRTC cannot compile the model for sm_{}: {}\n{}", architecture,
                                   nvrtcGetErrorString(result), log.c_str()));
  }
  return {fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), max_reported(log, " registers"),
          max_reported(log, " bytes spill stores"), fetch(program, nvrtcGetPTXSize, nvrtcGetPTX)};
}

u64 cache_key(const KernelSource& source, int architecture) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  u64 key = hash(source.main, 1000UL * major + minor);
  for (const std::string& option : options_for(architecture)) key = hash(option, key);
  for (const EmbeddedFile& header : headers_of(source)) key = hash(header.text, key);
  return key;
}

std::string cached_cubin(const KernelSource& source, int architecture) {
  const std::optional<fs::path> folder = cache_folder();
  if (!folder) return compile(source, architecture).cubin;
  const fs::path path = *folder / fmt::format("{:016x}.kernel", cache_key(source, architecture));
  if (auto cubin = read_entry(path)) return std::move(*cubin);
  std::string cubin = compile(source, architecture).cubin;
  publish_entry(path, cubin);
  return cubin;
}

}  // namespace gcmap::gpu
