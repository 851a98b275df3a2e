#include "stereo/workspace.h"

#include <algorithm>

#include "stereo/backend.h"

namespace vergence::stereo_stages {

template <class T>
T* Workspace::allocate(std::int64_t count) {
  const std::int64_t bytes = count * static_cast<std::int64_t>(sizeof(T));
  bytes_ += bytes;
  if (pool_ == nullptr) return nullptr;
  return static_cast<T*>(buffers_.emplace_back(pool_->allocate(bytes)).data());
}

template <class T>
Plane<T> Workspace::plane(int width, int height) {
  // Stores reach one vector past a row's end, and the rest of the slack is only read, so rows share it.
  constexpr int alignment = 64;
  const std::int64_t stride = (width + plane_slack + alignment - 1) / alignment * alignment;
  T* block = allocate<T>(plane_slack + stride * height);
  return {block == nullptr ? nullptr : block + plane_slack, width, height, stride};
}

Workspace::Workspace(const Context& context, Context* pool, const Job& job) : pool_(pool) {
  const auto cells = [](int pixels, int shift) { return (pixels + shift) >> shift; };
  const auto bytes = [&](int shift) {
    return plane<std::uint8_t>(cells(job.width, shift), cells(job.height, shift));
  };
  const auto shorts = [&](int shift) {
    return plane<std::int16_t>(cells(job.width, shift), cells(job.height, shift));
  };
  const auto triple = [&](int shift) { return Colours{bytes(shift), bytes(shift), bytes(shift)}; };

  const int finest = job.refine ? 0 : 1;

  gains = allocate<Gain>(2);
  luma = shorts(0);
  blurred = shorts(0);
  for (View& view : views) {
    view.features = {triple(0), bytes(0), bytes(0), bytes(0), bytes(0)};
    for (int shift = 0; shift < 2; ++shift) {
      view.grids[shift] = {triple(shift), {shift < finest ? Shorts{} : shorts(shift), {}, shift}};
    }
  }
  views[0].grids[finest].map.margin = bytes(finest);  // Only the result's own solve needs one.
  filled = {shorts(finest), bytes(finest), finest};
  smoothed = shorts(finest);

  const int stride =
      with_backend<Backend>(context, [&](auto backend) { return backend.cell_bytes(job.labels); });
  auto* costs =
      allocate<std::uint8_t>(std::int64_t{stride} * cells(job.width, finest) * cells(job.height, finest));
  std::int64_t scratch_bytes = 0;
  for (int shift = finest; shift < 2; ++shift) {
    const int width = cells(job.width, shift);
    const int height = cells(job.height, shift);
    const Volume volume{costs, width, height, job.labels, stride};
    grids[shift] = {volume, plane<std::int16_t>(width + 1, height + 1),
                    plane<std::int16_t>(width + 1, height + 1), plane<std::int16_t>(job.width, height),
                    shift == 0 ? shorts(0) : Shorts{}};
    scratch_bytes = std::max(scratch_bytes, with_backend<Backend>(context, [&](auto backend) {
                               return backend.sweep_scratch_bytes(context, volume);
                             }));
  }
  sweep_scratch = allocate<std::uint8_t>(scratch_bytes);
}

}  // namespace vergence::stereo_stages
