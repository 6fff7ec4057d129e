// Launching, and the ranks' own calls, on the mock GPU.
#include <array>
#include <atomic>
#include <cmath>
#include <set>
#include <stdexcept>
#include <vector>

#include "everyday/cases.hpp"
#include "everyday/numbers.hpp"
#include "mock_gpu/team.hpp"

namespace everyday {
namespace {

using dcgn::CpuComm;
using dcgn::Runtime;
using dcgn::test::launchTeams;
using dcgn::test::queueOnDefaultStream;
using dcgn::test::TeamComm;

void launchKernels(Runtime& runtime) {
  for (dcgn::Gpu& gpu : runtime.gpus()) launchTeams(gpu, 1, [](TeamComm&) {});
}

EVERYDAY_CASE(onlyKernels) {
  Runtime runtime;
  launchKernels(runtime);
}

EVERYDAY_CASE(onlyCpuRanks) {
  Runtime runtime;
  runtime.launchCpu([](CpuComm&) {});
}

EVERYDAY_CASE(idleRanksAskedFor) {
  dcgn::Config config;
  config.cpuRanks = 1;
  Runtime runtime(config);
  launchKernels(runtime);
}

EVERYDAY_CASE(cpuRankOfOneProcess) {
  Runtime runtime;
  launchKernels(runtime);
  runtime.wait();
  if (runtime.process() == 0) runtime.launchCpu([](CpuComm&) {});
}

EVERYDAY_CASE(numbers) {
  Runtime runtime(layout(2, 3));
  std::vector<Numbers> buffers(runtime.size());
  const auto check = [&](auto& world) {
    if (const int line = checkNumbers(world, buffers[world.rank()], std::nanf("")))
      require(false, "numbers.hpp", line);
  };
  runtime.launchCpu(check);
  launchTeams(runtime.gpus()[0], 2, check);
  runtime.wait();
}

EVERYDAY_CASE(twoThreads) {
  Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  std::thread other([&] { world.recv(0, nullptr, 0); });
  world.recv(0, nullptr, 0);
  other.join();
}

EVERYDAY_CASE(threadsTakeTurns) {
  Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  int value = 7;
  dcgn::Request request;
  std::thread([&] { request = world.isend(0, &value, 1); }).join();
  int got = 0;
  world.recv(0, &got, 1);
  world.wait(request);
  REQUIRE(got == value);
}

EVERYDAY_CASE(neverMade) {
  const Runtime runtime(layout(1, 0));
  CpuComm().barrier();
}

EVERYDAY_CASE(joinedNothing) {
  Runtime runtime(layout(1, 0));
  runtime.launchCpu([](CpuComm& world) { world.split(dcgn::noColor, 0).probe(dcgn::anySource); });
}

EVERYDAY_CASE(released) {
  Runtime runtime(layout(0, 1));
  launchTeams(runtime.gpus()[0], 2, [](TeamComm& world) {
    TeamComm copy = world.duplicate();
    copy.release();
    copy.send(0, nullptr, 0);
  });
}

// The host cannot look between the two, so the slot must notice.
EVERYDAY_CASE(leftForNextKernel) {
  Runtime runtime(layout(0, 1));
  std::atomic<bool> bothQueued{false};
  launchTeams(runtime.gpus()[0], 1, [&](TeamComm& world) {
    int local = 0;
    static_cast<void>(world.irecv(0, &local, 1));
    while (!bothQueued) sleepMilliseconds(1);
  });
  launchTeams(runtime.gpus()[0], 1, [](TeamComm& world) {
    world.ssend(0, nullptr, 0);
    REQUIRE(!"the receive has matched");
  });
  bothQueued = true;
  runtime.wait();
}

int* deviceInts(std::size_t count) {
  return static_cast<int*>(dcgn::test::allocate(dcgn::test::Memory::device, count * sizeof(int)));
}

void storeLate(int* word, int value) {
  queueOnDefaultStream([=] {
    sleepMilliseconds(30);
    *word = value;
  });
}

EVERYDAY_CASE(afterDefaultStream) {
  Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  int* const word = deviceInts(1);
  int got = 0, mine = 5;
  storeLate(word, 1);
  world.sendRecv(0, word, 1, 0, &got, 1);
  REQUIRE(got == 1);
  storeLate(word, 2);
  world.allReduce(word, &got, 1, dcgn::Sum{});
  REQUIRE(got == 2);
  storeLate(word, 3);
  world.sendRecv(0, &mine, 1, 0, word, 1);
  sleepMilliseconds(60);
  REQUIRE(*word == mine);
}

// Each round's kernel is on the default stream, behind the work that fills the buffer, and waits for that
// buffer.
EVERYDAY_CASE(ownKernelOnDefaultStream) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  const dcgn::Slots slots = runtime.gpus()[0].slots(nullptr);
  int* const word = deviceInts(1);
  for (int round = 1; round <= 10; ++round) {
    storeLate(word, round);
    queueOnDefaultStream([=] {
      dcgn::test::runTeams(slots, 1, [=](TeamComm& slot) {
        int got = 0;
        slot.recv(0, &got, 1);
        REQUIRE(got == round);
        slot.send(0, nullptr, 0);
      });
    });
    world.send(1, word, 1);
    world.recv(1, nullptr, 0);
  }
  world.send(dcgn::noRank, word, 1);  // returns once the last kernel has ended
}

EVERYDAY_CASE(ownKernelOnAnotherStream) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  int* const word = deviceInts(1);
  std::thread kernel(dcgn::test::runTeams, runtime.gpus()[0].slots(), 1, [&](TeamComm& slot) {
    for (const int wanted : {3300, 1, 2}) {
      int got = 0;
      slot.recv(0, &got, 1);
      REQUIRE(got == wanted);
    }
  });
  for (const int time : {3300, 1, 2}) {
    queueOnDefaultStream([=] { sleepMilliseconds(time); });
    storeLate(word, time);
    world.send(1, word, 1);
  }
  kernel.join();
}

