#pragma once

#include <string>

#include "dcgn/flow/engine.hpp"

namespace dcgn::flow::detail {

class PostOffice;

/// The CPU rank by which other engines know this one. It is only a name, and the rank stays the program's.
class Address {
 public:
  /// `index` counts the process's CPU ranks.
  Address(const Runtime* runtime, int index);
  ~Address() { release(); }
  Address(const Address&) = delete;
  Address& operator=(const Address&) = delete;

  int rank() const;
  /// Empty if a channel can lead from here to that rank.
  std::string whyUnreachable(int other) const;

  /// False if another engine has the address.
  bool tryClaim();
  void release();

 private:
  const Runtime* const runtime_;
  PostOffice* const office_;
  const int index_;
  bool claimed_ = false;
};

}  // namespace dcgn::flow::detail
