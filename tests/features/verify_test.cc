// Verification of matches, on scenes whose geometry is known.
#include "vergence/verify.h"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "features/counted.h"
#include "support/device_test.h"
#include "support/errors.h"

#if VERGENCE_WITH_CUDA
#include "support/cuda_graph.h"
#endif

namespace vergence::test {
namespace {

using Point = std::array<float, 2>;
using Pair = std::array<std::int32_t, 2>;
using Matrix = std::array<double, 9>;
using enum TwoViewModel;

constexpr std::array models{homography, fundamental};

template <class T>
ImageView table_of(const std::vector<std::array<T, 2>>& rows) {
  return view_of(reinterpret_cast<const T*>(rows.data()), {2, std::ssize(rows)});
}

struct SceneOptions {
  int matches = 300;
  double outliers = 0.3;
  double noise = 0.3;   ///< Of each coordinate.
  double on_plane = 0;  ///< The share of the inliers, where the model is a fundamental matrix.
  double side = 1000;
  double corner = 0;  ///< Where the images start, in x and in y.
  unsigned seed = 1;
};

struct Scene {
  /// Two cameras see a slanted plane, and for a fundamental matrix also points before and behind it.
  Scene(TwoViewModel model, const SceneOptions& options) {
    std::mt19937 random(options.seed);
    std::uniform_real_distribution<double> unit(-0.5, 0.5);
    std::normal_distribution<double> normal;
    const double turn = 0.3 * unit(random);
    const std::array<double, 3> move{0.8, unit(random), unit(random)};
    const auto pixel = [&](double x, double y, double noise) {
      return Point{static_cast<float>(options.corner + (x + 0.5) * options.side + noise * normal(random)),
                   static_cast<float>(options.corner + (y + 0.5) * options.side + noise * normal(random))};
    };
    for (int i = 0; i < options.matches; ++i) {
      const double x = unit(random);
      const double y = unit(random);
      const bool is_flat = model == homography || unit(random) + 0.5 < options.on_plane;
      const double depth = is_flat ? 6 / (1 + 0.3 * x + 0.2 * y) : 7 + 8 * unit(random);
      const double z = depth * (std::cos(turn) - x * std::sin(turn)) + move[2];
      const double u = (depth * (std::sin(turn) + x * std::cos(turn)) + move[0]) / z;
      const double v = (depth * y + move[1]) / z;
      a.push_back(pixel(x, y, options.noise));
      if (i * 37 % 100 + 0.5 < 100 * options.outliers) {
        const double wrong = unit(random);
        b.push_back(pixel(wrong, unit(random), 0));
      } else {
        b.push_back(pixel(u, v, options.noise));
        truth.push_back({pixel(x, y, 0), pixel(u, v, 0)});
      }
    }
  }

  std::vector<Point> a;
  std::vector<Point> b;
  std::vector<std::array<Point, 2>> truth;  ///< The inliers, without noise.
};

double error_of(TwoViewModel model, const Matrix& m, Point a, Point b) {
  const double x = m[0] * a[0] + m[1] * a[1] + m[2];
  const double y = m[3] * a[0] + m[4] * a[1] + m[5];
  const double z = m[6] * a[0] + m[7] * a[1] + m[8];
  if (model == homography) return std::hypot(x / z - b[0], y / z - b[1]);
  const double back = std::hypot(m[0] * b[0] + m[3] * b[1] + m[6], m[1] * b[0] + m[4] * b[1] + m[7]);
  return std::abs(x * b[0] + y * b[1] + z) / std::hypot(x, y, back);
}

/// A result on the host.
struct Outcome {
  Outcome(Context& context, const Verification& result)
      : count(result.count(context)), flags(result.inliers.height()), pairs(result.indices.height()) {
    copy(context, result.model, view_of(matrix.data(), {3, 3}));
    copy(context, result.inliers, view_of(flags.data(), result.inliers.shape()));
    copy(context, result.indices,
         view_of(reinterpret_cast<std::int32_t*>(pairs.data()), result.indices.shape()));
  }

