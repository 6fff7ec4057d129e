#include "launch_queue.hpp"

#include <cstring>
#include <numeric>

namespace dcgn::flow::detail {
namespace {

dim3 dimensions(Extent extent) {
  return {static_cast<unsigned>(extent.x), static_cast<unsigned>(extent.y), static_cast<unsigned>(extent.z)};
}

cudaKernelNodeParams nodeOf(const Launch& launch, void** arguments) {
  const auto& [grid, block, sharedBytes] = launch.geometry;
  return {const_cast<void*>(launch.kernel),   dimensions(grid), dimensions(block),
          static_cast<unsigned>(sharedBytes), arguments,        nullptr};
}

/// Whether such a kernel can be launched depends on its grid too.
bool hasClusters(const void* kernel) {
  cudaFuncAttributes attributes{};
  return !succeeded(cudaFuncGetAttributes(&attributes, kernel)) || attributes.requiredClusterWidth != 0;
}

}  // namespace

void LaunchQueue::Held::copy(const Launch& launch) {
  values.resize(std::accumulate(launch.sizes.begin(), launch.sizes.end(), std::size_t{0}));
  arguments.resize(launch.sizes.size());
  for (std::size_t i = 0, offset = 0; i < arguments.size(); offset += launch.sizes[i++])
    arguments[i] = std::memcpy(&values[offset], launch.arguments[i], launch.sizes[i]);
  node = nodeOf(launch, arguments.data());
}

void LaunchQueue::add(const Launch& launch) {
  const auto& [grid, block, sharedBytes] = launch.geometry;
  const Kind kind{launch.kernel, block.x, block.y, block.z, sharedBytes};
  const auto known = mayHold_.find(kind);
  if (launch.mayWait && known != mayHold_.end() && known->second) {
    held_[count_].copy(launch);
    if (++count_ == longestChain) flush();
    return;
  }
  flush();
  check(failure_, "launching kernels");  // its inputs may not have been written
  check(cudaLaunchKernel(launch.kernel, dimensions(grid), dimensions(block), launch.arguments, sharedBytes,
                         stream_),
        "launching the kernel");
  if (known == mayHold_.end()) mayHold_.emplace(kind, !hasClusters(launch.kernel));
}

void LaunchQueue::flush() {
  if (count_ > 0 && failure_ == cudaSuccess) failure_ = launchHeld();
  count_ = 0;
}

bool LaunchQueue::build(Chain& chain) const {
  cudaGraph_t graph = nullptr;
  if (!succeeded(cudaGraphCreate(&graph, 0))) return false;
  chain.graph.reset(graph);
  for (std::size_t i = 0; i < count_; ++i) {
    const cudaGraphNode_t* const previous = i > 0 ? &chain.nodes[i - 1] : nullptr;
    if (!succeeded(cudaGraphAddKernelNode(&chain.nodes[i], graph, previous, i > 0 ? 1 : 0, &held_[i].node)))
      return false;
  }
  cudaGraphExec_t executable = nullptr;
  if (!succeeded(cudaGraphInstantiate(&executable, graph))) return false;
  chain.executable.reset(executable);
  return true;
}

/// CUDA leaves the chain's earlier launches as they were, even those that have not begun.
bool LaunchQueue::update(const Chain& chain) const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (!succeeded(cudaGraphExecKernelNodeSetParams(chain.executable.get(), chain.nodes[i], &held_[i].node)))
      return false;
  }
  return true;
}

cudaError_t LaunchQueue::launchHeld() {
  Chain& chain = chains_[count_];
  // A node refuses some kernels, such as those that launch others.
  if (count_ > 1 && (chain.executable ? update(chain) : build(chain)))
    return cudaGraphLaunch(chain.executable.get(), stream_);
  cudaError_t result = cudaSuccess;
  for (std::size_t i = 0; i < count_ && result == cudaSuccess; ++i) {
    const cudaKernelNodeParams& node = held_[i].node;
    result = cudaLaunchKernel(node.func, node.gridDim, node.blockDim, node.kernelParams, node.sharedMemBytes,
                              stream_);
  }
  return result;
}

}  // namespace dcgn::flow::detail
