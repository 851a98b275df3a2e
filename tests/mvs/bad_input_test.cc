// Each refusal names the value.
#include <limits>

#include "mvs/reconstruction.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(MvsRefuses);

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

RenderedScene tiny_scene() { return {SceneKind::textured, 8, 6, 3}; }

/// Runs `mvs` on three good views, once `spoil` has changed the last.
template <class Spoil>
auto with_view(Context& context, Spoil spoil) {
  return [&context, spoil] {
    const RenderedScene scene = tiny_scene();
    std::vector<MvsView> views = views_of(scene);
    spoil(views[2]);
    mvs(context, views);
  };
}

auto with_options(Context& context, const MvsOptions& options) {
  return [&context, options] { mvs(context, views_of(tiny_scene()), options); };
}

auto names_the_view_and(const char* part) { return throws<InvalidArgument>("view 2", part); }

TEST_P(MvsRefuses, TooFewViews) {
  const RenderedScene scene(SceneKind::textured, 8, 6, 1);
  EXPECT_THAT([&] { mvs(context(), {}); }, throws<InvalidArgument>("at least 2 views, not 0"));
  EXPECT_THAT([&] { mvs(context(), views_of(scene)); }, throws<InvalidArgument>("at least 2 views, not 1"));
}

TEST_P(MvsRefuses, BadImages) {
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.image.type = ElementType::f32; }),
              throws<InvalidType>("view 2", "f32", "u8"));
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.image.shape.width = 0; }),
              names_the_view_and("0x6"));
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.image.shape.channels = 5; }),
              names_the_view_and("5"));
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.image.shape.batch = 3; }),
              names_the_view_and("batch"));
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.image.data = nullptr; }),
              names_the_view_and("null"));
}

TEST_P(MvsRefuses, BadIntrinsics) {
  for (const Intrinsics& k :
       {Intrinsics{0, 8, 4, 3}, {8, -8, 4, 3}, {infinity, 8, 4, 3}, {8, 8, 4, not_a_number}}) {
    EXPECT_THAT(with_view(context(), [&](MvsView& view) { view.camera.intrinsics = k; }),
                names_the_view_and("intrinsics"));
  }
}

TEST_P(MvsRefuses, BadPoses) {
  using Matrix = std::array<double, 9>;
  constexpr Matrix stretching{2, 0, 0, 0, 2, 0, 0, 0, 2};
  constexpr Matrix mirroring{-1, 0, 0, 0, 1, 0, 0, 0, 1};
  for (const Matrix& matrix :
       {stretching, mirroring, Matrix{}, Matrix{not_a_number, 0, 0, 0, 1, 0, 0, 0, 1}}) {
    EXPECT_THAT(with_view(context(), [&](MvsView& view) { view.camera.pose.rotation = matrix; }),
                names_the_view_and("pose"));
  }
  EXPECT_THAT(with_view(context(), [](MvsView& view) { view.camera.pose.translation[1] = infinity; }),
              names_the_view_and("pose"));
}

TEST_P(MvsRefuses, BadSources) {
  for (const std::vector<int>& sources : {std::vector{0, 3}, {-1}, {2}, {1, 1}}) {
    EXPECT_THAT(with_view(context(), [&](MvsView& view) { view.sources = sources; }),
                names_the_view_and("source"));
  }
  const RenderedScene crowd(SceneKind::textured, 4, 3, max_source_views + 2);
  std::vector<MvsView> views = views_of(crowd);
  views[0].sources = other_views(crowd, 0);
  EXPECT_THAT([&] { mvs(context(), views); }, throws<InvalidArgument>("33", "32"));
}

TEST_P(MvsRefuses, BadDepthRanges) {
  for (const DepthRange& range : {DepthRange{0, 5}, {-1, 5}, {5, 5}, {6, 5}, {not_a_number, 5}}) {
    EXPECT_THAT(with_view(context(), [&](MvsView& view) { view.depth_range = range; }),
                names_the_view_and("depth"));
  }
}

TEST_P(MvsRefuses, BadPatchMatchOptions) {
  EXPECT_THAT(with_options(context(), {.patch_match = {.max_image_size = 0}}),
              throws<InvalidArgument>("max_image_size is 0"));
  const std::pair<DepthFilter, const char*> cases[] = {
      {{.min_correlation = 1.5}, "min_correlation is 1.5"},
      {{.min_correlation = not_a_number}, "min_correlation is nan"},
      {{.min_triangulation_angle = -1}, "min_triangulation_angle is -1"},
      {{.max_reprojection_error = -1}, "max_reprojection_error is -1"},
      {{.min_agreeing_sources = -1}, "min_agreeing_sources is -1"}};
  for (const auto& [filter, message] : cases) {
    EXPECT_THAT(with_options(context(), {.patch_match = {.filter = filter}}),
                throws<InvalidArgument>(message));
  }
}

TEST_P(MvsRefuses, BadFusionOptions) {
  const std::pair<FusionOptions, const char*> cases[] = {
      {{.min_views = 0}, "min_views is 0"},
      {{.min_pixels = -1}, "min_pixels is -1"},
      {{.min_views = 3, .max_views = 2}, "max_views is 2"},
      {{.max_reprojection_error = -2}, "max_reprojection_error is -2"},
      {{.max_depth_error = not_a_number}, "max_depth_error is nan"},
      {{.max_normal_error = 181}, "max_normal_error is 181"},
      {{.box = Box{{0, 2, 0}, {1, 1, 1}}}, "box"}};
  for (const auto& [fusion, message] : cases) {
    EXPECT_THAT(with_options(context(), {.fusion = fusion}), throws<InvalidArgument>(message));
  }
}

}  // namespace
}  // namespace vergence::test
