// The filter on the GPU. With inputs u, state x and outputs y, one sample computes
//
//   | x |     | A  B | | x |
//   | y |  =  | C  D | | u |
//
// in fixed point: each sum is divided by 2^fractionBits, rounded down, and saturated to 16 bits.
#pragma once

#include <dcgn/dcgn.hpp>

#include "control_loop/frame.hpp"

namespace control {

constexpr int inputCount = 96, outputCount = 64, stateCount = 32;
constexpr int rowCount = stateCount + outputCount, columnCount = stateCount + inputCount;
constexpr int inputWords = wordsFor(inputCount), outputWords = wordsFor(outputCount);
constexpr int fractionBits = 12;

/// How long either side waits for the other.
constexpr int patienceSeconds = 5;

/// The filter's memory, as kernels address it.
struct Filter {
  const Value* matrix;  ///< by rows; a row's magnitudes add up to less than 2^16, so sums fit 32 bits
  Value* state;
  const Word* inputs;
  Word* outputs;
  int* gaveUp;  ///< set if inputs do not come in time
};

/// Starts a kernel that waits for each of `count` samples and answers it.
void launchPersistent(dcgn::Gpu& gpu, const Filter& filter, int count);

/// Queues a kernel for one sample, whose inputs are in place by then. The caller checks CUDA's last error.
void launchOnce(CUstream_st* stream, const Filter& filter, int sample);

}  // namespace control
