// Runs a per-pixel functor on the CPU: threads over rows, vectors along them.
#if defined(VERGENCE_CORE_FOR_EACH_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_CORE_FOR_EACH_CPU_H_
#undef VERGENCE_CORE_FOR_EACH_CPU_H_
#else
#define VERGENCE_CORE_FOR_EACH_CPU_H_
#endif

#include <cstdint>

#include "core/lanes.h"
#include "core/parallel_for.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Calls `functor(x, y)` for each run of `Value::size` pixels. A row's last run may pass its end.
template <class Value, class Functor>
void for_each_pixel(const Context& context, int width, int height, const Functor& functor) {
  constexpr int pixels_per_task = 4096;
  const auto rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    const Functor local = functor;  // Stores cannot alias a copy, so its fields stay in registers.
    const int columns = width;
    for (auto y = static_cast<int>(begin); y < end; ++y) {
      for (int x = 0; x < columns; x += Value::size) local(x, y);
    }
  };
  parallel_for(context, height, rows, pixels_per_task / width + 1);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
