#include "device/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

namespace dcgn::detail {

Allocation mapPages(std::size_t bytes, Pages pages) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     (pages == Pages::own ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS, -1, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system's macro
  if (start == MAP_FAILED)
    throw std::runtime_error(fmt::format("could not allocate {} bytes of host memory", bytes));
  return {static_cast<char*>(start), [bytes](char* mapped) { munmap(mapped, bytes); }};
}

Allocation allocateHost(std::size_t bytes, std::optional<int> pinnedFor) {
  if (!pinnedFor) return mapPages(bytes, Pages::own);
  Allocation pinned = gpuSystem().allocatePinned(*pinnedFor, bytes);
  std::memset(pinned.get(), 0, bytes);
  return pinned;
}

}  // namespace dcgn::detail
