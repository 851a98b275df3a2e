// The solver as the textbook has it: four messages a pixel, every pair of labels, double precision.
#pragma once

#include "problems.h"

namespace vergence::test {

double reference_energy(const MrfProblem& problem, const MrfOptions& options,
                        const std::vector<std::int32_t>& labels);

/// Each pixel's least is 0.
std::vector<double> reference_beliefs(const MrfProblem& problem, const MrfOptions& options);

/// Tries every labelling.
std::vector<std::int32_t> brute_force_labels(const MrfProblem& problem, const MrfOptions& options);

}  // namespace vergence::test
