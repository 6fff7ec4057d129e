#include "embedding/kernels.hpp"

namespace embedding {
namespace {

template <class Comm>
__global__ void sumRanks(dcgn::Slots slots, int* results) {
  if (threadIdx.x == 0) atomicAdd(results, 1);
  const Comm world(slots);
  if (!world) return;
  const int rank = world.rank();
  world.allReduce(&rank, results + 1 + world.slot(), 1, dcgn::Sum{});
}

__global__ void playPart(dcgn::Slots slots, int part, dcgn::Request* requests, int* results) {
  const dcgn::ThreadComm world(slots);
  const int me = world.rank(), n = world.size();
  if (part == 0) {
    requests[world.slot()] = world.irecv((me + n - 1) % n, results + world.slot(), 1);
    return;
  }
  world.send((me + 1) % n, &me, 1);
  world.wait(requests[world.slot()]);
}

__global__ void makeExchange(dcgn::Slots slots, dcgn::Message send, dcgn::Message receive,
                             dcgn::Exchange<dcgn::BlockComm>* made) {
  const dcgn::BlockComm world(slots);
  const auto halo = world.exchange(&send, 1, &receive, 1);
  if (world.leader()) *made = halo;
}

__global__ void echo(dcgn::Slots slots, int* buffer, std::size_t count) {
  const dcgn::BlockComm world(slots);
  world.recv(0, buffer, count);
  world.send(0, buffer, count);
}

__global__ void splitApart(dcgn::Slots slots, dcgn::BlockComm* made) {
  const dcgn::BlockComm world(slots), own = world.split(world.rank(), 0);
  if (world.leader()) made[world.slot()] = own;
}

__global__ void increment(int* values, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) ++values[i];
}

}  // namespace

void launchLargeGrid(dcgn::Slots slots, cudaStream_t stream, int blocks, int* results) {
  sumRanks<dcgn::BlockComm><<<blocks, 128, 0, stream>>>(slots, results);
}

void launchInTwoParts(dcgn::Slots slots, cudaStream_t stream, dcgn::Request* requests, int* results) {
  for (int part = 0; part < 2; ++part)
    playPart<<<slots.count(), 1, 0, stream>>>(slots, part, requests, results);
}

void launchEcho(dcgn::Slots slots, cudaStream_t stream, int* buffer, std::size_t count) {
  echo<<<1, 256, 0, stream>>>(slots, buffer, count);
}

void launchSplitApart(dcgn::Slots slots, cudaStream_t stream, dcgn::BlockComm* made) {
  splitApart<<<slots.count(), 64, 0, stream>>>(slots, made);
}

void launchMakeExchange(dcgn::Slots slots, cudaStream_t stream, const dcgn::Message& send,
                        const dcgn::Message& receive, dcgn::Exchange<dcgn::BlockComm>* made) {
  makeExchange<<<1, 128, 0, stream>>>(slots, send, receive, made);
}

void launchIncrement(cudaStream_t stream, int* values, int count) {
  increment<<<1, 256, 0, stream>>>(values, count);
}

void (*const warpKernel)(dcgn::Slots, int*) = sumRanks<dcgn::WarpComm>;

}  // namespace embedding
