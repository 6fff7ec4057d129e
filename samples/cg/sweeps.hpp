// The loops over a part's points, which CPU ranks, slots and the baselines share.
#pragma once

#include "cg/cg.hpp"
#include "common/arithmetic.hpp"

namespace samples {

/// The caller's place among the threads that share a loop.
struct Threads {
  int rank, count;
};

/// A thread takes the points of this many planes at once, and loads before it stores, so that it has some
/// twenty loads in flight. The loops over them have fixed lengths, and so are unrolled.
constexpr int columnHeight = 4;

struct Column {
  int z, y, x, height;

  /// A short column repeats its last plane, since a load under a condition would wait for those before it.
  DCGN_RANK int plane(int k) const { return z + (k < height ? k : height - 1); }
};

DCGN_RANK inline int columnsIn(const Box& box) {
  return divideUp(box.count[0], columnHeight) * box.count[1] * box.count[2];
}

/// Consecutive threads take consecutive points of a row.
template <class Visit>
DCGN_RANK void forEachColumn(Threads threads, const Box& box, Visit visit) {
  const unsigned columns = columnsIn(box), rows = box.count[1], width = box.count[2];
  for (unsigned index = threads.rank; index < columns; index += threads.count) {
    const int x = index % width, y = index / width % rows, z = index / width / rows * columnHeight;
    const int height = box.count[0] - z < columnHeight ? box.count[0] - z : columnHeight;
    visit(Column{box.start[0] + z, box.start[1] + y, box.start[2] + x, height});
  }
}

/// How the loops reach the residual. The host-driven baseline has its own, which packs and unpacks faces.
struct Residual {
  DCGN_RANK explicit Residual(const CgTask& task) : part(task.part), r(task.vectors.r) {}

  DCGN_RANK double load(int z, int y, int x) const { return r[part.indexOf(z, y, x)]; }
  DCGN_RANK void store(int z, int y, int x, double value) const { r[part.indexOf(z, y, x)] = value; }

  Part part;
  double* r;
};

// The loops take their arguments by value, or each store would have them loaded again.

/// The first guess is 0.
template <class Access>
DCGN_RANK void beginSolve(Threads threads, const Vectors v, const Access r) {
  forEachColumn(threads, r.part.own(), [&](const Column& c) {
    for (int z = c.z; z < c.z + c.height; ++z) {
      const int i = r.part.indexOf(z, c.y, c.x);
      r.store(z, c.y, c.x, v.b[i]);
      v.x[i] = v.p[i] = v.ap[i] = 0;
    }
  });
}

/// Finds Ar in a box by the seven-point stencil, and returns this thread's share of the dot products there.
template <class Access>
DCGN_RANK Dots applyStencil(Threads threads, const Vectors v, const Access r, const Box box) {
  Dots dots{};
  forEachColumn(threads, box, [&](const Column& c) {
    double own[columnHeight + 2], around[columnHeight];
    own[0] = r.load(c.z - 1, c.y, c.x);
    own[1] = r.load(c.z, c.y, c.x);
    for (int k = 0; k < columnHeight; ++k) {
      const int z = c.plane(k);
      own[k + 2] = r.load(z + 1, c.y, c.x);
      around[k] = (r.load(z, c.y - 1, c.x) + r.load(z, c.y + 1, c.x)) +
                  (r.load(z, c.y, c.x - 1) + r.load(z, c.y, c.x + 1));
    }
    for (int k = 0; k < columnHeight; ++k) {
      const double value = k < c.height ? own[k + 1] : 0,
                   product = 6 * value - (own[k] + own[k + 2]) - around[k];
      dots = dots + Dots{value * value, value * product};
      if (k < c.height) v.ar[r.part.indexOf(c.z + k, c.y, c.x)] = product;
    }
  });
  return dots;
}

/// The same for all points that are not in the part's interior.
template <class Access>
DCGN_RANK Dots applyStencilToBorder(Threads threads, const Vectors v, const Access r) {
  Dots dots{};
  DCGN_NO_UNROLL
  for (int face = 0; face < faceCount; ++face) dots = dots + applyStencil(threads, v, r, r.part.border(face));
  return dots;
}

/// Turns to the new direction, and moves the solution and the residual along it.
template <class Access>
DCGN_RANK void takeStep(Threads threads, const Vectors v, const Access r, double alpha, double beta) {
  forEachColumn(threads, r.part.own(), [&](const Column& c) {
    double p[columnHeight], ap[columnHeight], x[columnHeight], next[columnHeight];
    for (int k = 0; k < columnHeight; ++k) {
      const int i = r.part.indexOf(c.plane(k), c.y, c.x);
      p[k] = v.r[i] + beta * v.p[i];
      ap[k] = v.ar[i] + beta * v.ap[i];
      x[k] = v.x[i] + alpha * p[k];
      next[k] = v.r[i] - alpha * ap[k];
    }
    // A short column stores its last plane again, with the same values.
    for (int k = 0; k < columnHeight; ++k) {
      const int i = r.part.indexOf(c.plane(k), c.y, c.x);
      v.p[i] = p[k];
      v.ap[i] = ap[k];
      v.x[i] = x[k];
      r.store(c.plane(k), c.y, c.x, next[k]);
    }
  });
}

/// The border takes a pass of its own if the interior goes first. That costs more than a short pass hides.
DCGN_RANK inline bool overlapPays(const Part& part, int threads) {
  constexpr int leastColumnsEach = 4;
  return columnsIn(part.interior()) >= leastColumnsEach * threads;
}

}  // namespace samples
