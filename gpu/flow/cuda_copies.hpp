// Copies between pinned memory and a GPU, in few calls. Some may have been queued even if a call fails.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "flow/device.hpp"

namespace dcgn::flow::detail {

cudaError_t queueDownloads(const std::vector<Copy>& copies, cudaStream_t stream);

/// Gives small blocks to one kernel when there are several, and the rest to the copy engines. It is made and
/// used with its device current.
class Uploader {
 public:
  Uploader();

  cudaError_t queue(const std::vector<Copy>& copies, bool mayLaunch, cudaStream_t stream);

 private:
  bool hasKernel_;  // the library may have been compiled for other GPUs
  std::vector<Copy> small_, large_;
};

}  // namespace dcgn::flow::detail
