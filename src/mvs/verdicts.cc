#include "mvs/verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/rows.h"
#include "mvs/stages.h"

namespace vergence {
namespace {

using multiview::Verdict;

struct Test {
  Verdict verdict;
  std::int64_t Rejections::* count;
  std::string_view words;
};

constexpr std::array tests{
    Test{Verdict::correlation, &Rejections::correlation, "correlated too little with their sources"},
    Test{Verdict::triangulation_angle, &Rejections::triangulation_angle,
         "were seen by too few sources at the least triangulation angle"},
    Test{Verdict::consistency, &Rejections::consistency, "had too few consistent sources"},
    Test{Verdict::no_depth, &Rejections::no_depth, "came to fusion without a depth"},
    Test{Verdict::mask, &Rejections::mask, "were masked"},
    Test{Verdict::depth_error, &Rejections::depth_error,
         "agreed with too few views in depth and reprojection"},
    Test{Verdict::normal_error, &Rejections::normal_error, "agreed with too few views in their normal"},
    Test{Verdict::seen_through, &Rejections::seen_through, "lay where other views see empty space"},
    Test{Verdict::too_few_pixels, &Rejections::too_few_pixels, "agreed with too few pixels"},
    Test{Verdict::box, &Rejections::box, "lay outside the box"},
};

}  // namespace

Rejections& Rejections::operator+=(const Rejections& other) {
  for (const Test& test : tests) this->*test.count += other.*test.count;
  return *this;
}

std::string to_string(const Rejections& counts) {
  // The filter's pixels are named once, for their first reason.
  Rejections rejections = counts;
  const std::int64_t filtered = counts.correlation + counts.triangulation_angle + counts.consistency;
  rejections.no_depth = std::max<std::int64_t>(0, counts.no_depth - filtered);
  std::string text;
  for (const Test& test : tests) {
    if (rejections.*test.count == 0) continue;
    text += fmt::format("{}{} pixels {}", text.empty() ? "" : ", ", rejections.*test.count, test.words);
  }
  return text.empty() ? "no pixel was rejected" : text;
}

Rejections multiview::count_rejections(Context& context, const Image<std::uint8_t>& verdicts) {
  Image<int> of_rows(context, {verdict_count, verdicts.height()});
  run(context, CountVerdicts{plane_of(verdicts), plane_of(of_rows)});
  const Image<int> counts = to_host(context, of_rows);
  Rejections rejections;
  for (std::int64_t y = 0; y < counts.height(); ++y) {
    for (const Test& test : tests) rejections.*test.count += counts.row(y)[static_cast<int>(test.verdict)];
  }
  return rejections;
}

}  // namespace vergence
