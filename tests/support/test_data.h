// Photographs and ground truth that are too large for the repository, and so are optional.
#pragma once

#include <filesystem>

namespace vergence::test {

/// `relative` inside $VERGENCE_TEST_DATA, or by default inside ../shared/data beside the source tree.
std::filesystem::path data_path(const std::filesystem::path& relative);

}  // namespace vergence::test

/// For a GoogleTest.
#define VG_SKIP_UNLESS_EXISTS(path)   \
  if (!std::filesystem::exists(path)) \
  GTEST_SKIP() << "No test data at " << (path) << "; set VERGENCE_TEST_DATA"
