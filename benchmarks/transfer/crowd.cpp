// What slots that only wait cost the one that talks.
#include <fmt/format.h>

#include "common/job.hpp"
#include "transfer/cuda_support.hpp"
#include "transfer/session.hpp"
#include "transfer/slot_kernels.hpp"

namespace bench {
namespace {

using dcgn::Transfer;

constexpr int warpsPerMultiprocessor = 32;

Timing timeEchoes(const dcgn::CpuComm& world, const Budget& budget) {
  // After its greeting, a slot waits in recv.
  for (int slot = firstSlot; slot < world.size(); ++slot) world.recv(dcgn::anySource, nullptr, 0);
  Word sent = 0, received = 0;
  const Timing timing = measure(budget, [&] {
    ++sent;
    const double time = microsecondsOf([&] {
      world.send(firstSlot, &sent, 1);
      world.recv(firstSlot, &received, 1);
    });
    if (received != sent) samples::fail(fmt::format("a slot echoed {} as {}", sent, received));
    return time;
  });
  for (int slot = firstSlot; slot < world.size(); ++slot) world.send(slot, &lastEcho, 1);
  return timing;
}

Timing timeCrowd(Session& session, Transfer method, int slots) {
  dcgn::Runtime& runtime = session.runtimes.with(method, slots);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const auto words = allocateOn<Word>(gpu, slots);
  Timing timing{};
  launchEchoes(gpu, words.get());
  runtime.launchCpu([&](dcgn::CpuComm& world) { timing = timeEchoes(world, session.budget); });
  runtime.wait();
  return timing;
}

}  // namespace

void runCrowd(Session& session) {
  const int crowd = warpsPerMultiprocessor * multiprocessors(session.runtimes.with().gpus().front());
  Table table("crowd: median us for an 8-byte round trip with one slot, while the others wait in recv");
  for (const Transfer method : {Transfer::automatic, Transfer::hpin}) {
    const auto median = [&](int slots) {
      const Timing timing = timeCrowd(session, method, slots);
      const std::string condition = samples::counted(slots, "slot", "slots");
      session.csv.add({"crowd", condition, "round trip", dcgn::nameOf(method), sizeof(Word)}, timing);
      table.set(dcgn::nameOf(method), condition, timeText(timing.median));
      return timing.median;
    };
    const double alone = median(1), crowded = median(crowd);
    table.set(dcgn::nameOf(method), "ratio", fmt::format("{:.2f}", crowded / alone));
  }
  table.print();
}

}  // namespace bench
