// What `match` and `match_stereo` do before and after their searches.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "features/match_stages.h"
#include "vergence/match.h"

namespace vergence::features::matching {

struct Naming {
  std::string_view operation;
  /// Each starts a message, as in "match: the first set's descriptors".
  std::array<std::string_view, 2> descriptors;
};

class MatchJob {
 public:
  /// Checks the options and the descriptors, and brings those to the context's device.
  MatchJob(Context& context, const Naming& naming, const std::array<const KeypointsView*, 2>& sides,
           const MatchOptions& options);

  /// Checks that the device has room for the results and for the search's `scratch_bytes`, and then
  /// allocates what the search fills in.
  Searches begin_searches(std::int64_t scratch_bytes);

  const Sets& sets() const { return sets_; }

  Matches collect(const Searches& searches);

 private:
  Context& context_;
  std::string_view operation_;
  MatchOptions options_;
  std::array<std::optional<InputRows>, 2> tables_;
  Buffer survey_;
  Buffer found_;
  Sets sets_{};
};

}  // namespace vergence::features::matching
