// Studies for the tests, as a user would type them.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "model/model.hpp"
#include "tests/read_study.hpp"

namespace gcmap {

using Overrides = std::vector<std::string>;

// Four lines, so that what a test appends starts on line 5.
inline const std::string kLogistic = "model = \"logistic\"\n[run]\nN = 100\nsteps = 10\n";

inline Study study_of(const std::string& text, const Overrides& overrides = {}) {
  return parse(text, "study.toml", overrides);
}
inline Study logistic(const Overrides& overrides) { return study_of(kLogistic, overrides); }
inline Model logistic_model(const Overrides& overrides) { return build(logistic(overrides)); }

inline std::string message_of(const std::string& text, const Overrides& overrides = {}) {
  try {
    build(study_of(text, overrides));
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

template <class Input>
struct Refusal {
  Input input;
  std::string part;  // a substring that the message must contain
};

inline void expect_part(const std::string& message, const std::string& part) {
  EXPECT_NE(message.find(part), std::string::npos) << "wanted: " << part << "\ngot: " << message;
}

// The overrides of each case are applied to kLogistic.
inline void expect_refused(const std::vector<Refusal<Overrides>>& cases) {
  for (const auto& [overrides, part] : cases) expect_part(message_of(kLogistic, overrides), part);
}

inline std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int k = 0; k < count; ++k) text += piece;
  return text;
}

}  // namespace gcmap
