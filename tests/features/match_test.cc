#include <hwy/targets.h>

#include "match_reference.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

VG_DEVICE_SUITE(Matching);

constexpr MatchOptions every_row{.ratio = std::nullopt};

MatchList matched(Context& context, const Table& a, const Table& b, const MatchOptions& options = {}) {
  return list_of(context, match(context, a.view(), b.view(), options));
}

void expect_exact(Context& context, const Table& a, const Table& b, const MatchOptions& options = every_row) {
  EXPECT_EQ(matched(context, a, b, options), brute_force(a, b, options))
      << a.rows << " by " << b.rows << " of length " << a.length;
}

/// Makes a value from noise, for a row and a column.
struct Kind {
  const char* name;
  float (*value)(float noise, int row, int column);
};

float wave(int cluster, int column) { return std::sin(static_cast<float>((cluster + 1) * (column + 1))); }

constexpr std::array kinds{
    Kind{"noise", [](float noise, int, int) { return noise; }},
    Kind{"bytes", [](float noise, int, int) { return std::round(std::min(std::abs(noise) * 60, 255.0F)); }},
    Kind{"ties", [](float noise, int, int) { return noise > 1 ? 1.0F : 0.0F; }},
    Kind{"duplicates", [](float, int row, int column) { return wave(row % 3, column); }},
    Kind{"last bits", [](float noise, int row, int column) { return wave(row % 5, column) + noise * 1e-7F; }},
    Kind{"clusters", [](float noise, int row, int column) { return wave(row % 20, column) + noise * 3e-3F; }},
    Kind{"offset", [](float noise, int, int column) { return noise + 1e5F * wave(0, column); }},
    Kind{"two offsets", [](float noise, int row, int) { return noise + (row % 2 == 0 ? 500.0F : -500.0F); }},
    Kind{"mixed norms", [](float noise, int row, int) { return noise * (row % 3 == 0 ? 1e6F : 1); }},
    Kind{"mixed columns", [](float noise, int, int column) { return column == 1 ? 1e30F : noise * 1e-10F; }},
    Kind{"one outlier", [](float noise, int row, int) { return noise * (row == 7 ? 1e9F : 1); }},
    Kind{"tiny", [](float noise, int, int) { return noise * 1e-20F; }},
    Kind{"subnormal", [](float noise, int, int) { return noise * 1e-42F; }},
    Kind{"huge", [](float noise, int, int) { return noise * 1e20F; }},
    Kind{"tiny and huge", [](float noise, int row, int) { return noise * (row % 2 == 0 ? 1e-30F : 1e30F); }},
    Kind{"zeros", [](float, int, int) { return 0.0F; }},
};

Table table_of(const Kind& kind, int rows, int length, unsigned seed) {
  Table table(rows, length, seed);
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < length; ++i) table.row(row)[i] = kind.value(table.row(row)[i], row, i);
  }
  return table;
}

/// `b` with its first rows moved close to rows of `a`, so that some matches pass each test and some fail.
Table with_partners(const Table& a, Table b) {
  for (int row = 0; row < b.rows / 2; ++row) {
    for (int i = 0; i < a.length; ++i) b.row(row)[i] = a.row(row * 7 % a.rows)[i] + 0.7F * b.row(row)[i];
  }
  return b;
}

TEST_P(Matching, GivesTheTwoNearestAndTheirDistances) {
  const Table a(2, {0, 0, 10, 1, 5, 2});
  const Table b(2, {10, 0, 3, 4, 7, 0, 0, 1});
  EXPECT_THAT(matched(context(), a, b),
              ElementsAre(Match{0, 3, 1, 1, 5}, Match{1, 0, 1, 2, std::sqrt(10.0F)}));
  EXPECT_EQ(matched(context(), a, b, every_row).back(), (Match{2, 1, std::sqrt(8.0F), 2, std::sqrt(8.0F)}));
}

TEST_P(Matching, EqualsBruteForceOnEveryKindOfValue) {
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.name);
    expect_exact(context(), table_of(kind, 5, 37, 1), table_of(kind, 60, 37, 2));
    expect_exact(context(), table_of(kind, 14, 6, 1), table_of(kind, 1100, 6, 2));
    for (const int length : {3, 64}) {
      expect_exact(context(), table_of(kind, 37, length, 1), table_of(kind, 150, length, 2));
      expect_exact(context(), table_of(kind, 50, length, 3), table_of(kinds[0], 20, length, 4),
                   {.ratio = std::nullopt, .cross_check = true});
    }
  }
}

