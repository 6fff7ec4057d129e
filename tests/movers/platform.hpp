// What the tests of copy backends and routes need of a GPU. cuda.cu and mock_gpu.cpp supply it.
#pragma once

#include <memory>

#include "movers/exchange.hpp"

namespace movers {

enum class Room { left, none };

std::shared_ptr<Word> allocate(const dcgn::Gpu& gpu, std::size_t words);
void launch(dcgn::Gpu& gpu, Room room, const Exchange& exchange);

/// While one exists and a kernel runs, the program's own work holds up the library's copies and launches.
std::shared_ptr<void> blockQueues(const dcgn::Gpu& gpu);

}  // namespace movers
