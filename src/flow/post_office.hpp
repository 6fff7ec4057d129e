// All of the layer's MPI calls.
//
// A process may have more pairs of engines than MPI has tags. So its engines share two tags, one for headers
// and one for payloads, and whichever engine looks first sorts the headers by their addresses. A payload is
// only matched then, and its own engine receives it straight into a block. If an MPI call fails, the job
// ends.
#pragma once

#include <mpi.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "dcgn/runtime.hpp"
#include "header.hpp"

namespace dcgn::flow::detail {

/// A message on its way out. It must not move, and its payload must stay, until it has gone.
struct Departure {
  bool hasGone();
  void wait();

  Header header;
  std::vector<MPI_Request> requests{};
};

/// A message whose header has come. Its payload must be received once.
struct Arrival {
  void receive(void* payload);
  void discard();

  Header header{};
  std::vector<MPI_Message> parts{};
};

/// Any thread may call it.
class PostOffice {
 public:
  /// The first call makes it. It lasts as long as the runtime, since a message may be for an engine to come.
  static PostOffice& of(const Runtime& runtime);
  /// Receives the messages that no engine came for.
  ~PostOffice();

  /// False if engines are left, as when the program calls exit. Their threads then stop in `sort` for good.
  bool close();

  /// False if another engine has that address.
  bool claim(int rank);
  void release(int rank);

  /// Does not wait.
  void send(int process, Departure& departure, const void* payload);
  /// Takes in the headers that have come, for all engines.
  void sort();
  /// The oldest sorted message between those addresses.
  std::optional<Arrival> next(int from, int to);

 private:
  explicit PostOffice(MPI_Comm comm) : comm_(comm) {}

  MPI_Comm comm_;
  std::mutex mutex_;  // also keeps the payloads in their headers' order, at both ends
  std::set<int> claimed_;
  bool closed_ = false;
  std::size_t stoppedThreads_ = 0;
  std::condition_variable stopped_;
  std::map<std::pair<int, int>, std::deque<Arrival>> sorted_;  // by `from` and `to`
};

}  // namespace dcgn::flow::detail
