#include "vergence/match.h"

#include "core/with_backend.h"
#include "features/match_job.h"

namespace vergence {

Matches match(Context& context, ImageView a, ImageView b, const MatchOptions& options) {
  return match(context, KeypointsView{.descriptors = a}, KeypointsView{.descriptors = b}, options);
}

Matches match(Context& context, const KeypointsView& a, const KeypointsView& b, const MatchOptions& options) {
  using namespace features::matching;
  constexpr Naming naming{"match",
                          {"match: the first set's descriptors", "match: the second set's descriptors"}};
  MatchJob job(context, naming, {&a, &b}, options);
  const Sets& sets = job.sets();
  return with_backend<Backend>(context, [&](auto backend) {
    const Searches searches =
        job.begin_searches(backend.scratch_bytes(context, sets, options.cross_check ? 2 : 1));
    backend.find_nearest(context, sets, searches);
    return job.collect(searches);
  });
}

}  // namespace vergence
