#include <algorithm>
#include <cstring>

#include "core/interruption.h"
#include "io/embedded_metadata.h"
#include "io/file_error.h"
#include "io/metadata.h"
#include "io/vips_codec.h"
#include "io/vips_support.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

constexpr int rows_per_request = 16;
/// Marks an image whose colours `load` converted, so that its profile no longer applies.
constexpr const char* converted_field = "vergence-converted";

/// The most pixels that one byte can stand for: twice a blank JPEG's 512, and deflate's 1,032 bytes of
/// one-bit pixels. Progressive and interlaced files claim their whole frame before they read any of it.
constexpr std::uintmax_t jpeg_pixels_per_byte = 1024;
constexpr std::uintmax_t png_pixels_per_byte = 8256;

/// libjpeg only warns of damage, so warnings must be errors. These ones, which webcams, phones and
/// scanners cause, leave the pixels whole.
bool is_harmless_jpeg_warning(std::string_view message) {
  constexpr std::array harmless = {"extraneous bytes before marker", "Invalid SOS parameters",
                                   "unknown JFIF revision"};
  return std::ranges::any_of(harmless, [&](const char* text) { return message.contains(text); });
}

int vips_integer(VipsImage* image, const char* name, int otherwise) {
  int value = otherwise;
  if (vips_image_get_typeof(image, name) != 0) vips_image_get_int(image, name, &value);
  return value;
}

/// Replaces `image` with the result of `operation`, or with null if that fails.
template <class Operation, class... Arguments>
void transform_image(VipsPointer<VipsImage>& image, Operation operation, Arguments... arguments) {
  VipsImage* result = nullptr;
  image.reset(operation(image.get(), &result, arguments..., nullptr) == 0 ? result : nullptr);
}

/// The file's header, with pixels that are decoded on demand; null on failure. Naming the loader keeps
/// files from all others, and a source keeps "[...]" in a name from being read as options. A `copy` is read
/// in place of the file.
VipsPointer<VipsImage> load(const fs::path& path, Format format, VipsFailOn fail_on,
                            std::string_view copy = {}) {
  const VipsPointer<VipsSource> source(copy.empty() ? vips_source_new_from_file(path.c_str())
                                                    : vips_source_new_from_memory(copy.data(), copy.size()));
  auto loader = vips_tiffload_source;
  if (format == Format::jpeg) loader = vips_jpegload_source;
  if (format == Format::png) loader = vips_pngload_source;
  VipsImage* loaded = nullptr;
  if (!source ||
      loader(source.get(), &loaded, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on", fail_on, nullptr) != 0) {
    return nullptr;
  }

  VipsPointer<VipsImage> image(loaded);
  if (image->Type == VIPS_INTERPRETATION_CMYK || image->Type == VIPS_INTERPRETATION_LAB ||
      image->Type == VIPS_INTERPRETATION_LABS || image->Coding == VIPS_CODING_LABQ) {
    const bool deep = image->BandFmt == VIPS_FORMAT_USHORT;
    transform_image(image, vips_colourspace, deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB);
    if (image) vips_image_set_int(image.get(), converted_field, 1);
  } else if (image->BandFmt == VIPS_FORMAT_CHAR) {
    transform_image(image, vips_cast_short);
  }
  return image;
}

/// Pulls rows on the calling thread: libvips' own threads would hang in a forked child.
bool pull_rows(const Context& context, VipsImage* image, MutableImageView pixels) {
  const VipsPointer<VipsRegion> region(vips_region_new(image));
  if (!region) return false;
  for (int top = 0; top < image->Ysize; top += rows_per_request) {
    stop_if_asked(context);
    const VipsRect rows{0, top, image->Xsize, std::min(rows_per_request, image->Ysize - top)};
    if (vips_region_prepare(region.get(), &rows) != 0) return false;
    for (int y = top; y < top + rows.height; ++y) {
      std::memcpy(pixels.data + y * pixels.strides.row, VIPS_REGION_ADDR(region, 0, y),
                  VIPS_IMAGE_SIZEOF_LINE(image));
    }
  }
  return true;
}

IoError damaged(const fs::path& path, Format format, const std::string& detail) {
  return read_error(path, fmt::format("the {} file is cut off, damaged or of an unsupported kind{}",
                                      format_name(format), detail.empty() ? "" : " (" + detail + ")"));
}

ImageInfo describe(const fs::path& path, const VipsImage& image) {
  const auto* type = std::ranges::find(vips_types, image.BandFmt, &VipsType::band);
  if (type == vips_types.end()) throw read_error(path, "its samples are complex numbers, not real ones");
  return {type->element, {image.Xsize, image.Ysize, image.Bands}};
}

void check_claimed_size(const fs::path& path, Format format, const Shape& shape) {
  if (format == Format::tiff) return;  // Its decoder stops at the first missing strip.
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) throw read_error(path, error);
  const auto pixels = static_cast<std::uintmax_t>(shape.width * shape.height);
  if (pixels / (format == Format::jpeg ? jpeg_pixels_per_byte : png_pixels_per_byte) <= bytes) return;
  throw read_error(path, fmt::format("the file is cut off or damaged: its header gives {} pixels, but it has "
                                     "only {} bytes",
                                     to_string(shape), bytes));
}

