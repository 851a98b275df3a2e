// SURF's checks, and the order of its stages.
#include "vergence/surf.h"

#include <fmt/core.h>

#include <utility>

#include "core/with_backend.h"
#include "features/surf_stages.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using namespace surf_stages;

template <class Stage>
void run(Context& context, const Stage& stage) {
  with_backend<Backend>(context, [&](auto on) { on.run(context, stage); });
}

template <class T>
void check_between(std::string_view name, T value, std::type_identity_t<T> least,
                   std::type_identity_t<T> most) {
  if (value >= least && value <= most) return;
  throw InvalidArgument(fmt::format("surf: {} is {}, but must be from {} to {}", name, value, least, most));
}

int last_lobe_of(const DetectOptions& options) { return 2 * options.intervals + 1; }

void check_filters(const DetectOptions& options) {
  check_between("intervals", options.intervals, 3, widest_lobe / 2);
  const int last_size = 3 * last_lobe_of(options);
  if (options.first_size % 6 != 3 || options.first_size > last_size - 12) {
    throw InvalidArgument(fmt::format(
        "surf: first_size is {}, but must be 3, 9 or so on in steps of 6, and with {} intervals at most {}",
        options.first_size, options.intervals, last_size - 12));
  }
  check_between("octaves", options.octaves, 1, most_octaves);
  check_between("step", options.step, 1, 16);
  const int widest = last_size * options.step << (options.octaves - 1);
  if (widest > widest_filter) {
    throw InvalidArgument(
        fmt::format("surf: octaves is {} and step is {}, which makes the largest filter {} pixels wide, but "
                    "it may be at most {}",
                    options.octaves, options.step, widest, widest_filter));
  }
}

void check_options(const DetectOptions& options) {
  check_between("max_keypoints", options.max_keypoints, 0, features::most_rows);
  check_between("threshold", options.threshold, 0, 1e9F);
  check_filters(options);
  check_between("edge_weight", options.edge_weight, 0, 10);
  check_between("the grid's columns", options.grid.columns, 1, most_cells_across);
  check_between("the grid's rows", options.grid.rows, 1, most_cells_across);
  check_between("noise", options.noise.value_or(1), 1e-30F, 1e30F);
}

void check_options(Orientation orientation) {
  if (orientation <= Orientation::upright) return;
  throw InvalidArgument(fmt::format("surf: orientation is {}, but must be full, fast or upright",
                                    std::to_underlying(orientation)));
}

void check_options(const DescribeOptions& options) {
  if (options.length == 64 || options.length == 128) return;
  throw InvalidArgument(
      fmt::format("surf: the descriptor's length is {}, but must be 64 or 128", options.length));
}

void check_mask(const std::optional<ImageView>& mask, const Shape& image) {
  if (!mask) return;
  if (mask->type != ElementType::u8) {
    throw InvalidType(fmt::format("surf: the mask is {}, but must be u8", to_string(mask->type)));
  }
  if (const Shape expected{image.width, image.height}; mask->shape != expected) {
    throw InvalidArgument(
        fmt::format("surf: the mask is {}, but must be {}, as the image is, with one channel",
                    to_string(mask->shape), to_string(expected)));
  }
}

Plane<const std::uint32_t> sums_of(const Context& context, const SurfTable& table) {
  if (table.sums().device() == context.device()) return plane_of(table.sums());
  throw InvalidArgument(fmt::format("surf: the table is on {}, but the context is on {}",
                                    to_string(table.sums().device()), to_string(context.device())));
}

template <class T>
Image<T> result_rows(Context& context, std::int64_t width, std::int64_t rows) {
  return {context, {width, rows}, {Memory::result}};
}

/// Of each column of samples in each column of cells, and likewise of the rows.
CellWeights cell_weights(const DescribeOptions& options) {
  constexpr float samples_between_cells = 3.5F;
  constexpr float outer_cell_weight = 0.7F;
  CellWeights weights{};
  for (int cell = 0; cell < cells_across; ++cell) {
    for (int sample = 0; sample < patch_side; ++sample) {
      const float away = (sample - (patch_side - 1) / 2.0F) / samples_between_cells - (cell - 1.5F);
      const float bell = std::max(1 - away * away, 0.0F);
      const bool is_outer = cell == 0 || cell == cells_across - 1;
      const float plain = sample * cells_across / patch_side == cell ? 1 : 0;
      weights[cell][sample] = options.weighted ? bell * bell * (is_outer ? outer_cell_weight : 1) : plain;
    }
  }
  return weights;
}

