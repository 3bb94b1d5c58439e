#include "cli/versions.hpp"

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "gpu/gpu_device.hpp"
#include "io/inspect.hpp"

namespace gcmap::cli {

std::string library_versions() {
  const std::string of_gpus = gpu::gpu_library_versions();
  return fmt::format("{}, {}{}{}", comm::MpiSession::library_version(), io::hdf5_version(), of_gpus.empty() ? "" : ", ",
                     of_gpus);
}

Exit execute(const VersionCommand& /*command*/) {
  const std::string reason = gpu::why_no_gpu();
  say("gcmap {}", GCMAP_VERSION);
  say("libraries: {}", library_versions());
  say("GPU: {}", reason.empty() ? "ready" : "none, since " + reason);
  return Exit::done;
}

}  // namespace gcmap::cli
