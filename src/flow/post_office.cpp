#include "post_office.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <dcgn/mpi.hpp>
#include <string_view>

namespace dcgn::flow::detail {
namespace {

constexpr int headerTag = 0, payloadTag = 1;
/// MPI counts in int, so a payload goes in parts.
constexpr std::size_t partBytes = std::size_t{16} << 20U;

std::size_t partsOf(const Header& header) { return (header.bytes + partBytes - 1) / partBytes; }

int bytesOfPart(const Header& header, std::size_t part) {
  return static_cast<int>(std::min<std::size_t>(partBytes, header.bytes - part * partBytes));
}

/// MPI's state is undefined after an error, and other processes would wait for this one.
void check(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (MPI_Error_string(result, text.data(), &length) != MPI_SUCCESS) length = 0;
  fmt::print(stderr, "dcgn::flow: {} failed: {}\n", call, std::string_view(text.data(), length));
  static_cast<void>(MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE));
  std::_Exit(EXIT_FAILURE);
}

void receivePart(Arrival& arrival, std::size_t part, void* place) {
  check(
      MPI_Mrecv(place, bytesOfPart(arrival.header, part), MPI_BYTE, &arrival.parts[part], MPI_STATUS_IGNORE),
      "MPI_Mrecv");
}

/// MPI calls this when the runtime frees the communicator, which is after every process has finished.
int deleteOffice(MPI_Comm /*comm*/, int /*key*/, void* office, void* /*state*/) {
  if (static_cast<PostOffice*>(office)->close()) delete static_cast<PostOffice*>(office);
  return MPI_SUCCESS;
}

}  // namespace

bool Departure::hasGone() {
  int gone = 0;
  check(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &gone, MPI_STATUSES_IGNORE),
        "MPI_Testall");
  return gone != 0;
}

void Departure::wait() {
  check(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
}

// The payload was posted with its header, so this waits only for the transfer.
void Arrival::receive(void* payload) {
  for (std::size_t part = 0; part < parts.size(); ++part)
    receivePart(*this, part, static_cast<char*>(payload) + part * partBytes);
}

void Arrival::discard() {
  std::vector<char> place(bytesOfPart(header, 0));
  for (std::size_t part = 0; part < parts.size(); ++part) receivePart(*this, part, place.data());
}

PostOffice& PostOffice::of(const Runtime& runtime) {
  static std::mutex mutex;
  static int key = MPI_KEYVAL_INVALID;
  const std::lock_guard lock(mutex);
  if (key == MPI_KEYVAL_INVALID)
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, deleteOffice, &key, nullptr),
          "MPI_Comm_create_keyval");
  MPI_Comm comm = dcgn::detail::DataflowAccess::communicator(runtime);
  void* office = nullptr;
  int found = 0;
  check(MPI_Comm_get_attr(comm, key, &office, &found), "MPI_Comm_get_attr");
  if (found == 0) {
    office = new PostOffice(comm);
    check(MPI_Comm_set_attr(comm, key, office), "MPI_Comm_set_attr");
  }
  return *static_cast<PostOffice*>(office);
}

PostOffice::~PostOffice() {
  sort();
  for (auto& [addresses, arrivals] : sorted_) {
    for (Arrival& arrival : arrivals) arrival.discard();
  }
}

bool PostOffice::claim(int rank) {
  const std::lock_guard lock(mutex_);
  return claimed_.insert(rank).second;
}

void PostOffice::release(int rank) {
  const std::lock_guard lock(mutex_);
  claimed_.erase(rank);
}

void PostOffice::send(int process, Departure& departure, const void* payload) {
  const auto post = [&](const void* bytes, int count, int tag) {
    check(MPI_Isend(bytes, count, MPI_BYTE, process, tag, comm_, &departure.requests.emplace_back()),
          "MPI_Isend");
  };
  const Header& header = departure.header;
  const std::lock_guard lock(mutex_);
  post(&header, sizeof(Header), headerTag);
  for (std::size_t part = 0; part < partsOf(header); ++part)
    post(static_cast<const char*>(payload) + part * partBytes, bytesOfPart(header, part), payloadTag);
}

bool PostOffice::close() {
  std::unique_lock lock(mutex_);
  if (claimed_.empty()) return true;
  closed_ = true;
  // A thread that does not come is asleep.
  stopped_.wait_for(lock, std::chrono::seconds(1), [&] { return stoppedThreads_ >= claimed_.size(); });
  return false;
}

void PostOffice::sort() {
  std::unique_lock lock(mutex_);
  if (closed_) {
    ++stoppedThreads_;
    stopped_.notify_all();
    stopped_.wait(lock, [] { return false; });
  }
  for (;;) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    check(MPI_Improbe(MPI_ANY_SOURCE, headerTag, comm_, &found, &message, &status), "MPI_Improbe");
    if (found == 0) return;
    Arrival arrival;
    check(MPI_Mrecv(&arrival.header, sizeof(Header), MPI_BYTE, &message, MPI_STATUS_IGNORE), "MPI_Mrecv");
    arrival.parts.resize(partsOf(arrival.header));
    for (MPI_Message& part : arrival.parts)
      check(MPI_Mprobe(status.MPI_SOURCE, payloadTag, comm_, &part, MPI_STATUS_IGNORE), "MPI_Mprobe");
    sorted_[{arrival.header.from, arrival.header.to}].push_back(std::move(arrival));
  }
}

std::optional<Arrival> PostOffice::next(int from, int to) {
  const std::lock_guard lock(mutex_);
  std::deque<Arrival>& arrivals = sorted_[{from, to}];
  if (arrivals.empty()) return std::nullopt;
  Arrival oldest = std::move(arrivals.front());
  arrivals.pop_front();
  return oldest;
}

}  // namespace dcgn::flow::detail