  Outcome(Context& context, const Scene& scene, const VerifyOptions& options)
      : Outcome(context, verify(context, table_of(scene.a), table_of(scene.b), options)) {}

  bool operator==(const Outcome&) const = default;

  bool is_empty() const {
    return count == 0 && matrix == Matrix{} && flags == decltype(flags)(flags.size()) &&
           pairs == decltype(pairs)(pairs.size());
  }

  /// The root mean square over the true matches.
  double error(TwoViewModel model, const Scene& scene) const {
    double sum = 0;
    for (const auto& [a, b] : scene.truth) sum += std::pow(error_of(model, matrix, a, b), 2);
    return std::sqrt(sum / static_cast<double>(scene.truth.size()));
  }

  std::int64_t count;
  Matrix matrix{};
  std::vector<std::uint8_t> flags;
  std::vector<Pair> pairs;
};

/// Flags, pairs and count must be what the matrix and the threshold say.
void expect_consistent(const Outcome& outcome, TwoViewModel model, const Scene& scene, double threshold) {
  std::vector<Pair> pairs;
  for (int i = 0; i < std::ssize(scene.a); ++i) {
    const double error = error_of(model, outcome.matrix, scene.a[i], scene.b[i]);
    if (std::abs(error - threshold) > 0.01) {
      ASSERT_EQ(outcome.flags[i], error < threshold ? 1 : 0) << "match " << i;
    }
    if (outcome.flags[i] == 1) pairs.push_back({i, i});
  }
  EXPECT_EQ(outcome.count, std::ssize(pairs));
  pairs.resize(scene.a.size());
  EXPECT_EQ(outcome.pairs, pairs);
}

VG_DEVICE_SUITE(Verify);

TEST_P(Verify, FindsTheModelAsAccuratelyAsTheNoiseAllows) {
  for (const TwoViewModel model : models) {
    unsigned seed = 0;
    for (const int matches : {31, 64, 257, 700}) {
      for (const double outliers : {0.0, 0.3, model == homography ? 0.7 : 0.5}) {
        SCOPED_TRACE(++seed);
        const Scene scene(model, {.matches = matches, .outliers = outliers, .seed = seed});
        const Outcome outcome(context(), scene, {.model = model, .seed = seed});
        // Least squares on the true inliers would give about 1.2 for a homography, and 0.8 otherwise.
        EXPECT_LT(outcome.error(model, scene) * std::sqrt(scene.truth.size()), 2.5);
        expect_consistent(outcome, model, scene, model == homography ? 3 : 1);
      }
    }
  }
}

TEST_P(Verify, FindsAHomographyAmongNineTenthsOutliers) {
  const Scene scene(homography, {.outliers = 0.9});
  EXPECT_LT(Outcome(context(), scene, {}).error(homography, scene), 0.4);
}

TEST_P(Verify, ExactMatchesGiveAnExactModelInOpenCvsForm) {
  for (const TwoViewModel model : models) {
    const Scene scene(model, {.noise = 0});
    const Outcome outcome(context(), scene, {.model = model, .threshold = 0.1F});
    EXPECT_LT(outcome.error(model, scene), 1e-3);
    expect_consistent(outcome, model, scene, 0.1);
    const Matrix& m = outcome.matrix;
    if (model == homography) {
      EXPECT_EQ(m[8], 1);
      continue;
    }
    double determinant = 0;
    double size = 0;
    double squares = 0;
    for (int i = 0; i < 3; ++i) {
      const double plus = m[i] * m[3 + (i + 1) % 3] * m[6 + (i + 2) % 3];
      const double minus = m[i] * m[3 + (i + 2) % 3] * m[6 + (i + 1) % 3];
      determinant += plus - minus;
      size += std::abs(plus) + std::abs(minus);
      squares += m[i] * m[i] + m[3 + i] * m[3 + i] + m[6 + i] * m[6 + i];
    }
    EXPECT_LT(std::abs(determinant), 1e-11 * size);
    EXPECT_NEAR(squares, 1, 1e-12);
  }
}

TEST_P(Verify, AcceptsIdenticalMirroredAndRectifiedViews) {
  Scene scene(homography, {.matches = 100});
  scene.b = scene.a;
  for (const TwoViewModel model : models) EXPECT_EQ(Outcome(context(), scene, {model}).count, 100);
  for (Point& point : scene.b) point[0] = 1000 - point[0];
  EXPECT_EQ(Outcome(context(), scene, {homography}).count, 100);
  for (int i = 0; i < 100; ++i) scene.b[i][0] = scene.a[i][0] - static_cast<float>(i % 37);
  EXPECT_EQ(Outcome(context(), scene, {fundamental}).count, 100);
}

TEST_P(Verify, AFewMatchesBeyondTheMinimumSuffice) {
  for (const auto& [model, matches] : {std::pair{homography, 6}, {fundamental, 11}}) {
    for (unsigned seed = 0; seed < 5; ++seed) {
      const Scene scene(model, {.matches = matches, .outliers = 0, .noise = 0.1, .seed = seed});
      EXPECT_EQ(Outcome(context(), scene, {model}).count, matches) << seed;
    }
  }
}

TEST_P(Verify, HandlesLargeCoordinatesAndManyMatches) {
  for (const TwoViewModel model : models) {
    for (const SceneOptions& options : {SceneOptions{.side = 30'000}, {.side = 400, .corner = 29'600}}) {
      const Scene scene(model, options);
      const Outcome outcome(context(), scene, {model});
      EXPECT_LT(outcome.error(model, scene), 0.2);
      expect_consistent(outcome, model, scene, model == homography ? 3 : 1);
    }
  }
  const Scene scene(homography, {.matches = 100'000, .side = 30'000});
  const Outcome outcome(context(), scene, {});
  EXPECT_LT(outcome.error(homography, scene), 0.012);  // Only a fit to all of them is this close.
  expect_consistent(outcome, homography, scene, 3);
}

TEST_P(Verify, WildButFinitePointsAreOutliers) {
  for (const TwoViewModel model : models) {
    Scene scene(model, {});
    for (const float wild : {1e7F, -1e15F, 1e25F, std::numeric_limits<float>::max()}) {
      scene.a.insert(scene.a.end(), {{wild, 5}, {7, 9}, {wild, -wild}});
      scene.b.insert(scene.b.end(), {{3, 4}, {wild, wild}, {-wild, wild}});
    }
    EXPECT_LT(Outcome(context(), scene, {model}).error(model, scene), 0.2);
  }
}

TEST_P(Verify, ManyMatchesOntoOnePointDoNotWin) {
  for (const TwoViewModel model : models) {
    for (const bool onto_first : {false, true}) {
      Scene scene(model, {.matches = 60, .outliers = 0.1});
      const Scene spread(homography, {.matches = 500, .seed = 2});
      const Scene hub(homography,
                      {.matches = 500, .noise = 0, .side = onto_first ? 0.0 : 3.0, .corner = 400});
      scene.a.append_range(onto_first ? hub.a : spread.a);
      scene.b.append_range(onto_first ? spread.a : hub.a);
      EXPECT_LT(Outcome(context(), scene, {model}).error(model, scene), 0.5);
    }
  }
}

TEST_P(Verify, ADominantPlaneDoesNotHideTheEpipole) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Scene scene(fundamental, {.matches = 600, .outliers = 0.2, .on_plane = 0.96, .seed = seed});
    EXPECT_LT(Outcome(context(), scene, {fundamental}).error(fundamental, scene), 0.15) << seed;
  }
  const Scene plane(homography, {});
  EXPECT_LT(Outcome(context(), plane, {fundamental}).error(fundamental, plane), 0.3);
}