TEST_P(Matching, EqualsBruteForceAtEveryLength) {
  for (const int length : {1, 2, 7, 8, 9, 33, 65, 128, 130, 256, 1000}) {
    for (const Kind& kind : {kinds[0], kinds[5]})
      expect_exact(context(), table_of(kind, 17, length, 5), table_of(kind, 70, length, 6));
  }
}

TEST_P(Matching, EqualsBruteForceAtTheEdgesOfTiles) {
  for (const int rows : {1, 11, 12, 32, 129}) {
    for (const int columns : {1, 2, 3, 12, 33, 128, 129})
      expect_exact(context(), Table(rows, 5, rows), Table(columns, 5, columns + 1000));
  }
}

// Each value of the nearest rows rounds away from the query's, and each of the decoys' towards it.
TEST_P(Matching, RoundingThatAllGoesOneWayHidesNoNeighbour) {
  constexpr int length = 64;
  for (const float sign : {1.0F, -1.0F}) {
    Table a(length, std::vector<float>(16 * length));
    Table b(length, std::vector<float>(256 * length));
    for (int row = 0; row < a.rows; ++row) std::fill_n(a.row(row), length, sign * (1.25F + 0x0.7p-10F));
    std::fill_n(b.row(1), 9 * length, sign * (1 - 0x0.3p-10F));
    std::fill_n(b.row(11), 5 * length, sign * (1 + 0x0.1p-10F));
    std::fill_n(b.row(201), 2 * length, sign * (1 + 0x0.7p-10F));
    expect_exact(context(), a, b);
  }
}

TEST_P(Matching, AppliesTheRatioTestAndTheCrossCheck) {
  const Table a(2100, 8, 7);
  const Table b = with_partners(a, Table(90, 8, 8));
  for (const MatchOptions& options : {MatchOptions{}, {1.0F, false}, {0.9F, true}, {std::nullopt, true}}) {
    const MatchList list = matched(context(), a, b, options);
    EXPECT_EQ(list, brute_force(a, b, options));
    EXPECT_GT(list.size(), 20);
  }
  EXPECT_THAT(matched(context(), Table(1, {0}), Table(1, {4, 5})), IsEmpty());
}

TEST_P(Matching, KeepsAMatchThatHasNoRival) {
  EXPECT_THAT(matched(context(), Table(1, {3}), Table(1, {5})), ElementsAre(Match{0, 0, 2, -1, infinity}));
}

TEST_P(Matching, RanksDistancesThatAFloatCannotHold) {
  const Table b(2, {-3e38F, -3e38F, -3e38F, 3e38F, -3e38F, 2e38F});
  const Table a(2, {3e38F, 3e38F, 3e38F, -3e38F});
  EXPECT_THAT(matched(context(), a, b), ElementsAre(Match{1, 0, infinity, 2, infinity}));
}

