#include "base/log.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "dcgn/detail/platform/built_in.hpp"

namespace dcgn::detail {
namespace {

#define DCGN_NAME(name) #name,
constexpr std::array callNames{DCGN_FOR_EACH_CALL(DCGN_NAME)};
constexpr std::array opNames{"none", "a functor", DCGN_FOR_EACH_OP(DCGN_NAME)};
#undef DCGN_NAME

std::string nameOfType(u64 code) {
  if (code < TypeCode::firstNumber)
    return fmt::format("a type of {} bytes{}", code, code + 1 == TypeCode::firstNumber ? " or more" : "");
  code -= TypeCode::firstNumber;
  const int bits = 8 << code % TypeCode::widths;
  std::string name = bits == 32 ? "float" : "double";
  switch (static_cast<Number>(code % TypeCode::located / TypeCode::widths)) {
    case Number::boolean: name = "bool"; break;
    case Number::unsignedInteger: name = fmt::format("uint{}_t", bits); break;
    case Number::signedInteger: name = fmt::format("int{}_t", bits); break;
    case Number::half: name = "__half"; break;
    case Number::bfloat: name = "__nv_bfloat16"; break;
    case Number::real:
    case Number::other: break;
  }
  return code >= TypeCode::located ? fmt::format("Located<{}>", name) : name;
}

std::string valueOf(Aspect aspect, u64 value) {
  static constexpr std::array localities{"a colour", "Locality::gpu", "Locality::process", "Locality::node"};
  switch (aspect) {
    case Aspect::collective: return callNames.at(value);
    case Aspect::count: return fmt::format("{} bytes", value);
    case Aspect::element: return nameOfType(value);
    case Aspect::operation: return opNames.at(value);
    case Aspect::locality: return localities.at(value);
    case Aspect::order:
    case Aspect::root: break;
  }
  return std::to_string(value);
}

std::string disagreement(const FailureRecord& failure, int rank) {
  static constexpr std::array aspects{"the collective",
                                      "the root",
                                      "the count",
                                      "the operation",
                                      "how to split",
                                      "the type of an element",
                                      "how many collectives came before, modulo 256"};
  const auto aspect = static_cast<Aspect>(failure.d);
  if (failure.c == rank)
    return fmt::format(
        "the rank disagrees with itself about the count: its own part is {} in the whole buffer, and {} "
        "by itself; make them equal",
        valueOf(aspect, failure.a), valueOf(aspect, failure.b));
  return fmt::format(
      "ranks disagree about {}: rank {} has {}, rank {} has {}; all ranks of a communicator must make the "
      "same collective calls in the same order",
      aspects.at(failure.d), rank, valueOf(aspect, failure.a), failure.c, valueOf(aspect, failure.b));
}

std::string cause(const FailureRecord& failure, int rank, bool onSlot) {
  const auto a = static_cast<std::int64_t>(failure.a), b = static_cast<std::int64_t>(failure.b);
  switch (failure.what) {
    case Failure::truncated:
      return fmt::format(
          "truncated message: rank {} sent {} bytes with tag {}, but the buffer holds {} bytes", failure.c, a,
          failure.d, b);
    case Failure::badRank:
      return fmt::format("rank {} is out of range: the size is {}, so ranks run from 0 to {}", a, b, b - 1);
    case Failure::badTag: return fmt::format("tag {} is out of range: tags run from 0 to {}", a, maxTag);
    case Failure::badBuffer:
      return failure.c == 0 ? "the buffer is null, but its count is not 0"
                            : "a buffer is in shared or local memory, which an exchange would outlive; give "
                              "it one in global memory";
    case Failure::badCount: return "the count is negative or larger than any memory: the limit is 2^56 bytes";
    case Failure::badRequest:
      return "this request has completed already, or is another rank's; complete only one copy of it";
    case Failure::tooManyRequests:
      return fmt::format("more than the limit of {} requests are outstanding; complete some, or raise {}", a,
                         onSlot ? "--dcgn-slot-requests" : "--dcgn-cpu-requests");
    case Failure::tooManyUnmatched:
      return fmt::format(
          "more than the limit of {} messages are sent and not yet matched; raise --dcgn-max-unmatched", a);
    case Failure::tooManyCollectives:
      return fmt::format(
          "more than the limit of {} nonblocking collectives are in progress; complete some, or raise "
          "--dcgn-collectives",
          a);
    case Failure::disagreement: return disagreement(failure, rank);
    case Failure::badCommunicator:
      return "this communicator has been released, or is null because the rank joined none in a split; test "
             "it with `if (comm)`, and use no copy after release";
    case Failure::badColor: return fmt::format("colour {} is negative; use 0 or more, or dcgn::noColor", a);
    case Failure::badSlot: return explainBadSlot(a, b);
    case Failure::badStride:
      return fmt::format(
          "the receive's blocks overlap: they are {} bytes long and start {} apart; the stride must be at "
          "least the block length",
          b, a);
    case Failure::badSubarray:
      return fmt::format(
          "the subarray lies outside its array: in dimension {} it {} at {}, and the array runs from 0 to "
          "{}; the order is sizes, subsizes, starts",
          failure.c, a < 0 ? "starts or ends" : "ends", a, b);
    case Failure::badExtents:
      return a < 0 ? fmt::format("extent {} is negative; use 0 to have it chosen", a)
                   : fmt::format(
                         "the given extents multiply to {}, which makes no mesh of {} ranks; use 0 to have "
                         "one chosen",
                         a, b);
    case Failure::overlap:
      return fmt::format(
          "receives {} and {} overlap; let each element belong to one receive, for example by leaving the "
          "corners to one face",
          a, b);
    case Failure::started: return "the exchange has been started, and is not complete; wait for it first";
    case Failure::released:
      return "this exchange or window has been released, or is null; use no copy of the handle after release";
    case Failure::outsideWindow:
      return fmt::format("the offset and count reach element {}, but rank {}'s window has {}", a, failure.c,
                         b);
    case Failure::badSignal:
      return fmt::format("signal {} is out of range: signals run from 0 to {}", a, maxSignal);
    case Failure::slotInUse:
      return "two streams use this slot at once; order them with an event, or give each a slot of its own";
    case Failure::twoThreads:
      return "two threads are in calls of this rank at once; give each thread a rank of its own, or let them "
             "take turns";
    case Failure::someThreads:
      return "only some of the rank's threads make this call, or they pass different arguments; all must "
             "make it, so put it neither after an early return nor under `if (leader())`";
    case Failure::noSlot:
      return fmt::format(
          "the communicator is null, since its threads lie beyond the GPU's {} slots; begin with `if (!comm) "
          "return;`",
          b);
    case Failure::requestLeftBehind:
      return "a request on shared or local memory was left at the end of its kernel; wait for it in that "
             "kernel, or give it a buffer in global memory";
    case Failure::tooFewGroups:
      return fmt::format(
          "the grid holds {} ranks of this kind, but the GPU has {} slots; launch the kernel with the shape "
          "that goes with its communicator",
          a, b);
    case Failure::userAbort: return fmt::format("the program ended the job with code {}", a);
    case Failure::unpaired:  // the comm thread that finds it explains it
    case Failure::none: break;
  }
  return "unknown failure";
}

}  // namespace

const char* nameOf(Call call) { return callNames.at(static_cast<std::size_t>(call)); }

std::string explainBadSlot(std::int64_t slot, std::int64_t count) {
  return fmt::format("slot {} is out of range: this GPU's slots run from 0 to {}", slot, count - 1);
}

void printError(const std::string& message) {
  // Nothing can be done about a failure to report one.
  static_cast<void>(std::fputs(fmt::format("dcgn: {}\n", message).c_str(), stderr));
}

void warn(const std::string& message) { printError("warning: " + message); }

std::string explain(const FailureRecord& failure, int rank, bool onSlot) {
  return fmt::format("{}: {}", nameOf(failure.call), cause(failure, rank, onSlot));
}

std::string describeCall(Call call, const std::string& peer, int tag) {
  return fmt::format("{} (peer {}, tag {})", nameOf(call), peer, tag == anyTag ? "any" : std::to_string(tag));
}

std::string describeWait(Call call, int peer, int tag) {
  if (call == Call::waitSignal) return fmt::format("{} (signal {})", nameOf(call), tag);
  return peer == noRank ? nameOf(call)
                        : describeCall(call, peer == anySource ? "any" : std::to_string(peer), tag);
}

}  // namespace dcgn::detail
