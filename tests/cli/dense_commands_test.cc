#include "cli/program_test.h"
#include "dense/test_workspace.h"
#include "io/sparse_model.h"
#include "vergence/dense.h"

namespace vergence::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

Words operator+(Words words, const Words& more) {
  words.append_range(more);
  return words;
}

const Words quick_dense{"dense", "scene", "--preset", "fast"};
const Words solving{"patch_match_stereo", "--workspace_path", "scene", "--preset=fast", "--device=cpu"};
const Words fusing{"stereo_fusion", "--workspace_path=scene", "--output_path", "cloud.ply", "--device=cpu"};

class DenseCommands : public ProgramTest {
 public:
  void SetUp() override {
    ProgramTest::SetUp();
    workspace.emplace(folder / "scene");
  }

  Outcome succeed(const Words& words) const {
    Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome;
  }

  /// The records hold every option, so the library reuses the maps only if the flags meant the same.
  void expect_maps_of(PatchMatchStereoOptions options) {
    options.patch_match.preset = MvsPreset::fast;
    options.maps.write_photometric = true;
    const DenseResult result = patch_match_stereo(context, workspace->root, options);
    EXPECT_EQ(result.reused_views, result.views);
  }

  void expect_cloud_of(StereoFusionOptions options) {
    options.cloud.output = folder / "expected.ply";
    stereo_fusion(context, workspace->root, options);
    EXPECT_TRUE(file_bytes(folder / "cloud.ply") == file_bytes(folder / "expected.ply"));
  }

  std::optional<TestWorkspace> workspace;
};

TEST_F(DenseCommands, DenseWritesTheCloudAndSumsUp) {
  const Outcome outcome = succeed(quick_dense + Words{"--preview", "preview.ppm", "--max-image-size", "60"});
  const std::int64_t points = handmade::read_cloud(folder / "scene/fused.ply").size();
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("views: 4\n"), HasSubstr("points: " + std::to_string(points)),
                                    ContainsRegex("s reading, .* s PatchMatch, .* s fusion, .* s writing")));
  EXPECT_EQ(outcome.errors, "");
  EXPECT_EQ(handmade::read_map(workspace->map("depth_maps", 0)).shape, (Shape{60, 45}));
  EXPECT_EQ(read_image_info(folder / "preview.ppm").shape.channels, 3);

  const Words again = quick_dense + Words{"-o", "named.ply", "--max-image-size=60"};
  EXPECT_THAT(succeed(again).output, HasSubstr("views: 4, 4 reused"));
  EXPECT_EQ(succeed(again + Words{"--quiet"}).output, "");
  EXPECT_TRUE(file_bytes(folder / "named.ply") == file_bytes(folder / "scene/fused.ply"));
}

TEST_F(DenseCommands, DenseShowsTheTimeLeftOnATerminal) {
  EXPECT_THAT(terminal_text(quick_dense), ContainsRegex("%\\] PatchMatch, [0-9].* left"));
}

TEST_F(DenseCommands, DenseTellsWrongCallsFromFailures) {
  expect_failure(quick_dense + Words{"-o", "cloud.obj"}, 2, {"cloud.obj", ".ply"});
  expect_failure(quick_dense + Words{"--max-image-size", "0"}, 2, {"max_image_size is 0"});
  expect_failure({"dense", "nowhere"}, 1, {"nowhere"});
  workspace->write_exact_maps();
  expect_failure(quick_dense, 2, {"depth_maps", "--overwrite"});
  expect_failure(solving, 2, {"depth_maps", "--overwrite"});
  succeed(quick_dense + Words{"--overwrite"});
  fs::remove(workspace->image(0));
  expect_failure(quick_dense, 1, {"z.png", "missing"});
}

TEST_F(DenseCommands, PatchMatchStereoHonoursOrReportsEachOfColmapsFlags) {
  make_file("some.cfg", "z.png\n__all__\nd.png\nz.png; day 1/a b.png\n");
  Words words = solving + Words{"--workspace_format",
                                "COLMAP",
                                "--config_path",
                                "some.cfg",
                                "--default_random_seed",
                                "3",
                                "--random_seed",
                                "3",
                                "--log_level",
                                "2",
                                "--log_to_stderr=1",
                                "--pmvs_option_name",
                                "option-all"};
  for (const std::string flag : {"max_image_size=40",
                                 "gpu_index=-1",
                                 "depth_min=1.5",
                                 "depth_max=20",
                                 "window_radius=5",
                                 "window_step=1",
                                 "sigma_spatial=-1",
                                 "sigma_color=0.2",
                                 "num_samples=15",
                                 "ncc_sigma=0.6",
                                 "min_triangulation_angle=2",
                                 "incident_angle_sigma=0.9",
                                 "num_iterations=5",
                                 "geom_consistency=true",
                                 "geom_consistency_regularizer=0.3",
                                 "geom_consistency_max_cost=3",
                                 "filter=1",
                                 "filter_min_ncc=0.2",
                                 "filter_min_triangulation_angle=3",
                                 "filter_min_num_consistent=1",
                                 "filter_geom_consistency_max_cost=1.5",
                                 "cache_size=32",
                                 "allow_missing_files=0",
                                 "write_consistency_graph=1",
                                 "num_threads=-1"}) {
    words.append_range(
        Words{"--PatchMatchStereo." + flag.substr(0, flag.find('=')), flag.substr(flag.find('=') + 1)});
  }
  const Outcome outcome = succeed(words);
  EXPECT_THAT(outcome.errors, AllOf(HasSubstr("--PatchMatchStereo.window_radius"), HasSubstr("--log_level")));
  EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1);
  EXPECT_THAT(outcome.output, HasSubstr("views: 2\n"));
  expect_maps_of({.patch_match = {.max_image_size = 40, .filter = DepthFilter{0.2, 3, 1.5, 1}, .seed = 3},
                  .maps = {.config = folder / "some.cfg",
                           .min_depth = 1.5,
                           .max_depth = 20,
                           .write_consistency_graphs = true}});
  EXPECT_THAT(file_bytes(workspace->map("consistency_graphs", 3)), ::testing::StartsWith("40&30&1&"));
}

