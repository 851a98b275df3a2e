// Verification's speed on each device, and its speed and accuracy beside OpenCV's estimators on one thread.
#include "vergence/verify.h"

#include <opencv2/calib3d.hpp>
#include <opencv2/features2d.hpp>

#include <algorithm>
#include <format>
#include <fstream>
#include <limits>
#include <map>
#include <vector>

#include "io/sparse_model.h"
#include "support/test_data.h"
#include "support/timing.h"
#include "vergence/image_io.h"

namespace vergence::bench {
namespace {

using enum TwoViewModel;
using Points = std::vector<cv::Point2f>;

struct Correspondences {
  void add(cv::Point2f from, cv::Point2f to) {
    a.push_back(from);
    b.push_back(to);
  }

  Points a;
  Points b;
};

struct Problem {
  Correspondences matches;
  Correspondences truth;
};

using Problems = std::vector<Problem>;

ImageView table_of(const Points& points) { return view_of(&points[0].x, {2, std::ssize(points)}); }
cv::Vec3d homogeneous(cv::Point2f point) { return {point.x, point.y, 1}; }
cv::Point2f projected(const cv::Vec3d& v) { return cv::Point2d(v[0] / v[2], v[1] / v[2]); }

/// Two 1920x1080 views, with noise of half a pixel in each coordinate.
Problem rendered(TwoViewModel model, int matches, int percent_outliers, int percent_on_plane, int seed) {
  cv::RNG random(seed * 7919 + 1);
  const cv::Matx33d camera(1500, 0, 960, 0, 1500, 540, 0, 0, 1);
  const auto normal = [&](double sigma) {
    return cv::Vec3d{random.gaussian(sigma), random.gaussian(sigma), random.gaussian(sigma)};
  };
  const auto anywhere = [&] {
    return cv::Point2f{random.uniform(0.0F, 1920.0F), random.uniform(0.0F, 1080.0F)};
  };
  const auto noisy = [&](cv::Point2f point) {
    return point + projected(normal(0.5).mul({1, 1, 0}) + cv::Vec3d(0, 0, 1));
  };
  cv::Matx33d rotation;
  cv::Rodrigues(normal(0.08), rotation);
  const cv::Vec3d translation = normal(0.5);
  Problem problem;
  for (int i = 0; i < matches; ++i) {
    const cv::Point2f a = anywhere();
    const cv::Vec3d ray = camera.inv() * homogeneous(a);
    const bool on_plane = model == homography || random.uniform(0, 100) < percent_on_plane;
    const double depth = on_plane ? 6 / ray.dot({0.2, 0.3, 1}) : random.uniform(4.0, 12.0);
    const cv::Point2f b = projected(camera * (rotation * ray * depth + translation));
    problem.matches.add(noisy(a), random.uniform(0, 100) < percent_outliers ? anywhere() : noisy(b));
    if (model == homography || !on_plane) problem.truth.add(a, b);
  }
  return problem;
}

cv::Mat read_pixels(const std::filesystem::path& path) {
  Context context;
  AnyImage image = read_image(context, path);
  const int depth = image.type() == ElementType::u8 ? CV_8U : CV_16U;
  return cv::Mat(image.height(), image.width(), CV_MAKETYPE(depth, image.channels()), image.view().data)
      .clone();
}

/// Of 2,000 SIFT keypoints, with a ratio test.
Correspondences sift_matches(const std::filesystem::path& first, const std::filesystem::path& second,
                             float ratio) {
  static std::map<std::filesystem::path, std::pair<std::vector<cv::KeyPoint>, cv::Mat>> known;
  for (const auto& path : {first, second}) {
    auto& [keypoints, descriptors] = known[path];
    if (keypoints.empty())
      cv::SIFT::create(2000)->detectAndCompute(read_pixels(path), {}, keypoints, descriptors);
  }
  std::vector<std::vector<cv::DMatch>> neighbours;
  cv::BFMatcher().knnMatch(known[first].second, known[second].second, neighbours, 2);
  Correspondences matches;
  for (const auto& two : neighbours) {
    if (two[0].distance > ratio * two[1].distance) continue;
    matches.add(known[first].first[two[0].queryIdx].pt, known[second].first[two[0].trainIdx].pt);
  }
  return matches;
}

Problems oxford(float ratio) {
  Problems problems;
  for (const char* name : {"bikes", "boat", "graf", "leuven"}) {
    const auto folder = test::data_path("features") / name;
    const cv::Rect2f frame({}, cv::Size2f(read_pixels(folder / "1.png").size()));
    for (int view = 2; view <= 6; ++view) {
      Problem& problem =
          problems.emplace_back(sift_matches(folder / "1.png", folder / std::format("{}.png", view), ratio));
      cv::Matx33d truth;
      std::ifstream file(folder / std::format("H1to{}.txt", view));
      for (double& entry : truth.val) file >> entry;
      for (cv::Point2f a; a.y < frame.height; a.y += 20) {
        for (a.x = 0; a.x < frame.width; a.x += 20) {
          if (const cv::Point2f b = projected(truth * homogeneous(a)); frame.contains(b))
            problem.truth.add(a, b);
        }
      }
    }
  }
  return problems;
}

Problems stereo_pairs(float ratio) {
  Problems problems;
  for (const auto& folder : std::filesystem::directory_iterator(test::data_path("stereo"))) {
    Problem& problem =
        problems.emplace_back(sift_matches(folder.path() / "left.png", folder.path() / "right.png", ratio));
    const cv::Mat_<std::uint16_t> disparity = read_pixels(folder.path() / "disparity.png");
    for (int i = 0; i < disparity.rows * disparity.cols; i += 101) {
      const cv::Point2f a = cv::Point(i % disparity.cols, i / disparity.cols);
      if (disparity(i) > 0) problem.truth.add(a, a - cv::Point2f(disparity(i) / 256.0F, 0));
    }
  }
  return problems;
}

Problems fountain(float ratio) {
  const auto folder = test::data_path("dense/fountain");
  const io::SparseModel model = io::read_sparse_model(folder / "sparse");
  std::map<std::string, std::uint32_t> view_named;
  for (std::uint32_t i = 0; i < model.views.size(); ++i) view_named[model.views[i].name] = i;
  const auto seen = [&](std::size_t point, const std::string& name) {
    const auto& [k, pose] = model.views[view_named[name]].camera;
    const cv::Vec3d local =
        cv::Matx33d(pose.rotation.data()) * cv::Vec3d(model.points.positions[point].data()) +
        cv::Vec3d(pose.translation.data());
    return projected(cv::Matx33d(k.fx, 0, k.cx, 0, k.fy, k.cy, 0, 0, 1) * local);
  };
  Problems problems;
  for (const int apart : {1, 3, 5}) {
    for (int i = 0; i + apart < std::ssize(model.views); i += 2) {
      const std::string a = std::format("{:04}.jpg", i);
      const std::string b = std::format("{:04}.jpg", i + apart);
      Problem& problem =
          problems.emplace_back(sift_matches(folder / "images" / a, folder / "images" / b, ratio));
      for (std::size_t point = 0; point < model.points.positions.size(); ++point) {
        const auto track = model.points.track(point);
        if (std::ranges::contains(track, view_named[a]) && std::ranges::contains(track, view_named[b])) {
          problem.truth.add(seen(point, a), seen(point, b));
        }
      }
    }
  }
  return problems;
}

/// In pixels, over the true correspondences.
double mean_error(TwoViewModel model, const cv::Mat& matrix, const Correspondences& truth) {
  if (matrix.rows != 3 || cv::norm(matrix) == 0) return std::numeric_limits<double>::infinity();
  double sum = 0;
  for (std::size_t i = 0; i < truth.a.size(); ++i) {
    const cv::Vec3d a = homogeneous(truth.a[i]);
    sum += model == homography ? cv::norm(projected(cv::Matx33d(matrix) * a) - truth.b[i])
                               : std::sqrt(cv::sampsonDistance(a, homogeneous(truth.b[i]), matrix));
  }
  return sum / static_cast<double>(truth.a.size());
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Reports each estimator's median time and error, and how many of its models are far off.
void compare(benchmark::State& state, TwoViewModel model, const Problems& problems) {
  Context context({.threads = 1});
  cv::setNumThreads(1);
  const VerifyOptions options{model, model == homography ? 3.0F : 1.0F};
  const auto measure = [&](const std::string& name, const auto& estimate) {
    std::vector<double> seconds;
    std::vector<double> errors;
    for (const Problem& problem : problems) {
      cv::Mat matrix;
      const auto time = [&] { return seconds_of(context, [&] { matrix = estimate(problem.matches); }); };
      double least = time();
      for (int run = 1; run < 5 && least < 0.02; ++run) least = std::min(least, time());
      seconds.push_back(least);
      errors.push_back(mean_error(model, matrix, problem.truth));
    }
    const auto failures =
        std::ranges::count_if(errors, [&](double error) { return error > (model == homography ? 5 : 1); });
    state.counters[name + "_ms"] = 1000 * median(seconds);
    state.counters[name + "_px"] = median(errors);
    state.counters[name + "_failed"] = static_cast<double>(failures);
  };
  for ([[maybe_unused]] auto iteration : state) {
    measure("vergence", [&](const Correspondences& matches) {
      Verification result = verify(context, table_of(matches.a), table_of(matches.b), options);
      return cv::Mat(3, 3, CV_64F, result.model.data()).clone();
    });
    for (const auto& [name, method] : {std::pair<const char*, int>{"ransac", cv::RANSAC},
                                       {"usac_default", cv::USAC_DEFAULT},
                                       {"usac_fast", cv::USAC_FAST},
                                       {"usac_accurate", cv::USAC_ACCURATE},
                                       {"usac_magsac", cv::USAC_MAGSAC}}) {
      // Plain RANSAC would take seconds for each of the hard problems.
      const int iterations = method == cv::RANSAC ? 10'000 : options.max_iterations;
      measure(name, [&](const Correspondences& matches) {
        return model == homography ? cv::findHomography(matches.a, matches.b, method, *options.threshold,
                                                        cv::noArray(), iterations, options.confidence)
                                   : cv::findFundamentalMat(matches.a, matches.b, method, *options.threshold,
                                                            options.confidence, iterations);
      });
    }
  }
}

/// The arguments are the percentages of outliers, and of points on one plane.
void verify_beside_opencv(benchmark::State& state, TwoViewModel model) {
  Problems problems;
  for (int seed = 0; seed < 15; ++seed)
    problems.push_back(rendered(model, 2000, state.range(0), state.range(1), seed));
  compare(state, model, problems);
}

/// The argument is the ratio test's, in percent.
void verify_photographs(benchmark::State& state, TwoViewModel model, Problems (*load)(float)) {
  if (!std::filesystem::exists(test::data_path("features")))
    return state.SkipWithError("set VERGENCE_TEST_DATA");
  compare(state, model, load(static_cast<float>(state.range(0)) / 100));
}

/// The arguments are the matches, and the percentage of outliers.
void verify_speed(benchmark::State& state, Device device, TwoViewModel model) {
  std::optional<Context> context = open_context(state, {.device = device});
  if (!context) return;
  const Correspondences matches = rendered(model, state.range(0), state.range(1), 0, 0).matches;
  const AnyImage a = clone(*context, table_of(matches.a));
  const AnyImage b = clone(*context, table_of(matches.b));
  time_calls(state, *context, [&] { verify(*context, a, b, {model}); });
}

void once(benchmark::internal::Benchmark* benchmark) { benchmark->Iterations(1)->Unit(benchmark::kSecond); }

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({200, 30})->Args({2000, 30})->Args({2000, 70})->Args({2000, 100})->Args({100'000, 30});
  benchmark->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(verify_speed, cpu_homography, Device::cpu(), homography)->Apply(sizes);
BENCHMARK_CAPTURE(verify_speed, cpu_fundamental, Device::cpu(), fundamental)->Apply(sizes);
BENCHMARK_CAPTURE(verify_speed, cuda_homography, Device::cuda(), homography)->Apply(sizes);
BENCHMARK_CAPTURE(verify_speed, cuda_fundamental, Device::cuda(), fundamental)->Apply(sizes);
BENCHMARK_CAPTURE(verify_beside_opencv, homography, homography)
    ->ArgsProduct({{10, 50, 80, 90}, {100}})
    ->Apply(once);
BENCHMARK_CAPTURE(verify_beside_opencv, fundamental, fundamental)
    ->ArgsProduct({{10, 50, 70, 80, 90}, {0}})
    ->Args({30, 95})
    ->Apply(once);
BENCHMARK_CAPTURE(verify_photographs, oxford, homography, oxford)->Arg(80)->Arg(100)->Apply(once);
BENCHMARK_CAPTURE(verify_photographs, stereo, fundamental, stereo_pairs)->Arg(80)->Arg(100)->Apply(once);
BENCHMARK_CAPTURE(verify_photographs, fountain, fundamental, fountain)->Arg(80)->Arg(100)->Apply(once);

}  // namespace
}  // namespace vergence::bench
