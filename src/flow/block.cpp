#include "dcgn/flow/block.hpp"

#include <cstring>

#include "refuse.hpp"
#include "store.hpp"

namespace dcgn::flow {

detail::BlockState& Block::state() const {
  if (!state_)
    detail::refuse("this Block is empty; Engine::block makes one, and a pull returns none at the end");
  return *state_;
}

const Template& Block::layout() const { return state().layout; }

std::size_t Block::size() const { return state().count; }

bool Block::onHost() const {
  const std::lock_guard lock(state().mutex);
  return state_->host != nullptr;
}

bool Block::onGpu(int gpu) const {
  return gpu >= 0 && gpu < state().store->gpuCount() && (state_->holders & detail::only(gpu)) != 0;
}

const void* Block::readBytes(detail::Element element) const {
  if (element != layout().element()) {
    detail::refuse("the block holds {}, not {}{}", layout().describe(), detail::nameOf(*element.type),
                   detail::bothSizes(layout().stride(), element.bytes));
  }
  return state_->store->onHost(*state_);
}

void* Block::writeBytes(detail::Element element) {
  const void* const elements = readBytes(element);
  detail::Store& store = *state_->store;
  // Counting through a copy orders the write after the reads of those who have let go.
  if (detail::BlockPtr(state_).use_count() > 2) {
    detail::BlockPtr own = store.make(state_->layout, state_->count);
    std::memcpy(store.onHost(*own), elements, own->bytes());
    state_ = std::move(own);
  }
  store.keepOnlyOnHost(*state_);
  return state_->host.get();
}

}  // namespace dcgn::flow
