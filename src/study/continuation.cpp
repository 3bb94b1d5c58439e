#include "study/continuation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

size_t axis_of(const Study& study, const Value& along) {
  if (along.text == "N") {
    reject(along.location, "a continuation cannot go along N, because each point takes over the maps of the one before",
           "name a swept parameter; each N then has chains of its own");
  }
  const bool names_points = along.text == Axis::kPoint && !study.points.empty();
  if (const auto swept = find_swept(study, names_points ? study.points.front().entry.name : along.text))
    return swept->axis;
  std::vector<std::string> known;
  for (const Entry& parameter : study.parameters) {
    if (find_swept(study, parameter.name)) known.push_back(parameter.name);
  }
  const bool is_parameter = std::ranges::count(study.parameters, along.text, &Entry::name) != 0;
  reject(along.location, fmt::format("continuation.along is '{}', which is not swept", along.text),
         is_parameter || known.empty()
             ? fmt::format("give its values in [sweep], such as {0} = {{ from = 0, to = 1, count = 41 }}; an override "
                           "parameters.{0} removes them",
                           along.text)
             : suggest(along.text, known));
}

}  // namespace

std::optional<Continuation> continuation_of(const Study& study, const Value& document) {
  const Value* table = document.find("continuation");
  if (table == nullptr) return std::nullopt;
  const Continuation continuation{axis_of(study, (*table)["along"]), (*table)["back"].whole != 0,
                                  (*table)["nudge"].real};
  if (continuation.nudge < 0) kind::refuse((*table)["nudge"], "0 or more");
  const Location& steps = document["run"]["steps"].location;
  if (study.last_t() == 0)
    reject(steps, "the points of a continuation have no steps", "set run.steps or run.transient to at least 1");
  const u64 points = study.sweep[continuation.axis].values.size() * (continuation.back ? 2 : 1);
  if (study.last_t() > limits::kSteps / points) {
    reject(steps, fmt::format("the {} points of a chain may have at most {} steps together", points, limits::kSteps));
  }
  return continuation;
}

}  // namespace gcmap::study