void queueKernel(Runtime& runtime, const std::function<void(TeamComm&)>& body) {
  queueOnDefaultStream(
      [slots = runtime.gpus()[0].slots(nullptr), body] { dcgn::test::runTeams(slots, 1, body); });
}

// Rank 2, the slot, waits for rank 0 in each way. The late store tells that the call has not gone on too
// soon.
EVERYDAY_CASE(waysToAwaitCaller) {
  Runtime runtime(layout(2, 1));
  int* const word = deviceInts(1);
  std::thread third([&] {
    const dcgn::AttachedComm world = runtime.attach(1);
    int sum = 0;
    world.allReduce(&sum, &sum, 1, dcgn::Sum{});
    world.barrier();
  });
  const dcgn::AttachedComm world = runtime.attach();
  storeLate(word, 7);
  queueKernel(runtime, [](TeamComm& slot) {
    std::array<int, 4> got{};
    slot.allReduce(got.data(), got.data(), 1, dcgn::Sum{});
    slot.recv(dcgn::anySource, &got[1], 1);
    for (dcgn::Request request = slot.irecv(0, &got[2], 1); !slot.test(request);) {
    }
    dcgn::Request request = slot.irecv(0, &got[3], 1);
    slot.waitAny(&request, 1);
    REQUIRE((got == std::array{7, 7, 7, 7}));
    slot.barrier();
  });
  int sum = 0;
  world.allReduce(word, &sum, 1, dcgn::Sum{});
  for (int way = 0; way < 3; ++way) world.send(2, word, 1);
  world.send(dcgn::noRank, word, 1);
  world.barrier();
  third.join();
}

// The kernel waits long, but not for the call, and then writes its buffer.
EVERYDAY_CASE(kernelAwaitsOthers) {
  Runtime runtime(layout(2, 1));
  int* const word = deviceInts(1);
  std::thread late([&] {
    const dcgn::AttachedComm world = runtime.attach(1);
    for (int round = 0; round < 2; ++round) {
      sleepMilliseconds(300);
      world.send(2, nullptr, 0);
    }
  });
  const dcgn::AttachedComm world = runtime.attach();
  std::vector<int> large(1 << 22);
  int* const inbox = deviceInts(large.size());
  // These open requests are all that the kernel needs of rank 0.
  dcgn::Request requests[] = {world.isend(2, large.data(), large.size()), world.irecv(2, nullptr, 0)};
  queueKernel(runtime, [&](TeamComm& slot) {
    slot.recv(0, inbox, large.size());
    slot.ssend(0, nullptr, 0);
    slot.recv(1, nullptr, 0);
    slot.recv(dcgn::anySource, nullptr, 0);
    *word = 7;
  });
  int got = 0;
  world.sendRecv(0, word, 1, 0, &got, 1);
  REQUIRE(got == 7);
  world.waitAll(requests, 2);
  late.join();
}

EVERYDAY_CASE(kernelAwaitsCallerThroughAnother) {
  Runtime runtime(layout(2, 1));
  queueKernel(runtime, [](TeamComm& slot) { slot.recv(1, nullptr, 0); });
  runtime.launchCpu([word = deviceInts(1)](CpuComm& world) {
    int got = 0;
    if (world.rank() == 0) return static_cast<void>(world.send(1, word, 1));
    world.recv(0, &got, 1);
    world.send(2, nullptr, 0);
  });
}

EVERYDAY_CASE(longWorkAfterTests) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  int* const word = deviceInts(1);
  queueOnDefaultStream([slots = runtime.gpus()[0].slots(nullptr)] {
    sleepMilliseconds(20);
    dcgn::test::runTeams(slots, 1, [](TeamComm& slot) {
      for (int test = 0; test < 5000; ++test) REQUIRE(!slot.iprobe(0));
    });
    sleepMilliseconds(300);
  });
  storeLate(word, 7);
  int got = 0;
  world.sendRecv(0, word, 1, 0, &got, 1);
  REQUIRE(got == 7);
}

