#include "support/test_data.h"

#include <cstdlib>

namespace vergence::test {

std::filesystem::path data_path(const std::filesystem::path& relative) {
  const char* chosen = std::getenv("VERGENCE_TEST_DATA");
  return (chosen != nullptr ? chosen : VERGENCE_DEFAULT_TEST_DATA) / relative;
}

}  // namespace vergence::test
