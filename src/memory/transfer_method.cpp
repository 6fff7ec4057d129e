#include "memory/transfer_method.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <stdexcept>

#include "base/log.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t kib = 1024, sampleBytes = 1024 * kib;
constexpr int sampleJobs = 4;
/// Room for each job's destination and for their common source. Like the chunks of a large message, it does
/// not fit in a core's private caches.
constexpr std::size_t hostSampleBytes = (sampleJobs + 1) * sampleBytes;

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

template <class Timed>
double bestOfThree(Timed timed) {
  return microseconds(std::min({timed(), timed(), timed()}));
}

double hostRate(const MappedBuffer& buffer) {
  const std::vector<char> payload(hostSampleBytes, 1);
  return hostSampleBytes / bestOfThree([&] {
           const Clock::time_point start = Clock::now();
           std::memcpy(buffer.writable(), payload.data(), hostSampleBytes);
           flushStores();
           return Clock::now() - start;
         });
}

/// A copy kernel of one warp, or of one block, stands in for a slot of that size.
void measureThreads(GpuDevice& gpu, CopyKernel& copyKernel, const MappedBuffer& memory,
                    CopyCostModel& costModel) {
  char *const host = memory.writable(), *const device = memory.device();
  const auto timeOf = [&](u32 blocks, u32 threads, int jobs, Way way, std::size_t bytes) {
    return bestOfThree([&] {
      for (int job = 0; job < jobs; ++job)
        copyKernel.post((way == Way::up ? host : device) + job * bytes,
                        (way == Way::down ? host : device) + sampleJobs * sampleBytes, bytes, 0);
      return copyKernel.timeJobs(blocks, threads);
    });
  };
  const auto costOf = [&](u32 blocks, u32 threads, int jobs, Way way, std::size_t bytes, double without) {
    return std::max(timeOf(blocks, threads, jobs, way, bytes) - without, 1.0) / jobs;
  };
  const u32 all = gpu.multiprocessors();
  const double launch = timeOf(all, CopyKernel::blockThreads, 0, Way::within, 0),
               oneJob = timeOf(1, 32, 1, Way::within, 0);
  costModel.jobTime = costOf(all, CopyKernel::blockThreads, 8, Way::within, 0, launch);
  for (const Way way : {Way::down, Way::up, Way::within}) {
    CopyCostModel::Threads& rate = costModel.byWay[static_cast<int>(way)];
    rate.warp = 128 * kib / costOf(1, 32, 1, way, 128 * kib, oneJob);
    rate.block = sampleBytes / costOf(1, 1024, 1, way, sampleBytes, oneJob);
    rate.copyKernel =
        sampleBytes / costOf(all, CopyKernel::blockThreads, sampleJobs, way, sampleBytes, launch);
  }
}

TransferMethods measure(GpuDevice& gpu, CopyKernel& copyKernel, bool mapped) {
  const Clock::time_point start = Clock::now();
  TransferMethods methods;
  {
    const MappedBuffer memory(gpu, Transfer::dma, hostSampleBytes, MappedBuffer::Contents::any);
    methods.costModel.staging = hostRate(memory);
    if (mapped)
      methods.costModel.storing =
          hostRate(MappedBuffer(gpu, Transfer::dmap, hostSampleBytes, MappedBuffer::Contents::any));
    try {
      measureThreads(gpu, copyKernel, memory, methods.costModel);
      methods.hasCopyKernel = true;
    } catch (const std::runtime_error& error) {
      warn(fmt::format("device {}: large messages will be slow: {}. Build DCGN for this GPU's architecture",
                       gpu.number(), error.what()));
    }
  }
  methods.costModel.millisecondsTaken = microseconds(Clock::now() - start) / 1000;
  return methods;
}

TransferMethods measureOnce(GpuDevice& gpu, CopyKernel& copyKernel, bool mapped) {
  static auto* const measured =
      new std::map<std::pair<int, bool>, TransferMethods>;  // one Runtime starts at a time
  const std::pair key(gpu.number(), mapped);
  if (measured->count(key) == 0) measured->emplace(key, measure(gpu, copyKernel, mapped));
  return measured->at(key);
}

