// Shares each GPU's time among graphs in proportion to their weights.
#pragma once

#include <array>
#include <set>

#include "signal.hpp"
#include "store.hpp"

namespace dcgn::flow::detail {

/// Each GPU is reckoned apart, since graphs on different ones do not compete.
using TimePerGpu = std::array<Seconds, mostGpus>;

/// One graph's use of the GPUs.
struct Account {
  double weight = 1;
  TimePerGpu used{};  ///< divided by the weight, so the accounts are level when all have had their share
  int running = 0;
  int lastGpu = -1;
  Time lastFinished{};
};

class Budget {
 public:
  void open(Account& account);
  void close(Account& account);

  /// Whether the account may run beside a ready one that has used as little as `least`.
  static bool inCredit(const Account& account, Seconds least, int gpu);

  static bool isLong(Seconds kernel);
  /// A kernel cannot be preempted. So a long one waits, even on an idle GPU, while a graph with a better
  /// claim is likely to come back; but no longer than that graph's share beside one such kernel.
  bool holdsBack(const Account& account, Seconds kernel, int gpu, Time now) const;

  /// A run is charged its estimate when it is queued, and the difference when it has been timed.
  void charge(Account& account, Seconds estimate, int gpu);
  static void settle(Account& account, Seconds difference, int gpu, Time now);

 private:
  std::set<Account*> accounts_;
  TimePerGpu level_{};  // of the account that ran there last
};

}  // namespace dcgn::flow::detail
