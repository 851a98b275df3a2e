// NPP's counterparts, as peers. Each gives a call to time, which is empty where there is none.
#pragma once

#include <functional>

#include "vergence/context.h"
#include "vergence/flip.h"

namespace vergence::bench {

using Call = std::function<void()>;

#ifdef VERGENCE_WITH_NPP
Call npp_flip(const Context& context, const ImageView& image, const MutableImageView& out, FlipAxis axis);
Call npp_transpose(const Context& context, const ImageView& image, const MutableImageView& out);
Call npp_integral(const Context& context, const ImageView& image, const MutableImageView& out);
#else
inline constexpr auto npp_flip = [](const auto&... /*arguments*/) { return Call(); };
inline constexpr auto npp_transpose = npp_flip;
inline constexpr auto npp_integral = npp_flip;
#endif

}  // namespace vergence::bench
