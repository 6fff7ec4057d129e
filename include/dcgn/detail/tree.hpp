#pragma once

#include "dcgn/detail/state.hpp"

namespace dcgn::detail {

/// Two binomial trees: one within each domain, under one that joins the domains' heads. So data
/// enters each GPU once. Rooted at rank 0, a rank's children cover rising runs of ranks.
class Tree {
 public:
  DCGN_INLINE Tree(const Endpoint& self, int root) : root_(root) {
    const Domain& domain = self.domain;
    int low = 0;
    for (int high = domain.domainCount; high - low > 1;) {
      const int middle = (low + high) / 2;
      (domain.firstRanks[middle] <= root ? low : high) = middle;
    }
    rootDomain_ = low;
  }

  /// noRank at the root.
  DCGN_INLINE int parent(const Endpoint& self) const {
    if (const int inner = innerPlace(self); inner != 0) return innerRank(self, inner & (inner - 1));
    const int outer = outerPlace(self);
    return outer == 0 ? noRank : outerRank(self, outer & (outer - 1));
  }

  DCGN_INLINE int childCount(const Endpoint& self) const {
    const int inner = innerPlace(self);
    return fanOut(inner, self.domain.rankCount) +
           (inner == 0 ? fanOut(outerPlace(self), self.domain.domainCount) : 0);
  }

  DCGN_INLINE int child(const Endpoint& self, int index) const {
    const int inner = innerPlace(self), innerChildren = fanOut(inner, self.domain.rankCount);
    if (index < innerChildren) return innerRank(self, inner + (1 << index));
    return outerRank(self, outerPlace(self) + (1 << (index - innerChildren)));
  }

 private:
  /// For a value in (-size, 2 * size).
  static DCGN_INLINE int wrap(int value, int size) {
    if (value < 0) return value + size;
    return value < size ? value : value - size;
  }

  static DCGN_INLINE int fanOut(int place, int size) {
    int count = 0;
    while ((place & (1 << count)) == 0 && place + (1 << count) < size) ++count;
    return count;
  }

  DCGN_INLINE int head(const Domain& domain) const {
    return domain.index == rootDomain_ ? root_ : domain.firstRank;
  }
  DCGN_INLINE int innerPlace(const Endpoint& self) const {
    return wrap(self.rank - head(self.domain), self.domain.rankCount);
  }
  DCGN_INLINE int outerPlace(const Endpoint& self) const {
    return wrap(self.domain.index - rootDomain_, self.domain.domainCount);
  }
  DCGN_INLINE int innerRank(const Endpoint& self, int place) const {
    const Domain& domain = self.domain;
    return domain.firstRank + wrap(head(domain) - domain.firstRank + place, domain.rankCount);
  }
  DCGN_INLINE int outerRank(const Endpoint& self, int place) const {
    return place == 0 ? root_ : self.domain.firstRanks[wrap(rootDomain_ + place, self.domain.domainCount)];
  }

  int root_, rootDomain_;
};

}  // namespace dcgn::detail
