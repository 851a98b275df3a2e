// Takes the luminance out of a colour, and gives a colour another luminance.
#if defined(VERGENCE_IMGPROC_COLOUR_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_COLOUR_MATH_H_
#undef VERGENCE_IMGPROC_COLOUR_MATH_H_
#else
#define VERGENCE_IMGPROC_COLOUR_MATH_H_
#endif

#include <cfloat>
#include <limits>

#include "imgproc/clahe_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

template <class T>
struct Colour {
  using Values = Lanes<Wide<T>>;
  using Floats = Lanes<float>;

  /// BT.601, in a form that is exact for grey.
  VG_INLINE Values luminance() const {
    const Floats middle = level_of<T>(green);
    const Floats level =
        middle + (level_of<T>(red) - middle) * 0.299F + (level_of<T>(blue) - middle) * 0.114F;
    return value_at<T>(finite_or<T>(level, std::numeric_limits<float>::quiet_NaN()));
  }

  /// The channels' distances from the luminance are scaled alike, which keeps the hue: by `gain`, or by less
  /// where a channel would leave its range.
  VG_INLINE Colour with_luminance(Values wanted, float gain) const {
    constexpr float white = std::is_integral_v<T> ? float{std::numeric_limits<T>::max()} - least_value<T> : 1;
    const Floats before = level_of<T>(luminance());
    const Floats after = level_of<T>(wanted);
    const Floats r = level_of<T>(red) - before;
    const Floats g = level_of<T>(green) - before;
    const Floats b = level_of<T>(blue) - before;
    const Floats up = (Floats(white) - after) / max(max(max(r, g), b), FLT_MIN);
    const Floats down = after / max(Floats(0.0F) - min(min(r, g), b), FLT_MIN);
    const Floats scale = min(min(up, down), gain);
    const auto channel = [&](Floats distance) VG_LAMBDA {
      const Values value = value_at<T>(min(max(after + distance * scale, 0.0F), white));
      if constexpr (std::is_integral_v<T>) {
        return value;
      } else {
        return select(is_finite(after), value, after);
      }
    };
    return {channel(r), channel(g), channel(b)};
  }

  Values red;
  Values green;
  Values blue;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
