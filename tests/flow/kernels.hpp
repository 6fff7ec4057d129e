// The GPU tests' kernels, apart from Catch2, which nvcc does not compile cleanly.
#pragma once

#include <dcgn/flow.hpp>

namespace dcgn {
class Gpu;
}

namespace tests {

using dcgn::flow::Record;
using dcgn::flow::View;

struct Table {
  int values[500];
};

struct Kernels {
  void (*add)(const int* a, const int* b, View<int> sum);
  /// Numbers the elements of a block of any dimensions, from first[0] in steps.
  void (*number)(const int* first, View<int> numbers, int step);
  void (*sumRecords)(const int* elements, View<const Record> records, int* sums);
  /// Each gives 3 * in + step, with other resources than the rest: shared memory for an int a thread, local
  /// memory, a long parameter, and clusters of two blocks where the GPU has them.
  void (*viaShared)(const int* in, View<int> out, int step);
  void (*viaLocal)(const int* in, View<int> out, char step);
  void (*viaTable)(const int* in, View<int> out, Table steps);
  void (*inPairs)(const int* in, View<int> out, int step);
  /// The rest are one thread.
  void (*countPositive)(View<const int> values, std::uint64_t* count);
  void (*keepPositive)(View<const int> values, int* kept);
  void (*linger)(const int* in, int* out, int microseconds);
  void (*fault)(const int* in, int* out);
};

const Kernels& kernels();

/// The GPU's first slot waits for a message from rank 0.
void launchWaiter(dcgn::Gpu& gpu);

}  // namespace tests
