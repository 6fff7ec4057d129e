#include "control_loop/loops.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <dcgn/buffer.hpp>

#include "common/cuda_check.hpp"
#include "common/host.hpp"

namespace control {
namespace {

using dcgn::Transfer;
using samples::check;

struct Buffers {
  Buffers(const dcgn::Gpu& gpu, Placements placements, const Scenario& scenario)
      : matrix(gpu, scenario.matrix.size(), Transfer::dma),
        state(gpu, stateCount, Transfer::dma),
        inputs(gpu, inputWords, placements.inputs),
        outputs(gpu, outputWords, placements.outputs),
        gaveUp(gpu, 1, Transfer::hpin) {
    std::copy(scenario.matrix.begin(), scenario.matrix.end(), matrix.host());
    matrix.publish();
  }

  Filter filter() const {
    return {matrix.device(), state.device(), inputs.device(), outputs.device(), gaveUp.device()};
  }

  dcgn::Buffer<Value> matrix, state;
  dcgn::Buffer<Word> inputs, outputs;
  dcgn::Buffer<int> gaveUp;
};

/// Volatile, so that each word is one store.
void writeFrame(volatile Word* frame, int sample, const Inputs& inputs) {
  for (int i = 0; i < inputWords; ++i) frame[i] = pack(inputs.data(), inputCount, i, sample);
}

/// Takes words from `next` on for as long as they have arrived, and returns the first that has not.
int readFrame(const volatile Word* frame, int sample, int next, Outputs& outputs) {
  for (; next < outputWords; ++next) {
    const Word word = frame[next];
    if (!belongsTo(word, sample)) break;
    unpack(word, outputs.data(), outputCount, next);
  }
  return next;
}

Outputs awaitOutputs(const Buffers& buffers, int sample) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(patienceSeconds);
  Outputs outputs{};
  for (int next = 0; (next = readFrame(buffers.outputs.fetch(), sample, next, outputs)) < outputWords;) {
    if (Clock::now() < deadline) continue;
    samples::fail(fmt::format("waited {} s for word {} of sample {}'s outputs in {} memory{}",
                              patienceSeconds, next, sample, dcgn::nameOf(buffers.outputs.placement()),
                              *buffers.gaveUp.fetch() != 0 ? "; the kernel gave up waiting for inputs" : ""));
  }
  return outputs;
}

}  // namespace

Placements placementsFor(const dcgn::Gpu& gpu, Transfer method) {
  if (method != Transfer::automatic) return {method, method};
  return {gpu.missingFor(Transfer::dmap).empty() ? Transfer::dmap : Transfer::hpin, Transfer::hpin};
}

Record runPersistent(dcgn::Runtime& runtime, Placements placements, const Scenario& scenario,
                     Clock::duration period) {
  dcgn::Gpu& gpu = runtime.gpus().front();
  const Buffers buffers(gpu, placements, scenario);
  launchPersistent(gpu, buffers.filter(), static_cast<int>(scenario.inputs.size()));
  const Record record = runSensor(scenario, period, [&](int sample, const Inputs& inputs) {
    writeFrame(buffers.inputs.host(), sample, inputs);
    buffers.inputs.publish();
    return awaitOutputs(buffers, sample);
  });
  runtime.wait();
  return record;
}

// The three steps go on one stream with one wait, where publish and fetch would each add their own.
Record runBaseline(dcgn::Runtime& runtime, const Scenario& scenario, Clock::duration period) {
  const dcgn::Gpu& gpu = runtime.gpus().front();
  const Buffers buffers(gpu, {Transfer::dma, Transfer::dma}, scenario);
  const Filter filter = buffers.filter();
  cudaStream_t stream = gpu.stream();
  return runSensor(scenario, period, [&](int sample, const Inputs& inputs) {
    if (sample == 0) check(cudaSetDevice(gpu.device()), "selecting the GPU");
    writeFrame(buffers.inputs.host(), sample, inputs);
    check(cudaMemcpyAsync(buffers.inputs.device(), buffers.inputs.host(), inputWords * sizeof(Word),
                          cudaMemcpyHostToDevice, stream),
          "copying the inputs");
    launchOnce(stream, filter, sample);
    check(cudaGetLastError(), "launching the filter");
    check(cudaMemcpyAsync(buffers.outputs.host(), buffers.outputs.device(), outputWords * sizeof(Word),
                          cudaMemcpyDeviceToHost, stream),
          "copying the outputs");
    check(cudaStreamSynchronize(stream), "running the filter");  // the kernel limits its own wait
    Outputs outputs{};
    if (readFrame(buffers.outputs.host(), sample, 0, outputs) < outputWords)
      samples::fail(fmt::format("the baseline's kernel did not answer sample {}", sample));
    return outputs;
  });
}

}  // namespace control
