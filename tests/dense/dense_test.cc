// From a workspace to a cloud, on each device.
#include <algorithm>

#include "dense/workspace_test.h"

namespace vergence::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int views = TestWorkspace::view_count;

class Dense : public WorkspaceTest, public ::testing::WithParamInterface<Device> {
 public:
  void SetUp() override {
    WorkspaceTest::SetUp();
    std::optional<Context> opened;
    open_context(GetParam(), opened);
    if (opened) context = *opened;
  }

  /// The files that a run writes, which are then removed.
  Snapshot take_results() const {
    Snapshot files = snapshot_of(root);
    std::erase_if(files, [](const auto& file) {
      return file.first.starts_with("images") || file.first.starts_with("sparse") ||
             file.first.ends_with(".cfg");
    });
    for (const auto& [name, bytes] : files) fs::remove(root / name);
    return files;
  }

  /// Loose, because the views are tiny. A wrong camera or file leaves next to nothing.
  void expect_good_cloud(double completeness = 0.6) const {
    const CloudScore score = workspace->score(cloud());
    EXPECT_GT(score.accuracy, 0.9);
    EXPECT_GT(score.completeness, completeness);
    EXPECT_LT(score.normals.median, 20);
  }
};

INSTANTIATE_TEST_SUITE_P(, Dense, ::testing::Values(Device::cpu(), Device::cuda()), device_suffix);

TEST_P(Dense, MakesMapsAndACloudThatMatchTheScene) {
  const DenseResult result = run();
  EXPECT_EQ(result.views, views);
  EXPECT_EQ(result.cloud, root / "fused.ply");
  EXPECT_EQ(result.points, cloud().size());
  EXPECT_FALSE(result.double_coordinates || cloud().has_doubles);
  EXPECT_THAT(notes, IsEmpty());
  expect_good_cloud();
  for (int view = 0; view < views; ++view) {
    const handmade::Map depth = handmade::read_map(workspace->map("depth_maps", view));
    const std::array maps{MapsToScore{view, depth.shape, depth.values}};
    EXPECT_GT(score_maps(workspace->scene, maps, 0.05).precision, 0.95);
    EXPECT_EQ(handmade::read_map(workspace->map("normal_maps", view)).shape.channels, 3);
    EXPECT_FALSE(fs::exists(workspace->map("depth_maps", view, "photometric")));
  }

  EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &DenseProgress::done));
  EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &DenseProgress::stage));
  EXPECT_EQ(reports.back().done, 1);
  EXPECT_EQ(reports.back().seconds_left, 0);
}

TEST_P(Dense, GivesTheSameBytesFromATextModelInTwoStagesOnOneThread) {
  run();
  const Snapshot expected = take_results();
  fs::remove_all(root / "sparse");
  workspace->model.write_text(root / "sparse");
  fs::remove_all(root / "stereo");
  context = Context({.device = GetParam(), .threads = 1});
  EXPECT_EQ(patch_match_stereo(context, root, {options.patch_match}).cloud, "");
  fuse();
  EXPECT_TRUE(take_results() == expected);
}

TEST_P(Dense, ExifOrientationChangesNoByte) {
  std::optional<Snapshot> expected;
  for (const int orientation : {1, 3, 6}) {
    for (int view = 0; view < views; ++view) workspace->write_image(view, orientation);
    EXPECT_EQ(read_image_info(workspace->image(0)).shape.width,
              orientation == 6 ? TestWorkspace::height : TestWorkspace::width);
    run();
    const Snapshot results = take_results();
    if (!expected) expected = results;
    EXPECT_TRUE(results == expected);
  }
}

TEST_P(Dense, KeepsItsQualityFarFromTheOrigin) {
  run();
  const CloudScore near = workspace->score(cloud());
  workspace->move_by({5e6, -5e6, 300});
  EXPECT_TRUE(run().double_coordinates);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("double coordinates")));
  EXPECT_TRUE(cloud().has_doubles);
  const CloudScore far = workspace->score(cloud());
  EXPECT_NEAR(far.accuracy, near.accuracy, 0.02);
  EXPECT_NEAR(far.completeness, near.completeness, 0.03);
}

TEST_P(Dense, ShrinksViewsOfDifferentSizes) {
  workspace.emplace(root, SceneKind::rolled_cameras);
  options.patch_match.max_image_size = 56;
  run();
  for (int view = 0; view < views; ++view) {
    const Shape image = workspace->model.views[view].size;
    const Shape map = handmade::read_map(workspace->map("depth_maps", view)).shape;
    EXPECT_EQ(std::max(map.width, map.height),
              std::min<std::int64_t>(std::max(image.width, image.height), 56));
  }
  expect_good_cloud(0.4);
}

TEST_P(Dense, ReusesItsMapsForTheSameCloud) {
  const DenseResult first = run();
  const Snapshot before = snapshot_of(root);
  const DenseResult second = run();
  EXPECT_EQ(first.reused_views, 0);
  EXPECT_EQ(second.reused_views, views);
  EXPECT_EQ(to_string(second.rejections), to_string(first.rejections));
  EXPECT_TRUE(snapshot_of(root) == before);

  fs::remove(workspace->map("normal_maps", 1));
  EXPECT_EQ(run().reused_views, views - 1);
  EXPECT_TRUE(snapshot_of(root) == before);

  context = Context();
  EXPECT_EQ(run().reused_views, GetParam().is_cuda() ? 0 : views);
}

