#include <npp.h>

#include <string>

#include "core/cuda_check.h"
#include "npp_peers.h"
#include "vergence/error.h"

namespace vergence::bench {
namespace {

NppStreamContext stream_of(const Context& context) {
  cudaDeviceProp gpu{};
  cuda_check(cudaGetDeviceProperties(&gpu, context.device().index), "querying the GPU");
  return {context.stream(),
          context.device().index,
          gpu.multiProcessorCount,
          gpu.maxThreadsPerMultiProcessor,
          gpu.maxThreadsPerBlock,
          gpu.sharedMemPerBlock,
          gpu.major,
          gpu.minor,
          cudaStreamNonBlocking,
          0};
}

/// NPP has a function for each type and channel count, and takes one image at a time.
template <class In, class Out, class... Parameters, class... Options>
Call call_of(NppStatus (*function)(const In*, int, Out*, int, NppiSize, Parameters...),
             const Context& context, const ImageView& image, const MutableImageView& out,
             Options... options) {
  return [=, stream = stream_of(context)] {
    const NppiSize size{static_cast<int>(image.shape.width), static_cast<int>(image.shape.height)};
    for (std::int64_t n = 0; n < image.shape.batch; ++n) {
      const NppStatus status =
          function(reinterpret_cast<const In*>(image.data + n * image.strides.batch), image.strides.row,
                   reinterpret_cast<Out*>(out.data + n * out.strides.batch), out.strides.row, size,
                   options..., stream);
      if (status < 0) throw DeviceError("NPP's status is " + std::to_string(status));
    }
  };
}

bool is(const ImageView& image, ElementType type, int channels) {
  return image.device.is_cuda() && image.type == type && image.shape.channels == channels;
}

}  // namespace

#define VG_TRY(name, type, suffix, channels, ...) \
  if (is(image, ElementType::type, channels))     \
  return call_of(name##_##suffix##_C##channels##R_Ctx, context, __VA_ARGS__)
#define VG_TRY_CHANNELS(name, type, suffix, ...) \
  VG_TRY(name, type, suffix, 1, __VA_ARGS__);    \
  VG_TRY(name, type, suffix, 3, __VA_ARGS__);    \
  VG_TRY(name, type, suffix, 4, __VA_ARGS__)
#define VG_TRY_ALL(name, ...)                   \
  VG_TRY_CHANNELS(name, u8, 8u, __VA_ARGS__);   \
  VG_TRY_CHANNELS(name, u16, 16u, __VA_ARGS__); \
  VG_TRY_CHANNELS(name, f32, 32f, __VA_ARGS__)

Call npp_flip(const Context& context, const ImageView& image, const MutableImageView& out, FlipAxis axis) {
  // NPP names the axis that stays.
  VG_TRY_ALL(nppiMirror, image, out, axis == FlipAxis::horizontal ? NPP_VERTICAL_AXIS : NPP_HORIZONTAL_AXIS);
  return {};
}

Call npp_transpose(const Context& context, const ImageView& image, const MutableImageView& out) {
  VG_TRY_ALL(nppiTranspose, image, out);
  return {};
}

Call npp_integral(const Context& context, const ImageView& image, const MutableImageView& out) {
  if (element_size(out.type) == 4) VG_TRY(nppiIntegral, u8, 8u32s, 1, image, out, 0);
  return {};
}

}  // namespace vergence::bench
