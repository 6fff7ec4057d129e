// Whether MPI gets device memory, so that a cluster's GPUDirect RDMA carries large payloads.
//
// MPI only ever sees this staging memory, and so keeps no mapping of a buffer that the program may free.
// Without GPUDirect it would copy through CUDA, which a waiting kernel can hold up for good. So by default
// each kind of link must first move a payload behind such a kernel.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bootstrap/mpi_session.hpp"
#include "memory/domain_memory.hpp"

namespace dcgn::detail {

class CudaAwareMpi {
 public:
  /// In each direction.
  static constexpr std::size_t stagingBytes = 16 << 20;
  /// The sizes of the chunks that MPI gets. It copies shorter ones by other means, which the trial does not
  /// see.
  static constexpr std::size_t leastBytes = 128 << 10, mostBytes = 4 << 20;

  /// All processes make theirs together, once the domains know their peers.
  CudaAwareMpi(const MpiSession& mpi, CudaAware setting, const RankMap& ranks,
               const std::vector<std::unique_ptr<DomainMemory>>& domains);

  bool isUsed() const { return staging_ != nullptr; }
  /// Whether MPI takes device memory between this process and that one.
  bool reaches(int process) const { return reaches_[process]; }
  char* inbound() const { return staging_.get(); }
  char* outbound() const { return staging_.get() + stagingBytes; }

  /// For the comm thread, before it calls MPI.
  void prepareThread() const;
  /// Makes what MPI has received visible to running kernels.
  void flushReceived() const { gpu_->flushRemoteWrites(); }

  /// Readable text: a line for each kind of link that the relay uses between GPUs.
  const std::vector<std::string>& lines() const { return lines_; }

 private:
  // Each of these returns what is in the way, or nothing.
  std::string checkProcess(const std::vector<std::unique_ptr<DomainMemory>>& domains);
  std::string checkRing(const Communicator& ring);

  /// Sends that many bytes to the next process of the ring, and receives them from the one before.
  void shift(const Communicator& ring, std::size_t bytes) const;
  bool shiftsRightBytes(const Communicator& ring) const;

  CudaAware setting_;
  GpuDevice* gpu_ = nullptr;
  Allocation staging_;
  std::vector<bool> reaches_;
  std::vector<std::string> lines_;
};

}  // namespace dcgn::detail
