// What is named before any work.
#include "dense/images.h"
#include "dense/workspace_test.h"

namespace vergence::test {
namespace {

using Checks = WorkspaceTest;

TEST_F(Checks, NameAMissingImageUnlessThatIsAllowed) {
  fs::remove(workspace->image(1));
  expect_refused<IoError>("day 1/a b.png' is missing");
  options.maps.allow_missing_images = true;
  EXPECT_EQ(run().skipped_views, 1);
  EXPECT_THAT(notes, ::testing::ElementsAre("skipping 'day 1/a b.png': its image is missing"));
}

TEST_F(Checks, NameAnImageThatDoesNotSuitItsCamera) {
  write_image(context, workspace->image(2), noise(ElementType::u8, {48, 64, 3}));
  expect_refused<IoError>("left/c.png", "is 48x64", "camera in the sparse model is 64x48");
  write_image(context, folder / "floats.tif", noise(ElementType::f32, {64, 48}));
  fs::rename(folder / "floats.tif", workspace->image(2));
  expect_refused<IoError>("left/c.png", "f32");
}

TEST_F(Checks, NameAnImageThatIsCutOff) {
  fs::resize_file(workspace->image(3), fs::file_size(workspace->image(3)) / 2);
  expect_refused<IoError>("d.png", "cut off");
}

TEST_F(Checks, NameAnImageThatChangesBeforeItIsDecodedAgain) {
  const reconstruction::Workspace opened(root);
  constexpr std::int64_t two_images = 2 * TestWorkspace::width * TestWorkspace::height * 3;
  reconstruction::Images images(context, opened, {0, 1, 3}, two_images);
  EXPECT_EQ(images.peak_bytes(), two_images);
  for (const int view : {0, 1, 3, 1, 3}) {
    EXPECT_TRUE(values_of<std::uint8_t>(clone(context, images.pixels(context, view))) ==
                workspace->scene.views[view].pixels);
  }
  write_image(context, workspace->image(0), workspace->scene.views[1].image());
  EXPECT_THAT([&] { images.pixels(context, 0); }, throws<IoError>("z.png", "changed"));
}

TEST_F(Checks, NameAModelThatIsCutOffOrDistorted) {
  fs::resize_file(root / "sparse/points3D.bin", 1000);
  expect_refused<IoError>("points3D.bin", "cut off");
  workspace->model.distortion = -0.1;
  workspace->write_model();
  expect_refused<IoError>("camera 107 is distorted", "OPENCV", "image_undistorter");
}

TEST_F(Checks, SayWhatAFolderIsInsteadOfAWorkspace) {
  fs::remove_all(root / "sparse");
  workspace->model.write_binary(root / "sparse/0");
  expect_refused<IoError>("image_undistorter", "sparse/0");
  fs::create_directory(root / "pmvs");
  expect_refused<IoError>("PMVS");
  root = folder / "nowhere";
  expect_refused<IoError>("nowhere", "No such file");
}

TEST_F(Checks, NameTooLittleDisk) {
  // Images of a million million pixels, in files that are all hole.
  constexpr std::int64_t side = 1'000'000;
  const std::string header = "P5 1000000 1000000 255 ";
  for (int view = 0; view < TestWorkspace::view_count; ++view) {
    workspace->model.views[view].size = {side, side};
    handmade::write_file(workspace->image(view), header);
    std::error_code error;
    fs::resize_file(workspace->image(view), header.size() + side * side, error);
    if (error) GTEST_SKIP() << "No file this long here: " << error.message();
  }
  workspace->write_model();
  EXPECT_THAT([&] { run(); }, throws<IoError>("too little disk", "TiB", root.string()));
  EXPECT_FALSE(fs::exists(root / "stereo/depth_maps"));
}

TEST_F(Checks, NameAnOutputThatCannotBeWrittenOrIsAnInput) {
  options.cloud.output = folder / "missing/cloud.ply";
  expect_refused<IoError>("there is no folder");
  options.cloud = {.preview = workspace->image(0)};
  expect_refused<InvalidArgument>("would overwrite the input");
  options.cloud = {.preview = folder / "preview.gif"};
  expect_refused<InvalidArgument>("preview.gif");
  options.cloud = {.output = root / "sparse", .format = CloudFormat::text_model};
  expect_refused<InvalidArgument>("would overwrite the input");
}

TEST_F(Checks, NameAnOptionThatIsOutOfRange) {
  options.maps = {.min_depth = 2, .max_depth = 1};
  expect_refused<InvalidArgument>("max_depth is 1");
  options.maps = {.min_depth = 0};
  expect_refused<InvalidArgument>("min_depth is 0");
  options.maps = {.min_source_angle = -1};
  expect_refused<InvalidArgument>("min_source_angle is -1");
  options.maps = {};
  options.cloud.neighbours = 0;
  expect_refused<InvalidArgument>("neighbours is 0");
}

TEST_F(Checks, SayWhyNoViewCanBeSolved) {
  options.maps.min_source_angle = 120;
  expect_refused<Error>("no view can be solved", "z.png", "too little parallax");
}

TEST_F(Checks, NameAStoredMapThatIsCutOffOrOfAnotherSize) {
  workspace->write_exact_maps();
  fs::resize_file(workspace->map("normal_maps", 3), 500);
  EXPECT_THAT([&] { fuse(); }, throws<IoError>("normal_maps/d.png.geometric.bin", "cut off"));
  handmade::write_file(workspace->map("normal_maps", 3),
                       handmade::map_bytes({1, 1, 3}, std::array{0.F, 0.F, -1.F}));
  EXPECT_THAT([&] { fuse(); }, throws<IoError>("is 1x1, but its depth map is 64x48"));
}

}  // namespace
}  // namespace vergence::test
