#include "dcgn/flow/channel.hpp"

#include <sys/resource.h>

#include "firing.hpp"
#include "lifetime.hpp"
#include "refuse.hpp"

namespace dcgn::flow {
namespace {

/// Linux keeps one for each thread. Asking is a system call, so the answer serves for a while.
int niceOfThisThread() {
  thread_local int nice = 0;
  thread_local detail::Time asked{};
  if (const detail::Time now = detail::Clock::now(); now - asked > Seconds(10e-3)) {
    nice = getpriority(PRIO_PROCESS, 0);
    asked = now;
  }
  return nice;
}

}  // namespace

void Inlet::push(const Block& block) const { static_cast<void>(tryPush(block, detail::forever)); }

bool Inlet::tryPush(const Block& block, Seconds patience) const {
  detail::Channel& channel = *channel_;
  detail::Core& core = *channel.graph.core;
  const int nice = niceOfThisThread();
  // A size is read under the lock, where nothing may be downloaded.
  if (block && block.layout() == Template::array<std::uint64_t>(1)) block.read<std::uint64_t>();

  detail::Lock lock = detail::acquire(core.mutex);
  if (!block)
    detail::refuse("the Block pushed to {} is empty; Engine::block makes one", channel.to.describe());
  if (block.state_->store != core.store)
    detail::refuse("the block pushed to {} is another engine's; copy it with blockOf", channel.to.describe());
  if (block.layout() != channel.layout()) {
    detail::refuse("{} takes {}, but the block is {}{}; make it with the port's template",
                   channel.to.describe(), channel.layout().describe(), block.layout().describe(),
                   detail::bothSizes(channel.layout().stride(), block.layout().stride()));
  }
  if (!await(lock, channel.graph, &channel, patience, [&] { return channel.closed || channel.hasRoom(); }))
    return false;
  if (channel.closed) detail::refuse("the inlet of {} has been closed", channel.to.describe());
  if (channel.abandoned)
    detail::refuse("{} takes no more, since another of the task's channels has ended", channel.to.describe());
  submit(channel, block.state_, nice);
  return true;
}

void Inlet::close() const {
  const detail::Lock lock = detail::acquire(channel_->graph.core->mutex);
  detail::close(*channel_);
}

Block Outlet::pull() const { return tryPull(detail::forever); }

Block Outlet::tryPull(Seconds patience) const {
  detail::Channel& channel = *channel_;
  detail::Lock lock = detail::acquire(channel.graph.core->mutex);
  await(lock, channel.graph, &channel, patience,
        [&] { return channel.hasFinishedBlock() || channel.drained(); });
  if (!channel.hasFinishedBlock()) return {};
  detail::BlockPtr block = take(channel).block;
  if (block->failure) throw TaskError(block->failure->message, block->failure->cause);
  return Block(std::move(block));
}

bool Outlet::ended() const {
  const detail::Lock lock = detail::acquire(channel_->graph.core->mutex);
  channel_->graph.checkAlive();
  return channel_->drained();
}

}  // namespace dcgn::flow
