#include "bootstrap/mpi_session.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

std::atomic<bool> sessionOpen{false};

bool mpiRunning() {
  int started = 0, ended = 0;
  return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS && started != 0 &&
         ended == 0;
}

bool startedHere = false, exiting = false;
pid_t starter = 0;

// A runtime that is still there either has ended the job, or is destroyed after this and finalizes then.
void finalizeAtExit() {
  if (getpid() != starter) return;  // a forked child
  exiting = true;
  if (!sessionOpen && mpiRunning() && MPI_Finalize() != MPI_SUCCESS) warn("MPI_Finalize failed");
}

/// MPI_Finalize deletes the attributes of MPI_COMM_SELF before anything else.
int refuseEarlyFinalize(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  if (!sessionOpen) return MPI_SUCCESS;
  printError(
      "MPI_Finalize was called while a Runtime exists; destroy the Runtime first, by giving it a scope of "
      "its own");
  static_cast<void>(std::fflush(stdout));
  std::_Exit(EXIT_FAILURE);
}

void watchForFinalize() {
  int key = 0;
  checkMpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, refuseEarlyFinalize, &key, nullptr),
           "MPI_Comm_create_keyval");
  checkMpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
}

void checkJoinable(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL)
    throw std::runtime_error(
        "the communicator is MPI_COMM_NULL; only the members of a communicator make a Runtime on it");
  int inter = 0;
  checkMpi(MPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
  if (inter != 0)
    throw std::runtime_error("the communicator is an intercommunicator; merge it with MPI_Intercomm_merge");
}

}  // namespace

MpiSession::Claim::Claim(const MPI_Comm* joined) {
  if (sessionOpen.exchange(true))
    throw std::runtime_error("a process can have one Runtime at a time; destroy the other first");
  int started = 0, level = 0;
  checkMpi(MPI_Initialized(&started), "MPI_Initialized");
  if (started == 0 && joined != nullptr)
    throw std::runtime_error(
        "it was given a communicator, but MPI has not started; call MPI_Init_thread with MPI_THREAD_MULTIPLE "
        "first");
  if (started == 0) {
    // At any lower level, Open MPI up to 4.1.6 and 5.0.3 lets only the thread that started UCX use it.
    checkMpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
    startedHere = true;
    starter = getpid();
    if (std::atexit(finalizeAtExit) != 0) throw std::runtime_error("no room for an exit handler");
  }
  if (!mpiRunning()) throw std::runtime_error("MPI has been finalized; make the Runtime before MPI_Finalize");
  checkMpi(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level < MPI_THREAD_MULTIPLE)
    throw std::runtime_error(
        fmt::format("MPI runs with too little thread support; {} MPI_THREAD_MULTIPLE",
                    startedHere ? "use an MPI that was built with" : "start it with MPI_Init_thread and"));
  if (joined != nullptr) checkJoinable(*joined);
  static std::once_flag watching;
  std::call_once(watching, watchForFinalize);
}

MpiSession::Claim::~Claim() {
  sessionOpen = false;
  if (exiting) finalizeAtExit();
}

void checkMpi(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (MPI_Error_string(result, text.data(), &length) != MPI_SUCCESS) length = 0;
  throw std::runtime_error(fmt::format("{} failed: {}", call, std::string_view(text.data(), length)));
}

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  checkMpi(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  checkMpi(MPI_Comm_rank(handle_, &rank_), "MPI_Comm_rank");
  checkMpi(MPI_Comm_size(handle_, &size_), "MPI_Comm_size");
}

Communicator Communicator::duplicate(MPI_Comm parent) {
  MPI_Comm handle = MPI_COMM_NULL;
  checkMpi(MPI_Comm_dup(parent, &handle), "MPI_Comm_dup");
  return Communicator(handle);
}

Communicator Communicator::sameNode(MPI_Comm parent) {
  MPI_Comm handle = MPI_COMM_NULL;
  checkMpi(MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &handle),
           "MPI_Comm_split_type");
  return Communicator(handle);
}

