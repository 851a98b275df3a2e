// Prints a digest of each of a few results, so that builds for different processors can be compared.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "imgproc/pictures.h"
#include "mrf/problems.h"
#include "mvs/reconstruction.h"
#include "stereo/results.h"
#include "vergence/clahe.h"
#include "vergence/integral.h"
#include "vergence/surf.h"
#include "vergence/verify.h"

namespace vergence::test {
namespace {

/// FNV-1a, which unlike std::hash is the same everywhere.
template <class T>
std::uint64_t digest(const std::vector<T>& values) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const std::byte byte : std::as_bytes(std::span(values))) {
    hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001B3;
  }
  return hash;
}

void print_image_operations(Context& context, ElementType type, std::int64_t channels) {
  std::mt19937 random(channels);
  const Picture picture = noise(type, {203, 61, channels}, random);
  const auto digest_of = [&](const AnyImage& result) { return digest(Picture(context, result).bytes); };
  fmt::print("clahe and integral, {} x {}: {:x} {:x} {:x}\n", to_string(type), channels,
             digest_of(clahe(context, picture.view())),
             digest_of(clahe(context, picture.view(), {.range = AutoRange{}, .bins = 1000})),
             digest_of(integral(context, picture.view(), {.squared = true})));
}

void print_stereo(Context& context, const StereoScene& scene, StereoOptions options) {
  for (const StereoPreset preset : presets) {
    options.preset = preset;
    const Maps maps(context, scene, options);
    fmt::print("stereo {}, {}: {:x} {:x}\n", to_string(scene.shape), name_of(preset), digest(maps.disparity),
               digest(maps.confidence));
  }
}

void print_mrf(Context& context, const MrfProblem& problem) {
  for (const MrfOptions& options : varied_options()) {
    const MrfSolution solution = solve(context, problem, options);
    fmt::print("mrf {}: {:x} {:x} {:a}\n", describe(problem, options), digest(solution.labels),
               digest(solution.beliefs), solution.energy);
  }
}

void print_features(Context& context) {
  std::mt19937 random(1);
  const Picture picture = noise(ElementType::u16, {150, 100, 3}, random);
  const SurfOptions options{{.max_keypoints = 200, .threshold = 0}};
  const Keypoints a = surf(context, picture.view(), options);
  const Keypoints b = surf(context, picture.view().region({5, 3, 140, 90}), options);
  const Matches matches = match(context, a, b);
  const auto digest_of = [&](const AnyImage& result) { return digest(Picture(context, result).bytes); };
  fmt::print("surf, match and verify: {:x} {:x} {:x} {:x}\n", digest_of(a.covariance),
             digest_of(a.descriptors), digest_of(matches.second_distances),
             digest_of(verify(context, a, b, matches).model));
}

void print_mvs(Context& context) {
  const RenderedScene scene = small_scene(SceneKind::blank_walls);
  std::vector<MvsView> views = views_of(scene);
  // The last bits of a sine differ between processors.
  const auto round_off = [](double& value) { value = std::round(value * 0x1p24) / 0x1p24; };
  for (MvsView& view : views) {
    std::ranges::for_each(view.camera.pose.rotation, round_off);
    std::ranges::for_each(view.camera.pose.translation, round_off);
  }
  for (const MvsPreset preset : mvs_presets) {
    const Reconstruction result(context, views, {.patch_match = {.preset = preset}});
    fmt::print("mvs, {}: {:x} {:x} {:x} {:x}\n", name_of(preset), digest(result.maps[1].depth),
               digest(result.maps[1].normals), digest(result.cloud.positions), digest(result.cloud.normals));
  }
}

}  // namespace
}  // namespace vergence::test

int main() {
  using namespace vergence::test;
  vergence::Context context;
  using enum vergence::ElementType;
  for (const auto type : {u8, u16, f32}) {
    for (const int channels : {1, 3}) print_image_operations(context, type, channels);
  }
  print_stereo(context, street({321, 97, 3}, 48), {});
  print_stereo(context, street({131, 53}, 20), {.max_disparity = 21, .min_disparity = -5});
  print_stereo(context, street({513, 19, 4}, 170), {.max_disparity = 257});
  for (const int labels : {3, 22, 100}) print_mrf(context, random_problem(19, 11, labels));
  if (VERGENCE_WITH_SURF) print_features(context);
  print_mvs(context);
}
