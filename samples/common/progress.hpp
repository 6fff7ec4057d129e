// How a rank tells its host how far it has come.
#pragma once

#include <cstdint>
#include <dcgn/dcgn.hpp>

namespace samples {

/// Written by the first rank of a process, in host memory that its GPU can reach.
struct Report {
  float done;  // from 0 to 1; the host reads it during the run
  double seconds;
};

/// A stretch of the progress bar. Every thread may call it; all but one hold a handle that does nothing.
class Progress {
 public:
  DCGN_RANK explicit Progress(Report* report) : report_(report) {}

  /// Piece `index` of this stretch cut into `count` equal ones.
  DCGN_RANK Progress part(int index, int count) const {
    Progress piece = *this;
    piece.length_ = length_ / static_cast<float>(count);
    piece.start_ = start_ + piece.length_ * static_cast<float>(index);
    return piece;
  }

  DCGN_RANK void reached(int index, int count) const {
    if (report_ == nullptr) return;
    float done = part(index, count).start_;
#ifdef __CUDA_ARCH__
    *static_cast<volatile float*>(&report_->done) = done;
#else
    __atomic_store(&report_->done, &done, __ATOMIC_RELAXED);
#endif
  }

 private:
  Report* report_;
  float start_ = 0;
  float length_ = 1;
};

}  // namespace samples
