#include <unistd.h>

#include <algorithm>
#include <ostream>

#include "core/interruption.h"
#include "io/file_error.h"
#include "io/vips_codec.h"
#include "io/vips_support.h"

namespace vergence::io {
namespace {

/// Classic TIFF's offsets have 32 bits, and its tags need some of that room.
constexpr std::uint64_t classic_tiff_bytes = 4'000'000'000;

/// Savers wait for libvips' worker threads, which a fork does not copy.
void check_not_forked(const std::filesystem::path& path) {
  static const pid_t first_writer = getpid();
  if (getpid() == first_writer) return;
  throw write_error(path,
                    "JPEG, PNG and TIFF cannot be written in a forked child of a process that has written "
                    "them; spawn the child, or use PNM or PFM");
}

/// Savers clip 16-bit values to 8 bits unless the image is marked as 16-bit.
VipsInterpretation interpretation(ImageView image) {
  const bool grey = image.shape.channels < 3;
  if (image.type == ElementType::u16) return grey ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_RGB16;
  return grey ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
}

VipsPointer<VipsImage> wrap(ImageView image) {
  const Shape& shape = image.shape;
  VipsPointer<VipsImage> wrapped(vips_image_new_from_memory(
      image.data, static_cast<std::size_t>(shape.height * image.strides.row), static_cast<int>(shape.width),
      static_cast<int>(shape.height), static_cast<int>(shape.channels),
      std::ranges::find(vips_types, image.type, &VipsType::element)->band));
  if (!wrapped) return nullptr;
  wrapped->Type = interpretation(image);
  // Encoders are serial, so more workers would only exceed the context's thread limit.
  vips_image_set_int(wrapped.get(), "concurrency", 1);
  return wrapped;
}

struct Watch {
  const Context* context;
  bool stopped = false;
};

/// libvips calls this between strips, on the thread that waits for the saver.
void kill_if_asked(VipsImage* /*watched*/, VipsProgress* progress, Watch* watch) {
  if (!should_stop(*watch->context)) return;
  watch->stopped = true;
  vips_image_set_kill(progress->im, TRUE);
}

int encode(VipsImage* image, Format format, const WriteOptions& options, void** bytes, std::size_t* size) {
  if (format == Format::jpeg) return vips_jpegsave_buffer(image, bytes, size, "Q", options.quality, nullptr);
  if (format == Format::png) return vips_pngsave_buffer(image, bytes, size, nullptr);
  const gboolean big = VIPS_IMAGE_SIZEOF_IMAGE(image) > classic_tiff_bytes ? TRUE : FALSE;
  return vips_tiffsave_buffer(image, bytes, size, "bigtiff", big, nullptr);
}

}  // namespace

void write_with_vips(const Context& context, std::ostream& stream, const std::filesystem::path& path,
                     Format format, ImageView image, const WriteOptions& options) {
  check_not_forked(path);
  // Encoding to memory leaves all writing, and so the report of a full disk, to the caller's stream.
  void* bytes = nullptr;
  std::size_t size = 0;
  const auto failure = vips_failure([&] {
    const VipsPointer<VipsImage> wrapped = wrap(image);
    if (!wrapped) return false;
    Watch watch{&context};
    vips_image_set_progress(wrapped.get(), TRUE);
    g_signal_connect(wrapped.get(), "eval", G_CALLBACK(kill_if_asked), &watch);
    const bool encoded = encode(wrapped.get(), format, options, &bytes, &size) == 0;
    if (!encoded && watch.stopped) throw write_error<Interrupted>(path, "the call was stopped");
    return encoded;
  });
  if (failure) throw write_error(path, *failure);
  const std::unique_ptr<void, decltype(&g_free)> owner(bytes, g_free);
  stream.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
}

}  // namespace vergence::io
