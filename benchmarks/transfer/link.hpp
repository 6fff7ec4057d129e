// Transfers through a dcgn::Buffer, between ordinary host memory and the registers of a waiting kernel.
// Timing that whole way compares like with like: a method that copies nothing pays when the data is read.
#pragma once

#include <dcgn/buffer.hpp>

#include "transfer/link_kernel.hpp"
#include "transfer/session.hpp"

namespace bench {

/// The host's end. All links signal in the same way, so only the payload's placement differs.
class Link {
 public:
  Link(const dcgn::Gpu& gpu, dcgn::Transfer placement, std::size_t capacity, const Payloads& payloads);

  const char* name() const { return dcgn::nameOf(data_.placement()); }
  LinkEnd end() const;

  /// Returns when the other side has read every byte.
  void transfer(Direction direction, std::size_t bytes);
  /// Ends the program if the last transfer delivered a wrong byte.
  void verify(Direction direction, std::size_t bytes) const;
  void endKernel() { ring(true); }

 private:
  void ring(bool last);
  void awaitReply() const;

  const Payloads& payloads_;
  dcgn::Buffer<Word> data_, doorbell_;
  dcgn::Buffer<Reply> reply_;
  dcgn::Buffer<unsigned> arrivals_;
  std::vector<Word> received_;
  Word round_ = 0;
};

/// One link for each of the session's methods.
std::vector<Link> makeLinks(Session& session, std::size_t capacity);

/// Times one link, with this thread under SCHED_FIFO if `realTime`.
Timing timeLink(Session& session, Link& link, Direction direction, std::size_t bytes, bool realTime);

/// Starts a transfer on each link at once, from two threads, and times them until both have ended.
Timing timeLinks(Session& session, Link& first, Link& second, Direction direction, std::size_t bytes);

}  // namespace bench
