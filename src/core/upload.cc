#include "core/upload.h"

#include <cstring>

#include "core/copy_plan.h"

namespace vergence {

Buffer upload_table(Context& context, const void* table, std::size_t bytes) {
  if (bytes == 0) return context.allocate(0);
  Buffer on_host = context.allocate(bytes, Memory::pinned);
  std::memcpy(on_host.data(), table, bytes);
  if constexpr (VERGENCE_WITH_CUDA) {
    if (context.device().is_cuda()) {
      Buffer on_gpu = context.allocate(bytes);
      queue_gpu_transfer(context, {.source = static_cast<const std::byte*>(on_host.data()),
                                   .destination = static_cast<std::byte*>(on_gpu.data()),
                                   .run_bytes = static_cast<std::int64_t>(bytes)});
      return on_gpu;
    }
  }
  return on_host;
}

}  // namespace vergence
