// The device memory that the library asks for, against the bound of docs/settings.md. embedding.device-memory
// measures the same on a GPU, where the drivers add tens of MiB.
#include <dcgn/dcgn.hpp>

#include "catch.hpp"
#include "limits/memory_bound.hpp"
#include "mock_gpu/team.hpp"

TEST_CASE("a job of one GPU and one CPU rank stays within 64 KiB a slot and 256 MiB") {
  const int slots = GENERATE(from_range(limits::tightestSlotCounts));
  dcgn::Config config;
  config.cpuRanks = 1;
  config.gpus = 1;
  config.slotsPerGpu = slots;
  const dcgn::Runtime runtime(config);
  const std::size_t kibibytes = dcgn::test::allocatedBytes(dcgn::test::Memory::device) / 1024;
  CAPTURE(slots);
  CHECK(kibibytes >= slots * 37U);
  constexpr std::size_t leftForDrivers = std::size_t{40} * 1024;
  CHECK(kibibytes + leftForDrivers <= limits::mostKibibytes(slots));
}
