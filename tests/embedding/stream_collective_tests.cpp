// A StreamComm's collectives. In each process the CPU rank makes the same calls as the slot, and both must
// get what a serial loop does.
#include <functional>

#include "embedding/device_array.hpp"
#include "embedding/kernels.hpp"
#include "embedding/mpi_start.hpp"

namespace embedding {
namespace {

enum class Call {
  broadcast,
  reduce,
  allReduce,
  scan,
  exclusiveScan,
  reduceScatter,
  gather,
  scatter,
  allGather,
  allToAll,
  gatherV,
  scatterV,
  allGatherV,
  allToAllV,
  count
};

constexpr int untouched = -1, callCount = static_cast<int>(Call::count);

int inputOf(int rank, std::size_t at) { return static_cast<int>((at * 7 + rank * 100'003) % 1'000'003); }

/// The V forms have the parts in reverse order.
struct Shape {
  int size, root;
  std::size_t each;

  std::size_t length() const { return size * each; }
  std::vector<std::size_t> arrays() const {
    std::vector<std::size_t> both(size, each);
    for (int rank = size - 1; rank >= 0; --rank) both.push_back(rank * each);
    return both;
  }
};

template <class Comm>
void make(const Comm& comm, Call call, const Shape& shape, const int* in, int* out,
          const std::size_t* counts) {
  const std::size_t each = shape.each, *const offsets = counts + shape.size;
  const int root = shape.root;
  switch (call) {
    case Call::broadcast: comm.broadcast(root, comm.rank() == root ? const_cast<int*>(in) : out, each); break;
    case Call::reduce: comm.reduce(root, in, out, each, dcgn::Sum{}); break;
    case Call::allReduce: comm.allReduce(in, out, each, std::plus<>{}); break;
    case Call::scan: comm.scan(in, out, each, dcgn::Sum{}); break;
    case Call::exclusiveScan: comm.exclusiveScan(in, out, each, dcgn::Sum{}); break;
    case Call::reduceScatter: comm.reduceScatter(in, out, each, dcgn::Sum{}); break;
    case Call::gather: comm.gather(root, in, out, each); break;
    case Call::scatter: comm.scatter(root, in, out, each); break;
    case Call::allGather: comm.allGather(in, out, each); break;
    case Call::allToAll: comm.allToAll(in, out, each); break;
    case Call::gatherV: comm.gatherV(root, in, each, out, counts, offsets); break;
    case Call::scatterV: comm.scatterV(root, in, counts, offsets, out, each); break;
    case Call::allGatherV: comm.allGatherV(in, each, out, counts, offsets); break;
    default: comm.allToAllV(in, counts, offsets, out, counts, offsets);
  }
}

int expectedAt(Call call, const Shape& shape, int me, std::size_t at) {
  const std::size_t each = shape.each, within = at % each;
  const auto part = static_cast<int>(at / each);
  const auto mirrored = [&](int rank) { return shape.size - 1 - rank; };
  const auto sum = [&](int ranks, std::size_t element) {
    int total = 0;
    for (int rank = 0; rank < ranks; ++rank) total += inputOf(rank, element);
    return part == 0 && ranks != 0 ? total : untouched;
  };
  const bool isRoot = me == shape.root;
  switch (call) {
    case Call::broadcast: return part == 0 && !isRoot ? inputOf(shape.root, at) : untouched;
    case Call::reduce: return sum(isRoot ? shape.size : 0, at);
    case Call::allReduce: return sum(shape.size, at);
    case Call::scan: return sum(me + 1, at);
    case Call::exclusiveScan: return sum(me, at);
    case Call::reduceScatter: return sum(shape.size, me * each + at);
    case Call::gather: return isRoot ? inputOf(part, within) : untouched;
    case Call::scatter: return part == 0 ? inputOf(shape.root, me * each + at) : untouched;
    case Call::allGather: return inputOf(part, within);
    case Call::allToAll: return inputOf(part, me * each + within);
    case Call::gatherV: return isRoot ? inputOf(mirrored(part), within) : untouched;
    case Call::scatterV: return part == 0 ? inputOf(shape.root, mirrored(me) * each + at) : untouched;
    case Call::allGatherV: return inputOf(mirrored(part), within);
    default: return inputOf(mirrored(part), mirrored(me) * each + within);
  }
}

std::vector<int> inputsOf(int rank, const Shape& shape) {
  std::vector<int> values(shape.length());
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = inputOf(rank, at);
  return values;
}

/// `outputs` has each call's in turn.
void checkOutputs(const std::vector<int>& outputs, const Shape& shape, int rank) {
  for (int call = 0; call < callCount; ++call) {
    std::size_t wrong = 0;
    for (std::size_t at = 0; at < shape.length(); ++at)
      wrong +=
          outputs[call * shape.length() + at] != expectedAt(static_cast<Call>(call), shape, rank, at) ? 1 : 0;
    CAPTURE(call, rank, shape.each);
    CHECK(wrong == 0);
  }
}

template <class Comm>
void makeAll(const Comm& comm, const Shape& shape, const int* in, int* outputs, const std::size_t* arrays) {
  for (int call = 0; call < callCount; ++call)
    make(comm, static_cast<Call>(call), shape, in, outputs + call * shape.length(), arrays);
}

TEST_CASE("every collective of a stream meets a CPU rank's, in the world and in reverse") {
  const std::size_t each = GENERATE(3, 1001, 300'001);
  const bool reverses = GENERATE(false, true);
  const int process = startMpi();
  int processes = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  const Shape shape{2 * processes, 1, each};
  const auto numbered = [&](int rank) { return reverses ? shape.size - 1 - rank : rank; };
  const int cpuRank = numbered(2 * process), slotRank = numbered(2 * process + 1);
  std::vector<int> outputs(callCount * shape.length(), untouched);
  const DeviceArray<int> slotInputs(inputsOf(slotRank, shape)), slotOutputs(outputs);
  const DeviceArray<std::size_t> arrays(shape.arrays());
  const auto stream = makeStream();
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(1, 1));
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    dcgn::CpuComm comm = reverses ? world.split(0, -world.rank()) : world;
    makeAll(comm, shape, inputsOf(cpuRank, shape).data(), outputs.data(), shape.arrays().data());
    comm.release();
  });
  const dcgn::StreamComm world(runtime.gpus().front(), stream.get());
  dcgn::StreamComm comm = reverses ? world.split(0, -world.rank()) : world;
  CHECK((comm.rank() == slotRank && comm.size() == shape.size));
  makeAll(comm, shape, slotInputs.data(), slotOutputs.data(), arrays.data());
  comm.release();
  CHECK(!comm);
  runtime.wait();
  checkOutputs(outputs, shape, cpuRank);
  checkOutputs(slotOutputs.read(), shape, slotRank);
}

TEST_CASE("every collective of two slots of one GPU, each on a stream") {
  const Shape shape{2, 1, GENERATE(as<std::size_t>{}, 3, 1001, 300'001)};
  const std::vector<int> blank(callCount * shape.length(), untouched);
  startMpi();
  const std::vector<DeviceArray<int>> inputs{DeviceArray(inputsOf(0, shape)),
                                             DeviceArray(inputsOf(1, shape))},
      outputs{DeviceArray(blank), DeviceArray(blank)};
  const DeviceArray<std::size_t> arrays(shape.arrays());
  const std::vector<std::shared_ptr<CUstream_st>> streams{makeStream(), makeStream()};
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(0, 2));
  const auto onEachSlot = [&](auto call) {
    for (int slot = 0; slot < 2; ++slot)
      call(dcgn::StreamComm(runtime.gpus().front(), streams[slot].get(), slot), slot);
  };
  for (int call = 0; call < callCount; ++call)
    onEachSlot([&](const dcgn::StreamComm& comm, int slot) {
      make(comm, static_cast<Call>(call), shape, inputs[slot].data(),
           outputs[slot].data() + call * shape.length(), arrays.data());
    });
  onEachSlot([&](const dcgn::StreamComm& comm, int slot) {
    comm.allGather(inputs[slot].data(), inputs[slot].data(), shape.each);
  });
  runtime.wait();

  std::vector<int> gathered(shape.length());
  for (std::size_t at = 0; at < gathered.size(); ++at) gathered[at] = inputOf(at < shape.each ? 0 : 1, at);
  for (int slot = 0; slot < 2; ++slot) {
    checkOutputs(outputs[slot].read(), shape, slot);
    CHECK((inputs[slot].read() == gathered));
  }
}

TEST_CASE("a stream goes on in a communicator that a kernel has made") {
  constexpr int slots = 4;
  constexpr std::size_t count = 200'001;
  startMpi();
  const auto stream = makeStream();
  const DeviceArray<dcgn::BlockComm> made(slots);
  const DeviceArray<int> in(countingFrom(0, count)), sums(count), echo(count);
  const DeviceArray<dcgn::CommStatus> status(1);
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(0, slots));
  dcgn::Gpu& gpu = runtime.gpus().front();
  launchSplitApart(gpu.slots(), stream.get(), made.data());
  runtime.wait();

  const dcgn::StreamComm alone(gpu, stream.get(), made.read().back());
  CHECK((alone.slot() == slots - 1 && alone.rank() == 0 && alone.size() == 1));
  alone.allReduce(in.data(), sums.data(), count, dcgn::Sum{});
  alone.sendRecv(0, sums.data(), count, 0, echo.data(), count, 3, 3, status.data());
  runtime.wait();
  CHECK((echo.read() == in.read()));
  CHECK(status.read().front().source == 0);
}

}  // namespace
}  // namespace embedding
