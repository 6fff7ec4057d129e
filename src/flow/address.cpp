#include "address.hpp"

#include <fmt/core.h>

#include "post_office.hpp"

namespace dcgn::flow::detail {

Address::Address(const Runtime* runtime, int index)
    : runtime_(runtime), office_(runtime != nullptr ? &PostOffice::of(*runtime) : nullptr), index_(index) {}

int Address::rank() const { return runtime_->firstRank() + index_; }

std::string Address::whyUnreachable(int other) const {
  if (runtime_ == nullptr) return "the engine was made without a Runtime";
  if (index_ < 0 || index_ >= runtime_->cpuRanks())
    return fmt::format("Options::cpuRank is {}, but the process has {} CPU ranks; see --cpu-ranks", index_,
                       runtime_->cpuRanks());
  if (runtime_->processOf(other) < 0) return fmt::format("ranks run from 0 to {}", runtime_->size() - 1);
  return {};
}

bool Address::tryClaim() {
  claimed_ = claimed_ || office_->claim(rank());
  return claimed_;
}

void Address::release() {
  if (std::exchange(claimed_, false)) office_->release(rank());
}

}  // namespace dcgn::flow::detail
