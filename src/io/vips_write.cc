#include <unistd.h>

#include <algorithm>
#include <ostream>

#include "core/interruption.h"
#include "io/embedded_metadata.h"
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

/// By the colour space and the signature in its header.
bool is_profile_for(const VipsImage& image, std::string_view profile) {
  return profile.size() >= 40 && profile.substr(16, 4) == (image.Bands < 3 ? "GRAY" : "RGB ") &&
         profile.substr(36, 4) == "acsp";
}

void set_profile_and_resolution(VipsImage* image, const Metadata& metadata) {
  if (const std::string& profile = metadata.icc_profile; is_profile_for(*image, profile)) {
    vips_image_set_blob_copy(image, VIPS_META_ICC_NAME, profile.data(), profile.size());
  }
  if (!metadata.resolution) return;
  image->Xres = metadata.resolution->x;
  image->Yres = metadata.resolution->y;
  vips_image_set_string(image, VIPS_META_RESOLUTION_UNIT, "in");
}

void write_encoded(std::ostream& stream, std::string_view encoded, Format format, Metadata& metadata) {
  metadata.resolution.reset();
  // libvips and libpng silently leave out a profile that they find damaged.
  if (!metadata.icc_profile.empty() &&
      scan_metadata(ByteSource::of_memory(encoded), format).has_icc_profile) {
    metadata.icc_profile.clear();
  }
  if (format == Format::jpeg) embed_in_jpeg(stream, encoded, metadata);
  if (format == Format::png) embed_in_png(stream, encoded, metadata);
  if (format == Format::tiff) embed_in_tiff(stream, encoded, metadata);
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

int encode(VipsImage* image, Format format, int quality, void** bytes, std::size_t* size) {
  if (format == Format::jpeg) return vips_jpegsave_buffer(image, bytes, size, "Q", quality, nullptr);
  if (format == Format::png) {
    // For photographs this is both faster and smaller than libvips' default, level 6 with no filter.
    return vips_pngsave_buffer(image, bytes, size, "compression", 1, "filter", VIPS_FOREIGN_PNG_FILTER_SUB,
                               nullptr);
  }
  const gboolean big = VIPS_IMAGE_SIZEOF_IMAGE(image) > classic_tiff_bytes ? TRUE : FALSE;
  return vips_tiffsave_buffer(image, bytes, size, "bigtiff", big, nullptr);
}

}  // namespace

void write_with_vips(const Context& context, std::ostream& stream, const std::filesystem::path& path,
                     Format format, ImageView image, int quality, Metadata& metadata) {
  check_not_forked(path);
  // Encoding to memory leaves all writing, and so the report of a full disk, to the caller's stream.
  void* bytes = nullptr;
  std::size_t size = 0;
  const auto failure = vips_failure([&] {
    const VipsPointer<VipsImage> wrapped = wrap(image);
    if (!wrapped) return false;
    set_profile_and_resolution(wrapped.get(), metadata);
    Watch watch{&context};
    vips_image_set_progress(wrapped.get(), TRUE);
    g_signal_connect(wrapped.get(), "eval", G_CALLBACK(kill_if_asked), &watch);
    const bool encoded = encode(wrapped.get(), format, quality, &bytes, &size) == 0;
    if (!encoded && watch.stopped) throw write_error<Interrupted>(path, "the call was stopped");
    return encoded;
  });
  if (failure) throw write_error(path, *failure);
  const std::unique_ptr<void, decltype(&g_free)> owner(bytes, g_free);
  write_encoded(stream, {static_cast<const char*>(bytes), size}, format, metadata);
}

}  // namespace vergence::io
