// The tangent vectors of a batch's systems, measured and orthonormalised on the host.
#pragma once

#include <span>
#include <vector>

#include "analysis/cholesky_qr.hpp"
#include "engine/active_batch.hpp"

namespace gcmap::analysis {

// A system's frame is the tangent vectors of its copies. Each holds the maps' variables and the delayed fields.
// Results are [system][Model::copies], and every call is collective for a split batch.
class TangentVectors {
 public:
  explicit TangentVectors(const engine::ActiveBatch& active);

  // For frames of one vector: the logarithm of its length, from the engine's memory alone.
  [[nodiscard]] std::vector<double> log_lengths(Engine& engine, u64 t) const;
  // For the same: puts a random vector in the place of each whose length is 0 or not finite.
  void replace_degenerate(Engine& engine, u64 t) const;

  struct Request {
    bool exact = false;  // orthonormal to rounding, and not just far from parallel
    bool write = true;
  };
  struct Factors {
    // The logarithm of the factor by which each vector shrank; NaN in a system that diverged. A vector that has
    // vanished gives -inf, and a random one takes its place.
    std::vector<double> logs;
    // For each system, the most bits that a vector lost when its parts along the earlier ones were taken away.
    std::vector<double> bits_lost;
  };
  Factors orthonormalise(Engine& engine, u64 t, Request request) const;

  [[nodiscard]] static u64 host_bytes(const Model& model, u64 own_maps);

 private:
  struct Block;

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
  // These two return the bits lost.
  double orthonormalise_rows(Rows rows, u64 system, u64 t, bool exact, const comm::Workers& workers,
                             double* logs) const;
  double orthonormalise_system(Block& block, u64 system, u64 t, bool exact, const comm::Workers& workers,
                               double* logs) const;

  const Model& model_;
  const model::Tangent& tangent_;
  engine::ScalarLayout layout_;
  comm::Partition partition_;
  Range own_maps_;
  u64 systems_;
  comm::Workers workers_;
  std::vector<u64> history_;  // [system][Tangent::fields]: how many earlier values are part of the vector
  Columns columns_;           // the history is common; the fields' present values follow, and add no length
};

}  // namespace gcmap::analysis