TEST_P(Matching, Takes125000RowsOnEitherSideInLinearMemory) {
  const Table few(13, 2, 9);
  const Table many(125'000, 2, 10);
  expect_exact(context(), few, many);
  expect_exact(context(), many, few, {.cross_check = true});
  EXPECT_LT(context().memory_usage().peak_in_use, 48 << 20);
}

TEST_P(Matching, GivesTheLowestOfThousandsOfDuplicates) {
  Table b(5000, 2, 11);
  std::fill(b.row(1500), b.row(b.rows), 0.5F);
  for (const Match& found : matched(context(), Table(2, std::vector(32, 0.5F)), b, every_row))
    EXPECT_EQ(found, (Match{found.row, 1500, 0, 1501, 0}));
}

TEST_P(Matching, TakesAnyLayoutOnEitherDevice) {
  const Table a(40, 19, 12);
  const Table wide(50, 23, 13);
  Table b(50, 19, 0);
  for (int row = 0; row < b.rows; ++row) std::copy_n(wide.row(row) + 1, b.length, b.row(row));
  std::vector<float> by_column(a.values.size());
  MutableImageView transposed = view_of(by_column.data(), {a.length, a.rows});
  transposed.strides.row = sizeof(float);
  transposed.strides.column = a.rows * sizeof(float);
  copy(context(), a.view(), transposed);
  const AnyImage on_device = clone(context(), wide.view());
  EXPECT_EQ(
      list_of(context(), match(context(), transposed, on_device.view().region({1, 0, 19, 50}), every_row)),
      brute_force(a, b, every_row));
}

TEST_P(Matching, IgnoresRowsPastTheCounts) {
  for (const auto& [rows, columns] : {std::pair{45, 70}, {45, 1}, {45, 0}, {0, 70}}) {
    Table a(1100, 10, 14);
    Table b(300, 10, 15);
    std::fill(a.row(rows), a.row(a.rows), not_a_number);
    std::fill(b.row(columns), b.row(b.rows), infinity);
    const MatchOptions options{0.95F, true};
    const Matches matches =
        match(context(), KeypointsView{.descriptors = a.view(), .row_count = counted(context(), rows)},
              KeypointsView{.descriptors = b.view(), .row_count = counted(context(), columns)}, options);
    a.rows = rows;
    b.rows = columns;
    EXPECT_EQ(list_of(context(), matches), brute_force(a, b, options));
  }
}

TEST_P(Matching, EmptySetsGiveEmptyResults) {
  const Table some(20, 8, 16);
  for (const ImageView& none : {Table(0, 8, 0).view(), Table(0, 0, 0).view(), ImageView{}}) {
    const MatchOptions options{.cross_check = true};
    EXPECT_THAT(list_of(context(), match(context(), none, some.view(), options)), IsEmpty());
    EXPECT_THAT(list_of(context(), match(context(), some.view(), none, options)), IsEmpty());
    EXPECT_THAT(list_of(context(), match(context(), none, none, options)), IsEmpty());
  }
}

TEST_P(Matching, ReportsFaultsWhenTheCountIsRead) {
  const Table good(40, 33, 17);
  for (const float value : {not_a_number, infinity, -infinity}) {
    Table bad = good;
    bad.values.back() = value;
    const Matches first = match(context(), bad.view(), good.view());
    const Matches second = match(context(), good.view(), bad.view(), {.cross_check = true});
    EXPECT_THAT([&] { first.count(context()); }, throws<InvalidArgument>("a descriptor holds a NaN"));
    EXPECT_THAT([&] { second.count(context()); }, throws<InvalidArgument>("a descriptor holds a NaN"));
  }
  const KeypointsView faulty{.descriptors = good.view(),
                             .row_count = counted(context(), 0, DataFault::image)};
  const Matches passed_on = match(context(), KeypointsView{.descriptors = good.view()}, faulty);
  EXPECT_THAT([&] { passed_on.count(context()); }, throws<InvalidArgument>("the image holds a NaN"));
}

TEST_P(Matching, RefusesBadShapesAndOptions) {
  const Table table(4, 8, 18);
  const auto with = [&](ImageView b, MatchOptions options = {}) {
    return [&, b, options] { match(context(), table.view(), b, options); };
  };
  EXPECT_THAT(with(table.view().region({0, 0, 7, 4})), throws<InvalidArgument>("match:", "lengths 8 and 7"));
  EXPECT_THAT(with(table.view().region({0, 0, 0, 4})), throws<InvalidArgument>("second set's", "0x4"));
  EXPECT_THAT(with(view_of(table.row(0), {8, 2, 2})), throws<InvalidArgument>("8x2x2", "one channel"));
  const std::array<double, 8> doubles{};
  EXPECT_THAT(with(view_of(doubles.data(), {8, 1})), throws<InvalidType>("f64", "must be f32"));
  for (const float ratio : {0.0F, -1.0F, 1.1F, not_a_number})
    EXPECT_THAT(with(table.view(), {ratio}), throws<InvalidArgument>("ratio is", "at most 1"));
  const KeypointsView undescribed{.xy = view_of(table.row(0), {2, 4})};
  EXPECT_THAT([&] { match(context(), undescribed, undescribed); }, throws<InvalidArgument>("are missing"));
}

TEST(MatchingOnCpu, GivesTheSameBytesWithAnyThreadsAndInstructionSet) {
  const Table a = table_of(kinds[5], 150, 67, 19);
  const Table b = table_of(kinds[5], 230, 67, 20);
  const MatchOptions options{std::nullopt, true};
  const MatchList expected = brute_force(a, b, options);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int threads : {1, 3}) {
      Context context({.threads = threads});
      EXPECT_EQ(matched(context, a, b, options), expected) << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(MatchingOnCpu, CanBeInterrupted) {
  const Table table(1000, 8, 21);
  int asked = 0;
  Context context({.threads = 1, .should_stop = [&] { return ++asked > 5; }});
  EXPECT_THROW(match(context, table.view(), table.view()), Interrupted);
}

}  // namespace
}  // namespace vergence::test
