// Times a call the same way in every benchmark. Register with ->UseManualTime().
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <chrono>
#include <optional>

#include "vergence/context.h"
#include "vergence/error.h"

#if VERGENCE_WITH_CUDA
#include "core/cuda_check.h"
#include "core/cuda_event.h"
#endif

namespace vergence::bench {

/// A context, or nothing and a skipped benchmark where the device cannot be had.
inline std::optional<Context> open_context(benchmark::State& state, const ContextOptions& options) {
  try {
    return Context(options);
  } catch (const DeviceError& error) {
    state.SkipWithError(error.what());
    return std::nullopt;
  }
}

/// Seconds that `call` takes: between two events on a GPU's stream, and by the clock on the CPU.
template <class Call>
double seconds_of([[maybe_unused]] Context& context, const Call& call) {
#if VERGENCE_WITH_CUDA
  if (context.device().is_cuda()) {
    // An event's first use is slow. They are never destroyed, because CUDA has shut down by then.
    static const auto* events =
        new std::array{make_cuda_event(cudaEventDefault), make_cuda_event(cudaEventDefault)};
    const auto& [start, stop] = *events;
    cuda_check(cudaEventRecord(start.get(), context.stream()), "starting a timer");
    call();
    cuda_check(cudaEventRecord(stop.get(), context.stream()), "stopping a timer");
    context.synchronize();
    float milliseconds = 0;
    cuda_check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading a timer");
    return milliseconds / 1e3;
  }
#endif
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Runs the benchmark's loop on `call`, after one call that warms the pool.
template <class Call>
void time_calls(benchmark::State& state, Context& context, const Call& call) {
  call();
  context.synchronize();
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds_of(context, call));
}

/// The same in turns with a peer's call, whose time and ratio become counters.
template <class Ours, class Theirs>
void time_beside_peer(benchmark::State& state, Context& context, const Ours& ours, const Theirs& theirs) {
  theirs();
  ours();
  double their_seconds = 0;
  double our_seconds = 0;
  for ([[maybe_unused]] auto iteration : state) {
    their_seconds += seconds_of(context, theirs);
    const double seconds = seconds_of(context, ours);
    our_seconds += seconds;
    state.SetIterationTime(seconds);
  }
  state.counters["peer_ms"] = {1000 * their_seconds, benchmark::Counter::kAvgIterations};
  state.counters["speedup"] = their_seconds / our_seconds;
  state.counters["threads"] = context.threads();
}

}  // namespace vergence::bench