TEST_P(Verify, TooFewOrDegenerateMatchesGiveNoModel) {
  for (const TwoViewModel model : models) {
    const VerifyOptions options{.model = model, .max_iterations = 500};
    for (const int matches : {0, 1, 3, model == homography ? 4 : 7}) {
      EXPECT_TRUE(Outcome(context(), Scene(model, {.matches = matches, .outliers = 0}), options).is_empty());
    }
    EXPECT_TRUE(Outcome(context(), Scene(model, {.noise = 0, .side = 0}), options).is_empty());
    for (const double noise : {0.0, 0.3}) {
      Scene line(model, {.matches = 100, .outliers = 0, .noise = noise, .side = 0});
      for (int i = 0; i < 100; ++i) {
        const auto along = static_cast<float>(i);
        line.a[i] = {line.a[i][0] + 7 * along, line.a[i][1] + 3 * along};
        line.b[i] = {line.b[i][0] + 5 * along, line.b[i][1] - 6 * along};
      }
      EXPECT_TRUE(Outcome(context(), line, options).is_empty()) << noise;
    }
  }
}

TEST_P(Verify, ChanceAloneGivesNoModel) {
  for (const TwoViewModel model : models) {
    unsigned seed = 0;
    for (const int matches : {10, 40, 400}) {
      for (const double side : {100.0, 2000.0}) {
        const Scene scene(model, {.matches = matches, .outliers = 1, .side = side, .seed = ++seed});
        EXPECT_TRUE(Outcome(context(), scene, {.model = model, .max_iterations = 2000}).is_empty()) << seed;
      }
    }
  }
}

