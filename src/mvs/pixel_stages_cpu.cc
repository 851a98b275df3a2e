// Runs the stages that take one pixel at a time on the CPU.
#include <variant>

#include "core/parallel_for.h"
#include "mvs/fusion_math.h"
#include "mvs/prior_math.h"

namespace vergence::multiview {

template <>
void Backend<Device::Kind::cpu>::run(const Context& context, const PixelStage& any_stage) {
  std::visit(
      [&](const auto& shared) {
        const auto [width, height] = shared.extent();
        const auto rows = [&](std::int64_t begin, std::int64_t end) __attribute__((flatten)) {
          const auto stage = shared;  // Stores cannot alias a copy.
          for (auto y = static_cast<int>(begin); y < end; ++y) {
            for (int x = 0; x < width; ++x) compute(stage, x, y);
          }
        };
        parallel_for(context, height, rows, 8);
      },
      any_stage);
}

}  // namespace vergence::multiview
