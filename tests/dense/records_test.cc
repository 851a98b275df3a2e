// Nothing lost, nothing stale.
#include <random>

#include "dense/provenance.h"
#include "dense/workspace_test.h"

namespace vergence::test {
namespace {

constexpr int views = TestWorkspace::view_count;

class Records : public WorkspaceTest {
 public:
  /// These tests look at files, not at depths.
  void SetUp() override {
    WorkspaceTest::SetUp();
    options.patch_match.max_image_size = 24;
    options.patch_match.filter.reset();
    options.fusion = {.min_views = 1, .min_pixels = 1};
  }

  fs::path record(int view) const {
    return root / "stereo/records" / (workspace->name(view) + ".geometric.txt");
  }
};

TEST_F(Records, AChangedImageCameraOrOptionMakesMapsAgain) {
  const std::vector<std::function<void()>> changes{
      [&] {
        workspace->scene.views[2].pixels[100] ^= 1;
        workspace->write_image(2);
      },
      [&] {
        workspace->model.views[0].camera.intrinsics.cx += 1e-6;
        workspace->write_model();
      },
      [&] { options.patch_match.seed = 1; },
      [&] { options.patch_match.max_image_size = 25; },
      [&] { options.patch_match.filter = DepthFilter{.min_agreeing_sources = 1}; },
      [&] { options.maps.max_depth = 30; }};
  run();
  for (const auto& change : changes) {
    change();
    EXPECT_EQ(run().reused_views, 0);
    EXPECT_EQ(run().reused_views, views);
  }
  workspace->write_image(0);
  options.fusion.max_depth_error = 0.02;
  EXPECT_EQ(run().reused_views, views);
}

TEST_F(Records, FusionAloneRefusesOurMapsOfAnotherCameraOrImage) {
  run();
  EXPECT_GT(fuse({.fusion = options.fusion}).points, 0);
  workspace->move_by({1, 0, 0});
  EXPECT_THAT([&] { fuse(); }, throws<Error>("another image or camera", "patch_match_stereo"));
  run();
  workspace->scene.views[2].pixels[100] ^= 1;
  workspace->write_image(2);
  EXPECT_THAT([&] { fuse(); }, throws<Error>(workspace->name(2), "another image or camera"));
}

TEST_F(Records, TheEarlierMapsOfASkippedViewAreNamed) {
  const PatchMatchStereoOptions solving{options.patch_match};
  patch_match_stereo(context, root, solving, callbacks);
  EXPECT_THAT(notes, ::testing::IsEmpty());
  fs::remove(workspace->image(0));
  patch_match_stereo(context, root, {solving.patch_match, {.allow_missing_images = true}}, callbacks);
  EXPECT_THAT(notes,
              ::testing::Contains(::testing::HasSubstr("z.png.geometric.bin' is left from an earlier run")));
}

TEST_F(Records, TheOrderOfAModelsViewsIsNoChange) {
  const std::array<reconstruction::Digest, 2> images{"a", "b"};
  const std::array<reconstruction::Digest, 2> reversed{"b", "a"};
  const std::array<multiview::ViewPlan, 2> pair{{{{}, {8, 8}, {1}}, {{}, {8, 8}, {0}}}};
  EXPECT_EQ(reconstruction::provenance(pair, images, {}, Device::Kind::cpu)[0],
            reconstruction::provenance(pair, reversed, {}, Device::Kind::cpu)[1]);
}

TEST_F(Records, AnotherProgramsVisibilityFileIsProtectedToo) {
  handmade::write_file(root / "fused.ply.vis", "precious");
  expect_refused<IoError>("fused.ply.vis", "--overwrite");
}

TEST(Provenance, AChangeTravelsOneSourceForEachPass) {
  const PatchMatchOptions options;
  const int passes = multiview::pass_count(options);
  std::vector<multiview::ViewPlan> chain(passes + 3, {.camera = {}, .size = {8, 8}});
  for (int view = 1; view < std::ssize(chain); ++view) chain[view].sources = {view - 1};
  std::vector<reconstruction::Digest> images(chain.size(), "same");
  const auto before = reconstruction::provenance(chain, images, options, Device::Kind::cpu);
  EXPECT_NE(reconstruction::provenance(chain, images, options, Device::Kind::cuda).back(), before.back());
  images.front() = "other";
  const auto after = reconstruction::provenance(chain, images, options, Device::Kind::cpu);
  for (int view = 0; view < std::ssize(chain); ++view)
    EXPECT_EQ(after[view] != before[view], view <= passes) << view;
}

/// Stored maps are reused by their version, so if the digest has to change, the version must rise with it.
TEST(Provenance, MapsChangeOnlyWithTheAlgorithmsVersion) {
  // Whole numbers give the same wall on any processor. It has a blank patch and a faint one.
  const Shape wall{76, 56};
  std::minstd_rand random(1);
  std::vector<std::uint8_t> pixels;
  for (std::int64_t index = 0; index < wall.width * wall.height; ++index) {
    const auto [y, x] = std::div(index, wall.width);
    const bool is_blank = x > 24 && x < 48 && y > 16 && y < 40;
    pixels.push_back(100 + random() % (is_blank ? 1 : y < 8 ? 4 : 100));
  }
  std::vector<MvsView> cameras;
  for (const int place : {0, 1, 2}) {
    cameras.push_back({view_of(pixels.data(), wall).region({4 * place, 0, 68, wall.height}),
                       {{64, 64, 34, 28}, {.translation = {-0.25 * place, 0, 0}}}});
  }
  Context context;
  std::string digests;
  for (const MvsPreset preset : {MvsPreset::fast, MvsPreset::accurate}) {
    for (const ViewMaps& maps : mvs(context, cameras, {.patch_match = {.preset = preset}}).maps)
      digests += reconstruction::digest_of_image(maps.depth) + reconstruction::digest_of_image(maps.normals);
  }
  EXPECT_EQ(std::pair(multiview::algorithm_version, reconstruction::digest_of_text(digests)),
            std::pair(3, std::string("4785ab43a67dbcdd8038ae3fab246933")));
}

TEST_F(Records, AnotherProgramsMapsStopTheRunUnlessItMayOverwrite) {
  workspace->write_exact_maps("photometric");
  workspace->write_exact_maps();
  expect_refused<IoError>("z.png.geometric.bin' and 7 more", "--overwrite");
  const std::string photometric = file_bytes(workspace->map("depth_maps", 0, "photometric"));
  options.overwrite = true;
  EXPECT_EQ(run().reused_views, 0);
  EXPECT_TRUE(file_bytes(workspace->map("depth_maps", 0, "photometric")) == photometric);
}

TEST_F(Records, AMapThatWasReplacedSinceIsAnotherProgramsNow) {
  run();
  const fs::path map = workspace->map("normal_maps", 1);
  const auto time = fs::last_write_time(map);
  std::string bytes = file_bytes(map);
  bytes[bytes.size() / 2] ^= 1;
  handmade::write_file(map, bytes);
  fs::last_write_time(map, time);
  expect_refused<IoError>(map.string(), "--overwrite");
  options.overwrite = true;
  EXPECT_EQ(run().reused_views, views - 1);
}

TEST_F(Records, OnlyAnotherProgramsCloudAtTheDefaultPathIsProtected) {
  handmade::write_file(root / "fused.ply", "precious");
  expect_refused<IoError>("fused.ply", "--overwrite");

  options.cloud.output = make_file("named.ply", "old");
  make_file("named.ply.vis", "old");
  run();
  EXPECT_GT(handmade::read_cloud(folder / "named.ply").size(), 0);
  EXPECT_EQ(file_bytes(root / "fused.ply"), "precious");

  options.cloud.output = root / "stereo/../fused.ply";
  run();
  options.cloud.output.reset();
  EXPECT_NO_THROW(run());
  handmade::write_file(root / "fused.ply", file_bytes(root / "fused.ply") + "edited");
  expect_refused<IoError>("fused.ply", "--overwrite");
}

TEST_F(Records, ARecordWithoutItsMapsOrOfAnotherVersionOnlyMakesThemAgain) {
  run();
  const Snapshot whole = snapshot_of(root);
  // What a kill between the record and the maps leaves.
  fs::remove(workspace->map("depth_maps", 0));
  fs::remove(workspace->map("normal_maps", 0));
  const std::string text = file_bytes(record(1));
  handmade::write_file(record(1), "vergence-record 99" + text.substr(text.find('\n')));
  EXPECT_EQ(run().reused_views, views - 2);
  EXPECT_TRUE(snapshot_of(root) == whole);
}

TEST_F(Records, AFullDiskLeavesTheOldMapsAndTheirRecords) {
  run();
  const Snapshot before = snapshot_of(root);
  const int status = status_in_child([&] {
    limit_file_size(2000);
    options.patch_match.seed = 1;
    try {
      run();
    } catch (const IoError& error) {
      return std::string(error.what()).contains("cannot write") ? 0 : 1;
    }
    return 2;
  });
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(snapshot_of(root) == before);
}

TEST_F(Records, UnfinishedMapsAndGraphsAreNeverStale) {
  run();
  options.maps = {.write_photometric = true, .write_consistency_graphs = true};
  EXPECT_EQ(run().reused_views, 0);
  EXPECT_EQ(run().reused_views, views);
  EXPECT_TRUE(fs::exists(workspace->map("consistency_graphs", 0)));

  options.maps = {};
  options.patch_match.geometric_consistency = false;
  EXPECT_EQ(run().reused_views, 0);

  options.patch_match.geometric_consistency = true;
  options.patch_match.seed = 1;
  run();
  EXPECT_FALSE(fs::exists(workspace->map("consistency_graphs", 0)));
}

}  // namespace
}  // namespace vergence::test
