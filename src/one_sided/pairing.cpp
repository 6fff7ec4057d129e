#include "one_sided/pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

struct Side {
  int sender, receiver, tag;
  u64 bytes;

  auto key() const { return std::tie(sender, receiver, tag); }
};

/// Empty if each send has a receive of its length.
std::string findUnpaired(const std::vector<Offer>& offers, const RankMap& ranks) {
  std::vector<Side> sends, receives;
  for (const Offer& offer : offers)
    for (const Envelope& message : offer.messages)
      message.isReceive ? receives.push_back({message.peer, offer.head.rank, message.tag, message.bytes})
                        : sends.push_back({offer.head.rank, message.peer, message.tag, message.bytes});
  for (std::vector<Side>* sides : {&sends, &receives})
    std::stable_sort(sides->begin(), sides->end(),
                     [](const Side& a, const Side& b) { return a.key() < b.key(); });
  const auto [send, receive] =
      std::mismatch(sends.begin(), sends.end(), receives.begin(), receives.end(),
                    [](const Side& a, const Side& b) { return a.key() == b.key() && a.bytes == b.bytes; });
  const bool hasSend = send != sends.end(), hasReceive = receive != receives.end();
  if (hasSend && hasReceive && send->key() == receive->key())
    return fmt::format(
        "{}: exchange: rank {} sends {} bytes to rank {} with tag {}, but that rank's receive has {}; make "
        "them equal",
        ranks.describe(send->sender), send->sender, send->bytes, send->receiver, send->tag, receive->bytes);
  const char* const rule = "messages pair off by peer and tag, in their order";
  if (hasSend && (!hasReceive || send->key() < receive->key()))
    return fmt::format(
        "{}: exchange: rank {} sends to rank {} with tag {}, but that rank has no receive for it; {}",
        ranks.describe(send->sender), send->sender, send->receiver, send->tag, rule);
  if (hasReceive)
    return fmt::format(
        "{}: exchange: rank {} receives from rank {} with tag {}, but that rank has no send for it; {}",
        ranks.describe(receive->receiver), receive->receiver, receive->sender, receive->tag, rule);
  return "";
}

Error firstError(const std::vector<Offer>& offers, const RankMap& ranks) {
  Error error = Error::none;
  std::string text;
  for (const Offer& offer : offers)
    if (offer.head.error != Error::none) {
      error = offer.head.error;
      text = fmt::format("{}: its arguments for an exchange or a window are refused",
                         ranks.describe(offer.head.rank));
    }
  if (error == Error::none && !(text = findUnpaired(offers, ranks)).empty()) error = Error::unpaired;
  const auto returnsErrors = [](const Offer& offer) { return offer.head.errorsReturned; };
  if (error != Error::none && !std::all_of(offers.begin(), offers.end(), returnsErrors))
    throw JobFailure(text, 1);
  return error;
}

}  // namespace

std::map<int, Answer> answerOffers(const std::vector<Offer>& offers, const RankMap& ranks) {
  const Answer::Head head{offers.front().head.occasion, firstError(offers, ranks)};
  std::map<int, Answer> answers;
  for (const Offer& offer : offers) answers.try_emplace(ranks.processOf(offer.head.rank), Answer{head});
  if (head.error != Error::none) return answers;
  std::set<std::tuple<int, int, u64>> named;
  for (const Offer& offer : offers) {
    const int owner = ranks.processOf(offer.head.rank);
    const SlabName& slab = offer.head.slab;
    const auto show = [&](const Site& site, int process, Answer& answer) {
      answer.sites.push_back(site);
      if (slab.start != 0 && process != owner && ranks.nodeOf(process) == ranks.nodeOf(owner) &&
          named.emplace(process, owner, slab.start).second)
        answer.slabs.push_back(slab);
    };
    for (const Site& site : offer.sites)
      if (site.user != anySource)
        show(site, ranks.processOf(site.user), answers.at(ranks.processOf(site.user)));
      else
        for (auto& [process, answer] : answers) show(site, process, answer);
  }
  return answers;
}

}  // namespace dcgn::detail