// The launch keeps the buffers' memory from being freed.
EVERYDAY_CASE(bufferOfPlainKernel) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  launchTeams(runtime.gpus()[0], 1, [](TeamComm& slot) { slot.barrier(); });
  std::atomic<int> read{0};
  for (int round = 1; round <= 100; ++round) {
    const dcgn::Buffer<int> input(runtime.gpus()[0], 1, dcgn::Transfer::hpin);
    *input.host() = round;
    queueOnDefaultStream([&read, round, word = input.device()] {
      sleepMilliseconds(5);
      REQUIRE(*word == round);
      ++read;
    });
  }
  while (read != 100) std::this_thread::yield();
  world.barrier();
}

// The host is far ahead of a stream whose kernels still read the buffers.
EVERYDAY_CASE(bufferOfOtherStream) {
  Runtime runtime(layout(0, 1));
  std::atomic<bool> allQueued{false};
  std::atomic<int> read{0};
  constexpr int rounds = 200;
  for (int round = 1; round <= rounds; ++round) {
    const dcgn::Buffer<int> input(runtime.gpus()[0], 1, dcgn::Transfer::hpin);
    *input.host() = round;
    dcgn::test::queueOnOtherStream([&, round, slots = runtime.gpus()[0].slots(), word = input.device()] {
      while (!allQueued) sleepMilliseconds(1);
      REQUIRE(*word == round);
      ++read;
    });
  }
  allQueued = true;
  while (read != rounds) std::this_thread::yield();
}

// A plain kernel still reads the first buffer when the limit is reached.
EVERYDAY_CASE(buffersBesideLongKernel) {
  Runtime runtime(layout(1, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  const dcgn::AttachedComm world = runtime.attach();
  std::atomic<bool> isRefused{false}, hasRead{false};
  int made = 0;
  try {
    for (; made < 20'000; ++made) {
      const dcgn::Buffer<int> input(gpu, 1, dcgn::Transfer::hpin);
      *input.host() = made + 1;
      if (made != 0) continue;
      launchTeams(gpu, 1, [](TeamComm& slot) { slot.barrier(); });
      dcgn::test::queueOnOtherStream([&, word = input.device()] {
        while (!isRefused) sleepMilliseconds(10);
        REQUIRE(*word == 1);
        hasRead = true;
      });
    }
  } catch (const std::runtime_error& error) {
    REQUIRE(std::string(error.what()).find("make a Buffer once") != std::string::npos);
  }
  REQUIRE(made == 16'385);
  isRefused = true;
  while (!hasRead) sleepMilliseconds(1);
  world.barrier();
  runtime.wait();
  REQUIRE(*dcgn::Buffer<int>(gpu, 1, dcgn::Transfer::hpin).host() == 0);
}

EVERYDAY_CASE(bufferOutOfScope) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  for (int round = 1; round <= 20; ++round) {
    const dcgn::Buffer<int> input(gpu, 1, dcgn::Transfer::hpin);
    *input.host() = round;
    launchTeams(gpu, 1, [round, word = input.device()](TeamComm&) {
      sleepMilliseconds(2);
      REQUIRE(*word == round);
    });
  }
}

EVERYDAY_CASE(growingBuffers) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  gpu.slots();
  std::set<const char*> allocations;
  for (std::size_t pages = 16; pages <= 256; ++pages) {
    const dcgn::Buffer<char> buffer(gpu, pages * 4096, dcgn::Transfer::hpin);
    REQUIRE(buffer.host()[0] == 0 && buffer.host()[buffer.size() - 1] == 0);
    buffer.host()[0] = buffer.host()[buffer.size() - 1] = 1;
    allocations.insert(buffer.device());
  }
  REQUIRE(allocations.size() <= 5);
}

// First there is no room to measure the mapping, and then none for the downlinks.
EVERYDAY_CASE(fullBar) {
  for (const std::size_t room : {1 << 20, 15 << 20}) {
    dcgn::test::limitMappedMemory(room);
    Runtime runtime(layout(1, 1));
    dcgn::Gpu& gpu = runtime.gpus()[0];
    REQUIRE(gpu.describeTransfers().find("inboxes in hpin") != std::string::npos);
    REQUIRE(dcgn::Buffer<char>(gpu, room + 1).placement() == dcgn::Transfer::dma);
    const std::vector<int> sent(100'000, 3);
    int* const got = deviceInts(sent.size());
    runtime.launchCpu([&](CpuComm& world) { world.send(1, sent.data(), sent.size()); });
    launchTeams(gpu, 1, [&](TeamComm& world) { world.recv(0, got, sent.size()); });
    runtime.wait();
    REQUIRE(std::equal(sent.begin(), sent.end(), got));
  }
}

}  // namespace
}  // namespace everyday

int main(int argc, char** argv) { return everyday::runCase(argc, argv); }
