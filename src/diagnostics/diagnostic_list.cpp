#include "diagnostics/diagnostic_list.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/registry.hpp"
#include "model/lowering.hpp"

namespace gcmap::diagnostics {
namespace {

std::span<double> state_of(engine::ActiveBatch& active, std::string_view name) {
  const auto found = active.diagnostic_states.find(name);
  return found == active.diagnostic_states.end() ? std::span<double>() : found->second;
}

}  // namespace

DiagnosticList::DiagnosticList(const Study& study) {
  for (const Module& module : modules()) {
    const std::string_view name = module.table.name;
    if (name.empty() || study.document.find(name) != nullptr)
      entries_.push_back({name, module.make(study, study.document[name])});
  }
}

void DiagnosticList::add_formulas(model::Lowering& lowering) {
  const auto accumulators = [&] {
    return std::ranges::count(lowering.model().arrays, model::Array::Role::accumulator, &model::Array::role);
  };
  for (Entry& entry : entries_) {
    const auto before = accumulators();
    entry.diagnostic->add_formulas(lowering);
    entry.has_accumulators = accumulators() > before;
  }
}

void DiagnosticList::transform(Model& model) {
  for (const Entry& entry : entries_) entry.diagnostic->transform(model);
}

void DiagnosticList::warn_before_run(const Model& model) const {
  for (const Entry& entry : entries_) entry.diagnostic->warn_before_run(model);
}

std::vector<io::ResultDataset> DiagnosticList::datasets(const Model& model) const {
  std::vector<io::ResultDataset> all;
  for (const Entry& entry : entries_) std::ranges::move(entry.diagnostic->datasets(model), std::back_inserter(all));
  return all;
}

std::vector<DiagnosticList::StateSize> DiagnosticList::state_sizes(const Model& model) const {
  std::vector<StateSize> sizes;
  for (const Module& module : modules()) {
    const auto entry = std::ranges::find(entries_, module.table.name, &Entry::name);
    const u64 values = entry == entries_.end() ? 0 : entry->diagnostic->state_size(model);
    if (values > 0 || module.is_in_every_checkpoint) sizes.push_back({std::string(module.table.name), values});
  }
  return sizes;
}

// They run one at a time, so the one that takes the most decides.
u64 DiagnosticList::host_bytes(const Model& model, u64 own_maps) const {
  u64 most = 0;
  for (const Entry& entry : entries_) most = std::max(most, entry.diagnostic->host_bytes(model, own_maps));
  return most;
}

double DiagnosticList::seconds(const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load) const {
  double total = 0;
  for (const Entry& entry : entries_) total += entry.diagnostic->seconds(model, hardware, load);
  return total;
}

void DiagnosticList::begin(engine::ActiveBatch& active) {
  for (const auto& [name, values] : state_sizes(active.model))
    active.diagnostic_states[name].assign(active.systems() * values, 0);
  for (const Entry& entry : entries_) entry.diagnostic->begin(active);
}

u64 DiagnosticList::next_due(u64 t) const {
  u64 first = kNever;
  for (const Entry& entry : entries_) first = std::min(first, entry.diagnostic->next_due(t));
  return first;
}

void DiagnosticList::sample(engine::ActiveBatch& active, const engine::Records& recorded, RecordOutput& records) {
  for (const Entry& entry : entries_) {
    entry.diagnostic->take_records(active, recorded, records);
    if (entry.diagnostic->next_due(active.t) == active.t)
      entry.diagnostic->sample(active, state_of(active, entry.name), records);
  }
}

void DiagnosticList::write_so_far(const engine::ActiveBatch& active, Output& output) {
  for (const Entry& entry : entries_) entry.diagnostic->write_so_far(active, output);
}

void DiagnosticList::finish(engine::ActiveBatch& active, Output& output, const std::function<void()>& take_extra_step) {
  for (const Entry& entry : entries_) {
    if (!entry.has_accumulators) entry.diagnostic->finish(active, state_of(active, entry.name), output);
  }
  bool has_stepped = false;
  for (const Entry& entry : entries_) {
    if (!entry.has_accumulators) continue;
    if (!std::exchange(has_stepped, true)) take_extra_step();
    entry.diagnostic->finish(active, state_of(active, entry.name), output);
  }
}

void DiagnosticList::warn_during_run(const comm::World& world) {
  for (const Entry& entry : entries_) entry.diagnostic->warn_during_run(world);
}

std::vector<std::string> DiagnosticList::review(const io::h5::File& result, const Model& model) const {
  std::vector<std::string> warnings;
  for (const Entry& entry : entries_)
    std::ranges::move(entry.diagnostic->review(result, model), std::back_inserter(warnings));
  return warnings;
}

std::vector<std::string> DiagnosticList::summarise(const io::h5::File& result) const {
  std::vector<std::string> lines;
  for (const Entry& entry : entries_) std::ranges::move(entry.diagnostic->summarise(result), std::back_inserter(lines));
  return lines;
}

}  // namespace gcmap::diagnostics
