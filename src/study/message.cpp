#include "study/message.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace gcmap::study {

std::string to_string(const Location& location) {
  return location.line == 0 ? location.file : fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

void reject(const Location& location, std::string_view cause, std::string_view hint) {
  throw InputError(fmt::format("{}: {}{}{}", to_string(location), cause, hint.empty() ? "" : "\n  ", hint));
}

}  // namespace gcmap::study
