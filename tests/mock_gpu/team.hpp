// The mock GPU: two fake devices, whose slots are teams of host threads. Link dcgn_mock_gpu
// instead of dcgn::dcgn.
#pragma once

#include <dcgn/dcgn.hpp>
#include <functional>
#include <vector>

namespace dcgn::test {

/// All are host memory, which the fake system reports as this kind.
enum class Memory { device, pinned, managed, shared };

void* allocate(Memory kind, std::size_t bytes);
void release(void* memory);
/// Of that kind, by the library and by the test.
std::size_t allocatedBytes(Memory kind);
/// From now on, no device has room for memory that grows.
void fillDevices();

/// While this is set, a call that starts a copy does not return and no helper starts, as during a cudaFree.
void blockQueues(bool blocked);

/// Whether MPI's transfers of device memory wait for those queues too, as they do without GPUDirect RDMA.
void letMpiUseQueues(bool uses);

/// The most bytes that one mapping may have from now on, as in a small BAR1 window.
void limitMappedMemory(std::size_t bytes);

/// Holds the fake default stream until that work has run, on a thread of its own.
void queueOnDefaultStream(std::function<void()> work);
/// The same for a non-blocking stream.
void queueOnOtherStream(std::function<void()> work);

/// A thread's stack plays its local memory.
struct TeamGroup {
  static constexpr bool onHost = false, isOneThread = false, isOneWarp = false, isWholeBlocks = false,
                        spansBlocks = false;
  static constexpr detail::u32 warpThreads = 1;
  /// The leader plays its lanes: a whole warp's in a team of three or more, and else a part of one.
  using Warp = detail::SerialWarp<32>;
  static Warp warpOf(const detail::Endpoint& self) {
    return Warp(threadCount(self) < 3 ? 3 * threadCount(self) : 32);
  }
  static Warp ownWarp(const detail::Endpoint& self) { return Warp(threadCount(self) < 3 ? 1 : 32); }
  static bool inWarp(const detail::Endpoint& self) { return threadRank(self) == 0; }

  static int threadRank(const detail::Endpoint&);
  static int threadCount(const detail::Endpoint&);
  static void sync(detail::Endpoint&);
  static void locate(detail::u32, bool = false) {}
  static void syncBlocks(detail::Endpoint&) {}
  static bool isPrivate(const void* address);
  static bool isReplicated(const void* address);
  static int position(int slots);
  static int positions(int slots) { return slots; }
  static detail::Tile tileOf(const detail::Endpoint& self, char*& to, const char* from);
  static void copy(detail::Tile tile, char* to, const char* from, detail::u64 bytes);

  template <class Refuse>
  static void gather(detail::Endpoint& self, detail::u32, Refuse refuse) {
    if (!areAllHere(self)) refuse();
  }
  template <class Refuse>
  static void compare(detail::Endpoint& self, detail::u32 word, Refuse refuse) {
    if (!haveOneWord(self, word)) refuse();
  }
  template <class T, class Refuse>
  static void agree(detail::Endpoint& self, detail::u32 word, T& value, Refuse refuse) {
    const auto leaders = share(self, std::pair(value, word));
    value = leaders.first;
    if (leaders.second != word) refuse();
  }
  template <class T>
  static T share(detail::Endpoint& self, const T& value) {
    const T leaders = *static_cast<const T*>(show(self, &value).front());
    sync(self);
    return leaders;
  }

  template <class Work>
  static auto announce(detail::Endpoint& self, Work work) {
    return share(self, inWarp(self) ? work() : decltype(work()){});
  }

  template <class T>
  static T tell(detail::Endpoint& self, const T& value) {
    return share(self, value);
  }

  static bool any(detail::Endpoint& self, bool holds);

  template <class T, class Op>
  static T combine(detail::Endpoint& self, const T& value, Op& op) {
    const std::vector<const void*>& values = show(self, &value);
    T total = *static_cast<const T*>(values.front());
    for (std::size_t i = 1; i < values.size(); ++i) total = op(total, *static_cast<const T*>(values[i]));
    sync(self);
    return total;
  }

 private:
  static bool areAllHere(detail::Endpoint& self);
  static bool haveOneWord(detail::Endpoint& self, detail::u32 word);
  /// Syncs, and returns every thread's address. They hold until the next sync.
  static const std::vector<const void*>& show(detail::Endpoint& self, const void* mine);
};

using TeamComm = BasicComm<TeamGroup>;

void launchTeams(Gpu& gpu, int threadsPerSlot, std::function<void(TeamComm&)> body);
/// The same with a shape that leaves no room on the device.
void fillWithTeams(Gpu& gpu, int threadsPerSlot, std::function<void(TeamComm&)> body);
/// The same as a kernel of the program's own, on the calling thread.
void runTeams(Slots slots, int threadsPerSlot, std::function<void(TeamComm&)> body);

}  // namespace dcgn::test
