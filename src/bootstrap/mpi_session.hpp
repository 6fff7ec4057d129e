// Starting MPI, and the exchanges by which processes agree on the job before the comm thread runs.
#pragma once

#include <mpi.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

namespace dcgn::detail {

/// Throws std::runtime_error for a failed MPI call.
void checkMpi(int result, const char* call);

/// An MPI communicator of our own, on which errors are returned.
class Communicator {
 public:
  static Communicator duplicate(MPI_Comm parent);
  static Communicator sameNode(MPI_Comm parent);
  static Communicator split(MPI_Comm parent, int color);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Every member's values, in rank order.
  template <class T>
  std::vector<std::vector<T>> gather(const std::vector<T>& mine) const {
    std::vector<std::vector<T>> all;
    for (const std::string& bytes :
         gatherBytes({reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(T)})) {
      all.emplace_back(bytes.size() / sizeof(T));
      if (!bytes.empty()) std::memcpy(all.back().data(), bytes.data(), bytes.size());
    }
    return all;
  }

  template <class T>
  std::vector<T> gatherOne(const T& mine) const {
    std::vector<T> all;
    for (const auto& one : gather(std::vector<T>{mine})) all.push_back(one.front());
    return all;
  }

  void sendText(int to, std::string_view text) const;
  std::string receiveText(int from) const;

 private:
  explicit Communicator(MPI_Comm handle);
  std::vector<std::string> gatherBytes(std::string_view mine) const;

  MPI_Comm handle_;
  int rank_ = 0, size_ = 0;
};

/// Starts MPI unless it is running. If this starts it, it is finalized when the program exits, so
/// that one program can make several runtimes in turn.
class MpiSession {
 public:
  /// `joined` is a communicator of the program's, or null for the whole job.
  explicit MpiSession(const MPI_Comm* joined);

  // In MPI_COMM_WORLD.
  static int rankInJob();
  static int sizeOfJob();

  const Communicator& world() const { return world_; }
  const Communicator& node() const { return node_; }

  /// All processes run a step of start-up. If it throws in any, the first of them prints the reason
  /// and all exit.
  void together(const std::function<void()>& step) const;

 private:
  /// The process's one session.
  struct Claim {
    explicit Claim(const MPI_Comm* joined);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
  };

  Claim claim_;
  bool joined_;
  Communicator world_, node_;
};

/// Ends every process of the job now.
[[noreturn]] void exitJob(int status);

}  // namespace dcgn::detail
