#include "budget.hpp"

namespace dcgn::flow::detail {
namespace {

/// How far a graph may run ahead. Within that, priorities decide the order.
constexpr Seconds overdraft{200e-6};
/// The most GPU time that a graph saves up while it has nothing to run.
constexpr Seconds savings{10e-3};
/// A graph counts as present for this long after its last kernel, and a longer kernel counts as long.
constexpr Seconds grace{1e-3};

}  // namespace

void Budget::open(Account& account) {
  account.used = level_;
  accounts_.insert(&account);
}

void Budget::close(Account& account) { accounts_.erase(&account); }

bool Budget::inCredit(const Account& account, Seconds least, int gpu) {
  return account.used[gpu] <= least + overdraft / account.weight;
}

bool Budget::isLong(Seconds kernel) { return kernel > grace; }

bool Budget::holdsBack(const Account& account, Seconds kernel, int gpu, Time now) const {
  if (!isLong(kernel)) return false;
  return std::any_of(accounts_.begin(), accounts_.end(), [&](const Account* other) {
    const bool present = other->lastGpu == gpu && (other->running > 0 || now < other->lastFinished + grace);
    const Time turnEnds = account.lastFinished + kernel * other->weight / account.weight;
    return present && !inCredit(account, other->used[gpu], gpu) && (account.running > 0 || now < turnEnds);
  });
}

void Budget::charge(Account& account, Seconds estimate, int gpu) {
  level_[gpu] = account.used[gpu];
  for (Account* other : accounts_)
    other->used[gpu] = std::max(other->used[gpu], level_[gpu] - savings / other->weight);
  account.used[gpu] += estimate / account.weight;
  account.lastGpu = gpu;
  ++account.running;
}

void Budget::settle(Account& account, Seconds difference, int gpu, Time now) {
  account.used[gpu] += difference / account.weight;
  account.lastFinished = now;
  --account.running;
}

}  // namespace dcgn::flow::detail
