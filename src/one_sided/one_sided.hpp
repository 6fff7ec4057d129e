#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "one_sided/exchange_plan.hpp"
#include "one_sided/window_relay.hpp"
#include "transport/parcel.hpp"

namespace dcgn::detail {

/// The comm thread's part in exchanges and windows. It makes them and frees them, and hands their traffic to
/// the two relays. Their memory stays until all of their ranks have released them, so that none can write to
/// memory that has another use.
class OneSided {
 public:
  OneSided(Router& router, ChunkPipeline& pipeline, BlockPool& staging);

  /// A cell of one of the kinds from Kind::describe to Kind::flush.
  void fromRank(const DomainChannel& channel, const Cell& cell);
  void fromProcess(const Cell& cell, const char* payload, int process);
  ExchangeRelay& exchanges() { return exchanges_; }
  WindowRelay& windows() { return windows_; }
  /// Ends a batch of cells: the flags and signals that they have brought are stored now.
  void flush();

 private:
  /// A rank's side of an exchange or a window.
  struct Part {
    const DomainMemory* memory;
    Cell request;  ///< the Kind::create
    u64 id;
    std::unique_ptr<ExchangePlan> exchange = nullptr;
    WindowRelay::Window window = {};
    Heap::Block targets = {};
  };
  using Parts = std::map<int, Part>;  ///< by rank

  static Offer::Head headOf(const Part& part, bool isRelease);
  void create(const DomainMemory& memory, const Cell& cell);
  void plan(Part& part, Offer& offer);
  void allocateWindow(Part& part, Offer& offer);
  void send(const Part& part, const Offer& offer);
  void collect(Offer offer);
  void obey(const Answer& answer);
  void completeExchanges(Parts& parts, const Answer& answer);
  void completeWindows(Parts& parts, const Answer& answer);
  void reply(const Part& part, Made made, const void* image = nullptr);

  Router& router_;
  BlockPool& staging_;
  HostStores stores_;
  ExchangeRelay exchanges_;
  WindowRelay windows_;
  PeerSlabs slabs_;
  std::unordered_map<int, std::vector<char>> described_;  ///< by rank, until its Kind::create
  std::unordered_map<int, char*> replies_;                ///< by rank, until its Kind::created
  std::unordered_map<int, Parcel> arriving_;              ///< by process
  std::map<Occasion, std::vector<Offer>> offers_;
  std::map<Occasion, Parts> parts_;
  std::unordered_map<u64, const Part*> byId_;  ///< until their release
  u64 lastId_;
};

}  // namespace dcgn::detail
