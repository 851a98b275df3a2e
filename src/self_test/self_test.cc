#include "vergence/self_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

#include "core/sizes.h"
#include "vergence/clahe.h"
#include "vergence/error.h"
#include "vergence/flip.h"
#include "vergence/integral.h"
#include "vergence/mrf.h"
#include "vergence/mvs.h"
#include "vergence/stereo.h"
#include "vergence/surf.h"
#include "vergence/verify.h"

namespace vergence {
namespace {

using Bytes = std::vector<std::byte>;
using Operation = std::function<void(Context&, Bytes&)>;

template <class T>
std::vector<T> noise(const Shape& shape) {
  std::minstd_rand random(shape.channels);
  std::vector<T> values(shape.width * shape.height * shape.channels);
  for (T& value : values) value = static_cast<T>(random() % 256);
  return values;
}

void append(Context& context, const ImageView& result, Bytes& bytes) {
  const AnyImage host = clone(context, result, {.memory = Memory::host});
  bytes.insert(bytes.end(), host.view().data, host.view().data + tight_bytes(host.shape(), host.type()));
}

void copy_with_columns_reversed(Context& context, Bytes& bytes) {
  const Shape shape{203, 61, 3};
  const auto pixels = noise<std::uint16_t>(shape);
  const AnyImage image = clone(context, view_of(pixels.data(), shape), {.pitched = true});
  ImageView reversed = image.view();
  reversed.data += (shape.width - 1) * reversed.strides.column;
  reversed.strides.column = -reversed.strides.column;
  append(context, clone(context, reversed), bytes);
}

/// Each pixel size and alignment takes its own kernels.
void for_each_picture(Context& context, const std::function<void(ImageView)>& use) {
  for (const std::int64_t width : {320, 203}) {
    for (const std::int64_t channels : {1, 2, 3, 4}) {
      const Shape shape{width, 80, channels};
      use(clone(context, view_of(noise<std::uint8_t>(shape).data(), shape)));
      use(clone(context, view_of(noise<std::uint16_t>(shape).data(), shape)));
      use(clone(context, view_of(noise<float>(shape).data(), shape)));
    }
  }
}

void flip_and_turn(Context& context, Bytes& bytes) {
  for_each_picture(context, [&](ImageView picture) {
    append(context, flip(context, picture), bytes);
    append(context, rotate90(context, picture), bytes);
  });
}

/// The floats are whole, so their sums are exact in any order.
void integrate(Context& context, Bytes& bytes) {
  for_each_picture(context, [&](ImageView picture) { append(context, integral(context, picture), bytes); });
}

void equalise(Context& context, Bytes& bytes) {
  for_each_picture(context, [&](ImageView picture) {
    append(context, clahe(context, picture, {.tiles = {3, 2}}), bytes);
    append(context, clahe(context, picture, {.range = AutoRange{}}), bytes);
  });
}

/// The upper and the lower half of the pair lie at different depths. Each range takes its own kernels.
void match_two_bands(Context& context, StereoPreset preset, Bytes& bytes) {
  const Shape shape{1101, 21, 3};
  const auto left = noise<std::uint8_t>(shape);
  auto right = left;
  const auto middle = right.begin() + shape.width * shape.channels * (shape.height / 2);
  std::rotate(right.begin(), right.begin() + 9 * shape.channels, middle);
  std::rotate(middle, middle + 31 * shape.channels, right.end());
  for (const std::optional<int> limit : {std::optional<int>(), {70}, {200}, {400}, {800}, {1100}}) {
    const StereoResult result = stereo(context, view_of(left.data(), shape), view_of(right.data(), shape),
                                       {.max_disparity = limit, .preset = preset});
    append(context, result.disparity, bytes);
    append(context, result.confidence, bytes);
  }
}

void solve_noise(Context& context, MrfSchedule schedule, Bytes& bytes) {
  const Shape grid{37, 29};
  const auto weights = noise<float>(grid);
  for (const int labels : {2, 20, 300}) {
    const Shape shape{grid.width, grid.height, labels};
    const auto costs = noise<float>(shape);
    const ImageView edges = view_of(weights.data(), grid);
    const MrfResult result = solve_mrf(context, view_of(costs.data(), shape), edges, edges,
                                       {.schedule = schedule, .iterations = 4});
    append(context, result.labels(context), bytes);
    append(context, result.beliefs(context), bytes);
  }
}

void find_features(Context& context, Bytes& bytes) {
  const Shape shape{203, 90, 3};
  const auto pixels = noise<std::uint16_t>(shape);
  const Keypoints found = surf(context, view_of(pixels.data(), shape),
                               {.detect = {.max_keypoints = 40, .threshold = 1, .grid = {2, 2}}});
  for (const auto* values : {&found.xy, &found.angle, &found.covariance, &found.descriptors})
    append(context, *values, bytes);
}

/// Rows of noise, of which the first two values are also a point, meet most of themselves.
void match_and_verify(Context& context, Bytes& bytes) {
  const Shape shape{64, 300};
  const auto values = noise<float>(shape);
  const auto rows_from = [&](std::int64_t first) {
    const ImageView rows = view_of(values.data(), shape).region({0, first, shape.width, 250});
    return KeypointsView{.xy = rows.region({0, 0, 2, 250}), .descriptors = rows};
  };
  const KeypointsView a = rows_from(0);
  const KeypointsView b = rows_from(50);
  const Matches matches = match(context, a, b, {.ratio = std::nullopt});
  append(context, matches.second_distances, bytes);
  append(context, match_stereo(context, a, b).indices, bytes);
  const Verification verified = verify(context, a, b, matches);
  append(context, verified.model, bytes);
  append(context, verified.indices, bytes);
}

/// Three cameras in a row face a wall, and each sees it three pixels further along.
void reconstruct_a_wall(Context& context, Bytes& bytes) {
  const Shape wall{43, 27, 3};
  const auto pixels = noise<std::uint8_t>(wall);
  std::vector<MvsView> views;
  for (const int place : {0, 1, 2}) {
    views.push_back({view_of(pixels.data(), wall).region({3 * place, 0, 37, wall.height}),
                     {{40, 40, 18, 13}, {.translation = {-0.25 * place, 0, 0}}}});
  }
  const MvsResult result = mvs(context, views);
  for (const ViewMaps& maps : result.maps) {
    append(context, maps.depth, bytes);
    append(context, maps.normals, bytes);
  }
  append(context, result.cloud.positions, bytes);
  append(context, result.cloud.normals, bytes);
  append(context, result.cloud.colours, bytes);
  append(context, result.cloud.view_indices, bytes);
}

SelfTestResult compare(Context& context, const std::string& name, const Operation& operation) {
  Bytes expected;
  Bytes actual;
  try {
    Context reference({.threads = 1});
    operation(reference, expected);
    operation(context, actual);
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
  if (actual == expected) return {name, true, fmt::format("{} bytes equal the CPU's", actual.size())};
  const auto first = std::ranges::mismatch(actual, expected).in1 - actual.begin();
  return {name, false,
          fmt::format("byte {} of {} is the first that differs from the CPU's", first, expected.size())};
}

}  // namespace

std::vector<SelfTestResult> self_test(Context& context) {
  const auto stereo_with = [](StereoPreset preset) {
    return [preset](Context& on, Bytes& bytes) { match_two_bands(on, preset, bytes); };
  };
  const auto mrf_with = [](MrfSchedule schedule) {
    return [schedule](Context& on, Bytes& bytes) { solve_noise(on, schedule, bytes); };
  };
  std::vector results{
      compare(context, "copy", copy_with_columns_reversed),
      compare(context, "flip and rotate90", flip_and_turn),
      compare(context, "integral", integrate),
      compare(context, "clahe", equalise),
      compare(context, "solve_mrf, tree-reweighted", mrf_with(MrfSchedule::tree_reweighted)),
      compare(context, "solve_mrf, multiscale", mrf_with(MrfSchedule::multiscale)),
      compare(context, "stereo, fast", stereo_with(StereoPreset::fast)),
      compare(context, "stereo, accurate", stereo_with(StereoPreset::accurate)),
      compare(context, "mvs", reconstruct_a_wall),
      compare(context, "match and verify", match_and_verify),
  };
  if (VERGENCE_WITH_SURF) results.push_back(compare(context, "surf", find_features));
  return results;
}

}  // namespace vergence
