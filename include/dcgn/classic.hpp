// The spelling of Stuart and Owens's paper, "Message Passing on Data-Parallel Architectures".
// Sizes are in bytes; sends have tag 0 and receives take any tag.
#pragma once

#include "dcgn/dcgn.hpp"

namespace dcgn {

namespace detail {

/// The calling thread's world. Ends the job if the thread is no CPU rank.
CpuComm& threadWorld();

DCGN_INLINE void give(CommStatus* to, const CommStatus& status) {
  if (to != nullptr) *to = status;
}

}  // namespace detail

inline int getRank() { return detail::threadWorld().rank(); }
inline int getSize() { return detail::threadWorld().size(); }
inline void send(int dst, const void* data, std::size_t bytes) {
  detail::threadWorld().send(dst, data, bytes);
}
inline void recv(int src, void* data, std::size_t bytes, CommStatus* status = nullptr) {
  detail::give(status, detail::threadWorld().recv(src, data, bytes));
}
inline void sendRecvReplace(int dst, int src, void* data, std::size_t bytes, CommStatus* status = nullptr) {
  detail::give(status, detail::threadWorld().sendRecvReplace(dst, src, data, bytes));
}
inline void barrier() { detail::threadWorld().barrier(); }
inline void broadcast(int root, void* data, std::size_t bytes) {
  detail::threadWorld().broadcast(root, data, bytes);
}

#ifdef __CUDACC__

namespace detail {

inline __device__ Slots& blockSlots() {
  __shared__ Slots slots;
  return slots;
}

inline __device__ ThreadComm slotWorld(int slot) { return ThreadComm::ofExisting(blockSlots(), slot); }

}  // namespace detail

/// One thread makes each of these calls, and only one thread at a time uses a slot.
namespace gpu {

/// Every thread calls this first.
inline __device__ void init(const Slots& slots) {
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) detail::blockSlots() = slots;
  __syncthreads();
}

inline __device__ int getRank(int slot) { return detail::slotWorld(slot).rank(); }
inline __device__ int getSize(int slot = 0) { return detail::slotWorld(slot).size(); }
inline __device__ void send(int slot, int dst, const void* data, std::size_t bytes) {
  detail::slotWorld(slot).send(dst, data, bytes);
}
inline __device__ void rcv(int slot, int src, void* data, std::size_t bytes, CommStatus* status = nullptr) {
  detail::give(status, detail::slotWorld(slot).recv(src, data, bytes));
}
inline __device__ void recv(int slot, int src, void* data, std::size_t bytes, CommStatus* status = nullptr) {
  rcv(slot, src, data, bytes, status);
}
inline __device__ void sendRecvReplace(int slot, int dst, int src, void* data, std::size_t bytes,
                                       CommStatus* status = nullptr) {
  detail::give(status, detail::slotWorld(slot).sendRecvReplace(dst, src, data, bytes));
}
inline __device__ void barrier(int slot) { detail::slotWorld(slot).barrier(); }
inline __device__ void broadcast(int slot, int root, void* data, std::size_t bytes) {
  detail::slotWorld(slot).broadcast(root, data, bytes);
}

}  // namespace gpu

#endif

}  // namespace dcgn
