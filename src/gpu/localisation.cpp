#include "gpu/localisation.hpp"

#include "engine/localisation.hpp"

namespace gcmap::gpu {

Localisation::Localisation(const Program& program, const engine::Batch& batch, qr::TangentArrays arrays,
                           const cuda::Stream& stream)
    : kernel_(program.library.kernel("sum_powers")),
      stream_(stream),
      node_sums_(program, batch, batch.members, 2, 1, stream),
      launch_{arrays, batch.members, node_sums_.tiles().values} {}

std::vector<double> Localisation::measure() const {
  const u64 threads = 32 * launch_.members * node_sums_.tiles().count;
  stream_.launch(kernel_, {.blocks = divide_up(threads, qr::kSystemThreads), .threads = qr::kSystemThreads}, &launch_);
  std::vector<double> sums(2 * launch_.members);
  stream_.copy(sums.data(), node_sums_.enqueue(launch_.members).values, sums.size() * sizeof(double));
  return engine::localisation_from(sums);
}

}  // namespace gcmap::gpu
