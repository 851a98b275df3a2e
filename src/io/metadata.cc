#include "io/metadata.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "io/xmp.h"

namespace vergence {
namespace io {
namespace {

template <class Edit>
void edit_exif(Metadata& metadata, const Edit& edit) {
  TiffTags tags = read_tiff_tags(metadata.exif);
  edit(tags);
  if (tags.damaged) note_dropped(metadata, "damaged EXIF tags");
  if (tags.next_page != 0) note_dropped(metadata, "the EXIF thumbnail");
  metadata.exif = encode_exif(std::move(tags));
}

void swap_fields(Directory& directory, Tag first, Tag second) {
  auto first_field = directory.extract(first);
  auto second_field = directory.extract(second);
  if (!first_field.empty()) directory[second] = std::move(first_field.mapped());
  if (!second_field.empty()) directory[first] = std::move(second_field.mapped());
}

void replace_field(Directory& directory, Tag tag, FieldType type, std::uint64_t value) {
  if (directory.contains(tag)) directory[tag] = integer_field(type, value);
}

void swap_axes(Metadata& metadata) {
  if (metadata.resolution) std::swap(metadata.resolution->x, metadata.resolution->y);
  edit_exif(metadata, [](TiffTags& tags) {
    swap_fields(tags.main, Tag::x_resolution, Tag::y_resolution);
    swap_fields(tags.exif, Tag::focal_plane_x_resolution, Tag::focal_plane_y_resolution);
  });
  swap_xmp_values(metadata.xmp, "tiff:ImageWidth", "tiff:ImageLength");
  swap_xmp_values(metadata.xmp, "tiff:XResolution", "tiff:YResolution");
  swap_xmp_values(metadata.xmp, "exif:PixelXDimension", "exif:PixelYDimension");
  swap_xmp_values(metadata.xmp, "exif:FocalPlaneXResolution", "exif:FocalPlaneYResolution");
}

void drop_geotiff(Metadata& metadata) {
  if (!std::exchange(metadata.geotiff, {}).empty()) note_dropped(metadata, "the geographic tags (GeoTIFF)");
}

void drop_display_range(Metadata& metadata) {
  std::string text = read_tiff_tags(metadata.exif).main[Tag::description].bytes;
  if (!text.starts_with("ImageJ=")) return;
  for (const char* key : {"\nmin=", "\nmax="}) {
    const std::size_t begin = text.find(key);
    if (begin == std::string::npos) continue;
    text.erase(begin, text.find_first_of(std::string_view("\n\0", 2), begin + 1) - begin);
    note_dropped(metadata, "ImageJ's display range");
  }
  edit_exif(metadata, [&](TiffTags& tags) { tags.main[Tag::description].bytes = text; });
}

/// libvips reports 72 pixels per inch, or one per millimetre, for a file that states none.
bool is_stated(const Resolution& resolution) {
  const auto is = [&](double value) {
    return std::abs(resolution.x - value) < 0.01 && std::abs(resolution.y - value) < 0.01;
  };
  return !is(72 / 25.4) && !is(1);
}

}  // namespace

void note_dropped(Metadata& metadata, const std::string& what) {
  if (!std::ranges::contains(metadata.dropped, what)) metadata.dropped.push_back(what);
}

void drop_maker_note(TiffTags& tags, Metadata& metadata) {
  if (tags.exif.erase(Tag::maker_note) != 0) note_dropped(metadata, "the camera's maker note");
}

void drop_stale_parts(Metadata& metadata) {
  edit_exif(metadata, [](const TiffTags& /*unchanged*/) {});
  if (erase_xmp_element(metadata.xmp, "xmp:Thumbnails")) note_dropped(metadata, "the XMP thumbnail");
}

Metadata upright_metadata(Metadata metadata, int orientation) {
  edit_exif(metadata, [](TiffTags& tags) { replace_field(tags.main, Tag::orientation, FieldType::u16, 1); });
  if (orientation == 1) return metadata;
  set_xmp_value(metadata.xmp, "tiff:Orientation", "1");
  return metadata_after(orientation >= 5 ? PixelChange::transposed : PixelChange::mirrored,
                        std::move(metadata));
}

void set_dimensions(Metadata& metadata, const Shape& shape) {
  edit_exif(metadata, [&](TiffTags& tags) {
    replace_field(tags.main, Tag::image_width, FieldType::u32, shape.width);
    replace_field(tags.main, Tag::image_height, FieldType::u32, shape.height);
    replace_field(tags.exif, Tag::pixel_x_dimension, FieldType::u32, shape.width);
    replace_field(tags.exif, Tag::pixel_y_dimension, FieldType::u32, shape.height);
  });
}

std::vector<std::string> losses(Metadata unwritten) {
  const auto note_if = [&](bool is_lost, const std::string& what) {
    if (is_lost) note_dropped(unwritten, what);
  };
  drop_geotiff(unwritten);
  note_if(!read_tiff_tags(unwritten.exif).gps.empty() || unwritten.xmp.contains("Latitude"),
          "the geographic tags (GPS)");
  note_if(!unwritten.icc_profile.empty(), "the ICC profile");
  note_if(!unwritten.exif.empty(), "the EXIF data");
  note_if(!unwritten.xmp.empty(), "the XMP data");
  note_if(!unwritten.iptc.empty(), "the IPTC data");
  note_if(!unwritten.png_chunks.empty(), "the PNG text and colour chunks");
  Directory channels = read_tiff_tags(unwritten.tiff_channels).main;
  note_if(channels.contains(Tag::extra_samples),
          "the TIFF's band labels (extra bands now pass for colour or alpha)");
  note_if(!channels.empty() && integer_of(channels[Tag::photometric]) == 0,
          "the TIFF's white-is-zero tag (the picture now shows as a negative)");
  note_if(!unwritten.jpeg_comments.empty(), "the JPEG comment");
  note_if(unwritten.resolution && is_stated(*unwritten.resolution), "the resolution");
  if (unwritten.pnm_max_value) {
    note_dropped(unwritten, fmt::format("the PNM maximum value of {}", *unwritten.pnm_max_value));
  }
  return std::move(unwritten.dropped);
}

}  // namespace io

Metadata metadata_after(PixelChange change, Metadata metadata) {
  if (change == PixelChange::values) {
    metadata.pnm_max_value.reset();
    io::drop_display_range(metadata);
  } else {
    io::drop_geotiff(metadata);
  }
  if (change == PixelChange::transposed) io::swap_axes(metadata);
  return metadata;
}

}  // namespace vergence