/// A scene as keypoints and matches, with rows past their counts that would be faults.
struct Indexed {
  explicit Indexed(const Scene& scene)
      : a(scene.a), b(scene.b.rbegin(), scene.b.rend()), rows(static_cast<int>(a.size())) {
    for (int i = 0; i < rows; ++i) pairs.push_back({i, rows - 1 - i});
    a.resize(rows + 3, {NAN, NAN});
    b.resize(rows + 5, {1, 1});
    pairs.resize(rows + 70, {-1, 1 << 30});
  }

  Verification verified(Context& context, DataFault earlier_fault = DataFault::none) const {
    return verify(context, {.xy = table_of(a), .row_count = counted(context, rows)},
                  {.xy = table_of(b), .row_count = counted(context, rows, earlier_fault)},
                  MatchesView(table_of(pairs), counted(context, rows)));
  }

  std::vector<Point> a;
  std::vector<Point> b;
  std::vector<Pair> pairs;
  int rows;
};

TEST_P(Verify, FollowsIndicesAndCountsAndCanBePassedOn) {
  const Scene scene(homography, {});
  const Indexed indexed(scene);
  Outcome expected(context(), scene, {});
  for (int i = 0; i < expected.count; ++i) expected.pairs[i] = indexed.pairs[expected.pairs[i][0]];
  expected.flags.resize(indexed.pairs.size());
  expected.pairs.resize(indexed.pairs.size());
  const Verification result = indexed.verified(context());
  EXPECT_TRUE(Outcome(context(), result) == expected);

  const Outcome again(context(),
                      verify(context(), {.xy = table_of(indexed.a)}, {.xy = table_of(indexed.b)}, result));
  EXPECT_EQ(again.pairs, expected.pairs);
}

TEST_P(Verify, ReadsColumnsOfAWiderTable) {
  const Scene scene(homography, {});
  std::vector<float> numbers;
  for (int i = 0; i < std::ssize(scene.a); ++i)
    numbers.insert(numbers.end(), {scene.a[i][0], scene.a[i][1], scene.b[i][0], scene.b[i][1]});
  const AnyImage table = clone(context(), view_of(numbers.data(), {4, std::ssize(scene.a)}));
  const Verification result = verify(context(), table.view().region({0, 0, 2, table.height()}),
                                     table.view().region({2, 0, 2, table.height()}));
  EXPECT_TRUE(Outcome(context(), result) == Outcome(context(), scene, {}));
}

