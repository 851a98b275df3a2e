// CLAHE's colour stages on the CPU. Runs of pixels pass through buffers, one for each channel.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/clahe_colour_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/parallel_for.h"
#include "imgproc/colour_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

/// Less than this is not worth waking a thread for.
constexpr std::int64_t pixels_per_task = 25'000;
constexpr int run_length = 512;

struct Run {
  std::int64_t image;
  std::int64_t y;
  std::int64_t x;
  int length;
};

template <class T>
class Channels {
 public:
  using Values = Lanes<Wide<T>>;

  void read(const ImageView& view, const Run& run) {
    for_each_element<const T>(view, run, [](const T& element, T& buffered) { buffered = element; });
  }
  void write(const MutableImageView& view, const Run& run) {
    for_each_element<T>(view, run, [](T& element, const T& buffered) { element = buffered; });
  }

  VG_INLINE Values at(int channel, int i) const { return Values::load(&buffers_[channel][i]); }
  VG_INLINE void set(int channel, int i, Values values) { values.store(&buffers_[channel][i]); }
  VG_INLINE Colour<T> colour_at(int i) const { return {at(0, i), at(1, i), at(2, i)}; }

 private:
  /// With the channel count as a constant, the compiler turns the loop into shuffles.
  template <int Count, class Element, class Move>
  VG_INLINE void walk(Element* __restrict first, std::int64_t channel, int length, Move move) {
    for (int i = 0; i < length; ++i) {
      for (int c = 0; c < Count; ++c) move(first[i * Count + c], buffers_[channel + c][i]);
    }
  }

  template <class Element, class View, class Move>
  VG_INLINE void for_each_element(const View& view, const Run& run, Move move) {
    const Strides& strides = view.strides;
    auto* first = reinterpret_cast<Element*>(view.data + run.image * strides.batch + run.y * strides.row +
                                             run.x * strides.column);
    const std::int64_t channels = view.shape.channels;
    const std::int64_t channel_step = strides.channel / std::int64_t{sizeof(T)};
    const std::int64_t step = strides.column / std::int64_t{sizeof(T)};
    if (channel_step == 1 && step == channels && channels == 3) return walk<3>(first, 0, run.length, move);
    if (channel_step == 1 && step == channels && channels == 4) return walk<4>(first, 0, run.length, move);
    for (int c = 0; c < channels; ++c) {
      if (step == 1) {
        walk<1>(first + c * channel_step, c, run.length, move);
      } else {
        for (int i = 0; i < run.length; ++i) move(first[c * channel_step + i * step], buffers_[c][i]);
      }
    }
  }

  alignas(64) std::array<std::array<T, run_length>, 4> buffers_{};
};

/// Calls `use(run, colours, grey)` with buffers for both.
template <class T, class Use>
void for_each_run(const Context& context, const Shape& shape, const Use& use) {
  const auto use_rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    Channels<T> colours;
    Channels<T> grey;
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t x = 0; x < shape.width; x += run_length) {
        const auto length = static_cast<int>(std::min<std::int64_t>(run_length, shape.width - x));
        use(Run{row / shape.height, row % shape.height, x, length}, colours, grey);
      }
    }
  };
  parallel_for(context, shape.batch * shape.height, use_rows, pixels_per_task / shape.width);
}

void write_luminance(const Context& context, const cl::Plan& plan, const ImageView& picture,
                     const MutableImageView& luminance) {
  cl::with_type(plan, [&]<class T>(T /*type*/) HWY_ATTR {
    for_each_run<T>(context, picture.shape,
                    [&](const Run& run, Channels<T>& colours, Channels<T>& grey) HWY_ATTR {
                      colours.read(picture, run);
                      for (int i = 0, length = run.length; i < length; i += Lanes<int>::size) {
                        grey.set(0, i, colours.colour_at(i).luminance());
                      }
                      grey.write(luminance, run);
                    });
  });
}

void write_colours(const Context& context, const cl::Job& job, const ImageView& picture,
                   const MutableImageView& out) {
  cl::with_type(job.plan, [&]<class T>(T /*type*/) HWY_ATTR {
    for_each_run<T>(context, picture.shape,
                    [&](const Run& run, Channels<T>& colours, Channels<T>& grey) HWY_ATTR {
                      const float gain = job.plan.binning_of(job.extremes, run.image).gain;
                      colours.read(picture, run);
                      grey.read(job.patch, run);
                      for (int i = 0, length = run.length; i < length; i += Lanes<int>::size) {
                        const Colour<T> colour = colours.colour_at(i).with_luminance(grey.at(0, i), gain);
                        colours.set(0, i, colour.red);
                        colours.set(1, i, colour.green);
                        colours.set(2, i, colour.blue);
                      }
                      colours.write(out, run);
                    });
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(write_luminance);
HWY_EXPORT(write_colours);

template <>
void clahe_stages::Cpu::take_luminance(const Context& context, const Plan& plan, const ImageView& picture,
                                       const MutableImageView& luminance) {
  HWY_DYNAMIC_DISPATCH(write_luminance)(context, plan, picture, luminance);
}

template <>
void clahe_stages::Cpu::recolour(const Context& context, const Job& job, const ImageView& picture,
                                 const MutableImageView& out) {
  HWY_DYNAMIC_DISPATCH(write_colours)(context, job, picture, out);
}

}  // namespace vergence
#endif
