#include "core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/axes.h"
#include "core/sizes.h"

namespace vergence {
namespace {

/// Any number of steps from 0 to `most`, each of `bytes`.
struct Steps {
  std::int64_t bytes = 0;
  std::int64_t most = 0;
};

/// A view's bytes are `first` plus any choice of its steps.
struct Footprint {
  std::int64_t first = 0;
  std::int64_t length = 0;  // From the first byte to the last.
  std::array<Steps, 5> steps{};
};

bool is_longer(const Steps& a, const Steps& b) { return a.bytes > b.bytes; }

Footprint footprint_of(const ImageView& view) {
  Footprint footprint{.first = reinterpret_cast<std::intptr_t>(view.data)};
  auto* steps = footprint.steps.data();
  *steps++ = {1, static_cast<std::int64_t>(element_size(view.type)) - 1};
  for (const Axis& axis : axes_of(view)) {
    if (axis.extent == 1) continue;
    *steps++ = {std::abs(axis.stride), axis.extent - 1};
    if (axis.stride < 0) footprint.first += axis.stride * (axis.extent - 1);
  }
  for (const Steps& each : footprint.steps) footprint.length += each.bytes * each.most;
  return footprint;
}

/// Whether some choice of `steps`, longest first, which reach `reach` bytes in all, covers exactly
/// `distance`.
bool can_cover(std::span<const Steps> steps, std::int64_t reach, std::int64_t distance) {
  if (distance < 0 || distance > reach) return false;
  if (reach == 0) return true;
  // Equal strides are one choice, which leaves views of one array a few candidates per axis.
  Steps longest{steps.front().bytes, 0};
  for (; !steps.empty() && steps.front().bytes == longest.bytes; steps = steps.subspan(1)) {
    longest.most += steps.front().most;
  }
  const std::int64_t rest = reach - longest.bytes * longest.most;
  for (std::int64_t count = std::min(longest.most, distance / longest.bytes);
       count >= 0 && distance - count * longest.bytes <= rest; --count) {
    if (can_cover(steps, rest, distance - count * longest.bytes)) return true;
  }
  return false;
}

bool is_empty(const ImageView& view) { return tight_bytes(view.shape, view.type) == 0; }

}  // namespace

bool overlap(const ImageView& a, const ImageView& b) {
  if (a.device != b.device || is_empty(a) || is_empty(b)) return false;
  Footprint up = footprint_of(a);
  Footprint down = footprint_of(b);
  if (up.first + up.length < down.first || down.first + down.length < up.first) return false;
  std::ranges::sort(up.steps, is_longer);
  std::ranges::sort(down.steps, is_longer);
  // They share a byte if stepping up from a's first byte can meet stepping down from b's last.
  std::array<Steps, 10> steps;
  std::merge(up.steps.begin(), up.steps.end(), down.steps.begin(), down.steps.end(), steps.begin(),
             is_longer);
  return can_cover(steps, up.length + down.length, down.first + down.length - up.first);
}

bool overlaps_itself(const ImageView& view) {
  if (is_empty(view)) return false;
  Footprint footprint = footprint_of(view);
  std::ranges::sort(footprint.steps, is_longer);
  std::int64_t inner_length = footprint.length;
  for (const Steps& steps : footprint.steps) {
    inner_length -= steps.bytes * steps.most;
    if (steps.most > 0 && steps.bytes <= inner_length) return true;
  }
  return false;
}

}  // namespace vergence