TEST_P(Verify, FaultsAreRaisedByTheCount) {
  const Indexed sound(Scene(homography, {.matches = 50}));
  std::vector<Indexed> spoilt(5, sound);
  spoilt[0].a[49][1] = NAN;
  spoilt[1].b[0][0] = -INFINITY;
  spoilt[2].pairs[7][0] = -1;
  spoilt[3].pairs[7][1] = sound.rows;
  spoilt[4].pairs[49][0] = std::numeric_limits<std::int32_t>::max();
  for (const Indexed& indexed : spoilt) {
    const Verification result = indexed.verified(context());
    EXPECT_THAT([&] { result.count(context()); }, throws<InvalidArgument>("verify: ", "NaN", "index"));
    EXPECT_EQ(to_host(context(), result.model).data()[8], 0);
  }
  const Verification passed_on = sound.verified(context(), DataFault::image);
  EXPECT_THAT([&] { passed_on.count(context()); }, throws<InvalidArgument>("the image holds a NaN"));
}

TEST_P(Verify, RefusesBadShapesAndOptions) {
  const Image<float> points(context(), {2, 20});
  const auto with = [&](VerifyOptions options) {
    return [&, options] { verify(context(), points, points, options); };
  };
  EXPECT_THAT(with({.threshold = 0.0F}), throws<InvalidArgument>("verify: threshold is 0"));
  EXPECT_THAT(with({.threshold = NAN}), throws<InvalidArgument>("threshold is nan"));
  EXPECT_THAT(with({.confidence = 1.5}), throws<InvalidArgument>("confidence is 1.5", "at most 1"));
  EXPECT_THAT(with({.max_iterations = 0}), throws<InvalidArgument>("max_iterations is 0"));
  const auto beside = [&](const AnyImage& other) { return [&] { verify(context(), points, other); }; };
  EXPECT_THAT(beside(Image<float>(context(), {2, 19})),
              throws<InvalidArgument>("second points", "2x19", "20"));
  EXPECT_THAT(beside(Image<float>(context(), {3, 20})), throws<InvalidArgument>("3x20", "2 wide"));
  EXPECT_THAT(beside(Image<double>(context(), {2, 20})), throws<InvalidType>("f64", "f32"));
  EXPECT_THAT([&] { verify(context(), {.xy = points}, {.xy = points}, MatchesView(points)); },
              throws<InvalidType>("indices", "i32"));
}

TEST_P(Verify, TheSeedAndTheLimitsSteerTheSampling) {
  const Scene scene(homography, {.matches = 100, .outliers = 0.5});
  int found = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    found += Outcome(context(), scene, {.seed = seed << 32, .max_iterations = 5}).count > 0 ? 1 : 0;
  }
  EXPECT_GT(found, 0);
  EXPECT_LT(found, 25);
  EXPECT_LT(Outcome(context(), scene, {.confidence = 1, .max_iterations = 600}).error(homography, scene),
            0.4);
}

TEST_P(Verify, GivesTheSameBytesOnEveryDeviceThreadCountAndInstructionSet) {
  Context alone({.threads = 1});
  for (const TwoViewModel model : models) {
    for (const SceneOptions& options :
         {SceneOptions{.matches = 203, .outliers = model == homography ? 0.8 : 0.6},
          {.matches = 4500, .outliers = 0.1, .on_plane = 0.9}}) {
      const Scene scene(model, options);
      const Outcome outcome(context(), scene, {model});
      EXPECT_GT(outcome.count, 0);
      for (const auto target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        EXPECT_TRUE(Outcome(alone, scene, {model}) == outcome) << hwy::TargetName(target);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

#if VERGENCE_WITH_CUDA
using VerifyOnGpu = GpuTest;

TEST_F(VerifyOnGpu, AGraphReplaysOnNewPointsBetweenOtherCalls) {
  Image<float> a(context(), {2, SceneOptions().matches});
  Image<float> b(context(), a.shape());
  for (const TwoViewModel model : models) {
    Verification result;
    const CudaGraph graph(context(), [&] { result = verify(context(), a, b, {model}); });
    for (const double outliers : {0.2, 1.0, 0.6}) {
      const Scene scene(model, {.outliers = outliers});
      copy(context(), table_of(scene.a), a);
      copy(context(), table_of(scene.b), b);
      graph.replay();
      const Outcome direct(context(), scene, {model});
      EXPECT_TRUE(Outcome(context(), result) == direct);
    }
  }
}
#endif

}  // namespace
}  // namespace vergence::test
