#include "mock_gpu/team.hpp"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "device/host_memory.hpp"
#include "mock_gpu/fake_gpus.hpp"

namespace dcgn::test {
namespace {

constexpr std::size_t stackBytes = std::size_t{8} << 20;

void check(int result) {
  if (result != 0) throw std::runtime_error("the double could not start its threads");
}

/// As on a GPU, it does not wait for a thread that has returned.
class Barrier {
 public:
  explicit Barrier(int threads) : living_(threads) {}

  /// Returns how many threads passed true.
  int count(bool holds) {
    std::unique_lock lock(mutex_);
    const unsigned round = round_;
    counting_ += holds ? 1 : 0;
    ++arrived_;
    openIfFull();
    open_.wait(lock, [&] { return round_ != round; });
    return counted_;
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    --living_;
    openIfFull();
  }

 private:
  void openIfFull() {
    if (arrived_ != living_) return;
    arrived_ = 0;
    counted_ = std::exchange(counting_, 0);
    ++round_;
    open_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable open_;
  int living_, arrived_ = 0, counting_ = 0, counted_ = 0;
  unsigned round_ = 0;
};

/// The stacks lie side by side, and the threads run the same code, so a local variable has the same
/// offset in each: as on a GPU, one address names every thread's copy.
struct Team {
  Team(const Slots& ofGpu, int index, int threads, const std::function<void(TeamComm&)>& work)
      : slots(ofGpu),
        slot(index),
        body(work),
        stacks(detail::allocateHost(stackBytes * threads)),
        shown(threads),
        barrier(threads) {}

  std::size_t offsetOf(const void* address) const {
    return detail::toWord(address) - detail::toWord(stacks.get());
  }

  Slots slots;
  int slot;
  const std::function<void(TeamComm&)>& body;
  detail::Allocation stacks;
  std::vector<const void*> shown;
  Barrier barrier;
  detail::u32 word = 0;
};

struct Member {
  Team* team;
  int index;
  pthread_t thread;
};

thread_local Member* me = nullptr;

void* runMember(void* member) {
  me = static_cast<Member*>(member);
  TeamComm world(me->team->slots);
  me->team->body(world);
  me->team->barrier.leave();
  return nullptr;
}

void start(Member& member) {
  pthread_attr_t attributes;
  check(pthread_attr_init(&attributes));
  check(
      pthread_attr_setstack(&attributes, member.team->stacks.get() + stackBytes * member.index, stackBytes));
  check(pthread_create(&member.thread, &attributes, runMember, &member));
  check(pthread_attr_destroy(&attributes));
}

}  // namespace

int TeamGroup::threadRank(const detail::Endpoint& /*self*/) { return me->index; }

int TeamGroup::threadCount(const detail::Endpoint& /*self*/) {
  return static_cast<int>(me->team->shown.size());
}

// As on a GPU, a thread that only syncs is not counted among those that compare.
void TeamGroup::sync(detail::Endpoint& /*self*/) { me->team->barrier.count(false); }

bool TeamGroup::any(detail::Endpoint& /*self*/, bool holds) { return me->team->barrier.count(holds) != 0; }

bool TeamGroup::areAllHere(detail::Endpoint& self) {
  return me->team->barrier.count(true) == threadCount(self);
}

bool TeamGroup::haveOneWord(detail::Endpoint& self, detail::u32 word) {
  if (me->index == 0) me->team->word = word;
  return areAllHere(self) && me->team->word == word;
}

bool TeamGroup::isReplicated(const void* address) {
  return me->team->offsetOf(address) < stackBytes * me->team->shown.size();
}

bool TeamGroup::isPrivate(const void* address) { return isReplicated(address) || isShared(address); }

int TeamGroup::position(int /*slots*/) { return me->team->slot; }

detail::Tile TeamGroup::tileOf(const detail::Endpoint& self, char*& to, const char* from) {
  const auto index = static_cast<detail::u32>(me->index);
  if (isReplicated(to)) {
    to = me->team->stacks.get() + stackBytes * index + me->team->offsetOf(to) % stackBytes;
    return {0, 1};
  }
  if (isReplicated(from)) return {0, index == 0 ? 1U : 0U};
  return {index, static_cast<detail::u32>(threadCount(self))};
}

void TeamGroup::copy(detail::Tile tile, char* to, const char* from, detail::u64 bytes) {
  if (bytes == 0) return;
  const std::size_t first = bytes * tile.index / tile.size, end = bytes * (tile.index + 1) / tile.size;
  std::memcpy(to + first, from + first, end - first);
}

const std::vector<const void*>& TeamGroup::show(detail::Endpoint& self, const void* mine) {
  me->team->shown[me->index] = mine;
  sync(self);
  return me->team->shown;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): kernels take values
void runTeams(Slots slots, int threadsPerSlot, std::function<void(TeamComm&)> body) {
  std::deque<Team> teams;
  std::deque<Member> members;
  for (int slot = 0; slot < slots.count(); ++slot) {
    Team& team = teams.emplace_back(slots, slot, threadsPerSlot, body);
    for (int index = 0; index < threadsPerSlot; ++index)
      start(members.emplace_back(Member{&team, index, {}}));
  }
  for (const Member& member : members) check(pthread_join(member.thread, nullptr));
}

void launchTeams(Gpu& gpu, int threadsPerSlot, std::function<void(TeamComm&)> body) {
  gpu.launch(runTeams, perBlock(threadsPerSlot), threadsPerSlot, std::move(body));
}

void fillWithTeams(Gpu& gpu, int threadsPerSlot, std::function<void(TeamComm&)> body) {
  gpu.launch(runTeams, perGrid(threadsPerSlot), threadsPerSlot, std::move(body));
}

}  // namespace dcgn::test
