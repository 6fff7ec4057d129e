// One rank's part in solving Poisson's equation on a cube, by conjugate gradient.
//
// This is Chronopoulos and Gear's form of the method. It multiplies the residual by the matrix, and gets the
// direction's product by a recurrence, so that an iteration's two dot products can be summed together.
#pragma once

#include <vector>

#include "cg/part.hpp"
#include "common/job.hpp"
#include "common/progress.hpp"

namespace samples {

/// The block size of the kernels that stay on the GPU. Such a block has a multiprocessor to itself.
constexpr int cgThreads = 512;

/// All have the part's layout, and only r's ghosts are used.
struct Vectors {
  const double* b;  ///< the right-hand side
  double *x, *r;    ///< the solution, and the residual b - Ax
  double* p;        ///< the direction of the next step
  double *ar, *ap;  ///< Ar and Ap
};

struct Dots {
  double rr, rar;  ///< r.r and r.Ar
};

DCGN_RANK inline Dots operator+(const Dots& a, const Dots& b) { return {a.rr + b.rr, a.rar + b.rar}; }

struct CgTask {
  Part part;
  Vectors vectors;
  int solves, mostIterations;
  double tolerance;  ///< of the residual's norm, relative to its first
  double* history;   ///< on rank 0, r.r before the first iteration and after each; elsewhere null

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

/// The method's scalars. Every thread has the same.
class Recurrence {
 public:
  DCGN_RANK explicit Recurrence(const CgTask& task) : left_(task.mostIterations), limit_(task.tolerance) {}

  /// Given the dot products over all ranks, finds the next iteration's step. False if there is to be none.
  DCGN_RANK bool advance(const Dots& dots) {
    if (iterations == 0) limit_ *= limit_ * dots.rr;
    if (left_-- == 0 || !(dots.rr > limit_)) return false;
    beta = iterations++ == 0 ? 0 : dots.rr / rr_;
    pap_ = dots.rar - beta * beta * pap_;
    alpha = dots.rr / pap_;
    rr_ = dots.rr;
    return true;
  }

  int iterations = 0;
  double alpha = 0;  ///< how far to go in the new direction
  double beta = 0;   ///< how much of the old direction that keeps

 private:
  int left_;
  double limit_, rr_ = 0, pap_ = 0;
};

/// Collective. The places of this process's ranks. The sample and each of its baselines have their own.
std::vector<MeshPlace> placeRanks(Job& job);

}  // namespace samples