Communicator Communicator::split(MPI_Comm parent, int color) {
  MPI_Comm handle = MPI_COMM_NULL;
  checkMpi(MPI_Comm_split(parent, color, 0, &handle), "MPI_Comm_split");
  return Communicator(handle);
}

Communicator::~Communicator() {
  if (MPI_Comm_free(&handle_) != MPI_SUCCESS) warn("MPI_Comm_free failed");
}

std::vector<std::string> Communicator::gatherBytes(std::string_view mine) const {
  const int length = static_cast<int>(mine.size());
  std::vector<int> lengths(size_), starts(size_);
  checkMpi(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, handle_), "MPI_Allgather");
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), '\0');
  checkMpi(MPI_Allgatherv(mine.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(),
                          MPI_BYTE, handle_),
           "MPI_Allgatherv");
  std::vector<std::string> all(size_);
  for (int i = 0; i < size_; ++i) all[i] = joined.substr(starts[i], lengths[i]);
  return all;
}

// Texts go in parts, since MPI counts in int. One that is shorter than the others is the last.
constexpr std::size_t textPart = 1 << 20;

void Communicator::sendText(int to, std::string_view text) const {
  for (std::size_t sent = textPart; sent == textPart; text.remove_prefix(sent)) {
    sent = std::min(text.size(), textPart);
    checkMpi(MPI_Send(text.data(), static_cast<int>(sent), MPI_CHAR, to, 0, handle_), "MPI_Send");
  }
}

std::string Communicator::receiveText(int from) const {
  std::string text;
  for (int length = textPart; length == textPart;) {
    MPI_Status status;
    checkMpi(MPI_Probe(from, 0, handle_, &status), "MPI_Probe");
    checkMpi(MPI_Get_count(&status, MPI_CHAR, &length), "MPI_Get_count");
    text.resize(text.size() + length);
    checkMpi(
        MPI_Recv(text.data() + text.size() - length, length, MPI_CHAR, from, 0, handle_, MPI_STATUS_IGNORE),
        "MPI_Recv");
  }
  return text;
}

MpiSession::MpiSession(const MPI_Comm* joined)
    : claim_(joined),
      joined_(joined != nullptr),
      world_(Communicator::duplicate(joined_ ? *joined : MPI_COMM_WORLD)),
      node_(Communicator::sameNode(world_.handle())) {}

int MpiSession::rankInJob() {
  int rank = 0;
  checkMpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank), "MPI_Comm_rank");
  return rank;
}

int MpiSession::sizeOfJob() {
  int size = 0;
  checkMpi(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  return size;
}

void MpiSession::together(const std::function<void()>& step) const {
  std::string reason;
  int first = world_.size();
  try {
    step();
  } catch (const std::exception& error) {
    reason = error.what();
    first = world_.rank();
  }
  checkMpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, world_.handle()), "MPI_Allreduce");
  if (first == world_.size()) return;
  if (first == world_.rank()) printError(fmt::format("process {}: Runtime: {}", first, reason));
  static_cast<void>(std::fflush(nullptr));
  checkMpi(MPI_Barrier(world_.handle()), "MPI_Barrier");
  if (joined_) exitJob(EXIT_FAILURE);  // the program's other processes and threads would not finalize
  sessionOpen = false;
  checkMpi(MPI_Finalize(), "MPI_Finalize");
  std::_Exit(EXIT_FAILURE);
}

void exitJob(int status) {
  static_cast<void>(std::fflush(stdout));
  int processes = 1;
  if (mpiRunning() && MPI_Comm_size(MPI_COMM_WORLD, &processes) == MPI_SUCCESS && processes > 1)
    static_cast<void>(MPI_Abort(MPI_COMM_WORLD, status));
  std::_Exit(status);
}

}  // namespace dcgn::detail
