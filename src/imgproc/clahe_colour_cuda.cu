// CLAHE's colour stages on the GPU.
#include "core/device_guard.h"
#include "imgproc/colour_math.h"

namespace vergence::gpu {
namespace {

constexpr int threads = 128;
constexpr int rows_per_block = 8;

template <class T>
struct Pixel {
  template <class Byte>
  VG_INLINE auto& in(const BasicImageView<Byte>& view, int channel = 0) const {
    const Strides& strides = view.strides;
    return *reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(
        view.data + image * strides.batch + y * strides.row + x * strides.column + channel * strides.channel);
  }

  VG_INLINE Colour<T> colour_in(const ImageView& view) const {
    return {in(view, 0), in(view, 1), in(view, 2)};
  }

  unsigned image;
  unsigned y;
  unsigned x;
};

/// A thread takes a short column, and sends all of its loads before its first store.
template <class T, class Stage>
__global__ void each_pixel(const __grid_constant__ Stage stage, unsigned across, unsigned down) {
  const Shape& shape = stage.picture.shape;
  const unsigned line = blockIdx.x / across;
  const unsigned image = line / down;
  const unsigned x = (blockIdx.x - line * across) * threads + threadIdx.x;
  const unsigned top = (line - image * down) * rows_per_block;
  if (x >= shape.width) return;
  const unsigned last = shape.height - 1;
  typename Stage::Input inputs[rows_per_block];
  VG_UNROLL
  for (int r = 0; r < rows_per_block; ++r) inputs[r] = stage.read({image, ::min(top + r, last), x});
  const auto constants = stage.constants(image);
  VG_UNROLL
  for (int r = 0; r < rows_per_block; ++r) {
    if (top + r <= last) stage.write({image, top + r, x}, inputs[r], constants);
  }
}

template <class T>
struct TakeLuminance {
  using Input = Colour<T>;

  VG_INLINE Input read(const Pixel<T>& pixel) const { return pixel.colour_in(picture); }
  VG_INLINE std::nullptr_t constants(unsigned /*image*/) const { return {}; }
  VG_INLINE void write(const Pixel<T>& pixel, const Input& colour, std::nullptr_t /*constants*/) const {
    colour.luminance().store(&pixel.in(luminance));
  }

  ImageView picture;
  MutableImageView luminance;
};

template <class T>
struct Recolour {
  struct Input {
    Colour<T> colour;
    T alpha;
    T luminance;
  };

  VG_INLINE bool has_alpha() const { return picture.shape.channels == 4; }
  VG_INLINE Input read(const Pixel<T>& pixel) const {
    return {pixel.colour_in(picture), has_alpha() ? pixel.in(picture, 3) : T(), pixel.in(job.patch)};
  }
  VG_INLINE float constants(unsigned image) const { return job.plan.binning_of(job.extremes, image).gain; }
  VG_INLINE void write(const Pixel<T>& pixel, const Input& input, float gain) const {
    const Colour<T> colour = input.colour.with_luminance(input.luminance, gain);
    colour.red.store(&pixel.in(out, 0));
    colour.green.store(&pixel.in(out, 1));
    colour.blue.store(&pixel.in(out, 2));
    if (has_alpha()) pixel.in(out, 3) = input.alpha;
  }

  ImageView picture;
  cl::Job job;
  MutableImageView out;
};

template <template <class> class Stage, class... Fields>
void launch(const Context& context, const cl::Plan& plan, const ImageView& picture, const Fields&... fields) {
  const DeviceGuard guard(context);
  const std::int64_t across = divide_up(picture.shape.width, threads);
  const std::int64_t down = divide_up(picture.shape.height, rows_per_block);
  cl::with_type(plan, [&](auto value) {
    using T = decltype(value);
    each_pixel<T><<<picture.shape.batch * down * across, threads, 0, context.stream()>>>(
        Stage<T>{picture, fields...}, across, down);
  });
  check_launch("clahe");
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void clahe_stages::Cuda::take_luminance(const Context& context, const Plan& plan, const ImageView& picture,
                                        const MutableImageView& luminance) {
  gpu::launch<gpu::TakeLuminance>(context, plan, picture, luminance);
}

template <>
void clahe_stages::Cuda::recolour(const Context& context, const Job& job, const ImageView& picture,
                                  const MutableImageView& out) {
  gpu::launch<gpu::Recolour>(context, job.plan, picture, job, out);
}

}  // namespace vergence
