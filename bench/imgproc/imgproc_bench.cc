// Flips, integrals and CLAHE on data that is on the device, into preallocated outputs. Each time is a median,
// beside that of a plain copy of the output and of NPP, in microseconds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "npp_peers.h"
#include "support/timing.h"
#include "vergence/clahe.h"
#include "vergence/integral.h"

namespace vergence::bench {
namespace {

using enum ElementType;

enum class Operation : std::uint8_t {
  flip,
  flip_vertical,
  flip_in_place,
  transpose,
  rotate,
  integral,
  clahe,
  clahe_auto
};
constexpr std::array operation_names{"flip",   "flip_vertical", "flip_in_place", "transpose",
                                     "rotate", "integral",      "clahe",         "clahe_auto"};

/// A scene is smooth, with fine noise. A region is one at an odd place in a larger image.
enum class Content : std::uint8_t { scene, region, constant, noise };
constexpr std::array content_names{"scene", "region", "constant", "noise"};

struct Case {
  Device device;
  Operation operation;
  ElementType type;
  Shape shape;
  Content content;
};

/// The image repeats every few hundred rows, which spares the host most of the work.
void fill(Context& context, const MutableImageView& image, Content content) {
  Shape shape = image.shape;
  shape.height = std::min<std::int64_t>(shape.height, 480);
  shape.batch = 1;
  AnyImage on_host(context, image.type, shape, {Memory::host});
  std::byte* element = on_host.view().data;
  std::uint32_t random = 1;
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t i = 0; i < shape.width * shape.channels; ++i, element += element_size(image.type)) {
      const float noise = static_cast<float>((random = random * 1664525 + 1013904223) >> 8) / (1 << 24);
      const float x = static_cast<float>(i) / static_cast<float>(shape.channels);
      float value = content == Content::noise ? noise : 0.5F;
      if (content <= Content::region)
        value += 0.4F * std::sin(x / 90 + y / 200.0F) * std::cos(y / 70.0F) + 0.08F * noise;
      if (image.type == u8)
        *reinterpret_cast<std::uint8_t*>(element) = static_cast<std::uint8_t>(value * 256);
      if (image.type == u16)
        *reinterpret_cast<std::uint16_t*>(element) = static_cast<std::uint16_t>(value * 65536);
      if (image.type == f32) *reinterpret_cast<float*>(element) = value;
      if (image.type == f64) *reinterpret_cast<double*>(element) = value;
    }
  }
  const AnyImage rows = clone(context, on_host);
  ImageView repeated = rows.view();
  repeated.shape.batch = image.shape.batch;
  repeated.strides.batch = 0;
  for (std::int64_t y = 0; y < image.shape.height; y += shape.height) {
    const std::int64_t height = std::min(shape.height, image.shape.height - y);
    copy(context, repeated.region({0, 0, shape.width, height}), image.region({0, y, shape.width, height}));
  }
}