void warnOfFullBar(const NoRoomToMap& error) {
  warn(fmt::format("{}. Messages go through pinned memory instead, as under hpin", error.what()));
}

/// The sizes, in powers of two, for which the answer is yes.
template <class Question>
std::string sizesWhere(Question question) {
  std::size_t least = 0, most = 0;
  for (std::size_t bytes = 64; bytes <= sampleBytes; bytes *= 2) {
    if (!question(static_cast<double>(bytes))) continue;
    if (least == 0) least = bytes;
    most = bytes;
  }
  if (least == 0) return "never";
  return most == sampleBytes ? fmt::format("from {} B", least) : fmt::format("from {} to {} B", least, most);
}

}  // namespace

bool TransferMethods::doWithoutMapping(const NoRoomToMap& error) {
  if (payloadDown != Transfer::automatic) return false;
  warnOfFullBar(error);
  downlink = payloadDown = Transfer::hpin;
  usesMapped = false;
  return true;
}

TransferMethods chooseMethods(Transfer transfer, GpuDevice& gpu, CopyKernel& copyKernel) {
  const bool needsMapped = transfer == Transfer::dmap || transfer == Transfer::dmaph;
  const bool wantsMapped = needsMapped || (transfer == Transfer::automatic && mapsByDefault);
  bool mapped = wantsMapped && gpu.missingForMapping().empty();
  if (needsMapped && !mapped)
    throw std::runtime_error(
        fmt::format("--dcgn-transfer {}: {}. Or use auto", nameOf(transfer), gpu.missingForMapping()));

  TransferMethods methods;
  try {
    methods = measureOnce(gpu, copyKernel, mapped);
  } catch (const NoRoomToMap& error) {
    if (needsMapped) throw;
    warnOfFullBar(error);
    mapped = false;
    methods = measureOnce(gpu, copyKernel, mapped);
  }
  methods.usesMapped = mapped;
  if (transfer == Transfer::automatic) {
    methods.downlink = mapped ? Transfer::dmap : Transfer::hpin;
    methods.payloadDown = mapped ? Transfer::automatic : Transfer::hpin;
    return methods;
  }
  methods.uplink = transfer;
  methods.downlink = methods.payloadDown = mapped ? Transfer::dmap : transfer;
  methods.payloadUp = transfer == Transfer::dmaph ? Transfer::dma : transfer;
  methods.bouncesUp = methods.bouncesDown = transfer == Transfer::hpin;
  return methods;
}

std::string describe(const TransferMethods& methods) {
  const CopyCostModel& costModel = methods.costModel;
  const SlotGroup block{1, 256, 1};
  std::string text =
      fmt::format("request slots in {}, inboxes in {}; measured in {:.1f} ms\n", nameOf(methods.uplink),
                  nameOf(methods.downlink), costModel.millisecondsTaken);
  for (const auto& [way, name] : {std::pair(Way::down, "to the GPU"), std::pair(Way::up, "to the host"),
                                  std::pair(Way::within, "on the GPU")}) {
    const CopyCostModel::Threads& rate = costModel.of(way);
    text += fmt::format(
        "{}: a warp {:.1f} GB/s, a block {:.1f}, the helper {:.1f}; it takes over from 256 threads {}\n",
        name, rate.warp / 1000, rate.block / 1000, rate.copyKernel / 1000,
        sizesWhere([&, way = way](double bytes) { return costModel.copyKernelPays(way, bytes, block); }));
  }
  if (!methods.usesMapped) return text;
  const auto stored = [&](CopyCostModel::Source source) {
    return sizesWhere([&](double bytes) { return costModel.storingPays(bytes, source, block); });
  };
  return text + fmt::format(
                    "the CPU: {:.1f} GB/s to pinned memory, {:.1f} to mapped; it stores pageable memory {}, "
                    "and pinned {}\n",
                    costModel.staging / 1000, costModel.storing / 1000,
                    stored(CopyCostModel::Source::pageable), stored(CopyCostModel::Source::pinned));
}

}  // namespace dcgn::detail
