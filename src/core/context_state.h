// What a Context points to. It includes oneTBB, so only core's own .cc files include it.
#pragma once

#include <oneapi/tbb/task_arena.h>

#include <memory>

#include "core/gpu_stream.h"
#include "core/pool.h"
#include "vergence/context.h"

namespace vergence::detail {

class ContextState {
 public:
  explicit ContextState(const ContextOptions& options);
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  Pool& pool(Memory memory) const;

  const Device device;
  const int threads;
  const int concurrency;
  const decltype(ContextOptions::should_stop) should_stop;
  const decltype(ContextOptions::allocate_result) allocate_result;
  tbb::task_arena arena;              ///< Starts no thread until it is first used.
  std::shared_ptr<GpuStream> stream;  ///< Null on the CPU.

 private:
  // On the CPU these are one pool.
  std::shared_ptr<Pool> device_pool_;
  std::shared_ptr<Pool> host_pool_;
  std::shared_ptr<Pool> pinned_pool_;
};

}  // namespace vergence::detail
