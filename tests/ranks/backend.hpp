// What the tests need from a GPU. One program links backends/cuda.cpp, and another backends/mock_gpu.cpp.
#pragma once

#include <cstddef>
#include <dcgn/dcgn.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "ranks/task.hpp"

namespace ranks {

enum class Memory { device, pinned, managed };

// More than two of the largest chunks that the library moves at a time.
constexpr std::size_t pastAllThresholds = 2'200'003;

// A kind of slot, by the name that DCGN_TEST_KIND gives it.
struct Kind {
  const char* name;
  void (*launch)(dcgn::Gpu& gpu, const Task& task, int threads);
  int threads;                  // in a block or a team
  std::vector<int> oddThreads;  // further counts, for the cases about a rank's own threads
  std::size_t maxBytes;
};

const std::vector<Kind>& kinds();

// Whether the program links the mock GPU, even if the job has no slots.
bool isMockGpu();

std::shared_ptr<void> allocate(const dcgn::Gpu& gpu, Memory memory, std::size_t bytes);

// Between the host and device memory, while no kernel runs.
void copy(const dcgn::Gpu& gpu, void* to, const void* from, std::size_t bytes);

// The mock GPU has no figure: its device memory is the host's.
std::optional<std::size_t> freeDeviceBytes(const dcgn::Gpu& gpu);

void launchOnCpuRanks(dcgn::Runtime& runtime, const Task& task);

}  // namespace ranks