/// Checks the keypoints, and has `stage` fill `width` values for each.
KeypointValues for_given_keypoints(Context& context, const SurfTable& table, const KeypointsView& keypoints,
                                   Describe stage, int width) {
  const bool describes = width > 1;
  const std::int64_t rows = keypoints.xy.shape.height;
  const auto column = [&](const ImageView& values, int wide, std::string_view name) {
    return features::checked_rows(context, values, ElementType::f32, wide, rows,
                                  fmt::format("surf: the keypoints' {}", name));
  };
  stage.sums = sums_of(context, table);
  const auto given = features::RowsInUse::of(context, keypoints.row_count, rows, "surf: the keypoints");
  KeypointValues result{result_rows<float>(context, width, rows), {}};
  if (rows == 0) return result;
  const InputRows xy = column(keypoints.xy, 2, "xy");
  const InputRows size = column(keypoints.size, 1, "size");
  std::optional<InputRows> angle;
  if (describes && keypoints.angle.shape != Shape{}) angle = column(keypoints.angle, 1, "angle");
  stage.keypoints = {xy.plane<float>(), size.plane<float>(),
                     angle ? angle->plane<float>() : Plane<const float>{}, given};
  result.row_count = RowCount(context);
  run(context, Admit{stage.keypoints, table.queued_facts(), result.row_count.queued()});
  stage.keypoints.rows.tally = result.row_count.queued();
  if (describes) {
    stage.descriptors = plane_of(result.values);
  } else {
    stage.angles = result.values.data();
  }
  run(context, stage);
  return result;
}

}  // namespace

void check_surf(const SurfOptions& options) {
  check_options(options.detect);
  check_options(options.orientation);
  check_options(options.describe);
  if (options.range) clahe_stages::plan_clahe("surf", ElementType::f32, {1, 1}, {.range = *options.range});
}

Keypoints detect_keypoints(Context& context, const SurfTable& table, const DetectOptions& options) {
  check_options(options);
  const Plane<const std::uint32_t> sums = sums_of(context, table);
  check_mask(options.mask, {sums.width - 1, sums.height - 1});
  std::optional<InputRows> mask;
  if (options.mask) mask.emplace(context, *options.mask, "surf: the mask");
  const int rows = options.max_keypoints;
  Keypoints keypoints{result_rows<float>(context, 2, rows),
                      result_rows<float>(context, 1, rows),
                      result_rows<float>(context, 1, rows),
                      result_rows<float>(context, 1, rows),
                      result_rows<float>(context, 4, rows),
                      result_rows<std::int32_t>(context, 1, rows),
                      result_rows<std::int32_t>(context, 1, rows),
                      {},
                      RowCount(context)};
  Detect stage{.sums = sums,
               .counts_per_level = table.counts_per_level(),
               .image = table.queued_facts(),
               .mask = mask ? mask->plane<std::uint8_t>() : Plane<const std::uint8_t>{},
               .octaves = options.octaves,
               .least_lobe = options.first_size / 3,
               .last_lobe = last_lobe_of(options),
               .step = options.step,
               .threshold = options.threshold,
               .edge_weight = options.edge_weight,
               .noise = options.noise.value_or(0),
               .grid = options.grid,
               .candidates = nullptr,
               .out = {keypoints.xy.data(), keypoints.size.data(), keypoints.angle.data(),
                       keypoints.response.data(), keypoints.covariance.data(), keypoints.octave.data(),
                       keypoints.sign.data(), rows, keypoints.row_count.queued()}};
  const Buffer candidates = context.allocate(stage.most_candidates() * sizeof(Candidate));
  stage.candidates = static_cast<Candidate*>(candidates.data());
  run(context, stage);
  return keypoints;
}

KeypointValues orient_keypoints(Context& context, const SurfTable& table, const KeypointsView& keypoints,
                                Orientation orientation) {
  check_options(orientation);
  Describe stage{};
  stage.orientation = orientation;
  return for_given_keypoints(context, table, keypoints, stage, 1);
}

KeypointValues describe_keypoints(Context& context, const SurfTable& table, const KeypointsView& keypoints,
                                  const DescribeOptions& options) {
  check_options(options);
  Describe stage{};
  stage.orientation = Orientation::upright;
  stage.weights = cell_weights(options);
  return for_given_keypoints(context, table, keypoints, stage, options.length);
}

Keypoints surf(Context& context, ImageView image, const SurfOptions& options) {
  check_surf(options);
  check_mask(options.detect.mask, image.shape);
  const SurfTable table(context, image, options.range);
  Keypoints keypoints = detect_keypoints(context, table, options.detect);
  const int rows = options.detect.max_keypoints;
  keypoints.descriptors = result_rows<float>(context, options.describe.length, rows);
  if (rows == 0) return keypoints;
  run(context, Describe{.sums = plane_of(table.sums()),
                        .keypoints = {plane_of(keypoints.xy),
                                      plane_of(keypoints.size),
                                      {},
                                      {keypoints.row_count.queued(), rows}},
                        .orientation = options.orientation,
                        .angles = keypoints.angle.data(),
                        .descriptors = plane_of(keypoints.descriptors),
                        .weights = cell_weights(options.describe)});
  return keypoints;
}

}  // namespace vergence