TEST_P(Dense, NamesAndSkipsAViewWithoutSources) {
  for (SparsePoint& point : workspace->model.points) {
    std::erase_if(point.observations, [](const Observation& seen) { return seen.view == 3; });
  }
  workspace->write_model();
  const DenseResult result = run();
  EXPECT_EQ(result.views, views - 1);
  EXPECT_EQ(result.skipped_views, 1);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("skipping 'd.png': it sees no sparse point")));
  EXPECT_THAT(cloud().views, ::testing::Each(::testing::Not(Contains(3))));
}

TEST_P(Dense, RefusesAJobThatDoesNotFitAndNamesASizeThatDoes) {
  // Flat images, eight times as large.
  for (int view = 0; view < views; ++view) {
    handmade::View& described = workspace->model.views[view];
    described.size = {8 * TestWorkspace::width, 8 * TestWorkspace::height};
    described.camera.intrinsics = scaled(described.camera.intrinsics, 8, 8);
    handmade::write_file(workspace->image(view), "P5 512 384 255 " + std::string(512 * 384, 'x'));
  }
  workspace->write_model();
  context = Context({.device = GetParam(), .memory_limit = 6 << 20});
  expect_refused<OutOfMemory>("needs", "MiB", "--max-image-size");
  try {
    run();
  } catch (const OutOfMemory& error) {
    const std::string message = error.what();
    options.patch_match.max_image_size = std::stoi(message.substr(message.find("-size ") + 6));
  }
  EXPECT_EQ(patch_match_stereo(context, root, {options.patch_match}).views, views);
}

TEST_P(Dense, FusesAnotherProgramsMapsAndGivesEachPointsViewsByIndex) {
  workspace->write_exact_maps();
  EXPECT_EQ(fuse().views, views);
  expect_good_cloud();
  const handmade::Cloud fused = cloud();
  std::int64_t sightings = 0;
  std::int64_t confirmed = 0;
  for (std::int64_t index = 0; index < fused.size(); index += 7) {
    for (const std::uint32_t view : fused.views[index]) {
      const RenderedView& seen = workspace->scene.views.at(view);
      const Vector3 point = point_in_camera(seen.camera.pose, vector_at(&fused.positions[3 * index]));
      const auto [fx, fy, cx, cy] = seen.camera.intrinsics;
      const Vector3 truth =
          workspace->scene.point_seen(seen.camera, fx * point.x / point.z + cx, fy * point.y / point.z + cy);
      ++sightings;
      confirmed += length(point_in_camera(seen.camera.pose, truth) - point) < 0.1 ? 1 : 0;
    }
  }
  EXPECT_GT(confirmed, sightings * 95 / 100);
}

TEST_P(Dense, FusesShrunkMapsAndSkipsAViewThatHasNone) {
  workspace->write_exact_maps("photometric");
  EXPECT_THAT([&] { fuse(); }, throws<IoError>("no view has geometric", "z.png.geometric.bin"));
  const std::int64_t all = fuse({.input = MapKind::photometric}).points;
  EXPECT_LT(fuse({.input = MapKind::photometric, .max_image_size = 32}).points, all / 3);
  expect_good_cloud(0.3);

  fs::remove(workspace->map("normal_maps", 0, "photometric"));
  EXPECT_EQ(fuse({.input = MapKind::photometric}).skipped_views, 1);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("skipping 'z.png'")));
}

TEST_P(Dense, ShrinkingStoredMapsKeepsSlopesFlat) {
  workspace->write_exact_maps();
  fuse({.fusion = {.min_views = 1, .min_pixels = 1, .max_views = 1}, .max_image_size = 32});
  const handmade::Cloud shrunk = cloud();
  const double tolerance = workspace->scene.pixel_size() / 50;
  // Not all of the scene is flat.
  EXPECT_GT(score_cloud(workspace->scene, shrunk.positions, shrunk.normals, tolerance).accuracy, 0.8);
}

TEST_P(Dense, SkipsMaskedPixels) {
  workspace->write_exact_maps();
  const StereoFusionOptions masked{.cloud = {.masks = folder / "masks"}};
  EXPECT_THAT([&] { fuse(masked); }, throws<IoError>("masks"));
  fs::create_directories(folder / "masks/day 1");
  EXPECT_EQ(fuse(masked).rejections.mask, 0);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("has no mask")));

  const std::array<std::uint8_t, 8> black_and_blue{0, 0, 0, 255, 0, 0, 1, 255};
  write_image(context, folder / "masks/day 1/a b.png.png", view_of(black_and_blue.data(), {2, 1, 4}));
  EXPECT_EQ(fuse(masked).rejections.mask, TestWorkspace::width * TestWorkspace::height / 2);
}

TEST_P(Dense, AnEmptyCloudIsAFailureThatCountsTheRejectedPixels) {
  options.fusion.box = Box{{90, 90, 90}, {99, 99, 99}};
  EXPECT_THAT([&] { run(); }, throws<Error>("the cloud is empty", " pixels ", "box"));
  EXPECT_FALSE(fs::exists(root / "fused.ply"));
  options.fusion.box.reset();
  EXPECT_EQ(run().reused_views, views);
}

TEST_P(Dense, DrawsAPreview) {
  workspace->write_exact_maps();
  fuse({.cloud = {.preview = folder / "preview.ppm"}});
  const std::string picture = file_bytes(folder / "preview.ppm");
  const auto background = std::ranges::count(picture, picture.back());
  EXPECT_LT(background, picture.size() * 0.8);
  EXPECT_GT(background, picture.size() * 0.2);
}

}  // namespace
}  // namespace vergence::test
