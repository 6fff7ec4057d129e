#include "cuda_copies.hpp"

#include <algorithm>

#include "cuda_handles.hpp"
#include "upload_kernel.hpp"

namespace dcgn::flow::detail {
namespace {

/// Larger blocks gain too little to be worth multiprocessors.
constexpr std::size_t smallBytes = std::size_t{256} << 10U;
/// Fewer cost the host less than a launch.
constexpr std::size_t leastForKernel = 3;
/// Enough to fill the bus. One warp fits beside slots wherever a task's block does.
constexpr unsigned uploadBlocks = 256, uploadThreads = 32;
static_assert(uploadBlocks >= UploadList::most);

/// A call costs more than a small copy takes, so they share one where CUDA offers that.
cudaError_t queueCopies(const std::vector<Copy>& copies, cudaMemcpyKind kind, cudaStream_t stream) {
#if CUDART_VERSION >= 13000
  if (copies.size() > 1) {
    std::vector<void*> to(copies.size());
    std::vector<const void*> from(copies.size());
    std::vector<std::size_t> bytes(copies.size());
    for (std::size_t i = 0; i < copies.size(); ++i)
      to[i] = copies[i].to, from[i] = copies[i].from, bytes[i] = copies[i].bytes;
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    attributes.flags = cudaMemcpyFlagPreferOverlapWithCompute;
    std::size_t first = 0;
    return cudaMemcpyBatchAsync(to.data(), from.data(), bytes.data(), to.size(), &attributes, &first, 1,
                                stream);
  }
#endif
  for (const Copy& copy : copies) {
    const cudaError_t result = cudaMemcpyAsync(copy.to, copy.from, copy.bytes, kind, stream);
    if (result != cudaSuccess) return result;
  }
  return cudaSuccess;
}

cudaError_t launchUploads(const std::vector<Copy>& copies, cudaStream_t stream) {
  cudaError_t result = cudaSuccess;
  for (std::size_t first = 0; first < copies.size() && result == cudaSuccess; first += UploadList::most) {
    const auto count = static_cast<unsigned>(std::min(UploadList::most, copies.size() - first));
    UploadList list{};
    std::copy_n(&copies[first], count, list.copies);
    void* argument = &list;
    result =
        cudaLaunchKernel(uploadKernel(), {uploadBlocks / count, count}, uploadThreads, &argument, 0, stream);
  }
  return result;
}

bool canLoad(const void* kernel) {
  cudaFuncAttributes attributes{};
  return succeeded(cudaFuncGetAttributes(&attributes, kernel));
}

}  // namespace

cudaError_t queueDownloads(const std::vector<Copy>& copies, cudaStream_t stream) {
  return queueCopies(copies, cudaMemcpyDeviceToHost, stream);
}

Uploader::Uploader() : hasKernel_(canLoad(uploadKernel())) {}

cudaError_t Uploader::queue(const std::vector<Copy>& copies, bool mayLaunch, cudaStream_t stream) {
  small_.clear();
  large_.clear();
  for (const Copy& copy : copies) (copy.bytes <= smallBytes ? small_ : large_).push_back(copy);
  if (!mayLaunch || !hasKernel_ || small_.size() < leastForKernel)
    return queueCopies(copies, cudaMemcpyHostToDevice, stream);
  // The kernel may have to wait for room, and the copy engines need not.
  const cudaError_t result = queueCopies(large_, cudaMemcpyHostToDevice, stream);
  return result == cudaSuccess ? launchUploads(small_, stream) : result;
}

}  // namespace dcgn::flow::detail
