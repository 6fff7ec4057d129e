// Which value of a sticky port a run sees. All of this needs the core's lock.
//
// A graph numbers the blocks that enter it, and a run and its outputs take the highest number among its
// inputs. The run sees the latest value that is not numbered after it, however long its inputs were on their
// way. So a port keeps its newest value, and the older ones that a waiting input may still ask for.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "store.hpp"

namespace dcgn::flow::detail {

/// That number, from 1.
using Stamp = std::uint64_t;

/// Those of all the blocks that wait at a graph's ports that are not sticky. Every run to come has one of
/// these, or one that has not been given yet.
using WaitingStamps = std::multiset<Stamp>;

class StickyValues {
 public:
  bool empty() const { return values_.empty(); }
  void clear() { values_.clear(); }

  /// The stamps must rise.
  void add(Stamp stamp, BlockPtr block, const WaitingStamps& waiting);
  /// The value for a run with that stamp. A run that is older than every value sees the first.
  const BlockPtr& at(Stamp run) const { return find(run)->second; }
  /// The same for a run that starts. A task's runs start in order, so the values before it are dropped.
  BlockPtr use(Stamp run);

 private:
  using Values = std::map<Stamp, BlockPtr>;

  Values::const_iterator find(Stamp run) const;
  void dropUnwanted(const WaitingStamps& waiting);

  Values values_;
  std::size_t kept_ = 0;  // the fewest values since dropUnwanted last ran
};

}  // namespace dcgn::flow::detail
