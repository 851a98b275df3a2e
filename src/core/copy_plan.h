// A copy between two layouts, reduced to the fewest loops around the longest contiguous run.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "vergence/context.h"
#include "vergence/image_view.h"

namespace vergence {

struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t source_stride = 0;
  std::int64_t destination_stride = 0;
};

struct CopyPlan {
  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::int64_t run_bytes = 0;
  int axis_count = 0;
  std::array<CopyAxis, 4> axes{};  ///< By rising destination stride. Those past `axis_count` have extent 1.
};

/// For views of one shape and type, with at least one element.
CopyPlan plan_copy(const ImageView& source, const MutableImageView& destination);

/// Whether the GPU's copy engines do it well: one run, or long rows a pitch apart.
bool is_transfer(const CopyPlan& plan);

void copy_on_host(const Context& context, const CopyPlan& plan);
void queue_copy_on_gpu(const Context& context, const CopyPlan& plan);
/// For a plan that `is_transfer`, with either end on the host or the GPU.
void queue_gpu_transfer(const Context& context, const CopyPlan& plan);

}  // namespace vergence
