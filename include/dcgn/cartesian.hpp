// A communicator's ranks as a mesh. docs/stencils.md is the guide.
#pragma once

#include "dcgn/detail/state/bricks.hpp"
#include "dcgn/detail/state/member.hpp"
#include "dcgn/types.hpp"

namespace dcgn {

template <class Threads>
class BasicComm;
class StreamComm;

/// What `comm.cartesian` returns: MPI's Cartesian topology, as a value that any one thread may ask. A
/// dimension that the mesh does not have counts as one of extent 1 that is not periodic.
///
/// If the communicator's order scatters the ranks of a GPU, a process or a node, the mesh refers to a table
/// of the communicator's. It then serves only where it was made, and until the communicator is released.
template <int dimensions>
class Cartesian {
  static_assert(dimensions >= 1 && dimensions <= 4, "a mesh has 1 to 4 dimensions");
  using Box = detail::Box<dimensions>;

 public:
  /// A null mesh. It has no ranks: its extents are 0, and every neighbour is noRank.
  Cartesian() = default;

  DCGN_INLINE explicit operator bool() const { return size_ != 0; }
  /// Why the mesh is null, where errors are returned.
  DCGN_INLINE Error error() const { return error_; }

  DCGN_INLINE int extent(int dimension) const { return extents_.along(dimension, 1); }
  /// This rank's, from 0 to the extent less 1.
  DCGN_INLINE int coordinate(int dimension) const { return own_.along(dimension, 0); }

  /// The rank that is `step` places further in one dimension, or noRank past an edge.
  DCGN_INLINE int neighbour(int dimension, int step) const {
    if (step != 0 && (dimension < 0 || dimension >= dimensions)) return noRank;
    Box at = own_;
    for (int d = 0; d < dimensions; ++d) {
      if (d != dimension || !*this) continue;
      // No step may overflow the sum.
      const int extent = extents_[d];
      at[d] += periodic_[d] ? step % extent : step < extent ? step : extent;
    }
    return rankAt(at.values);
  }

  /// Periodic dimensions wrap, however far outside the coordinate is. Past any other edge is noRank.
  DCGN_INLINE int rankAt(const int (&coordinates)[dimensions]) const {
    if (!*this) return noRank;
    Box at{};
    for (int d = 0; d < dimensions; ++d) {
      const int extent = extents_[d];
      at[d] = periodic_[d] ? (coordinates[d] % extent + extent) % extent : coordinates[d];
      if (at[d] < 0 || at[d] >= extent) return noRank;
    }
    const int position = bricks_.positionOf(at);
    return order_ != nullptr ? order_[position] : position;
  }

 private:
  template <class Threads>
  friend class BasicComm;
  friend class StreamComm;

  DCGN_INLINE explicit Cartesian(Error error) : error_(error) {}

  /// The extents must have passed `makesMesh`.
  DCGN_INLINE Cartesian(const detail::Nesting& nesting, int rank, int size,
                        const bool (&periodic)[dimensions], const int (&extents)[dimensions])
      : order_(nesting.order()), size_(size) {
    Box given{}, wraps{};
    for (int d = 0; d < dimensions; ++d) {
      given[d] = extents[d];
      wraps[d] = periodic_[d] = periodic[d];
    }
    extents_ = detail::chooseExtents(size, given);
    bricks_ = detail::chooseBricks(extents_, wraps, nesting);
    own_ = bricks_.coordinatesOf(order_ != nullptr ? order_[size + rank] : rank);
  }

  const int* order_ = nullptr;
  Box extents_{}, own_{};
  detail::Bricks<dimensions> bricks_{};
  int size_ = 0;
  bool periodic_[dimensions] = {};
  Error error_ = Error::none;
};

}  // namespace dcgn
