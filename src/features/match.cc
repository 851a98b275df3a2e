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
    const bool has_pairs = sets.rows[0].capacity > 0 && sets.rows[1].capacity > 0;
    const Searches searches =
        job.begin_searches(has_pairs ? backend.scratch_bytes(context, sets, options.cross_check ? 2 : 1) : 0);
    const Buffer centre_memory = context.allocate(sets.length * sizeof(float));
    auto* centre = static_cast<float*>(centre_memory.data());
    backend.survey(context, sets, centre);
    if (has_pairs) backend.find_nearest(context, sets, centre, searches);
    return job.collect(searches);
  });
}

}  // namespace vergence
