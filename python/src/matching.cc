#include <array>

#include "bindings.h"
#include "rows.h"
#include "vergence/match.h"
#include "vergence/preview.h"
#include "vergence/verify.h"

namespace vergence::python {
namespace {

using enum ElementType;

nb::tuple run_matcher(Call& call, const KeypointsView& first, FunctionRef<Matches(Context&)> matcher) {
  constexpr std::array match_fields{fields::indices, Field{"distances", f32}, Field{"second_indices", i32},
                                    Field{"second_distances", f32}};
  RowOutputs outputs(call, first.descriptors.shape.height, match_fields);
  call.run([&](Context& context) {
    Matches found = matcher(context);
    outputs.deliver(context, found.row_count,
                    {&found.indices, &found.distances, &found.second_indices, &found.second_distances});
  });
  return outputs.finish();
}

nb::tuple match_anywhere(nb::handle a, nb::handle b, nb::handle ratio, nb::handle cross_check,
                         nb::handle device) {
  Call call("match", device);
  const auto side = [&](std::string_view name, nb::handle value) {
    RowInputs given(call, name, value);
    return KeypointsView{.descriptors = given.required(fields::descriptors()), .row_count = given.count()};
  };
  const KeypointsView first = side("a", a);
  const KeypointsView second = side("b", b);
  const MatchOptions options{.ratio = to_optional(call.argument("ratio", ratio), to_float),
                             .cross_check = to_bool(call.argument("cross_check", cross_check))};
  return run_matcher(call, first, [&](Context& context) { return match(context, first, second, options); });
}

nb::tuple match_along_rows(nb::handle left, nb::handle right, nb::handle max_disparity,
                           nb::handle min_disparity, nb::handle row_tolerance, nb::handle max_size_ratio,
                           nb::handle ratio, nb::handle cross_check, nb::handle device) {
  Call call("match_stereo", device);
  const auto side = [&](std::string_view name, nb::handle value) {
    RowInputs given(call, name, value);
    return KeypointsView{.xy = given.required(fields::xy),
                         .size = given.optional(fields::size),
                         .octave = given.optional(fields::octave),
                         .sign = given.optional(fields::sign),
                         .descriptors = given.required(fields::descriptors()),
                         .row_count = given.count()};
  };
  const KeypointsView first = side("left", left);
  const KeypointsView second = side("right", right);
  const StereoMatchOptions options{
      .min_disparity = to_float(call.argument("min_disparity", min_disparity)),
      .max_disparity = to_optional(call.argument("max_disparity", max_disparity), to_float),
      .row_tolerance = to_float(call.argument("row_tolerance", row_tolerance)),
      .max_size_ratio = to_float(call.argument("max_size_ratio", max_size_ratio)),
      .ratio = to_optional(call.argument("ratio", ratio), to_float),
      .cross_check = to_bool(call.argument("cross_check", cross_check))};
  return run_matcher(call, first,
                     [&](Context& context) { return match_stereo(context, first, second, options); });
}

KeypointsView positions_of(Call& call, std::string_view name, nb::handle value) {
  RowInputs given(call, name, value);
  return {.xy = given.required(fields::xy), .row_count = given.count()};
}

/// A copy on this call's stream, which a replay of the original's graph leaves alone.
RowCount snapshot(Context& context, const RowCount& count) {
  if (count.queued() == nullptr) return {};
  RowCount kept(context);
  constexpr Shape words{sizeof(Tally) / sizeof(std::int32_t), 1};
  copy(context, view_of(&count.queued()->rows, words, count.device()),
       view_of(&kept.queued()->rows, words, kept.device()));
  return kept;
}

/// The model, then the flags of all the matches, and then the inliers' indices.
nb::tuple verify_matches(nb::handle a, nb::handle b, nb::handle matches, nb::handle model,
                         nb::handle threshold, nb::handle seed, nb::handle confidence,
                         nb::handle max_iterations, nb::handle device) {
  Call call("verify", device);
  const KeypointsView first = positions_of(call, "a", a);
  const KeypointsView second = positions_of(call, "b", b);
  RowInputs given(call, "matches", matches);
  std::optional<MatchesView> pairs;
  if (!matches.is_none()) {
    pairs.emplace(given.required(fields::indices), given.count());
  } else if (second.xy.shape != first.xy.shape) {
    call.argument("b", b).refuse("has {} points, but without matches must have {}, as a has",
                                 second.xy.shape.height, first.xy.shape.height);
  }
  const VerifyOptions options{.model = to_choice<TwoViewModel>(call.argument("model", model),
                                                               {{"homography", TwoViewModel::homography},
                                                                {"fundamental", TwoViewModel::fundamental}}),
                              .threshold = to_optional(call.argument("threshold", threshold), to_float),
                              .seed = to_uint64(call.argument("seed", seed)),
                              .confidence = to_double(call.argument("confidence", confidence)),
                              .max_iterations = to_int(call.argument("max_iterations", max_iterations))};

  const std::int64_t rows = (pairs ? pairs->indices : first.xy).shape.height;
  call.allow_narrowing();  // Single precision holds a model to a small part of a pixel.
  Output matrix = call.output(f64, {3, 3});
  RowOutputs flags(call, rows, std::array{Field{"inliers", u8}});
  RowOutputs inliers(call, rows, {&fields::indices, 1});
  call.run([&](Context& context) {
    Verification found = pairs ? verify(context, first, second, *pairs, options)
                               : verify(context, first.xy, second.xy, options);
    inliers.deliver(context, found.row_count, {&found.indices});
    flags.deliver(context, snapshot(context, given.count()), {&found.inliers});
    call.deliver(std::move(found.model), matrix);
  });
  return nb::make_tuple(call.finish(matrix), flags.finish(), inliers.finish());
}

nb::object draw_matches(nb::handle image_a, nb::handle image_b, nb::handle a, nb::handle b,
                        nb::handle matches) {
  Call call("matches_preview");
  const ImageView first_picture = call.input("image_a", image_a, surf_picture);
  const ImageView second_picture = call.input("image_b", image_b, surf_picture);
  const KeypointsView first = positions_of(call, "a", a);
  const KeypointsView second = positions_of(call, "b", b);
  RowInputs given(call, "matches", matches);
  const MatchesView pairs(given.required(fields::indices), given.count());
  AnyImage drawn;
  call.run([&](Context& context) {
    drawn = matches_preview(context, first_picture, second_picture, first, second, pairs);
  });
  const DenseArray form{u8, drawn.shape()};
  return call.adopt(std::move(drawn), form);
}

}  // namespace

void bind_matching(nb::module_& module) {
  define(module, "match", match_anywhere);
  define(module, "match_stereo", match_along_rows);
  define(module, "verify", verify_matches);
  define(module, "matches_preview", draw_matches);
}

}  // namespace vergence::python
