#include "run/checkpoint_migration.hpp"

#include <algorithm>
#include <regex>

#include "base/error.hpp"
#include "run/batch_state.hpp"

namespace gcmap::run {
namespace {

constexpr const char* kGrowthDataset = "lyapunov";

// The layout of the stored scalar state. Its fields begin with the model's. In a model with a min or max, further
// fields follow, which served to differentiate those by finite differences.
engine::ScalarLayout stored_layout(Model model, const std::string& contents) {
  const std::vector<model::Field> fields = std::exchange(model.fields, {});
  const std::regex history(R"(history of ([^,\n]+) (\d{1,9}))");
  for (auto match = std::sregex_iterator(contents.begin(), contents.end(), history); match != std::sregex_iterator();
       ++match) {
    model.fields.push_back({.name = (*match)[1], .history = std::stoul((*match)[2])});
  }
  const auto is_stored_in = [](const model::Field& field, const model::Field& stored) {
    return field.name == stored.name && field.history <= stored.history;
  };
  if (std::ranges::mismatch(fields, model.fields, is_stored_in).in1 != fields.end())
    throw FormatError("it holds another study's state");
  model.copies = 1;  // The growth of several vectors was kept by the diagnostic.
  return engine::ScalarLayout(model);
}

// Returns one system's scalar states in the present layout.
std::vector<io::h5::Word> migrate_scalar_states(const io::Migration::ReadStored& read, u64 t, u64 copies,
                                                u64 growth_values, const engine::ScalarLayout& from,
                                                const engine::ScalarLayout& to) {
  std::vector<io::h5::Word> stored(copies * from.size);
  std::vector<io::h5::Word> growth(growth_values);
  read(kScalarState, 0, stored);
  read(kGrowthDataset, 0, growth);
  std::vector<io::h5::Word> states(copies * to.size);
  for (u64 copy = 0; copy < copies; ++copy) {
    const io::h5::Word* in = &stored[copy * from.size];
    io::h5::Word* out = &states[copy * to.size];
    out[engine::ScalarLayout::kDivergedAt] = in[engine::ScalarLayout::kDivergedAt];
    for (size_t f = 0; f < to.history.size(); ++f) {
      for (u64 lag = 0; lag < to.history[f].size(); ++lag) {
        out[to.history[f].begin + (t - lag) % to.history[f].size()] =
            in[from.history[f].begin + (t - lag) % from.history[f].size()];
      }
    }
    for (size_t s = 0; copy == 0 && s < to.statistics.size(); ++s)
      std::copy_n(in + from.statistics[s], sizeof(Statistics) / sizeof(double), out + to.statistics[s]);
    if (copies > 1)
      out[to.growth + offsetof(qr::Growth, total) / sizeof(double)] = growth[copy * growth_values / copies];
  }
  return states;
}

}  // namespace

std::optional<io::Migration> migration_from_format_1(const Model& model, const io::CheckpointSchema& schema,
                                                     const std::string& contents) {
  if (!model.tangent || contents == schema.contents) return std::nullopt;
  const engine::ScalarLayout from = stored_layout(model, contents);
  const u64 copies = model.copies;

  // Each copy of a system had its own counts and orbit. Those of the first copy come first, so they are read as they
  // are.
  std::vector<io::StateDataset> datasets = schema.datasets;
  datasets[schema.index_of(kScalarState)].per_system = copies * from.size;
  datasets[schema.index_of(kCounts)].per_system *= copies;
  for (io::StateDataset& dataset : datasets) dataset.per_map = dataset.per_map > 0 ? copies : 0;

  const u64 growth_values = datasets[schema.index_of(kGrowthDataset)].per_system;
  const auto read = [=, to = engine::ScalarLayout(model)](const io::Migration::ReadStored& read_stored, u64 t,
                                                          std::string_view dataset, u64 skip,
                                                          std::span<io::h5::Word> values) {
    if (dataset != kScalarState) return read_stored(dataset, skip, values);
    const std::vector<io::h5::Word> states = migrate_scalar_states(read_stored, t, copies, growth_values, from, to);
    std::copy_n(&states[skip], values.size(), values.begin());
  };
  return io::Migration{std::move(datasets), read};
}

}  // namespace gcmap::run
