// Orients and describes on the CPU: threads over keypoints, and vectors within each.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/surf_describe_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/parallel_for.h"
#include "features/surf_patch_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

struct Vectors {
  template <class Body>
  VG_INLINE void for_each_vector(const Body& body) const {
    for (int first = 0; first < patch_lanes; first += Floats::size) body(first);
  }

  template <class Body>
  VG_INLINE void for_each(int count, const Body& body) const {
    for (int index = 0; index < count; ++index) body(index);
  }

  void synchronise() const {}
};

template <int Length>
void describe_rows(const sf::Describe& stage, std::span<const int> rows) {
  Patch<Vectors>::Scratch scratch;
  for (const int row : rows) Patch<Vectors>::run<Length>(stage, {}, scratch, row);
}

void describe_any_rows(const sf::Describe& stage, std::span<const int> rows) {
  const int length = stage.descriptors.width;
  (length == 0 ? describe_rows<0> : length == 64 ? describe_rows<64> : describe_rows<128>)(stage, rows);
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(describe_any_rows);

namespace {

/// Band by band and from left to right, so that a keypoint finds the table in the cache.
std::vector<int> rows_by_place(const surf_stages::GivenKeypoints& keypoints) {
  std::vector<std::uint64_t> keys(keypoints.rows.count());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const auto whole = [&](int axis) {
      return static_cast<std::uint64_t>(std::clamp(keypoints.xy.row(row)[axis], 0.0F, 65535.0F));
    };
    keys[row] = (whole(1) / 64 << 48) + (whole(0) << 32) + row;
  }
  std::ranges::sort(keys);
  std::vector<int> rows(keypoints.rows.capacity);
  std::ranges::iota(rows, 0);
  std::ranges::transform(keys, rows.begin(), [](std::uint64_t key) { return static_cast<int>(key); });
  return rows;
}

}  // namespace

template <>
void surf_stages::Cpu::run(const Context& context, const Describe& stage) {
  constexpr int rows_per_task = 64;
  const std::vector<int> rows = rows_by_place(stage.keypoints);
  const auto describe = [&](std::int64_t begin, std::int64_t end) {
    HWY_DYNAMIC_DISPATCH(describe_any_rows)(stage, std::span(rows).subspan(begin, end - begin));
  };
  parallel_for(context, std::ssize(rows), describe, rows_per_task);
}

}  // namespace vergence
#endif
