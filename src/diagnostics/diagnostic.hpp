// The interface of a diagnostic: something that is measured on each system and written to the result.
// docs/architecture.md shows how to add one.
#pragma once

#include <variant>

#include "engine/active_batch.hpp"
#include "io/result_dataset.hpp"
#include "model/build.hpp"

namespace gcmap::diagnostics {

using Values = std::variant<std::vector<double>, std::vector<i64>>;

// Where a diagnostic puts its records: the rows of a dataset whose first own dimension is an `io::time_dimension`.
// Each row must be given in the `sample` at its time, or in the `take_records` of its chunk. Those after a system has
// ended are replaced by the fill value, NaN or -1. Every rank of a split batch makes the same calls, and the first
// rank's values are written.
class RecordOutput {
 public:
  // `values` is [system][row][the dataset's other own dimensions], and must have the dataset's type.
  virtual void write(const std::string& dataset, Range rows, Values values) = 0;
  void write(const std::string& dataset, u64 row, Values values) { write(dataset, {row, row + 1}, std::move(values)); }

 protected:
  ~RecordOutput() = default;
};

// Where a diagnostic puts the final values of a batch's systems. Those of a system that has diverged are replaced by
// the fill value, NaN or -1. Every rank of a split batch makes the same calls.
class Output {
 public:
  // Returns [system][map] for some systems of the batch and some of this rank's maps, as ActiveBatch::read_array does.
  using MapValues = std::function<std::vector<double>(Range systems, Range maps)>;
  // The same for a dataset with another dimension before the maps. Returns [system][entry of that dimension][map].
  using MapRows = std::function<std::vector<double>(Range systems, Range entries, Range maps)>;

  // `values` is [system][the dataset's own dimensions], and must have the dataset's type. Of a split batch, the first
  // rank's values are written.
  virtual void write(const std::string& dataset, Values values) = 0;
  // For a dataset with one t for each system, before all are known. A -1 leaves a system's value as it is.
  virtual void add_times(const std::string& dataset, std::vector<i64> times) = 0;
  // For a dataset of reals over `io::map_dimension`, which may not fit in memory. `values_of` must not communicate.
  // A large one has no fill values beforehand, so call this even if all systems have diverged.
  virtual void write_for_each_map(const std::string& dataset, const MapRows& values_of) = 0;
  void write_for_each_map(const std::string& dataset, const MapValues& values_of) {
    write_for_each_map(dataset, [&](Range systems, Range /*entries*/, Range maps) { return values_of(systems, maps); });
  }

 protected:
  ~Output() = default;
};

// One object serves a whole run, one batch after the other. Only `datasets` and `finish` must be overridden.
// All ranks of a split batch make the same calls in the same order, so those for a batch may communicate
// through ActiveBatch::workers. Results must not depend on the number of ranks or threads.
class Diagnostic : public model::Extension {
 public:
  // ---- Before the run

  [[nodiscard]] virtual std::vector<io::ResultDataset> datasets(const Model& model) const = 0;
  // How many doubles it keeps for each system from one `sample` to the next. They are 0 at first, and checkpoints hold
  // them. They must be the same on all ranks of a split batch. Any other member is lost when a run is resumed.
  [[nodiscard]] virtual u64 state_size(const Model& /*model*/) const { return 0; }
  // The most host memory that one call takes on a rank with `own_maps` maps of each system, if that grows with N.
  [[nodiscard]] virtual u64 host_bytes(const Model& /*model*/, u64 /*own_maps*/) const { return 0; }

  // An estimate of the time that its calls take for one batch, over the whole run. The work that it has added to the
  // model is not part of this.
  [[nodiscard]] virtual double seconds(const Model& /*model*/, const engine::Hardware& /*hardware*/,
                                       const engine::Workload& /*load*/) const {
    return 0;
  }

  // ---- For each batch. `state` is [system][state_size].

  // Called before the batch starts or resumes, and before each further system of its chains.
  virtual void begin(const engine::ActiveBatch& /*active*/) {}
  // The first time from t on at which it wants `sample` to be called. Interrupting the engine costs some microseconds.
  // A system whose end is before that t keeps its last state, and must be left out of `state`.
  [[nodiscard]] virtual u64 next_due(u64 /*t*/) const { return kNever; }
  virtual void sample(const engine::ActiveBatch& /*active*/, std::span<double> /*state*/, RecordOutput& /*records*/) {}
  // Called after each chunk, with what the engine has recorded in it. This does not stop the engine.
  virtual void take_records(const engine::ActiveBatch& /*active*/, const engine::Records& /*recorded*/,
                            RecordOutput& /*records*/) {}
  // Called between two time slices. It may write final values as far as they are known, for those who read
  // an unfinished result. It must not communicate.
  virtual void write_so_far(const engine::ActiveBatch& /*active*/, Output& /*output*/) {}
  // Called when all systems of the batch have ended. It must not change what another diagnostic reads from the
  // engine. If the diagnostic has added an accumulator, the engine first takes one more step, in which the values at
  // the last t enter it. The state variables are then those of t + 1, but ActiveBatch::t is still t. A system
  // that has stopped is at its own last t.
  virtual void finish(const engine::ActiveBatch& active, std::span<const double> state, Output& output) = 0;

  // ---- Messages

  virtual void warn_before_run(const Model& /*model*/) const {}
  // Called on all ranks at each checkpoint and at the end, so that a long run can warn early. It may communicate.
  virtual void warn_during_run(const comm::World& /*world*/) {}
  // The warnings about a complete result, which this run may not have written. Called on rank 0 only.
  [[nodiscard]] virtual std::vector<std::string> review(const io::h5::File& /*result*/, const Model& /*model*/) const {
    return {};
  }
  // Likewise, its lines of the run's closing summary.
  [[nodiscard]] virtual std::vector<std::string> summarise(const io::h5::File& /*result*/) const { return {}; }
};

// For Diagnostic::seconds: the time to stop the engine for a `sample`, to read `values` from it and record them.
inline double sample_seconds(const engine::Hardware& hardware, double values) {
  return (hardware.is_gpu ? 25e-6 : 0.5e-6) + 15e-9 * values;
}

// A kind of diagnostic. Each has a file and a namespace of its own, in which `definition()` returns this.
struct Module {
  // A study asks for the diagnostic with this table. If the table has no name, every study has the diagnostic,
  // and it can keep no state, since a checkpoint stores the state under that name.
  study::TableSchema table;
  // The second argument is the study's checked table, with its defaults. Both outlive the diagnostic. May throw
  // InputError.
  std::unique_ptr<Diagnostic> (*make)(const Study&, const study::Value&);

  // The last two members keep the behaviour of version 0.1.0 for the diagnostics that it had. Leave them unset in a new
  // diagnostic, or it would refuse studies and checkpoints that work now.

  // Names that a study may not give to its own quantities, even if it does not use the diagnostic.
  std::vector<std::string_view> reserved_names;
  // Whether a checkpoint has an empty dataset for the diagnostic's state if the study does not use the diagnostic.
  bool is_in_every_checkpoint = false;
};

// The value for Module::make.
template <class Kind>
std::unique_ptr<Diagnostic> make(const Study& study, const study::Value& table) {
  return std::make_unique<Kind>(study, table);
}

}  // namespace gcmap::diagnostics
