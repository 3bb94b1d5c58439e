#include "io/input_files.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "comm/gather.hpp"
#include "model/dependence.hpp"
#include "study/message.hpp"

namespace gcmap::io {
namespace {

// The hashes are stored in result files and depend on this block size, so it must not change.
constexpr u64 kHashedAtOnce = 1UL << 18;

const study::FileInput& source_of(const study::Entry& entry) { return std::get<study::FileInput>(entry.value); }

// Runs `work`, and rethrows its errors as InputError with the location and key of the entry. A SystemError passes
// through unchanged unless the path is at fault.
void for_entry(const std::string& key, const study::Entry& entry, const std::function<void()>& work) {
  try {
    work();
  } catch (const SystemError& error) {
    if (!error.is_bad_path()) throw;
    study::reject(entry.location, fmt::format("{}: {}", key, error.what()));
  } catch (const std::runtime_error& error) {
    study::reject(entry.location, fmt::format("{}: {}", key, error.what()));
  }
}

using SourceVisitor = std::function<void(const std::string& key, const study::Entry&)>;

void visit_if_from_file(std::string_view table, const study::Entry& entry, const SourceVisitor& visit) {
  if (!std::holds_alternative<study::FileInput>(entry.value)) return;
  const std::string key = fmt::format("{}.{}", table, entry.name);
  for_entry(key, entry, [&] { visit(key, entry); });
}

// Visits the inputs that have a value for each map.
void for_each_source(const Study& study, const SourceVisitor& visit) {
  for (const study::Entry& entry : study.quenched) visit_if_from_file("quenched", entry, visit);
  for (const study::Entry& entry : study.initial) visit_if_from_file("initial", entry, visit);
}

using LoadedVisitor = std::function<void(const std::string& key, const study::Entry&, std::span<const double> values)>;

// Visits the inputs that were read when the study was loaded.
void for_each_loaded(const Study& study, const LoadedVisitor& visit) {
  const auto visit_table = [&](std::string_view table, const auto& items) {
    for (const auto& item : items) {
      visit_if_from_file(table, item.entry,
                         [&](const std::string& key, const study::Entry& entry) { visit(key, entry, *item.values); });
    }
  };
  visit_table("points", study.points);
  visit_table("matrices", study.listed_matrices);
}

// A run that starts from an earlier result begins at t = 0 and with no history. That would surprise a user who meant to
// continue the earlier run.
void warn_of_restart(const Study& study, const Model& model, const std::string& label, const std::string& earlier) {
  constexpr std::string_view kLengthen =
      "To continue a run exactly, run it with checkpoint.keep=true, and then again with more run.steps and --resume";
  const bool has_noise =
      std::ranges::any_of(model.streams, [](const model::RandomStream& stream) { return !stream.at_start; });
  if (has_noise && study::seed_in(earlier) == study.seed) {
    warn(
        "{} comes from a run with the same seed, so this run repeats that run's noise. Set another run.seed, which "
        "also draws new quenched values unless they are read from the result too. {}",
        label, kLengthen);
  }
  if (std::ranges::any_of(model.fields, &model::Field::is_delayed_in_study)) {
    warn("{} holds no delay history, so past() starts from the fields' values in [initial], or from 0. {}", label,
         kLengthen);
  }
  if (!study.common.empty()) {
    warn(
        "{} comes from an earlier run, but the common variables start from their values in [common]. Set those to the "
        "last of their series. {}",
        label, kLengthen);
  }
  if (model::dynamics_use_time(model)) {
    warn("{} comes from an earlier run, but t in the formulas starts again from 0. {}", label, kLengthen);
  }
}

}  // namespace

std::vector<double> read_values(const study::Entry& entry, std::optional<u64> matrix_size) {
  const std::string key = (matrix_size ? "matrices." : "points.") + entry.name;
  std::vector<double> values;
  for_entry(key, entry, [&] {
    const InputDataset dataset =
        matrix_size ? InputDataset(source_of(entry), *matrix_size) : InputDataset(source_of(entry));
    values = dataset.read({0, dataset.size()});
    const auto infinite = std::ranges::find_if(values, [](double value) { return std::isinf(value); });
    if (infinite != values.end())
      throw InputError(
          fmt::format("{} is infinite at {}", dataset.label(), dataset.describe_index(infinite - values.begin())));
    for (const std::string& note : dataset.notes()) warn("{}: {}", key, note);
  });
  return values;
}

InputFiles::Input::Input(std::string of_key, const study::Entry& of_entry, const Study& study)
    : key(std::move(of_key)), entry(of_entry), dataset(source_of(entry), study.maps, study.replicas) {}

InputFiles::InputFiles(const Study& study) : study_(study) {
  const auto sweeps_n = [](const study::Axis& axis) { return axis.name == "N" && axis.values.size() > 1; };
  for_each_source(study, [&](const std::string& key, const study::Entry& entry) {
    if (std::ranges::any_of(study.sweep, sweeps_n)) {
      throw InputError("a file holds the values for one N, and the study sweeps N");
    }
    inputs_.emplace_back(key, entry, study);
  });
}

void InputFiles::refuse_as_output(const Study& study, const std::filesystem::path& output) {
  const auto check = [&](const std::string& /*key*/, const study::Entry& entry) {
    // When parts of a sweep are merged, the study holds the path that the input had when they ran. If its folder has
    // moved since then, only the file names can be compared.
    const std::filesystem::path& file = source_of(entry).file;
    std::error_code absent;
    if (exists(file, absent) ? equivalent(file, output, absent)
                             : exists(output, absent) && file.filename() == output.filename()) {
      throw InputError(fmt::format("{} is also the result of this command; give another with -o", output.string()));
    }
  };
  for_each_source(study, check);
  for_each_loaded(study,
                  [&](const std::string& key, const study::Entry& entry, auto /*values*/) { check(key, entry); });
}

void InputFiles::warn_of_pitfalls(const Model& model) const {
  bool has_warned_of_restart = false;
  for (const Input& input : inputs_) {
    for (const std::string& note : input.dataset.notes()) warn("{}: {}", input.key, note);
    const std::optional<std::string> earlier = input.dataset.earlier_study();
    if (!earlier || !input.key.starts_with("initial") || std::exchange(has_warned_of_restart, true)) continue;
    warn_of_restart(study_, model, fmt::format("{}: {}", input.key, input.dataset.label()), *earlier);
  }
}

Range InputFiles::Input::block(u64 index) const {
  return {index * kHashedAtOnce, std::min(dataset.size(), (index + 1) * kHashedAtOnce)};
}

std::string InputFiles::hash(const comm::World& world) {
  std::string lines;
  for (Input& input : inputs_) {
    std::vector<u64> hashes;
    const auto hash_blocks = [&] {
      hashes = {0};
      for (u64 b = 0; b < divide_up(input.dataset.size(), kHashedAtOnce); ++b) {
        const std::vector<double> values = input.dataset.read(input.block(b));
        hashes.push_back(gcmap::hash(std::as_bytes(std::span(values)), hashes.back()));
      }
    };
    world.on_first_rank([&] { for_entry(input.key, input.entry, hash_blocks); });
    input.hashes = comm::gather_all(world, hashes);
    lines += fmt::format("{} {:016x}\n", input.key, input.hashes.back());
  }
  for_each_loaded(study_, [&](const std::string& key, const study::Entry& /*entry*/, std::span<const double> values) {
    lines += fmt::format("{} {:016x}\n", key, gcmap::hash(std::as_bytes(values)));
  });
  return lines;
}

std::vector<double> InputFiles::read(const study::FileInput& wanted, Range indices) const {
  const Input& input = *std::ranges::find(inputs_, wanted, [](const Input& s) { return source_of(s.entry); });
  const auto changed = [&] {
    return MachineError(
        fmt::format("{}: {} has changed since the run began\n  Restore its original values, and add --resume.",
                    input.key, input.dataset.label()));
  };
  std::vector<double> values;
  for (u64 b = indices.begin / kHashedAtOnce; b * kHashedAtOnce < indices.end; ++b) {
    std::vector<double> whole;
    try {
      whole = input.dataset.read(input.block(b));
    } catch (const InputError&) {
      throw changed();
    }
    if (gcmap::hash(std::as_bytes(std::span(whole)), input.hashes[b]) != input.hashes[b + 1]) throw changed();
    const Range part = intersection(indices, input.block(b));
    std::ranges::copy(std::span(whole).subspan(part.begin - input.block(b).begin, part.size()),
                      std::back_inserter(values));
  }
  return values;
}

}  // namespace gcmap::io