/// Each call's median. They take turns, in short runs that warm the cache, because a shared host's speed
/// drifts.
std::vector<double> median_seconds(Context& context, const std::vector<Call>& calls) {
  constexpr double budget = 0.04;
  std::vector<std::vector<double>> times(calls.size());
  for (double spent = 0; times[0].size() < 10 || spent < budget;) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      seconds_of(context, calls[i]);
      for (int run = 0; run < 5; ++run) spent += times[i].emplace_back(seconds_of(context, calls[i]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

/// Ours, and NPP's.
std::pair<Call, Call> calls_for(Context& context, Operation operation, ImageView image,
                                MutableImageView out) {
  const auto flipping = [&](ImageView from, FlipAxis axis) {
    return [=, &context] { flip(context, from, out, {axis}); };
  };
  switch (operation) {
    case Operation::flip:
      return {flipping(image, FlipAxis::horizontal), npp_flip(context, image, out, FlipAxis::horizontal)};
    case Operation::flip_vertical:
      return {flipping(image, FlipAxis::vertical), npp_flip(context, image, out, FlipAxis::vertical)};
    case Operation::flip_in_place:
      return {flipping(out, FlipAxis::horizontal), {}};
    case Operation::transpose:
      return {[=, &context] { transpose(context, image, out); }, npp_transpose(context, image, out)};
    case Operation::rotate:
      return {[=, &context] { rotate90(context, image, out); }, {}};
    case Operation::integral:
      return {[=, &context] { integral(context, image, out); }, npp_integral(context, image, out)};
    case Operation::clahe:
      return {[=, &context] { clahe(context, image, out); }, {}};
    default:
      return {[=, &context] { clahe(context, image, out, {.range = AutoRange{}}); }, {}};
  }
}

void run_case(benchmark::State& state, const Case& test) {
  auto context = open_context(state, {.device = test.device});
  if (!context) return;
  Shape result = test.shape;
  ElementType type = test.type;
  if (test.operation == Operation::transpose || test.operation == Operation::rotate)
    std::swap(result.width, result.height);
  if (test.operation == Operation::integral) {
    result = {result.width + 1, result.height + 1, result.channels, result.batch};
    type = test.type == u8 ? u32 : test.type == u16 ? i64 : f64;
  }
  std::vector<AnyImage> owners;
  const auto place = [&](ElementType of, const Shape& shape, std::int64_t x) {
    const std::int64_t margin = test.content == Content::region ? 16 : 0;
    owners.emplace_back(*context, of, Shape{shape.width + margin, shape.height, shape.channels, shape.batch});
    return owners.back().view().region({std::min(x, margin), 0, shape.width, shape.height});
  };
  const MutableImageView image = place(test.type, test.shape, 3);
  const MutableImageView out = place(type, result, 5);
  fill(*context, image, test.content);

  const auto [ours, peer] = calls_for(*context, test.operation, image, out);
  const AnyImage from(*context, type, result);
  AnyImage to(*context, type, result);
  std::vector<Call> calls{ours, [&] { copy(*context, from, to); }};
  if (peer) calls.push_back(peer);
  for ([[maybe_unused]] auto iteration : state) {
    const std::vector<double> seconds = median_seconds(*context, calls);
    state.SetIterationTime(seconds[0]);
    state.counters["copy"] = 1e6 * seconds[1];
    if (peer) state.counters["npp"] = 1e6 * seconds[2];
  }
}

void add(Operation operation, ElementType type, const Shape& shape, Content content = Content::scene) {
  for (const Device device : {Device::cuda(), Device::cpu()}) {
    const std::string name =
        fmt::format("{}/{}/{}x{}/{}x{}x{}/{}", device.is_cuda() ? "cuda" : "cpu",
                    operation_names.at(static_cast<int>(operation)), to_string(type), shape.channels,
                    shape.batch, shape.width, shape.height, content_names.at(static_cast<int>(content)));
    benchmark::RegisterBenchmark(name.c_str(), run_case, Case{device, operation, type, shape, content})
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMicrosecond);
  }
}

void add_sizes(Operation operation, ElementType type, std::int64_t channels) {
  for (const auto& [width, height] :
       {std::pair{640, 480}, {1920, 1080}, {3840, 2160}, {3839, 2161}, {8192, 8192}, {8191, 8191}}) {
    add(operation, type, {width, height, channels});
  }
  add(operation, type, {8192, 8192, channels}, Content::region);
  add(operation, type, {512, 512, channels, 64});
}

const bool registered = [] {
  using enum Operation;
  for (const Operation operation : {flip, transpose, rotate, flip_vertical, flip_in_place}) {
    for (const auto& [type, channels] : {std::pair{u8, 1}, {u8, 3}, {f32, 1}})
      add_sizes(operation, type, channels);
    if (operation == flip_vertical || operation == flip_in_place) continue;
    for (const auto& [type, channels] :
         {std::pair{u16, 1}, {u16, 3}, {u16, 4}, {f32, 3}, {f32, 4}, {f64, 3}, {f64, 4}}) {
      for (const int side : {8192, 8191}) add(operation, type, {side, side, channels});
    }
  }
  for (const auto& [type, channels] : {std::pair{u8, 1}, {u8, 3}, {u16, 1}, {f32, 1}}) {
    add_sizes(integral, type, channels);
    add_sizes(clahe, type, channels);
  }
  add_sizes(clahe_auto, u16, 1);
  for (const ElementType type : {u8, u16}) {
    for (const auto& [width, height] : {std::pair{1920, 1080}, {3840, 2160}, {8192, 8192}}) {
      for (const Content content : {Content::constant, Content::noise})
        add(clahe, type, {width, height}, content);
    }
  }
  return true;
}();

}  // namespace
}  // namespace vergence::bench
