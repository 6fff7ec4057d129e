// Jobs that hang, fail, or only seem to. Usage: test_hangs SCENE[/KIND]... [the library's flags]
// The scenes play in turn. KIND is one of cuda.cu, or `none` for no kernel at all.
#include <unistd.h>

#include <iostream>
#include <map>
#include <vector>

#include "hangs/slots.hpp"

namespace hangs {
namespace {

Scene sceneCalled(const std::string& name) {
#define HANGS_ENTRY(scene) {#scene, Scene::scene},
  static const std::map<std::string, Scene> scenes{HANGS_SCENES(HANGS_ENTRY)};
#undef HANGS_ENTRY
  return scenes.at(name);
}

/// As on a busy node, this process hears of SIGTERM later than the others.
void delayTermination() {
  static struct sigaction library;
  struct sigaction late {};
  late.sa_flags = SA_SIGINFO;
  late.sa_sigaction = [](int number, siginfo_t* info, void* context) {
    compute(100);
    library.sa_sigaction(number, info, context);
  };
  if (sigaction(SIGTERM, &late, &library) != 0) std::abort();
}

/// What the main thread does while the ranks play.
void interfere(const dcgn::Runtime& runtime, Scene scene) {
  const auto signal = [&](int process, pid_t target, int number) {
    compute(1000);
    if (runtime.process() == process && kill(target, number) != 0) std::abort();
  };
  const int last = runtime.processCount() - 1;
  if (scene == Scene::asked) signal(last, getpid(), SIGUSR1);
  if (scene == Scene::interrupted && runtime.process() != 0) delayTermination();
  if (scene == Scene::interrupted)
    signal(0, last == 0 ? getpid() : getppid(), SIGINT);  // the parent is mpirun
  if (scene == Scene::interrupted && last == 0 && std::raise(SIGINT) != 0) std::abort();  // as `timeout` does
  if (scene == Scene::firstStops) signal(0, getpid(), SIGSTOP);
  if (scene == Scene::lastStops || scene == Scene::stopsAtEnd) signal(last, getpid(), SIGSTOP);
  // scripts/scale-check cuts a link when all have said this.
  if (scene == Scene::runsOn)
    std::cout << "process " + std::to_string(runtime.process()) + " runs\n" << std::flush;
}

void run(dcgn::Runtime& runtime, Scene scene, const std::string& kind) {
  // A program that is busy between its launches is not blocked.
  if (scene == Scene::launchesLate && runtime.process() == runtime.processCount() - 1) compute(5000);
  std::vector<char> large(largeBytes);
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    std::thread meanwhile =
        runtime.gpus().empty() ? std::thread() : useGpuMeanwhile(runtime.gpus().front(), scene);
    play(world, scene, large.data());
    if (meanwhile.joinable()) meanwhile.join();
  });
  for (dcgn::Gpu& gpu : runtime.gpus())
    if (kind != "none") launchOnSlots(gpu, scene, kind);
  interfere(runtime, scene);
  runtime.wait();
}

}  // namespace
}  // namespace hangs

int main(int argc, char** argv) {
  dcgn::Config config;
  config.gpus = 0;
  dcgn::Runtime runtime(argc, argv, config);
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::size_t slash = std::min(word.find('/'), word.size());
    hangs::run(runtime, hangs::sceneCalled(word.substr(0, slash)),
               word.substr(std::min(slash + 1, word.size())));
  }
}
