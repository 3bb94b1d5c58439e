#include "study/flow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/kinds.hpp"
#include "study/layers.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

void refuse_keys_of_flows(const Value& document) {
  for (const char* key : {"dt", "method"}) {
    if (const Value* value = document["run"].find(key)) {
      reject(value->key_location, fmt::format("run.{} is set, but the study has no [flow]", key),
             "[update] gives the next value of a map; for differential equations, write the rates of change in [flow]");
    }
  }
  if (const Value* reset = document.find("reset"))
    reject(reset->key_location, "[reset] needs [flow]", "in a map, write the reset into the formula in [update]");
}

void refuse_keys_of_maps(const Value& document) {
  if (const Value* update = document.find("update")) {
    const Value& flow = document["flow"];
    reject((update->items.front().layer >= flow.items.front().layer ? *update : flow).key_location,
           "the study has both [update] and [flow], perhaps through its model",
           "all variables step in the same way: give their next values in [update], or their rates of change in "
           "[flow]. In a flow, [reset] changes a variable after each step");
  }
  if (const Value* lookahead = document["run"].find("lookahead")) {
    reject(lookahead->location, "run.lookahead cannot be used with [flow]",
           "a flow forms its fields from true sums at every stage; remove run.lookahead");
  }
}

void refuse_names_of_flows(const Value& document) {
  std::vector<std::string_view> tables(std::begin(kNamingTables), std::end(kNamingTables));
  tables.emplace_back("flow");
  for (const std::string_view table : tables) {
    if (const Value* dt = document[table].find("dt"))
      reject(dt->key_location, "in a flow, 'dt' is the step of the integration",
             "set it in [run], where it cannot be swept, or choose another name");
    if (const Value* time = document[table].find("time"))
      reject(time->key_location, "in a flow, 'time' is t*dt", "choose another name");
  }
}

}  // namespace

void time_step(Value& value) {
  kind::number(value);
  if (value.real > 0) return;
  kind::refuse(value, "above 0", value.real < 0 ? "to go back in time, change the sign of the rates in [flow]" : "");
}

void method_name(Value& value) {
  std::vector<std::string> names;
  for (const Method& method : kMethods) names.emplace_back(method.name);
  if (std::ranges::count(names, value.text) == 0) kind::refuse(value, "a known method", suggest(value.text, names));
}

std::string_view dynamics_table(const Value& document) { return document["flow"].items.empty() ? "update" : "flow"; }

std::optional<Flow> read_flow(Value& document) {
  if (document.find("flow") == nullptr) {
    refuse_keys_of_flows(document);
    return std::nullopt;
  }
  refuse_keys_of_maps(document);
  refuse_names_of_flows(document);
  Value& run = *document.find("run");
  if (run.find("dt") == nullptr) reject(run.location, "run.dt is missing", "a flow needs its step, such as dt = 0.01");
  // The resolved text must not depend on whether the default was typed.
  if (run.find("method") == nullptr)
    run.items.push_back({.type = Value::Type::text, .key = "method", .text = std::string(kMethods[0].name)});
  return Flow{run["dt"].real, *std::ranges::find(kMethods, run["method"].text, &Method::name)};
}

}  // namespace gcmap::study
