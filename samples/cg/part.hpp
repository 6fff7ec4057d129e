// A rank's part of the cube, and where its points lie in its arrays. Dimensions run z, y, x.
#pragma once

#include <dcgn/dcgn.hpp>

namespace samples {

/// Face 2d is the low side of dimension d, and face 2d + 1 its high side.
constexpr int faceCount = 6;

DCGN_RANK constexpr int oppositeOf(int face) { return face ^ 1; }

/// Points in an array's coordinates.
struct Box {
  int start[3], count[3];

  DCGN_RANK int points() const { return count[0] * count[1] * count[2]; }
};

/// Where a rank is on its mesh.
struct MeshPlace {
  int extents[3], coordinates[3];
};

/// An array has a layer of ghosts all round, so the rank's own points have coordinates from 1. Ghosts beyond
/// the cube stay 0, which is the boundary condition.
struct Part {
  /// Rows are a multiple of this many points long, so that they can all start a 32-byte sector.
  static constexpr int alignment = 4;

  Part() = default;
  Part(int size, const MeshPlace& place) : side(size) {
    for (int d = 0; d < 3; ++d) {
      first[d] = size * place.coordinates[d] / place.extents[d];
      count[d] = size * (place.coordinates[d] + 1) / place.extents[d] - first[d];
      sizes[d] = count[d] + 2;
    }
    sizes[2] = (sizes[2] + alignment - 1) / alignment * alignment;
  }

  DCGN_RANK int length() const { return sizes[0] * sizes[1] * sizes[2]; }
  DCGN_RANK int indexOf(int z, int y, int x) const { return (z * sizes[1] + y) * sizes[2] + x; }
  DCGN_RANK Box own() const { return {{1, 1, 1}, {count[0], count[1], count[2]}}; }

  /// The points whose stencil reaches no other rank's.
  DCGN_RANK Box interior() const {
    Box box{};
    for (int d = 0; d < 3; ++d) {
      const int low = first[d] > 0 ? 1 : 0, high = first[d] + count[d] < side ? 1 : 0;
      box.start[d] = 1 + low;
      box.count[d] = count[d] > low + high ? count[d] - low - high : 0;
    }
    return box;
  }

  /// The other points, as a box for each face. An edge belongs to the first of its faces.
  DCGN_RANK Box border(int face) const {
    const Box inner = interior();
    Box box = own();
    for (int d = 0; d < 3; ++d) {
      const int end = inner.start[d] + inner.count[d];
      if (d < face / 2) {
        box.start[d] = inner.start[d];
        box.count[d] = inner.count[d];
      } else if (d == face / 2) {
        box.start[d] = face % 2 == 0 ? 1 : end;
        box.count[d] = face % 2 == 0 ? inner.start[d] - 1 : count[d] + 1 - end;
      }
    }
    return box;
  }

  /// The rank's outermost points on a face, and the ghosts beyond those.
  DCGN_RANK dcgn::Subarray<3> outermost(int face) const { return layer(face, 0); }
  DCGN_RANK dcgn::Subarray<3> ghosts(int face) const { return layer(face, 1); }

  int side;                ///< of the whole cube
  int first[3], count[3];  ///< of its own points, in the cube
  int sizes[3];            ///< of an array

 private:
  DCGN_RANK dcgn::Subarray<3> layer(int face, int outwards) const {
    const int d = face / 2;
    dcgn::Subarray<3> layer{{sizes[0], sizes[1], sizes[2]}, {count[0], count[1], count[2]}, {1, 1, 1}};
    layer.subsizes[d] = 1;
    layer.starts[d] = face % 2 == 0 ? 1 - outwards : count[d] + outwards;
    return layer;
  }
};

}  // namespace samples
