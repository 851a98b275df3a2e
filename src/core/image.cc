#include "vergence/image.h"

#include "core/context_state.h"
#include "core/sizes.h"
#include "core/view_checks.h"

namespace vergence {
namespace {

constexpr std::int64_t pitch_alignment = 256;

Strides strides_for(const Shape& shape, ElementType type, bool pitched) {
  const Strides tight = detail::interleaved_strides(shape, type, 0);
  if (!pitched) return tight;
  const std::int64_t pitch =
      saturating_sum({tight.row, pitch_alignment - 1}) / pitch_alignment * pitch_alignment;
  return detail::interleaved_strides(shape, type, pitch);
}

}  // namespace

AnyImage::AnyImage(Context& context, ElementType type, const Shape& shape, const ImageOptions& options) {
  const Strides strides = strides_for(shape, type, options.pitched);
  const std::int64_t bytes = strides.batch * shape.batch;
  const auto& allocate_result = context.state().allocate_result;
  if (options.memory == Memory::result && !options.pitched && allocate_result) {
    buffer_.block_ = allocate_result(type, shape);
    buffer_.size_ = bytes;
    buffer_.device_ = context.device();
  }
  if (buffer_.data() == nullptr) buffer_ = context.allocate(bytes, options.memory);
  view_ = {static_cast<std::byte*>(buffer_.data()), type, buffer_.device(), shape, strides};
}

AnyImage clone(Context& context, ImageView source, const ImageOptions& options) {
  check_view(context, source, "clone: the source");
  AnyImage result(context, source.type, source.shape, options);
  copy(context, source, result);
  return result;
}

}  // namespace vergence
