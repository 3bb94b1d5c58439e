// The hash function (64-bit XXH3) for the identifiers of random streams, for checksums and for cache keys.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap {

u64 hash(std::span<const std::byte> bytes, u64 seed = 0);
inline u64 hash(std::string_view text, u64 seed = 0) { return hash(std::as_bytes(std::span(text)), seed); }

}  // namespace gcmap
