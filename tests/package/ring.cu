// The whole program of the API reference. Without a CUDA toolkit it compiles as C++, with CPU ranks only.
#include <cstdio>
#include <dcgn/dcgn.hpp>

template <class Comm>
DCGN_RANK void work(Comm& world) {  // DCGN_RANK: runs on a CPU thread or in a kernel
  const int me = world.rank(), n = world.size();
  int token = me, total = 0;
  world.sendRecvReplace((me + 1) % n, (me + n - 1) % n, &token, 1);
  world.allReduce(&token, &total, 1, dcgn::Sum{});
  if (world.leader()) printf("rank %d got %d, total %d\n", me, token, total);
}

#ifdef __CUDACC__
__global__ void kernel(dcgn::Slots slots) {
  dcgn::BlockComm world(slots);  // this block is one rank
  work(world);
}
#endif

int main(int argc, char** argv) {
  dcgn::Runtime runtime(argc, argv);  // takes its own flags out of argv
  runtime.launchCpu([](dcgn::CpuComm& world) { work(world); });
#ifdef __CUDACC__
  for (dcgn::Gpu& gpu : runtime.gpus()) gpu.launch(kernel, dcgn::perBlock(256));
#endif
  runtime.wait();
}
