#include "study/study.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/continuation.hpp"
#include "study/layers.hpp"
#include "study/limits.hpp"
#include "study/matrices.hpp"
#include "study/message.hpp"
#include "study/names.hpp"
#include "study/numbers.hpp"
#include "study/reader.hpp"
#include "study/record_times.hpp"
#include "study/schema.hpp"
#include "study/sweep.hpp"
#include "study/text.hpp"

namespace gcmap::study {
namespace {

using Type = Value::Type;

Entry entry_of(const Value& item) {
  Entry entry{item.key, item.real, item.location, item.key_location, item.layer > 0};
  if (item.is(Type::text)) entry.value = item.text;
  if (item.is(Type::table))
    entry.value = FileInput{item["file"].text, item["dataset"].text, item["replicas"].whole != 0};
  return entry;
}

std::vector<Entry> entries_of(const Value& table) {
  std::vector<Entry> entries(table.items.size());
  std::ranges::transform(table.items, entries.begin(), entry_of);
  return entries;
}

std::vector<Entry> formulas_of(const std::vector<std::string>& variables, const Value& document) {
  std::vector<Entry> entries(variables.size());
  std::ranges::transform(variables, entries.begin(),
                         [&](const std::string& name) { return entry_of(document[dynamics_table(document)][name]); });
  return entries;
}

// A lookahead of 1 is the plain step, so it must give the same resolved text as a study without the key.
void drop_plain_lookahead(Value& document) {
  const auto run = std::ranges::find(document.items, "run", &Value::key);
  std::erase_if(run->items, [](const Value& entry) { return entry.key == "lookahead" && entry.whole == 1; });
}

std::vector<PointValues> points_of(const Value& table, const ValueReader& read_values) {
  std::vector<PointValues> points;
  for (const Entry& entry : entries_of(table)) {
    std::vector<double> values;
    if (std::holds_alternative<FileInput>(entry.value)) values = read_values(entry, std::nullopt);
    for (const Value& item : table[entry.name].items) {
      if (item.is(Type::real)) values.push_back(item.real);
    }
    points.push_back({entry, std::make_shared<const std::vector<double>>(std::move(values))});
  }
  return points;
}

void read_matrices(Study& study, const Value& table, const ValueReader& read_values) {
  for (const Value& matrix : table.items) {
    const Entry entry = entry_of(matrix);
    if (!matrix.is(Type::list) && !matrix.is(Type::table)) {
      study.matrices.push_back(entry);
      continue;
    }
    const u64 size = study.populations.value().count;
    std::vector<double> values = matrix.is(Type::list) ? values_of_rows(matrix, size) : read_values(entry, size);
    study.listed_matrices.push_back({entry, std::make_shared<const std::vector<double>>(std::move(values))});
  }
}

// Each N of the study must give every population a map.
void check_population_sizes(const Study& study, const Value& document) {
  if (!study.populations) return;
  const auto swept = std::ranges::find(study.sweep, "N", &Axis::name);
  if (swept == study.sweep.end())
    return refuse_empty_population(*study.populations, document["populations"], study.maps, document["run"]["N"]);
  for (const double maps : swept->values)
    refuse_empty_population(*study.populations, document["populations"], u64(maps), document["sweep"]["N"]);
}

void read_run(Study& study, const Value& document) {
  const Value& run = document["run"];
  study.transient = run["transient"].whole;
  study.steps = run["steps"].whole;
  study.seed = run["seed"].whole;
  study.replicas = run["replicas"].whole;
  study.single_precision = run["precision"].text == "single";
  if (study.last_t() > limits::kSteps)
    reject(run["steps"].location, fmt::format("transient + steps must be at most {}", limits::kSteps));

  study.sweep = make_axes(document, study.points, study.replicas);
  study.continuation = continuation_of(study, document);
  const auto sizes = std::ranges::find(study.sweep, "N", &Axis::name);
  study.maps = sizes == study.sweep.end() ? run["N"].whole : static_cast<u64>(std::ranges::max(sizes->values));
  if (study.maps == 0) reject(run.location, "run.N is missing", "add the number of maps, such as N = 1000");
}

void read_series(Study& study, const Value& table) {
  study.histogram_times = selected_times(study, table);
  if (const Value* quantities = table.find("quantities")) study.series_quantities = quantities->texts();
  if (!study.series_quantities || !study.series_quantities->empty())
    study.series = kept_times(study.histogram_times, table);
}

std::optional<Trajectories> trajectories_of(Study& study, const Value& document) {
  const Value* table = document.find("trajectories");
  if (table == nullptr) return std::nullopt;
  const Value* variables = table->find("variables");
  Trajectories wanted{.schedule = kept_times(selected_times(study, *table), *table),
                      .variables = variables != nullptr ? variables->texts() : variables_of_maps(document)};
  const Value& maps = (*table)["maps"];
  wanted.leading_map_count = maps.is(Type::text) ? study.maps : std::min(maps.whole, study.maps);
  for (const Value& index : maps.items) {
    if (index.whole >= study.maps) {
      reject(index.location, fmt::format("there is no map {}", index.whole),
             fmt::format("the maps are numbered from 0 to {}", study.maps - 1));
    }
    wanted.listed_maps.push_back(index.whole);
  }
  if (wanted.variables.empty() || (wanted.leading_map_count == 0 && wanted.listed_maps.empty())) return std::nullopt;
  return wanted;
}

CheckpointRule checkpoint_of(const Value& table) {
  CheckpointRule rule{.every_steps = table["every"].whole, .keep = table["keep"].whole != 0};
  rule.every_seconds = parse_duration(table["every"].text).value_or(rule.every_seconds);
  return rule;
}

}  // namespace

u64 recorded_maps(const Study& study, u64 maps) {
  if (!study.trajectories) return 0;
  const std::vector<u64>& listed = study.trajectories->listed_maps;
  return std::min(maps, listed.empty() ? study.trajectories->leading_map_count : listed.size());
}

Study parse_study(const Schema& schema, std::string_view text, const std::filesystem::path& origin,
                  std::span<const std::string> overrides, const ValueReader& read_values) {
  auto [document, title] = merge_layers(schema, text, origin, overrides);
  schema.apply(document);
  drop_plain_lookahead(document);
  const std::optional<Flow> flow = read_flow(document);
  const std::optional<Populations> populations = read_populations(document);
  check_names(schema, document);

  Study study{.parameters = entries_of(document["parameters"]),
              .quenched = entries_of(document["quenched"]),
              .initial = entries_of(document["initial"]),
              .common = entries_of(document["common"]),
              .define = entries_of(document["define"]),
              .fields = entries_of(document["fields"]),
              .resets = entries_of(document["reset"]),
              .observe = entries_of(document["observe"]),
              .averages = entries_of(document["average"]),
              .stops = entries_of(document["stop"]),
              .passages = entries_of(document["passage"]),
              .update = formulas_of(variables_of_maps(document), document),
              .common_update = formulas_of(document["common"].keys(), document),
              .flow = flow,
              .populations = populations,
              .title = title,
              .points = points_of(document["points"], read_values)};
  read_run(study, document);
  check_population_sizes(study, document);
  read_matrices(study, document["matrices"], read_values);
  read_series(study, document["series"]);
  study.trajectories = trajectories_of(study, document);
  study.checkpoint = checkpoint_of(document["checkpoint"]);
  if (!title.empty()) study.text = fmt::format("title = {}\n\n", to_toml({.type = Type::text, .text = title}));
  study.text += resolved_text(document);
  study.document = std::move(document);
  study.schema = &schema;
  // The resolved text is parsed again by --resume and merge, so it must be within the limits of a file too.
  read_toml(study.text, origin.string() + " with its model");
  return study;
}

Study load_study(const Schema& schema, const std::filesystem::path& file, std::span<const std::string> overrides,
                 const ValueReader& read_values) {
  return parse_study(schema, read_file(file, {"command line"}), file, overrides, read_values);
}

}  // namespace gcmap::study
