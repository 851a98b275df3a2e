#include "vergence/image_io.h"

#include "core/rows.h"
#include "io/file_error.h"
#include "io/formats.h"
#include "io/metadata.h"
#include "io/netpbm.h"
#include "io/orientation.h"
#include "io/vips_codec.h"

namespace vergence {
namespace {

namespace fs = std::filesystem;
using io::Format;

bool is_netpbm(Format format) { return format == Format::pnm || format == Format::pfm; }

io::Decoder open_image(const fs::path& path) {
  const Format format = io::input_format(path);
  return is_netpbm(format) ? io::open_netpbm(path) : io::open_with_vips(path, format);
}

bool is_tight_on_host(ImageView image) {
  const Strides tight = detail::interleaved_strides(image.shape, image.type, 0);
  return !image.device.is_cuda() && has_plain_rows(image) && image.strides.row == tight.row;
}

}  // namespace

ImageFile::ImageFile(fs::path path, const ReadOptions& options)
    : path_(std::move(path)),
      upright_(options.upright),
      decoder_(std::make_shared<io::Decoder>(open_image(path_))) {
  if (options.refuse_frames && decoder_->frames > 1) throw io::several_pages(path_, decoder_->frames);
}

int ImageFile::orientation() const { return upright_ ? decoder_->orientation : 1; }

ImageInfo ImageFile::info() const {
  return {decoder_->stored.type, io::upright_shape(decoder_->stored.shape, orientation())};
}

Metadata ImageFile::metadata() const {
  Metadata metadata = decoder_->metadata;
  io::drop_stale_parts(metadata);
  if (decoder_->frames > 1) io::note_dropped(metadata, "the frames after the first");
  return upright_ ? io::upright_metadata(std::move(metadata), orientation()) : metadata;
}

AnyImage ImageFile::read(Context& context) const {
  const ImageInfo& stored = decoder_->stored;
  try {
    AnyImage pixels(context, stored.type, stored.shape, {.memory = Memory::host});
    decoder_->decode(context, pixels);
    return io::turn_upright(context, std::move(pixels), orientation());
  } catch (const OutOfMemory& error) {
    throw io::read_error<OutOfMemory>(
        path_, fmt::format("its header gives {} pixels: {}", to_string(stored.shape), error.what()));
  }
}

AnyImage read_image(Context& context, const fs::path& path, const ReadOptions& options) {
  return ImageFile(path, options).read(context);
}

ImageInfo read_image_info(const fs::path& path, const ReadOptions& options) {
  return ImageFile(path, options).info();
}

std::vector<std::string> write_image(Context& context, const fs::path& path, ImageView image,
                                     const WriteOptions& options) {
  OutputFiles outputs({path});
  std::vector<std::string> dropped = write_image(context, outputs, path, image, options);
  outputs.commit();
  return dropped;
}

std::vector<std::string> write_image(Context& context, OutputFiles& outputs, const fs::path& path,
                                     ImageView image, const WriteOptions& options) {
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
  Metadata unwritten = options.metadata;
  io::set_dimensions(unwritten, image.shape);
  outputs.write(path, [&](std::ostream& stream) {
    if (is_netpbm(format)) {
      io::write_netpbm(context, stream, image, unwritten);
    } else {
      io::write_with_vips(context, stream, path, format, image, options.quality, unwritten);
    }
  });
  return io::losses(std::move(unwritten));
}

void check_image_format(const fs::path& path, const ImageInfo& image) { io::output_format(path, image); }

}  // namespace vergence
