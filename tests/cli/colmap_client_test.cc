// COLMAP reads what we write, and we read what it writes.
#include "cli/program_test.h"
#include "dense/test_workspace.h"
#include "support/test_data.h"

namespace vergence::test {
namespace {

class ColmapClient : public ProgramTest {
 public:
  void SetUp() override {
    ProgramTest::SetUp();
    if (run_program("colmap", {"help"}).status != 0)
      GTEST_SKIP() << "No colmap; run tools/install-packages test";
  }

  void colmap(const Words& words) const {
    const Outcome outcome = run_program("colmap", words);
    ASSERT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
  }

  void vergence(const Words& words) const {
    const Outcome outcome = run(words);
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
  }

  handmade::Cloud fused_by_colmap(const std::string& input_type = "geometric") const {
    colmap({"stereo_fusion", "--workspace_path", "scene", "--output_path", "colmap.ply", "--input_type",
            input_type});
    return handmade::read_cloud(folder / "colmap.ply");
  }
};

TEST_F(ColmapClient, FusesOurMaps) {
  const TestWorkspace workspace(folder / "scene");
  vergence({"patch_match_stereo", "--workspace_path", "scene"});
  for (const char* input_type : {"geometric", "photometric"}) {
    const handmade::Cloud cloud = fused_by_colmap(input_type);
    EXPECT_GT(cloud.size(), 50) << input_type;
    const CloudScore score = workspace.score(cloud);
    EXPECT_GT(score.accuracy, 0.75) << input_type;
    EXPECT_LT(score.normals.median, 20) << input_type;
  }
}

TEST_F(ColmapClient, CountsViewsAsWeDo) {
  const TestWorkspace workspace(folder / "scene");
  workspace.write_exact_maps();
  handmade::write_file(folder / "scene/stereo/fusion.cfg",
                       workspace.name(0) + "\n" + workspace.name(1) + "\n");
  vergence({"stereo_fusion", "--workspace_path", "scene", "--output_path", "ours.ply"});
  for (const handmade::Cloud& cloud : {fused_by_colmap(), handmade::read_cloud(folder / "ours.ply")}) {
    ASSERT_GT(cloud.size(), 0);
    EXPECT_THAT(cloud.views, ::testing::Each(::testing::IsSubsetOf({0, 1})));
  }
}

TEST_F(ColmapClient, MeshesOurCloudAndReadsOurFusedModels) {
  TestWorkspace(folder / "scene").write_exact_maps();
  vergence({"stereo_fusion", "--workspace_path", "scene", "--output_path", "cloud.ply"});
  colmap({"poisson_mesher", "--input_path", "cloud.ply", "--output_path", "mesh.ply",
          "--PoissonMeshing.depth", "5", "--PoissonMeshing.trim", "0", "--PoissonMeshing.num_threads", "1"});
  EXPECT_THAT(file_bytes(folder / "mesh.ply").substr(0, 2000),
              ::testing::ContainsRegex("element face [1-9][0-9][0-9]"));

  for (const char* type : {"BIN", "TXT"}) {
    vergence({"stereo_fusion", "--workspace_path", "scene", "--output_path", type, "--output_type", type});
    const Outcome analysis = run_program("colmap", {"model_analyzer", "--path", type});
    const std::int64_t points = handmade::read_cloud(folder / "cloud.ply").size();
    EXPECT_THAT(analysis.output + analysis.errors, ::testing::HasSubstr("Points: " + std::to_string(points)));
  }
}

TEST_F(ColmapClient, UndistortsAWorkspaceThatWeReconstruct) {
  TestWorkspace distorted(folder / "distorted");
  distorted.model.distortion = 1e-3;
  distorted.write_model();
  colmap({"image_undistorter", "--image_path", "distorted/images", "--input_path", "distorted/sparse",
          "--output_path", "scene"});
  vergence({"dense", "scene"});
  const CloudScore score = distorted.score(handmade::read_cloud(folder / "scene/fused.ply"));
  EXPECT_GT(score.accuracy, 0.75);
  EXPECT_GT(score.completeness, 0.6);
}

TEST_F(ColmapClient, GetsAsManyPointsFromOurMapsOfPhotographsAsFromItsOwn) {
  const fs::path source = data_path("dense/fountain-tiny");
  VG_SKIP_UNLESS_EXISTS(source);
  for (const auto& [name, bytes] : snapshot_of(source)) handmade::write_file(folder / "scene" / name, bytes);
  vergence({"patch_match_stereo", "--workspace_path", "scene"});
  EXPECT_GE(fused_by_colmap().size(), 18'000);
}

}  // namespace
}  // namespace vergence::test
