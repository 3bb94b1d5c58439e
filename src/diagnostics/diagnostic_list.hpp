// The diagnostics of one study. Each function passes its call on to all of them; see `Diagnostic`.
#pragma once

#include "diagnostics/diagnostic.hpp"

namespace gcmap::diagnostics {

class DiagnosticList final : public model::Extension {
 public:
  // What a checkpoint holds for each system under this name.
  struct StateSize {
    std::string name;
    u64 values = 0;
  };

  // The study must outlive this. Throws InputError.
  explicit DiagnosticList(const Study& study);

  void add_formulas(model::Lowering& lowering) override;
  void transform(Model& model) override;
  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const;
  [[nodiscard]] std::vector<StateSize> state_sizes(const Model& model) const;
  [[nodiscard]] u64 host_bytes(const Model& model, u64 own_maps) const;
  [[nodiscard]] double seconds(const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load) const;

  // Also gives the batch its `diagnostic_states`.
  void begin(engine::ActiveBatch& active);
  [[nodiscard]] u64 next_due(u64 t) const;
  // Gives all of them the records of the last chunk, and samples those that are due at the batch's t.
  void sample(engine::ActiveBatch& active, const engine::Records& recorded, RecordOutput& records);
  void write_so_far(const engine::ActiveBatch& active, Output& output);
  // A value at t enters an accumulator only in the step from t to t + 1. So the diagnostics without accumulators finish
  // first, and if there are others, `take_extra_step` is called once before those.
  void finish(engine::ActiveBatch& active, Output& output, const std::function<void()>& take_extra_step);

  void warn_before_run(const Model& model) const;
  void warn_during_run(const comm::World& world);
  [[nodiscard]] std::vector<std::string> review(const io::h5::File& result, const Model& model) const;
  [[nodiscard]] std::vector<std::string> summarise(const io::h5::File& result) const;

 private:
  struct Entry {
    std::string_view name;  // of its table
    std::unique_ptr<Diagnostic> diagnostic;
    bool has_accumulators = false;
  };

  std::vector<Entry> entries_;
};

}  // namespace gcmap::diagnostics
