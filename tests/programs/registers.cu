// Plain kernels with no launch bounds, for check-registers.
#include <dcgn/dcgn.hpp>

template <class Comm>
__global__ void pingPong(dcgn::Slots slots, float* data, std::size_t count) {
  Comm world(slots);
  const int peer = world.rank() ^ 1;
  if (world.rank() < peer) world.send(peer, data, count);
  world.recv(peer, data, count);
  if (world.rank() > peer) world.send(peer, data, count);
}

template __global__ void pingPong<dcgn::GridComm>(dcgn::Slots, float*, std::size_t);
template __global__ void pingPong<dcgn::BlockComm>(dcgn::Slots, float*, std::size_t);
template __global__ void pingPong<dcgn::WarpComm>(dcgn::Slots, float*, std::size_t);
template __global__ void pingPong<dcgn::ThreadComm>(dcgn::Slots, float*, std::size_t);
