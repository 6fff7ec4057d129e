#pragma once

#include <memory>
#include <utility>

#include "dcgn/flow/template.hpp"

namespace dcgn::flow {

namespace detail {
struct BlockState;
}

/// A counted reference to a datablock, whose elements are copied to a memory when they are needed there.
/// Handles behave as values: writing through one never changes what another, or a graph, sees.
class Block {
 public:
  /// No block.
  Block() = default;

  explicit operator bool() const { return state_ != nullptr; }
  const Template& layout() const;
  std::size_t size() const;

  /// Which memories hold a current copy. `gpu` counts the runtime's GPUs.
  bool onHost() const;
  bool onGpu(int gpu) const;

  /// The elements in host memory, good until this handle is written, assigned or destroyed.
  template <class T>
  View<const T> read() const {
    return {static_cast<const T*>(readBytes(detail::Element::of<T>())), layout().extentOf(size())};
  }

  /// The same for writing, good until the handle is pushed or copied. The GPUs' copies are dropped. If the
  /// block is shared, this handle first gets a copy of its own.
  template <class T>
  View<T> write() {
    return {static_cast<T*>(writeBytes(detail::Element::of<T>())), layout().extentOf(size())};
  }

 private:
  friend class Engine;
  friend class Inlet;
  friend class Outlet;

  explicit Block(std::shared_ptr<detail::BlockState> state) : state_(std::move(state)) {}

  detail::BlockState& state() const;
  const void* readBytes(detail::Element element) const;
  void* writeBytes(detail::Element element);

  std::shared_ptr<detail::BlockState> state_;
};

}  // namespace dcgn::flow
