// Where in the input something was typed, for messages.
#pragma once

#include <string>

namespace gcmap::study {

struct Location {
  std::string file;  // or "command line"
  int line = 0;
  int column = 0;
};

// The entry of the input after which a dataset is named, for the message in case two names collide.
struct Origin {
  std::string description;  // such as "the field 'A'"
  Location location;
};

inline Origin origin_of(std::string_view kind, const std::string& name, const Location& location) {
  return {"the " + std::string(kind) + " '" + name + "'", location};
}

}  // namespace gcmap::study