void decode(const Context& context, const fs::path& path, Format format, MutableImageView pixels,
            std::string_view copy = {}) {
  const auto failure_at = [&](VipsFailOn fail_on) {
    return vips_failure([&] {
      const VipsPointer<VipsImage> image = load(path, format, fail_on, copy);
      if (!image) return false;
      const ImageInfo info = describe(path, *image);
      if (info.type != pixels.type || info.shape != pixels.shape) {
        throw read_error(path, "the file changed while it was read");
      }
      return pull_rows(context, image.get(), pixels);
    });
  };
  std::optional<std::string> failure = failure_at(VIPS_FAIL_ON_WARNING);
  if (failure && is_harmless_jpeg_warning(*failure)) failure = failure_at(VIPS_FAIL_ON_ERROR);
  if (failure) throw damaged(path, format, *failure);
}

/// libvips takes 255 for an opaque float, and blackens what is nearly clear, so it must not see the tag.
void decode_premultiplied_floats(const Context& context, const fs::path& path, std::int64_t alpha,
                                 MutableImageView pixels) {
  decode(context, path, Format::tiff, pixels, with_plain_alpha(ByteSource::of_file(path)));
  for (std::int64_t y = 0; y < pixels.shape.height; ++y) {
    auto* pixel = reinterpret_cast<float*>(pixels.data + y * pixels.strides.row);
    for (std::int64_t x = 0; x < pixels.shape.width; ++x, pixel += pixels.shape.channels) {
      if (pixel[alpha] == 0) continue;
      for (std::int64_t colour = 0; colour < alpha; ++colour) pixel[colour] /= pixel[alpha];
    }
  }
}

/// Overviews are not pages.
void check_one_page(const fs::path& path, VipsImage* image, Embedded& embedded) {
  int pages = vips_integer(image, VIPS_META_N_PAGES, 1);
  if (pages > 1) {
    ByteSource file = ByteSource::of_file(path);
    pages -= count_overviews(file, pages);
    note_dropped(embedded.metadata, "the overviews (copies at lower resolutions)");
  }
  if (pages > 1) throw several_pages(path, pages);
  if (embedded.stacked_pages > 1) throw several_pages(path, embedded.stacked_pages);
}

void add_profile_and_resolution(VipsImage* image, Embedded& embedded) {
  Metadata& metadata = embedded.metadata;
  if (image->Xres > 0 && image->Yres > 0) metadata.resolution = {image->Xres, image->Yres};
  const void* profile = nullptr;
  std::size_t size = 0;
  if (vips_integer(image, converted_field, 0) != 0) {
    note_dropped(metadata, "the CMYK or CIELAB colour space (the pixels are now sRGB)");
  } else if (vips_image_get_typeof(image, VIPS_META_ICC_NAME) != 0 &&
             vips_image_get_blob(image, VIPS_META_ICC_NAME, &profile, &size) == 0) {
    metadata.icc_profile.assign(static_cast<const char*>(profile), size);
  }
  if (embedded.has_icc_profile && metadata.icc_profile.empty()) note_dropped(metadata, "the ICC profile");
}

int orientation_of(VipsImage* image, Format format, const Metadata& metadata) {
  // libvips misses a PNG's EXIF data if it follows the pixels.
  const std::uint64_t orientation = format == Format::png
                                        ? integer_of(read_tiff_tags(metadata.exif).main[Tag::orientation])
                                        : vips_integer(image, VIPS_META_ORIENTATION, 1);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

}  // namespace

Decoder open_with_vips(const fs::path& path, Format format) {
  Embedded embedded = scan_metadata(ByteSource::of_file(path), format);
  if (!embedded.wide_type.empty()) {
    throw read_error(path, fmt::format("its samples are {}, but a TIFF file's must have at most 32 bits",
                                       embedded.wide_type));
  }
  VipsPointer<VipsImage> image;
  const auto failure = vips_failure([&] {
    image = load(path, format, VIPS_FAIL_ON_ERROR);
    return image != nullptr;
  });
  if (failure) throw damaged(path, format, *failure);

  check_one_page(path, image.get(), embedded);
  const ImageInfo stored = describe(path, *image);
  check_claimed_size(path, format, stored.shape);
  std::optional<std::int64_t> alpha = embedded.premultiplied_by;
  if (stored.type == ElementType::u8 || stored.type == ElementType::u16)
    alpha.reset();  // libvips divides these.
  if (alpha && (stored.type != ElementType::f32 || *alpha >= stored.shape.channels)) {
    throw read_error(path, "its alpha is premultiplied, which is read only for u8, u16 and f32 samples");
  }
  add_profile_and_resolution(image.get(), embedded);
  if (lower_case_extension(path) == ".mpo") embedded.frames += embedded.untyped_images;
  const int orientation = orientation_of(image.get(), format, embedded.metadata);
  return {stored, orientation, embedded.frames, std::move(embedded.metadata),
          [path, format, alpha](const Context& context, MutableImageView pixels) {
            if (alpha) return decode_premultiplied_floats(context, path, *alpha, pixels);
            decode(context, path, format, pixels);
          }};
}

}  // namespace vergence::io
