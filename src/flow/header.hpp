#pragma once

#include <cstdint>

namespace dcgn::flow::detail {

/// What begins each message between engines.
struct Header {
  enum class Kind : std::uint8_t {
    hello,    ///< the first from this engine; no more but a bye follows until the other has spoken
    open,     ///< this end is running; the payload is its template, as text, and `value` its elements' size
    credit,   ///< the sender may send `value` more blocks or failures
    block,    ///< the payload is the elements
    failure,  ///< the payload is the message
    end,      ///< this end has come to the end of the stream
    cut,      ///< its graph was terminated before that
    bye,      ///< the last from this engine; the other answers with its own
    retract,  ///< the bye of one that has heard nothing; the other waits for that rank's next engine
  };

  Kind kind;
  bool fromSender = false;
  std::int16_t nice = 0;
  std::int32_t number = 0;
  std::uint64_t value = 0;
  std::uint64_t bytes = 0;        ///< of the payload
  std::int32_t from = 0, to = 0;  ///< the ranks that are the two engines' addresses
};
static_assert(sizeof(Header) == 32);

}  // namespace dcgn::flow::detail
