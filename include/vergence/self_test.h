#pragma once

#include <string>
#include <vector>

#include "vergence/context.h"

namespace vergence {

struct SelfTestResult {
  std::string operation;
  bool passed = false;
  std::string detail;  ///< What was compared, or what went wrong.
};

/// Runs each operation on small generated inputs, and compares the context's bytes with one CPU thread's.
std::vector<SelfTestResult> self_test(Context& context);

}  // namespace vergence