TEST_F(DenseCommands, AProjectFileGivesTheFlagsThatTheCommandLineDoesNot) {
  fs::rename(folder / "scene", folder / "my scene");
  workspace->root = folder / "my scene";
  make_file(
      "project.ini",
      "\xef\xbb\xbfworkspace_path = my scene\r\ndatabase_path=db\r\n[Mapper]\r\nx=1\r\n[PatchMatchStereo]\r\n"
      "max_image_size=20\r\ndepth_min=-1\r\nfilter=false # None.\r\ngeom_consistency=0\r\ngpu_index=0,1\r\n");
  succeed({"patch_match_stereo", "--project_path", "project.ini", "--PatchMatchStereo.max_image_size=24",
           "--preset=fast", "--device=cpu"});
  expect_maps_of(
      {.patch_match = {.max_image_size = 24, .geometric_consistency = false, .filter = std::nullopt}});
  EXPECT_FALSE(fs::exists(workspace->map("depth_maps", 0)));

  make_file("project.ini", "[PatchMatchStereo]\nfiltre=0\n");
  expect_failure(solving + Words{"--project_path=project.ini"}, 2, {"PatchMatchStereo.filtre"});
}

TEST_F(DenseCommands, StereoFusionHonoursOrReportsEachOfColmapsFlags) {
  workspace->write_exact_maps("photometric");
  make_file("box.txt", "-9 -9 0.2\n9 9 9\n");
  fs::create_directory(folder / "masks");
  write_image(context, folder / "masks/z.png.png", view_of(std::array<std::uint8_t, 2>{0, 9}.data(), {2, 1}));
  Words words =
      fusing + Words{"--input_type", "photometric", "--output_type", "ply", "--bbox_path", "box.txt"};
  for (const char* flag :
       {"mask_path=masks", "num_threads=1", "max_image_size=48", "min_num_pixels=1", "max_num_pixels=2",
        "max_traversal_depth=100", "max_reproj_error=0.6", "max_depth_error=0.004", "max_normal_error=3",
        "check_num_images=2", "cache_size=32", "use_cache=0"}) {
    words.push_back(std::string("--StereoFusion.") + flag);
  }
  EXPECT_THAT(succeed(words).errors, HasSubstr("--StereoFusion.max_traversal_depth"));
  expect_cloud_of({.fusion = {1, 1, 2, 0.6, 0.004, 3, Box{{-9, -9, 0.2}, {9, 9, 9}}},
                   .cloud = {.masks = folder / "masks", .neighbours = 2},
                   .input = MapKind::photometric,
                   .max_image_size = 48});
}

TEST_F(DenseCommands, MinViewsReachesFusion) {
  succeed(quick_dense + Words{"-o", "cloud.ply", "--min-views", "3"});
  expect_cloud_of({.fusion = {.min_views = 3}});
  succeed(fusing + Words{"--min-views", "4", "--StereoFusion.min_num_pixels", "1"});
  expect_cloud_of({.fusion = {.min_views = 4, .min_pixels = 1}});
  expect_failure(fusing + Words{"--min-views", "0"}, 2, {"min_views is 0"});
}

TEST_F(DenseCommands, StereoFusionTakesOurDefaultsAndWritesModels) {
  workspace->write_exact_maps();
  EXPECT_EQ(succeed(fusing).errors, "");
  expect_cloud_of({});
  for (const char* type : {"BIN", "TXT"}) {
    succeed({"stereo_fusion", "--workspace_path", "scene", "--output_type", type, "--output_path", type,
             "--device=cpu"});
    EXPECT_EQ(std::ssize(io::read_sparse_model(folder / type).points.positions),
              handmade::read_cloud(folder / "cloud.ply").size());
  }
  EXPECT_TRUE(fs::exists(folder / "TXT/points3D.txt"));
}

TEST_F(DenseCommands, ColmapsCommandsNameWhatTheyRefuse) {
  for (const Words& command : {solving, fusing}) {
    expect_failure(command + Words{"--workspace_format", "PMVS"}, 2, {"PMVS workspaces are not supported"});
    expect_failure(command + Words{"--Mapper.x", "1"}, 2, {"--Mapper.x"});
  }
  expect_failure({"patch_match_stereo"}, 2, {"--workspace_path is required"});
  expect_failure({"stereo_fusion", "--workspace_path", "scene"}, 2, {"--output_path is required"});
  expect_failure(solving + Words{"--PatchMatchStereo.filter", "2"}, 2, {"--PatchMatchStereo.filter is '2'"});
  expect_failure(solving + Words{"--PatchMatchStereo.gpu_index", "0,x"}, 2, {"gpu_index is '0,x'"});
  expect_failure(fusing + Words{"--StereoFusion.max_depth_error", "0,01"}, 2, {"max_depth_error is '0,01'"});
  expect_failure(fusing, 1, {"no view has geometric"});
}

}  // namespace
}  // namespace vergence::test
