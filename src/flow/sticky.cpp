#include "sticky.hpp"

#include <algorithm>
#include <iterator>

namespace dcgn::flow::detail {

void StickyValues::add(Stamp stamp, BlockPtr block, const WaitingStamps& waiting) {
  values_.emplace_hint(values_.end(), stamp, std::move(block));
  // Looking only when their number has doubled keeps the cost of a push constant.
  if (values_.size() >= 2 * kept_) dropUnwanted(waiting);
}

BlockPtr StickyValues::use(Stamp run) {
  values_.erase(values_.begin(), find(run));
  kept_ = std::min(kept_, values_.size());
  return values_.begin()->second;
}

StickyValues::Values::const_iterator StickyValues::find(Stamp run) const {
  const auto later = values_.upper_bound(run);
  return later == values_.begin() ? later : std::prev(later);
}

void StickyValues::dropUnwanted(const WaitingStamps& waiting) {
  for (auto value = values_.begin(), next = std::next(value); next != values_.end(); value = next++) {
    const auto user = value == values_.begin() ? waiting.begin() : waiting.lower_bound(value->first);
    if (user == waiting.end() || *user >= next->first) values_.erase(value);
  }
  kept_ = values_.size();
}

}  // namespace dcgn::flow::detail
