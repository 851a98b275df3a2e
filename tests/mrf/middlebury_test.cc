// The three stereo energies of Szeliski and others, "A Comparative Study of Energy Minimization Methods for
// Markov Random Fields with Smoothness-Based Priors" (PAMI 2008).
#include <algorithm>
#include <iostream>

#include "reference.h"
#include "support/device_test.h"
#include "support/test_data.h"
#include "vergence/image_io.h"

namespace vergence::test {
namespace {

struct Scene {
  const char* name;
  int labels;
  bool squared;  ///< Both the differences of colour and the changes of label.
  int cost_cap;
  float weight;
  float truncate;
  int flat_below;      ///< An edge whose difference of colour is below this...
  float flat_factor;   ///< ...weighs this many times more.
  double lower_bound;  ///< From TRW-S.
};

class Photograph {
 public:
  Photograph(Context& context, const std::filesystem::path& path) : image_(read_image(context, path)) {}

  int width() const { return static_cast<int>(image_.width()); }
  int height() const { return static_cast<int>(image_.height()); }

  int at(int x, int y, int channel) const {
    const std::byte* row = image_.view().data + std::min(y, height() - 1) * image_.pitch();
    return std::to_integer<int>(row[std::clamp(x, 0, width() - 1) * image_.channels() + channel]);
  }

  /// Birchfield and Tomasi's distance from a value to those within half a pixel of x.
  int distance(int value, int x, int y, int channel) const {
    const int middle = at(x, y, channel);
    const auto [low, high] =
        std::minmax({middle, (middle + at(x - 1, y, channel)) / 2, (middle + at(x + 1, y, channel)) / 2});
    return std::max({0, value - high, low - value});
  }

 private:
  AnyImage image_;
};

MrfProblem stereo_problem(const Scene& scene, const Photograph& left, const Photograph& right) {
  const auto cost = [&](int x, int right_x, int y) {
    if (right_x < 0) return scene.cost_cap;
    int sum = 0;
    for (int c = 0; c < 3; ++c) {
      const int difference = std::min(right.distance(left.at(x, y, c), right_x, y, c),
                                      left.distance(right.at(right_x, y, c), x, y, c));
      sum += scene.squared ? difference * difference : difference;
    }
    return std::min(sum, scene.cost_cap);
  };
  const auto weight = [&](int x, int y, int to_x, int to_y) {
    int sum = 0;
    for (int c = 0; c < 3; ++c) {
      const int difference = left.at(x, y, c) - left.at(to_x, to_y, c);
      sum += difference * difference;
    }
    return scene.weight * (sum < 3 * scene.flat_below * scene.flat_below ? scene.flat_factor : 1);
  };
  MrfProblem problem(left.width(), left.height(), scene.labels);
  for (int pixel = 0; pixel < problem.pixels(); ++pixel) {
    const int x = pixel % problem.width;
    const int y = pixel / problem.width;
    for (int d = 0; d < scene.labels; ++d) problem.cost(x, y, d) = static_cast<float>(cost(x, x - d, y));
    problem.right[pixel] = weight(x, y, x + 1, y);
    problem.down[pixel] = weight(x, y, x, y + 1);
  }
  return problem;
}

VG_DEVICE_SUITE(MrfMiddlebury);

TEST_P(MrfMiddlebury, EndsNearTheLowerBound) {
  for (const Scene& scene : {Scene{"tsukuba", 16, false, 765, 20, 2, 8, 2, 369'217.6},
                             Scene{"venus", 20, true, 256, 50, 7, 0, 1, 3'047'927.3},
                             Scene{"teddy", 60, false, 48, 10, 1, 10, 3, 1'337'067.4}}) {
    const std::filesystem::path folder = data_path("stereo") / scene.name;
    VG_SKIP_UNLESS_EXISTS(folder);
    const MrfProblem problem =
        stereo_problem(scene, {context(), folder / "left.png"}, {context(), folder / "right.png"});
    MrfOptions options{scene.squared ? Smoothness::quadratic : Smoothness::linear, scene.truncate};
    const auto percent_above_bound = [&] {
      const MrfSolution solution = solve(context(), problem, options);
      EXPECT_EQ(solution.energy, reference_energy(problem, options, solution.labels));
      EXPECT_GE(solution.energy, scene.lower_bound);
      return 100 * (solution.energy / scene.lower_bound - 1);
    };
    const double tree_reweighted = percent_above_bound();
    options.schedule = MrfSchedule::multiscale;
    const double multiscale = percent_above_bound();
    std::cout << scene.name << ": " << tree_reweighted << "% above the bound; multiscale " << multiscale
              << "%\n";
    EXPECT_LT(tree_reweighted, 0.6) << scene.name;
    EXPECT_LT(multiscale, 6) << scene.name;
  }
}

}  // namespace
}  // namespace vergence::test
