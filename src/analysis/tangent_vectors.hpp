// The tangent vectors of a batch's systems, measured and orthonormalised on the host.
#pragma once

#include <span>
#include <vector>

#include "analysis/cholesky_qr.hpp"
#include "engine/active_batch.hpp"

namespace gcmap::analysis {

// Each copy of a system has one tangent vector. Its components are the perturbations of the maps' variables and of the
// delayed field values. Results are indexed by [system][Model::copies], and every call is collective for a split batch.
class TangentVectors {
 public:
  explicit TangentVectors(const engine::ActiveBatch& active);

  // For systems with a single vector: the logarithm of its length. This reads only the scalar state, and not the
  // arrays.
  [[nodiscard]] std::vector<double> log_lengths(Engine& engine, u64 t) const;
  // For systems with a single vector: replaces each vector whose length is 0 or not finite by a random one.
  void replace_degenerate(Engine& engine, u64 t) const;

  struct Request {
    bool exact = false;  // make the vectors orthonormal to rounding error, and not just well conditioned
    bool write = true;   // write the new vectors back to the engine
  };
  struct Factors {
    // The logarithm of the factor by which each vector was divided, which is the diagonal of R. It is NaN for a system
    // that has diverged. A vector that has vanished gives -inf, and is replaced by a random one.
    std::vector<double> logs;
    // For each system, the most bits that any vector lost to cancellation when its projections on the earlier vectors
    // were subtracted.
    std::vector<double> bits_lost;
  };
  Factors orthonormalise(Engine& engine, u64 t, Request request) const;

  [[nodiscard]] static u64 host_bytes(const Model& model, u64 own_maps);

 private:
  struct HostCopy;

  [[nodiscard]] u64 row_length() const { return columns_.end() + tangent_.fields.size(); }
  [[nodiscard]] std::span<const u64> history_of(u64 system) const;
  [[nodiscard]] double exponent_at(engine::ScalarState state, u64 t) const;
  [[nodiscard]] double log_length(engine::ScalarState state, u64 system, u64 t) const;
  template <class Visit>
  void for_each_history(u64 system, u64 t, Visit visit) const;

  enum class Access { read, write, change };
  template <class Visit>
  void for_each_piece(Engine& engine, Range members, Access access, Visit visit) const;
  void load_fields(engine::ScalarState state, double* row, u64 system, u64 t) const;
  void store_fields(const double* row, engine::ScalarState state, u64 system, u64 t) const;
  void reset_scaling(engine::ScalarState state, u64 t, double squares) const;
  void randomise(double* row, u64 key, u64 system, u64 t, bool maps_too) const;
  // These two return the value for Factors::bits_lost.
  double orthonormalise_rows(Rows rows, u64 system, u64 t, bool exact, const comm::Workers& workers,
                             double* logs) const;
  double orthonormalise_system(HostCopy& host, u64 system, u64 t, bool exact, const comm::Workers& workers,
                               double* logs) const;

  const Model& model_;
  const model::Tangent& tangent_;
  engine::ScalarLayout layout_;
  comm::Partition partition_;
  Range own_maps_;
  u64 systems_;
  comm::Workers workers_;
  std::vector<u64> history_;  // [system][Tangent::fields]: how many earlier values are part of the vector
  // The histories are the common columns. The fields' current values follow them in each row: they are transformed with
  // the vector, but do not count towards its length.
  Columns columns_;
};

}  // namespace gcmap::analysis
