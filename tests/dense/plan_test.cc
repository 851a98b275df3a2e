// Sources, depth ranges and neighbours from the sparse model.
#include "dense/plan.h"

#include <numeric>

#include "io/file_test.h"
#include "io/handmade_model.h"

namespace vergence::test {
namespace {

using reconstruction::Plan;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class Planning : public FileTest {
 public:
  static constexpr double depth = 10;

  /// Cameras on a line, each so many degrees from the first as seen from the points before that one.
  void line_up(const std::vector<double>& degrees) {
    for (const double angle : degrees) {
      const auto id = static_cast<std::uint32_t>(model.views.size());
      const Pose pose{.translation = {-depth * std::tan(angle * degree), 0, 0}};
      model.views.push_back({id, std::to_string(id), {{50, 50, 32, 24}, pose}, {64, 48}});
      handmade::write_file(folder / "images" / std::to_string(id), "");
    }
  }

  /// Seen by `views`, or by default by all.
  void add_points(int count, std::vector<int> views = {}, double z = depth) {
    if (views.empty()) views = all_views();
    SparsePoint point{{0, 0, z}, {}};
    for (const int view : views) point.observations.push_back({view});
    model.points.insert(model.points.end(), count, point);
  }

  std::vector<int> all_views() const {
    std::vector<int> views(model.views.size());
    std::ranges::iota(views, 0);
    return views;
  }

  reconstruction::Workspace written() const {
    model.write_binary(folder / "sparse");
    return reconstruction::Workspace(folder);
  }

  Plan plan(const std::string& config, const WorkspaceMapOptions& options = {}) const {
    handmade::write_file(folder / "stereo/patch-match.cfg", config);
    const reconstruction::Workspace workspace = written();
    return plan_views(context, workspace, reconstruction::Overlaps(workspace.model()), options);
  }

  handmade::Model model;
};

TEST_F(Planning, PrefersUsefulAnglesAndLeavesOutViewsWithoutParallax) {
  line_up({0, 0.2, 2, 60, 12});
  add_points(10);
  EXPECT_THAT(plan("0\n__auto__, 20").views[0].sources, ElementsAre(4, 2, 3));
  EXPECT_THAT(plan("0\n__auto__, 1").views[0].sources, ElementsAre(4));
  EXPECT_THAT(plan("0\n__auto__, 20", {.min_source_angle = 5}).views[0].sources, ElementsAre(4, 3));
  EXPECT_THAT(plan("0\n__all__").views[0].sources, ElementsAre(4, 2, 3, 1));
}

TEST_F(Planning, KeepsBothSidesNearTheFront) {
  line_up({0, 6, 8, 10, -7});
  add_points(8);
  add_points(2, {0, 1, 2, 3});
  EXPECT_THAT(plan("0\n__auto__, 2").views[0].sources, ElementsAre(1, 4));
}

TEST_F(Planning, TakesTheDepthRangeFromNearlyAllPointsOrFromTheOptions) {
  line_up({0, 10});
  add_points(200);
  for (const double stray : {-5.0, 0.1, 1000.0}) add_points(1, {}, stray);
  EXPECT_THAT(plan("0\n1").views[0].depth_range, ::testing::FieldsAre(7.5, 25));
  EXPECT_THAT(plan("0\n1", {.min_depth = 2}).views[0].depth_range, ::testing::FieldsAre(2, 25));
}

TEST_F(Planning, NeedsNoPointsWhereSourcesAndDepthsAreGiven) {
  line_up({0, 20, 0, 5});
  const Plan planned = plan("0\n0, 1, 2, 3, 1\n1\n__auto__, 5\n2\n0", {.min_depth = 1, .max_depth = 20});
  EXPECT_THAT(planned.wanted, ElementsAre(0));
  EXPECT_THAT(planned.views[0].sources, ElementsAre(3, 1));
  EXPECT_THAT(planned.notes,
              ElementsAre(HasSubstr("'1': it shares no sparse point"), HasSubstr("'2': it has no parallax")));
}

TEST_F(Planning, KeepsTheBestSourcesOfTooMany) {
  std::vector<double> degrees(max_source_views + 5);
  std::ranges::iota(degrees, 0);
  line_up(degrees);
  add_points(3);
  EXPECT_THAT(plan("0\n__all__").views[0].sources, SizeIs(max_source_views));
  EXPECT_THAT(plan("0\n__auto__, 99").views[0].sources, SizeIs(max_source_views));
}

TEST_F(Planning, SolvesSourcesThatAreNotListedAmongTheViewsInUse) {
  line_up({0, 10, 20, 30});
  add_points(5);
  fs::remove(folder / "images/3");
  const Plan planned = plan("0\n1");
  EXPECT_THAT(planned.used, ElementsAre(0, 1));
  EXPECT_THAT(planned.views[1].sources, ElementsAre(0));
  EXPECT_THAT(planned.views[2].sources, IsEmpty());
  EXPECT_THAT(plan("0\n__all__").views[0].sources, UnorderedElementsAre(1, 2));
}

TEST_F(Planning, FusesWithTheViewsThatShareMostOrElseTheNearest) {
  line_up({0, 5, 10, 15, 14});
  add_points(2, {0, 1});
  add_points(3, {0, 3});
  const reconstruction::Workspace workspace = written();
  const reconstruction::Overlaps overlaps(workspace.model());
  EXPECT_THAT(overlaps.neighbours(0, all_views(), 9), ElementsAre(3, 1));
  EXPECT_THAT(overlaps.neighbours(4, all_views(), 2), ElementsAre(3, 2));
}

}  // namespace
}  // namespace vergence::test
