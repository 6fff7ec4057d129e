// Sets up, times, checks and saves the picture that mandelbrot.cu computes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/job.hpp"
#include "mandelbrot/mandelbrot.hpp"
#include "mandelbrot/picture.hpp"
#include "mandelbrot/reference.hpp"

namespace samples {
namespace {

constexpr int largestPicture = 65535;  // libpng writes fewer than 2^32 bytes from memory
constexpr int mostIterations = 65534;  // the one larger Count marks a pixel that nobody computed
constexpr int stripsInAll = 192;

struct Settings {
  int size = 0;
  int iterations = 1000;
  int stripsPerWorker = 0;
  std::string output;
  bool colorByRank = false;
  bool verifies = false;
};

int workersAmong(int ranks) { return std::max(ranks - 1, 1); }

Settings readSettings(Job& job) {
  Settings settings;
  settings.size = job.cpuRanks() > 0 ? 2048 : 8192;
  // The master takes strips one at a time, so with many workers it would set the pace.
  settings.stripsPerWorker = std::clamp(stripsInAll / workersAmong(job.size()), 2, 8);
  CommandLine options("mandelbrot",
                      "Draws the Mandelbrot set. Rank 0 deals strips to whichever rank is free.");
  options.number("--size", settings.size, 1, largestPicture, "Width and height in pixels");
  options.number("--iterations", settings.iterations, 1, mostIterations,
                 "Iterations after which a pixel counts as inside");
  options.number("--strips-per-worker", settings.stripsPerWorker, 1, largestPicture,
                 "More strips balance the load better");
  options.file("--output", settings.output, "Save the picture as a PNG file");
  options.flag("--color-by-rank", settings.colorByRank, "Tint each saved strip by the rank that computed it");
  options.flag("--verify", settings.verifies, "Check every pixel against an independent reference");
  job.offerRuns(options);
  job.parse(options);

  const bool nothingToColor = settings.colorByRank && settings.output.empty();
  job.stopIf(nothingToColor ? std::optional(Stop{"--color-by-rank needs --output FILE"}) : std::nullopt);
  return settings;
}

/// The square of side 2.6 that holds the whole set.
View makeView(const Settings& settings, int ranks) {
  const int workers = workersAmong(ranks);
  const float pitch = 2.6F / static_cast<float>(settings.size);
  const int stripRows = divideUp(divideUp(settings.size, workers), settings.stripsPerWorker);
  return {settings.size, settings.iterations, stripRows, -2.05F + pitch / 2, 1.3F - pitch / 2, pitch};
}

std::size_t pixelsHeldBy(int rank, const View& view) {
  return view.pixelsIn(rank == master ? view.size : view.stripRows);
}

int mandelbrot(Job& job) {
  const Settings settings = readSettings(job);
  const View view = makeView(settings, job.size());
  const auto pixels = static_cast<double>(view.pixelsIn(view.size));
  const bool saves = job.isFirstProcess() && !settings.output.empty();
  const bool needsCounts = saves || (job.isFirstProcess() && settings.verifies);
  job.requireHostMemory(
      [&](int rank) { return static_cast<double>(pixelsHeldBy(rank, view) * sizeof(Count)); },
      needsCounts ? pixels * (sizeof(Count) + 1) : 0);
  PictureFile picture;
  job.stopIf(saves ? picture.create(settings.output) : std::nullopt);
  job.announce(fmt::format("{0} x {0} pixels in {1}", view.size, counted(view.strips(), "strip", "strips")));

  RankMemory& memory = job.memory();
  std::vector<MandelbrotTask> tasks;
  for (const int rank : job.localRanks()) {
    tasks.push_back({view, memory.allocate<Count>(rank, pixelsHeldBy(rank, view)),
                     memory.allocate<int>(rank, rank == master ? view.strips() : 0),
                     memory.allocate<unsigned>(rank, 1)});
  }

  const double seconds = job.measure(tasks, [&] {
    if (job.isFirstProcess()) memory.erase(master, tasks.front().counts, pixelsHeldBy(master, view));
  });
  job.say(fmt::format("rate: {:.5g} million pixels/s ({:.3f} ms)", pixels / seconds / 1e6, seconds * 1e3));

  std::vector<Count> counts;
  if (needsCounts) counts = memory.read(master, tasks.front().counts, pixelsHeldBy(master, view));
  int exitCode = 0;
  if (settings.verifies) {
    const std::size_t wrong = job.isFirstProcess() ? countWrongPixels(view, counts) : 0;
    exitCode = job.verdict("pixels that differ from the reference", static_cast<double>(wrong), 0);
  }
  if (saves) {
    drawCounts(picture, view, counts,
               memory.read(master, tasks.front().painters, settings.colorByRank ? view.strips() : 0));
    job.say("wrote " + settings.output);
  }
  return exitCode;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  return samples::Job::main(argc, argv, {/*cpuRanks=*/4, /*slotsPerGpu=*/16, /*thinsOut=*/true},
                            samples::mandelbrot);
}
