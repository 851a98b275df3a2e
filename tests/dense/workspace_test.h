#pragma once

#include <optional>

#include "dense/test_workspace.h"
#include "io/file_test.h"
#include "support/device_test.h"
#include "support/errors.h"
#include "vergence/dense.h"

namespace vergence::test {

/// A test with a workspace in its folder. Its context is the CPU's.
class WorkspaceTest : public FileTest {
 public:
  void SetUp() override {
    FileTest::SetUp();
    workspace.emplace(folder / "my scene");
    root = workspace->root;
  }

  DenseResult run() { return dense(context, root, options, callbacks); }
  DenseResult fuse(const StereoFusionOptions& fusing = {}) {
    return stereo_fusion(context, root, fusing, callbacks);
  }
  handmade::Cloud cloud() const { return handmade::read_cloud(root / "fused.ply"); }

  /// `run` must throw without reaching PatchMatch or changing a file.
  template <class ErrorType, class... Parts>
  void expect_refused(const Parts&... parts) {
    const Snapshot before = snapshot_of(folder);
    reports.clear();
    EXPECT_THAT([&] { run(); }, throws<ErrorType>(parts...));
    EXPECT_THAT(reports, ::testing::Each(::testing::Field(&DenseProgress::stage, DenseStage::reading)));
    EXPECT_TRUE(snapshot_of(folder) == before);
  }

  std::optional<TestWorkspace> workspace;
  fs::path root;
  DenseOptions options{.patch_match = {.preset = MvsPreset::fast}};
  std::vector<DenseProgress> reports;
  std::vector<std::string> notes;
  DenseCallbacks callbacks{[this](const DenseProgress& progress) { reports.push_back(progress); },
                           [this](const std::string& note) { notes.push_back(note); }};
};

}  // namespace vergence::test
