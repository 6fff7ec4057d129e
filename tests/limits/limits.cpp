// Uses so many of something that has a limit, on CPU ranks and on the mock GPU's slots.
// Usage: test_limits requests|unmatched|communicators|collectives|bytes COUNT [the library's flags]
// With FULL_DEVICES set, no memory grows once the runtime has started.
#include <cstdio>
#include <cstdlib>
#include <dcgn/dcgn.hpp>
#include <map>
#include <string>
#include <vector>

#include "mock_gpu/team.hpp"

namespace {

enum class Resource { requests, unmatched, communicators, collectives, bytes };

template <class Comm>
void require(Comm& world, bool holds) {
  if (!holds) world.abort(3);
}

template <class Comm>
void holdRequests(Comm& world, int count) {
  std::vector<dcgn::Request> requests(count);
  std::vector<dcgn::CommStatus> statuses(count);
  for (dcgn::Request& request : requests) request = world.irecv(world.rank(), nullptr, 0);
  for (int tag = 0; tag < count; ++tag) world.send(world.rank(), nullptr, 0, tag);
  world.waitAll(requests.data(), count, statuses.data());
  for (int tag = 0; tag < count; ++tag) require(world, statuses[tag].tag == tag);
}

// Rank 1 asks for the last message first, so all the others wait unmatched.
template <class Comm>
void holdUnmatched(Comm& world, int count) {
  if (world.rank() == 0) {
    std::vector<dcgn::Request> requests(count);
    for (int tag = 0; tag < count; ++tag) requests[tag] = world.isend(1, nullptr, 0, tag);
    world.waitAll(requests.data(), count);
  } else if (world.rank() == 1) {
    world.probe(0, count - 1);
    for (int tag = 0; tag < count; ++tag) require(world, world.recv(0, nullptr, 0).tag == tag);
  }
}

template <class Comm>
void holdCommunicators(Comm& world, int count) {
  std::vector<Comm> copies(count);
  for (Comm& copy : copies) copy = world.duplicate();
  for (Comm& copy : copies) {
    require(world, copy.size() == world.size());
    copy.barrier();
    copy.release();
  }
}

// None can finish before rank 0 has started them all.
template <class Comm>
void holdCollectives(Comm& world, int count) {
  std::vector<dcgn::Request> requests(count);
  if (world.rank() != 0) world.recv(world.rank() - 1, nullptr, 0);
  for (dcgn::Request& request : requests) request = world.ibarrier();
  if (world.rank() + 1 < world.size()) world.send(world.rank() + 1, nullptr, 0);
  for (dcgn::Request& request : requests) require(world, world.wait(request).error == dcgn::Error::none);
}

template <class Comm>
void use(Comm& world, Resource resource, std::size_t count) {
  const char byte = 0;
  switch (resource) {
    case Resource::requests: return holdRequests(world, static_cast<int>(count));
    case Resource::unmatched: return holdUnmatched(world, static_cast<int>(count));
    case Resource::communicators: return holdCommunicators(world, static_cast<int>(count));
    case Resource::collectives: return holdCollectives(world, static_cast<int>(count));
    case Resource::bytes: world.send(world.rank(), &byte, count); return;
  }
}

}  // namespace

int main(int argc, char** argv) {
  dcgn::Config config;
  config.gpus = 0;
  dcgn::Runtime runtime(argc, argv, config);
  const std::map<std::string, Resource> resources{{"requests", Resource::requests},
                                                  {"unmatched", Resource::unmatched},
                                                  {"communicators", Resource::communicators},
                                                  {"collectives", Resource::collectives},
                                                  {"bytes", Resource::bytes}};
  if (argc != 3 || resources.count(argv[1]) == 0) {
    std::fprintf(stderr, "usage: test_limits RESOURCE COUNT [the library's flags]\n");
    return 2;
  }
  const auto body = [resource = resources.at(argv[1]), count = std::stoull(argv[2])](auto& world) {
    use(world, resource, count);
  };
  if (std::getenv("FULL_DEVICES") != nullptr) dcgn::test::fillDevices();
  runtime.launchCpu(body);
  for (dcgn::Gpu& gpu : runtime.gpus()) dcgn::test::launchTeams(gpu, 1, body);
  runtime.wait();
}
