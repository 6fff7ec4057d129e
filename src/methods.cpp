#include "methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <stdexcept>

#include "window.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t leastLanding = 1 << 10, mostLanding = 1 << 20;

template <class Action>
auto bestTime(Action action) {
  auto best = std::chrono::steady_clock::duration::max();
  for (int trial = 0; trial < 5; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min(best, std::chrono::steady_clock::now() - start);
  }
  return best;
}

/// The largest payload for which the CPU's stores beat staging it for the copy engines.
std::size_t measureLanding(GpuDevice& gpu) {
  const Window stored(gpu, Transfer::dmap, mostLanding), copied(gpu, Transfer::dma, mostLanding);
  const std::vector<char> payload(mostLanding, 1);
  const auto timeOf = [&](const Window& window, std::size_t bytes) {
    return bestTime([&] {
      std::memcpy(window.writable(), payload.data(), bytes);
      window.publish(0, bytes);
    });
  };
  std::size_t bytes = leastLanding;
  while (bytes < mostLanding && timeOf(stored, 2 * bytes) < timeOf(copied, 2 * bytes)) bytes *= 2;
  return bytes;
}

}  // namespace

Methods chooseMethods(Transfer transfer, GpuDevice& gpu) {
  if (transfer == Transfer::hpin) return {};
  if (transfer == Transfer::dma) return {transfer, transfer, transfer, transfer, false, false, 0};
  const std::string missing = gpu.missingForMapping();
  if (transfer == Transfer::automatic) {
    if (!missing.empty())
      return {Transfer::hpin, Transfer::hpin, Transfer::dma, Transfer::dma, true, true, 0};
    return {Transfer::hpin, Transfer::dmap, Transfer::dma, Transfer::dma, true, true, measureLanding(gpu)};
  }
  if (!missing.empty())
    throw std::runtime_error(fmt::format("--dcgn-transfer {}: {}. Or use auto", nameOf(transfer), missing));
  const Transfer up = transfer == Transfer::dmaph ? Transfer::dma : Transfer::dmap;
  return {transfer, Transfer::dmap, up, Transfer::dmap, false, false, mostLanding};
}

}  // namespace dcgn::detail
