#include "mvs/tuning.h"

namespace vergence::multiview {

Tuning tuning_for(MvsPreset /*preset*/) {
  const CostTuning cost{40, 2, 2, 1, 0.2F, 0.3F, 3, 0.5F, 3, 0.2F, 2, 0.3F, 0.005F};
  const FitTuning fit{2, 1, 200, 1};
  return {
      {{{30, cost, {6, 6, 1, 8, 0.3F, 2, 4, 0}, {}}, {2, cost, {2, 6, 1, 4, 0.5F, 1, 2, 0.5F}, fit}},
       {{2, cost, {1, 4, 1, 4, 0.5F, 1, 2, 0.5F}, {}, true}, {1, cost, {2, 4, 1, 3, 0.7F, 0, 1, 0.5F}, fit}},
       {{0, cost, {2, 4, 2, 3, 1, 0, 0, 0.5F}, fit}}},
      {0.4F, 1}};
}

}  // namespace vergence::multiview
