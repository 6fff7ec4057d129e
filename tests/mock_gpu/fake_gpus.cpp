// The mock GPU's GpuSystem.
#include "mock_gpu/fake_gpus.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stdexcept>
#include <thread>

#include "base/worker.hpp"
#include "device/gpu_system.hpp"
#include "device/host_memory.hpp"
#include "device/progress_block.hpp"

namespace dcgn::test {
namespace {

using detail::Allocation;

constexpr int mostBlocks = 256, mostThreads = 64;

std::atomic<bool> isFull{false};

class Registry {
 public:
  char* add(Memory kind, std::size_t bytes) {
    return add(kind, bytes, detail::allocateHost(std::max<std::size_t>(bytes, 1)));
  }

  char* add(Memory kind, std::size_t bytes, const Allocation& memory) {
    const std::lock_guard lock(mutex_);
    return ranges_.emplace(memory.get(), Range{memory, bytes, kind}).first->second.memory.get();
  }

  void resize(const char* start, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    ranges_.at(start).bytes = bytes;
  }

  void remove(const char* start) {
    const std::lock_guard lock(mutex_);
    ranges_.erase(start);
  }

  std::optional<Memory> kindOf(const void* address) {
    const std::shared_lock lock(mutex_);
    const auto range = ranges_.lower_bound(static_cast<const char*>(address));
    if (range == ranges_.end() ||
        detail::toWord(address) - detail::toWord(range->first) >= range->second.bytes)
      return std::nullopt;
    return range->second.kind;
  }

  std::size_t bytesOf(Memory kind) {
    const std::shared_lock lock(mutex_);
    std::size_t total = 0;
    for (const auto& [start, range] : ranges_) total += range.kind == kind ? range.bytes : 0;
    return total;
  }

 private:
  struct Range {
    Allocation memory;
    std::size_t bytes;
    Memory kind;
  };

