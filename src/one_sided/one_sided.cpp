#include "one_sided/one_sided.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/log.hpp"
#include "one_sided/overlap.hpp"

namespace dcgn::detail {
namespace {

/// A released handle finds its memory in another use, where no program's data is likely to pass for its id.
constexpr u64 firstId = 0xdc69'7a3b'0000'0000;

enum class Contents : u8 { offer, answer };

Call callOf(const Cell& request) { return static_cast<Call>(request.request); }

Occasion occasionOf(const Cell& request, bool isRelease) {
  return {request.context, request.destination, request.tag, isRelease};
}

/// Runs `allocate`, and explains its failure.
template <class Allocate>
void withMemory(const RankMap& ranks, const Cell& request, Allocate allocate) {
  try {
    allocate();
  } catch (const std::runtime_error& error) {
    throw JobFailure(fmt::format("{}: {}: {}; make it smaller, or release others first",
                                 ranks.describe(request.source), nameOf(callOf(request)), error.what()),
                     1);
  }
}

}  // namespace

OneSided::OneSided(Router& router, ChunkPipeline& pipeline, BlockPool& staging)
    : router_(router),
      staging_(staging),
      exchanges_(router, stores_),
      windows_(router, pipeline, staging, stores_),
      slabs_(router.ranks()),
      lastId_(firstId) {}

Offer::Head OneSided::headOf(const Part& part, bool isRelease) {
  const Cell& request = part.request;
  return {occasionOf(request, isRelease),    request.source,
          static_cast<int>(request.body[2]), static_cast<Error>(request.flags),
          part.memory->errorsReturned(),     {}};
}

void OneSided::plan(Part& part, Offer& offer) {
  const int rank = part.request.source;
  const std::vector<char> words = std::exchange(described_[rank], {});
  if (offer.head.error != Error::none) return;
  std::vector<Described> messages(words.size() / sizeof(Described));
  std::copy(words.begin(), words.end(), reinterpret_cast<char*>(messages.data()));
  if (const auto both = findOverlap(messages)) {
    offer.head.error = Error::overlap;
    if (offer.head.errorsReturned) return;
    const FailureRecord failure{both->first, both->second, 0, 0, Failure::overlap, Call::exchange};
    throw JobFailure(fmt::format("{}: {}", router_.ranks().describe(rank), explain(failure, rank, false)), 1);
  }
  withMemory(router_.ranks(), part.request, [&] {
    part.exchange = std::make_unique<ExchangePlan>(*part.memory, rank, std::move(messages),
                                                   static_cast<u32>(part.request.body[3]), offer);
  });
}

// The CPU stores a short put sooner than any copy can start, but peers cannot map what it reaches through
// BAR1.
void OneSided::allocateWindow(Part& part, Offer& offer) {
  const Cell& request = part.request;
  DomainHeaps& heaps = part.memory->heaps();
  const u64 bytes = sizeof(WindowState) + request.body[0] * request.body[1];
  const bool spansDomains = request.body[3] >> 32 > 1;
  Heap::Block& memory = part.window.memory;
  memory = spansDomains && !part.memory->hasPeers() ? heaps.takeMappedOr(heaps.own(), bytes)
                                                    : heaps.own().take(bytes);
  const u64 slab = PeerSlabs::offerSlab(*part.memory, request.source, memory, offer);
  offer.sites.push_back({request.source, anySource, request.origin,
                         toWord(memory.device()) + sizeof(WindowState), slab, request.body[0], 0});
}

void OneSided::create(const DomainMemory& memory, const Cell& cell) {
  Part& part =
      parts_[occasionOf(cell, false)].emplace(cell.source, Part{&memory, cell, ++lastId_}).first->second;
  Offer offer{headOf(part, false)};
  if (callOf(cell) == Call::exchange)
    plan(part, offer);
  else if (offer.head.error == Error::none)
    withMemory(router_.ranks(), cell, [&] { allocateWindow(part, offer); });
  send(part, offer);
}

void OneSided::send(const Part& part, const Offer& offer) {
  const int process = router_.ranks().processOf(part.request.destination);
  if (process == router_.process()) return collect(offer);
  Parcel::of(Contents::offer, offer.head, offer.messages, offer.sites).post(router_.transport(), process);
}

void OneSided::collect(Offer offer) {
  const Offer::Head head = offer.head;
  std::vector<Offer>& offers = offers_[head.occasion];
  offers.push_back(std::move(offer));
  if (offers.size() != static_cast<std::size_t>(head.size)) return;
  for (const auto& [process, answer] : answerOffers(offers_.extract(head.occasion).mapped(), router_.ranks()))
    if (process == router_.process())
      obey(answer);
    else
      Parcel::of(Contents::answer, answer.head, answer.sites, answer.slabs)
          .post(router_.transport(), process);
}

void OneSided::reply(const Part& part, Made made, const void* image) {
  char* const block = replies_[part.request.source] = staging_.take(sizeof made + made.imageBytes);
  made.image = block + sizeof made;
  std::memcpy(block, &made, sizeof made);
  if (made.imageBytes != 0) std::memcpy(block + sizeof made, image, made.imageBytes);
  if (made.error == Error::none) byId_[part.id] = &part;
  Cell cell = makeCell(Kind::answer, part.request.source, part.request.source);
  cell.body[0] = toWord(block);
  router_.forward(cell);
}

void OneSided::completeExchanges(Parts& parts, const Answer& answer) {
  std::map<int, std::map<int, Site>> sites;  // by user and owner
  for (const Site& site : answer.sites) sites[site.user].emplace(site.owner, site);
  const Key traced{oneSidedContext | answer.head.occasion.context, 0, answer.head.occasion.sequence};
  for (auto& each : parts) {
    Part& part = each.second;
    withMemory(router_.ranks(), part.request, [&] {
      Made made{};
      made.id = part.id;
      const std::vector<char> image =
          part.exchange->complete(sites[each.first], slabs_, exchanges_, traced, made);
      made.imageBytes = image.size();
      reply(part, made, image.data());
    });
  }
}

// The ranks of a domain share one table, which the first of them copies.
void OneSided::completeWindows(Parts& parts, const Answer& answer) {
  const Part* first = nullptr;
  std::vector<Target> targets(answer.sites.size());
  bool isRelayed = false;
  for (auto& each : parts) {
    Part& part = each.second;
    const DomainMemory& memory = *part.memory;
    withMemory(router_.ranks(), part.request, [&] {
      if (first == nullptr || first->memory != &memory) {
        first = &part;
        part.targets = memory.heaps().own().take(targets.size() * sizeof(Target));
        isRelayed = false;
        for (const Site& site : answer.sites) {
          const bool isNear = memory.isNeighbour(site.owner);
          isRelayed = isRelayed || !isNear;
          targets[site.position] = {isNear ? slabs_.addressOf(site, memory) : toAddress(site.address),
                                    site.size, site.owner,
                                    !isNear                                  ? Target::relayed
                                    : memory.peerMapping().holds(site.owner) ? Target::inDomain
                                                                             : Target::onPeer};
        }
      }
      WindowRelay::Window& window = part.window;
      if (isRelayed) {
        window.signals = memory.heaps().takeWritable(sizeof window.counts);
        std::memset(window.signals.host(), 0, sizeof window.counts);
        windows_.add(window);
      }
      const u64 bytes =
          roundUp(sizeof(WindowState) + part.request.body[0] * part.request.body[1], sizeof(Packet));
      reply(part,
            {nullptr, first->targets.device(), first == &part ? targets.size() * sizeof(Target) : 0,
             window.memory.device(), bytes, reinterpret_cast<const u64*>(window.signals.device()), part.id,
             Error::none},
            targets.data());
    });
  }
}

void OneSided::obey(const Answer& answer) {
  Occasion creation = answer.head.occasion;
  creation.isRelease = false;
  const auto found = parts_.find(creation);
  Parts& parts = found->second;
  if (!answer.head.occasion.isRelease && answer.head.error == Error::none) {
    for (const SlabName& slab : answer.slabs) slabs_.learn(slab);
    return parts.begin()->second.exchange ? completeExchanges(parts, answer) : completeWindows(parts, answer);
  }
  flush();
  for (const auto& [rank, part] : parts) {
    if (part.window.signals) windows_.remove(part.window);
    if (!answer.head.occasion.isRelease)
      reply(part, {nullptr, nullptr, 0, nullptr, 0, nullptr, 0, answer.head.error});
  }
  parts_.erase(found);
}

void OneSided::fromRank(const DomainChannel& channel, const Cell& cell) {
  switch (cell.kind) {
    case Kind::create: return create(channel.memory(), cell);
    case Kind::created: return void(staging_.give(replies_.extract(cell.source).mapped()));
    case Kind::dispose: {
      const Part& part = *byId_.extract(cell.body[0]).mapped();
      return send(part, {headOf(part, true)});
    }
    default: {
      const auto* const words = reinterpret_cast<const char*>(cell.body);
      std::vector<char>& described = described_[cell.source];
      described.insert(described.end(), words, words + sizeof cell.body);
    }
  }
}

void OneSided::fromProcess(const Cell& cell, const char* payload, int process) {
  if (cell.kind == Kind::run) return exchanges_.receive(cell, payload, process);
  if (cell.kind == Kind::flush) return windows_.handle(cell);
  if (!arriving_[process].add(cell, payload)) return;
  Parcel parcel = std::move(arriving_.extract(process).mapped());
  Contents contents{};
  parcel.read(contents);
  if (contents == Contents::offer) {
    Offer offer{};
    parcel.read(offer.head, offer.messages, offer.sites);
    return collect(std::move(offer));
  }
  Answer answer{};
  parcel.read(answer.head, answer.sites, answer.slabs);
  obey(answer);
}

void OneSided::flush() {
  windows_.poll();
  stores_.flush();
}

}  // namespace dcgn::detail
