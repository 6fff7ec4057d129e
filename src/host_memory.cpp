#include "host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

namespace dcgn::detail {

Allocation allocateHost(std::size_t bytes, std::optional<int> pinnedFor) {
  if (pinnedFor) {
    Allocation pinned = gpuSystem().allocatePinned(*pinnedFor, bytes);
    std::memset(pinned.get(), 0, bytes);
    return pinned;
  }
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system's macro
  if (pages == MAP_FAILED)
    throw std::runtime_error(fmt::format("could not allocate {} bytes of host memory", bytes));
  return {static_cast<char*>(pages), [bytes](char* start) { munmap(start, bytes); }};
}

}  // namespace dcgn::detail
