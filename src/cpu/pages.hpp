// Zero-filled, page-aligned memory that shares no page with other allocations.
//
// The first touch places it on the NUMA node of the thread that writes it, and there is no false sharing with other
// allocations. The alignment also avoids 4K aliasing: all operands of an instruction start on a page boundary, so no
// load waits for an unrelated earlier store whose address has the same low 12 bits.
#pragma once

#include <cstddef>
#include <memory>

namespace gcmap::cpu {

constexpr size_t kPageBytes = 4096;

class Pages {
 public:
  explicit Pages(size_t bytes);  // throws MachineError

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(start_.get());
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* start) const;
  };
  std::unique_ptr<void, Unmap> start_;
};

}  // namespace gcmap::cpu
