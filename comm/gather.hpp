// An allgather for vectors of trivially copyable values.
#pragma once

#include <vector>

#include "comm/world.hpp"

namespace gcmap::comm {

// Returns the vectors of all ranks, concatenated in rank order, on every rank. Collective.
template <class T>
std::vector<T> gather_all(const World& world, const std::vector<T>& own) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::string bytes;
  for (const std::string& each : world.gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T)})) {
    bytes += each;
  }
  std::vector<T> all(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(all.data()), bytes.size());
  return all;
}

}  // namespace gcmap::comm
