// The problem, whose solution is known: a product of three cubics that vanish on the cube's sides. The
// seven-point stencil is exact for a cubic, so the discrete solution is the analytic one.
#pragma once

#include "cg/part.hpp"

namespace samples {

/// Calls visit(index in the part's arrays, z, y, x in the cube) for each of the part's own points.
template <class Visit>
void forEachPoint(const Part& part, Visit visit) {
  for (int z = 0; z < part.count[0]; ++z)
    for (int y = 0; y < part.count[1]; ++y)
      for (int x = 0; x < part.count[2]; ++x)
        visit(part.indexOf(z + 1, y + 1, x + 1), part.first[0] + z, part.first[1] + y, part.first[2] + x);
}

/// On a cube of `side` points along each edge.
double solutionAt(int side, int z, int y, int x);
double rightHandSideAt(int side, int z, int y, int x);
/// Of the matrix. No error is larger than its residual over this, by the 2-norm.
double leastEigenvalue(int side);

}  // namespace samples
