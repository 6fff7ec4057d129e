// The controller: one block that keeps the matrix in registers and the state in shared memory.
#include "common/launch.cuh"
#include "control_loop/filter.hpp"

namespace control {
namespace {

constexpr unsigned wholeWarp = ~0U;
constexpr int threadsPerRow = 4;
constexpr int filterThreads = rowCount * threadsPerRow;
constexpr int quadsPerRow = columnCount / 4, quadsPerThread = quadsPerRow / threadsPerRow;
constexpr unsigned pollsPerClockRead = 1024;

static_assert(inputWords == samples::warpThreads, "one load by one warp polls the whole frame");
static_assert(outputWords <= samples::warpThreads && columnCount % (4 * threadsPerRow) == 0);

/// For the first warp. Returns false if the sample does not come in time.
__device__ bool awaitInputs(const volatile Word* frame, int sample, int* inputs) {
  std::int64_t deadline = 0;
  for (unsigned polls = 1;; ++polls) {
    const Word word = frame[threadIdx.x];
    if (__all_sync(wholeWarp, belongsTo(word, sample))) {
      unpack(word, inputs, inputCount, threadIdx.x);
      return true;
    }
    if (polls % pollsPerClockRead != 0) continue;
    const std::int64_t now = dcgn::nanoseconds();
    if (deadline == 0) deadline = now + patienceSeconds * std::int64_t{1'000'000'000};
    if (__any_sync(wholeWarp, now > deadline)) return false;
  }
}

/// One thread's share of a row. Neighbours take alternate runs of four columns, which avoids bank conflicts.
class RowPart {
 public:
  __device__ RowPart(const Value* matrix, int row, int part) : part_(part) {
    const short4* quads = reinterpret_cast<const short4*>(matrix) + row * quadsPerRow;
#pragma unroll
    for (int i = 0; i < quadsPerThread; ++i) {
      const short4 quad = quads[i * threadsPerRow + part];
      weights_[i] = {quad.x, quad.y, quad.z, quad.w};
    }
  }

  /// The whole row's result, in each of its threads.
  __device__ int times(const int* vector) const {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < quadsPerThread; ++i) {
      const int4 w = weights_[i], v = reinterpret_cast<const int4*>(vector)[i * threadsPerRow + part_];
      sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
    }
    for (int step = 1; step < threadsPerRow; step *= 2) sum += __shfl_xor_sync(wholeWarp, sum, step);
    return min(max(sum >> fractionBits, INT16_MIN), INT16_MAX);
  }

 private:
  int4 weights_[quadsPerThread];
  int part_;
};

__global__ void __launch_bounds__(filterThreads, 1)
    runFilter(dcgn::Slots, Filter filter, int first, int count) {
  __shared__ __align__(16) int vector[columnCount];  // x, then u
  __shared__ int outputs[outputCount];
  const int thread = threadIdx.x, row = thread / threadsPerRow, part = thread % threadsPerRow;
  const bool ownsState = part == 0 && row < stateCount, ownsOutput = part == 0 && row >= stateCount;
  const RowPart weights(filter.matrix, row, part);
  if (ownsState) vector[row] = filter.state[row];

  for (int sample = first; sample < first + count; ++sample) {
    const bool late = thread < inputWords && !awaitInputs(filter.inputs, sample, vector + stateCount);
    if (__syncthreads_or(late)) {
      if (thread == 0) *filter.gaveUp = 1;
      return;
    }
    const int result = weights.times(vector);
    if (ownsOutput) outputs[row - stateCount] = result;
    __syncthreads();

    volatile Word* const frame = filter.outputs;
    if (thread < outputWords) frame[thread] = pack(outputs, outputCount, thread, sample);
    if (ownsState) vector[row] = result;
  }
  if (ownsState) filter.state[row] = static_cast<Value>(vector[row]);
}

}  // namespace

void launchPersistent(dcgn::Gpu& gpu, const Filter& filter, int count) {
  gpu.launch(runFilter, dcgn::perBlock(filterThreads), filter, 0, count);
}

void launchOnce(CUstream_st* stream, const Filter& filter, int sample) {
  runFilter<<<1, filterThreads, 0, stream>>>(dcgn::Slots{}, filter, sample, 1);
}

}  // namespace control
