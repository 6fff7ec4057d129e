// Launches a stream's kernels several at a time. Giving a CUDA graph's node another kernel and arguments
// takes the host a fraction of the time that a launch does, so a chain of nodes is kept for each length.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "cuda_handles.hpp"
#include "flow/device.hpp"

namespace dcgn::flow::detail {

/// For one thread, on which the stream's device is current.
class LaunchQueue {
 public:
  explicit LaunchQueue(cudaStream_t stream) : stream_(stream) {}

  /// Holds the launch back only if one like it has succeeded, so that a bad one throws here, to its own task.
  void add(const Launch& launch);
  /// Puts what is held on the stream.
  void flush();
  /// Why a launch that was held has been lost, if any has.
  cudaError_t failure() const { return failure_; }

 private:
  /// The GPU has nothing of a chain until it is complete.
  static constexpr std::size_t longestChain = 16;

  /// What decides whether a launch can succeed: its kernel, block and shared memory.
  using Kind = std::tuple<const void*, std::size_t, std::size_t, std::size_t, std::size_t>;

  struct Held {
    void copy(const Launch& launch);

    cudaKernelNodeParams node{};
    std::vector<char> values;
    std::vector<void*> arguments;  ///< into the values
  };

  struct Chain {
    CudaGraph graph;
    std::array<cudaGraphNode_t, longestChain> nodes{};
    CudaGraphExec executable;
  };

  bool build(Chain& chain) const;
  bool update(const Chain& chain) const;
  cudaError_t launchHeld();

  cudaStream_t stream_;
  std::map<Kind, bool> mayHold_;  // has those that have succeeded
  std::array<Held, longestChain> held_;
  std::size_t count_ = 0;
  std::array<Chain, longestChain + 1> chains_;  // by length
  cudaError_t failure_ = cudaSuccess;
};

}  // namespace dcgn::flow::detail
