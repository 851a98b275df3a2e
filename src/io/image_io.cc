#include "vergence/image_io.h"

#include "core/rows.h"
#include "io/file_error.h"
#include "io/formats.h"
#include "io/netpbm.h"
#include "io/orientation.h"
#include "io/vips_codec.h"

namespace vergence {
namespace {

namespace fs = std::filesystem;
using io::Format;

bool is_netpbm(Format format) { return format == Format::pnm || format == Format::pfm; }

io::Decoder open_image(const fs::path& path, const ReadOptions& options) {
  const Format format = io::input_format(path);
  io::Decoder decoder = is_netpbm(format) ? io::open_netpbm(path) : io::open_with_vips(path, format);
  if (!options.upright) decoder.orientation = 1;
  return decoder;
}

bool is_tight_on_host(ImageView image) {
  const Strides tight = detail::interleaved_strides(image.shape, image.type, 0);
  return !image.device.is_cuda() && has_plain_rows(image) && image.strides.row == tight.row;
}

}  // namespace

AnyImage read_image(Context& context, const fs::path& path, const ReadOptions& options) {
  const io::Decoder decoder = open_image(path, options);
  try {
    AnyImage stored(context, decoder.stored.type, decoder.stored.shape, {.memory = Memory::host});
    decoder.decode(context, stored);
    if (decoder.orientation == 1) return stored;
    return clone(context, io::upright_view(stored, decoder.orientation), {.memory = Memory::host});
  } catch (const OutOfMemory& error) {
    throw io::read_error<OutOfMemory>(
        path, fmt::format("its header gives {} pixels: {}", to_string(decoder.stored.shape), error.what()));
  }
}

ImageInfo read_image_info(const fs::path& path, const ReadOptions& options) {
  const io::Decoder decoder = open_image(path, options);
  return {decoder.stored.type, io::upright_shape(decoder.stored.shape, decoder.orientation)};
}

void write_image(Context& context, const fs::path& path, ImageView image, const WriteOptions& options) {
  OutputFiles outputs({path});
  write_image(context, outputs, path, image, options);
  outputs.commit();
}

void write_image(Context& context, OutputFiles& outputs, const fs::path& path, ImageView image,
                 const WriteOptions& options) {
  const Format format = io::output_format(path, {image.type, image.shape});
  if (options.quality < 1 || options.quality > 100) {
    throw io::write_error<InvalidArgument>(
        path, fmt::format("quality is {}, but must be from 1 to 100", options.quality));
  }
  if (image.data == nullptr) throw io::write_error<InvalidArgument>(path, "the view's data is null");

  AnyImage repacked;
  if (!is_tight_on_host(image)) {
    repacked = clone(context, image, {.memory = Memory::host});
    image = repacked;
  }
  outputs.write(path, [&](std::ostream& stream) {
    if (is_netpbm(format)) {
      io::write_netpbm(context, stream, image);
    } else {
      io::write_with_vips(context, stream, path, format, image, options);
    }
  });
}

void check_image_format(const fs::path& path, const ImageInfo& image) { io::output_format(path, image); }

}  // namespace vergence