  // Lookups share the lock, so that they order no threads in ThreadSanitizer's eyes.
  std::shared_mutex mutex_;
  std::map<const char*, Range, std::greater<>> ranges_;
};

Registry& registry() {
  static auto* const all = new Registry;  // a global Runtime outlives this file's statics
  return *all;
}

Allocation owned(Memory kind, std::size_t bytes) { return {registry().add(kind, bytes), release}; }

// ThreadSanitizer cannot see an order that passes through another process, and would report races.
#ifdef __SANITIZE_THREAD__
constexpr bool sharesBetweenProcesses = false;
#else
constexpr bool sharesBetweenProcesses = true;
#endif

/// Exportable memory is a file of its process, which others open through /proc.
struct Export {
  int process, descriptor;
  std::size_t bytes;
};

Allocation mapFile(int descriptor, std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system's macro
  if (start == MAP_FAILED) throw std::runtime_error("the mock GPU could not map shared memory");
  const Allocation memory(static_cast<char*>(start), [=](char* mapped) {
    munmap(mapped, bytes);
    close(descriptor);
  });
  return {registry().add(Memory::device, bytes, memory), release};
}

std::atomic<bool> queuesBlocked{false}, mpiUsesQueues{false};

void awaitQueues() {
  while (queuesBlocked) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void runCopyKernel(const detail::CopyKernelLaunch& launch) {
  const std::int64_t born = nanoseconds();
  for (auto piece = nextPiece(launch, born); !piece.leaves; piece = nextPiece(launch, born)) {
    if (piece.bytes != 0) std::memcpy(piece.to, piece.from, piece.bytes);
    // A lone warp is slow, by more than a busy host can blur at start-up, so the copy kernel always pays.
    if (piece.bytes != 0 && launch.threads == 32) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    finishPiece(launch, piece);
  }
}

/// A block of the progress kernel.
struct ProgressGroup : detail::LoneThread {
  static void copy(detail::Tile /*tile*/, char* to, const char* from, detail::u64 bytes) {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }
};

/// Runs work in order, on a thread of its own.
class FakeStream {
 public:
  void enqueue(std::function<void()> work) { worker_.enqueue(std::move(work)); }
  bool isIdle() const { return !launchState_.isLaunched(0); }

 private:
  detail::LaunchState launchState_{1};
  detail::Worker worker_{launchState_, 0, [] {}};
};

/// Made by its first work.
std::atomic<FakeStream*> defaultStream{nullptr}, otherStream{nullptr};

bool streamsAreIdle() {
  const auto isIdle = [](FakeStream* stream) { return stream == nullptr || stream->isIdle(); };
  return isIdle(defaultStream) && isIdle(otherStream);
}

std::atomic<std::size_t> mappable{SIZE_MAX};

class FakeDevice final : public detail::GpuDevice {
 public:
  explicit FakeDevice(int number) : number_(number) {}
  ~FakeDevice() override { awaitCopyKernel(); }

  int number() const override { return number_; }
  CUstream_st* stream() const override { return nullptr; }
  Allocation allocate(std::size_t bytes) override { return owned(Memory::device, bytes); }
  // An address that has no memory yet faults.
  detail::GrowingMemory reserve(std::size_t bytes) override {
    const Allocation pages = detail::allocateHost(bytes);
    const auto protect = [pages](std::size_t first, int access) {
      if (mprotect(pages.get(), first, access) != 0) throw std::runtime_error("mprotect failed");
    };
    protect(bytes, PROT_NONE);
    return {{registry().add(Memory::device, 0, pages), release}, [=](std::size_t total) {
              if (isFull) throw std::runtime_error("out of memory");
              protect(total, PROT_READ | PROT_WRITE);
              registry().resize(pages.get(), total);
            }};
  }
  detail::MappedMemory allocateMapped(std::size_t bytes) override {
    if (bytes > mappable) throw detail::NoRoomToMap("no room in the fake BAR1 window");
    const Allocation memory = allocate(bytes);
    return {memory, memory, true};
  }
  std::string missingForMapping() override {
    return number_ == 0 ? "" : "fake device 1 has no mapped memory";
  }
  void zero(char* /*to*/, std::size_t /*bytes*/) override {}  // allocateHost zeroes
  void upload(char* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }

  detail::KernelLimits limits(detail::Kernel /*kernel*/, std::size_t /*sharedBytes*/) override {
    return {mostThreads, 0, [](int) { return mostBlocks; }};
  }

  std::vector<std::size_t> parameterBytes(CUfunc_st* /*kernel*/) override {
    return {sizeof(Slots), sizeof(int), sizeof(std::function<void(TeamComm&)>)};
  }

  void launch(detail::Kernel /*kernel*/, detail::KernelCall call,
              detail::LaunchGeometry /*geometry*/) override {
    stream_.enqueue([call] {
      runTeams(*static_cast<Slots*>(call.addresses[0]), *static_cast<int*>(call.addresses[1]),
               *static_cast<std::function<void(TeamComm&)>*>(call.addresses[2]));
    });
  }
  std::function<bool()> markStream() override {
    const auto passed = std::make_shared<std::atomic<bool>>(false);
    stream_.enqueue([passed] { *passed = true; });
    return [passed] { return passed->load(); };
  }
  bool isIdle() override { return stream_.isIdle(); }
  bool wasReset() const override { return false; }

  void launchCall(CUstream_st* stream, detail::StreamMessages /*call*/, int /*threads*/) override {
    awaitStream(stream);
  }
  void launchCall(CUstream_st* stream, detail::StreamCollective /*call*/, int /*blocks*/,
                  int /*threads*/) override {
    awaitStream(stream);
  }
  void launchCall(CUstream_st* stream, detail::StreamExchange /*call*/, int /*blocks*/,
                  int /*threads*/) override {
    awaitStream(stream);
  }
  void awaitStream(CUstream_st* /*stream*/) override {
    throw std::runtime_error("a fake device has no streams");
  }
  void awaitAllWork() override {
    while (!streamsAreIdle()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::int64_t clockLag() override { return 0; }

  detail::u32 multiprocessors() const override { return 2; }

  /// Device 1 acts as if other work took all the room while a kernel runs.
  bool launchCopyKernel(const detail::CopyKernelLaunch& launch) override {
    if (queuesBlocked || (number_ == 1 && launch.lingerNs != 0)) return false;
    awaitCopyKernel();
    *launch.queue = {};
    for (detail::u32 block = 0; block < launch.blocks; ++block)
      copyKernelBlocks_.emplace_back(runCopyKernel, launch);
    return true;
  }

  void awaitCopyKernel() noexcept override {
    for (; !copyKernelBlocks_.empty(); copyKernelBlocks_.pop_back()) copyKernelBlocks_.back().join();
  }

  void launchProgressKernel(const detail::ProgressKernelLaunch& launch) override {
    progressStream_.enqueue([launch] {
      awaitQueues();
      for (detail::u32 block = 0; block < launch.blocks; ++block)
        detail::runProgressBlock<ProgressGroup>(launch, block);
    });
  }
  bool hasProgressKernelEnded() override { return progressStream_.isIdle(); }
  void awaitProgressKernel() noexcept override {
    while (!progressStream_.isIdle()) std::this_thread::yield();
  }

  std::shared_ptr<void> makeCurrent() override { return nullptr; }
  Allocation allocateDecoy(std::size_t bytes) override { return allocate(bytes); }
  void flushRemoteWrites() override {}
  bool endsBehindWaitingKernel(const std::function<void()>& work,
                               std::chrono::nanoseconds /*longest*/) override {
    work();
    return !mpiUsesQueues;
  }

  bool sharesAtomicsWith(int device) override { return device == number_; }
  bool enableAccessTo(int /*device*/) override { return true; }

  Allocation allocateExportable(std::size_t bytes) override {
    const Export file{getpid(), memfd_create("fake-gpu", MFD_CLOEXEC), bytes};
    if (ftruncate(file.descriptor, static_cast<off_t>(bytes)) != 0)
      throw std::runtime_error("the double could not make shared memory");
    Allocation memory = mapFile(file.descriptor, bytes);
    exported_[memory.get()] = file;
    return memory;
  }

  bool exportMemory(char* memory, detail::MemoryHandle& handle) override {
    const auto file = exported_.find(memory);
    if (file == exported_.end()) return false;
    std::memcpy(handle.data(), &file->second, sizeof(Export));
    return sharesBetweenProcesses;
  }

  Allocation importMemory(const detail::MemoryHandle& handle) override {
    Export file{};
    std::memcpy(&file, handle.data(), sizeof file);
    const std::string path =
        "/proc/" + std::to_string(file.process) + "/fd/" + std::to_string(file.descriptor);
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    return descriptor < 0 ? nullptr : mapFile(descriptor, file.bytes);
  }

 private:
  int number_;
  std::vector<std::thread> copyKernelBlocks_;
  std::map<char*, Export> exported_;
  FakeStream stream_, progressStream_;
};

/// Rings are copied while ranks use them, in words that do not tear.
void copyWords(char* to, const char* from, std::size_t bytes) {
  const auto copyAs = [&](auto word) {
    using Word = decltype(word);
    for (std::size_t at = 0; at < bytes; at += sizeof word)
      detail::store<detail::Scope::system>(
          reinterpret_cast<Word*>(to + at),
          detail::load<detail::Scope::system>(reinterpret_cast<const Word*>(from + at)));
  };
  // Larger copies are payloads, for which atomics would only slow ThreadSanitizer.
  const detail::u64 alignment = bytes > 4096 ? 1 : detail::toWord(to) | detail::toWord(from) | bytes;
  if (alignment % 8 == 0) return copyAs(detail::u64{});
  if (alignment % 4 == 0) return copyAs(detail::u32{});
  std::memcpy(to, from, bytes);
}

/// Copies late and one at a time, so that a reader who does not wait for the token gets stale bytes.
class FakeCopier final : public detail::Copier {
 public:
  bool start(char* to, const char* from, std::size_t bytes, int /*device*/, bool /*toDevice*/,
             std::uint32_t token) override {
    awaitQueues();
    copies_.push_back({to, from, bytes, token});
    return true;
  }

  void poll(std::vector<std::uint32_t>& ended) override {
    if (copies_.empty() || ++polls_ % 2 != 0) return;
    const Copy& copy = copies_.front();
    copyWords(copy.to, copy.from, copy.bytes);
    ended.push_back(copy.token);
    copies_.pop_front();
  }

 private:
  struct Copy {
    char* to;
    const char* from;
    std::size_t bytes;
    std::uint32_t token;
  };

  std::deque<Copy> copies_;
  unsigned polls_ = 0;
};

class FakeSystem final : public detail::GpuSystem {
 public:
  int deviceCount() override { return 2; }
  std::string absence() override { return {}; }
  detail::GpuInfo describe(int device) override {
    return {static_cast<std::uint64_t>(device), "none", mostBlocks * mostThreads, device == 0,
            "a fake device"};
  }
  std::unique_ptr<detail::GpuDevice> open(int device) override {
    return std::make_unique<FakeDevice>(device);
  }
  Allocation allocatePinned(int /*device*/, std::size_t bytes) override {
    return owned(Memory::pinned, bytes);
  }
  std::unique_ptr<detail::Copier> makeCopier() override { return std::make_unique<FakeCopier>(); }

  std::function<bool()> markDefaultStream(int /*device*/) override {
    FakeStream* const stream = defaultStream;
    if (stream == nullptr || stream->isIdle()) return {};
    return [stream] { return stream->isIdle(); };
  }

  std::function<bool()> markAllStreams(int /*device*/) override { return streamsAreIdle; }

  int exportDmaBuf(int /*device*/, char* /*memory*/, std::size_t /*bytes*/) override {
    throw std::runtime_error("a fake device exports nothing");
  }

  detail::Location locate(const void* address) override {
    const std::optional<Memory> kind = registry().kindOf(address);
    if (kind == Memory::device) return {detail::MemoryKind::device, 0};
    if (kind == Memory::managed) return {detail::MemoryKind::managed, 0};
    return {kind == Memory::pinned ? detail::MemoryKind::pinned : detail::MemoryKind::host, -1};
  }
};

}  // namespace

void* allocate(Memory kind, std::size_t bytes) { return registry().add(kind, bytes); }

void release(void* memory) { registry().remove(static_cast<char*>(memory)); }

void fillDevices() { isFull = true; }

std::size_t allocatedBytes(Memory kind) { return registry().bytesOf(kind); }

void blockQueues(bool blocked) { queuesBlocked = blocked; }

void letMpiUseQueues(bool uses) { mpiUsesQueues = uses; }

void limitMappedMemory(std::size_t bytes) { mappable = bytes; }

void queueOnDefaultStream(std::function<void()> work) {
  static auto* const stream = new FakeStream;
  stream->enqueue(std::move(work));
  defaultStream = stream;
}

void queueOnOtherStream(std::function<void()> work) {
  static auto* const stream = new FakeStream;
  stream->enqueue(std::move(work));
  otherStream = stream;
}

bool isShared(const void* address) { return registry().kindOf(address) == Memory::shared; }

}  // namespace dcgn::test

dcgn::detail::GpuSystem& dcgn::detail::gpuSystem() {
  static auto* const system = new test::FakeSystem;
  return *system;
}
