// The allocations of the case `edges`.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "endurance/case_list.hpp"
#include "ranks/backend.hpp"

namespace ranks::endurance {

// A real GPU gets allocations of the exact size. The host's, and the mock GPU's, end at a guard page.
class EdgeMemory {
 public:
  // An EdgeTable for each of a domain's ranks. The GPU is null for CPU ranks.
  Region tablesFor(const dcgn::Gpu* gpu, int rankCount) {
    if (rankCount == 0) return {};
    std::vector<EdgeTable> tables(rankCount);
    for (EdgeTable& table : tables) {
      fill(gpu, table.sources);
      fill(gpu, table.destinations);
    }
    const std::size_t bytes = rankCount * sizeof(EdgeTable);
    unsigned char* data = own(gpu, bytes);
    if (gpu != nullptr)
      copy(*gpu, data, tables.data(), bytes);
    else
      std::memcpy(data, tables.data(), bytes);
    return {data, sizeof(EdgeTable)};
  }

 private:
  void fill(const dcgn::Gpu* gpu, unsigned char* (&starts)[edgeSizes]) {
    unsigned char* guard = gpu != nullptr && !isMockGpu() ? nullptr : guardPage(gpu);
    for (std::size_t size = 1; size <= edgeSizes; ++size)
      starts[size - 1] = guard != nullptr ? guard - size : own(gpu, size);
  }

  unsigned char* guardPage(const dcgn::Gpu* gpu) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    unsigned char* guard = own(gpu, 2 * page) + page;
    if (mprotect(guard, page, PROT_NONE) != 0) throw std::runtime_error("could not protect a guard page");
    return guard;
  }

  unsigned char* own(const dcgn::Gpu* gpu, std::size_t bytes) {
    memory_.push_back(gpu != nullptr ? allocate(*gpu, Memory::device, bytes) : mapPages(bytes));
    return static_cast<unsigned char*>(memory_.back().get());
  }

  static std::shared_ptr<void> mapPages(std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return {pages, [bytes](void* start) { munmap(start, bytes); }};
  }

  std::vector<std::shared_ptr<void>> memory_;
};

}  // namespace ranks::endurance
