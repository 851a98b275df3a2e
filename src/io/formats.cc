#include "io/formats.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "io/file_error.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct Signature {
  std::string_view first_bytes;
  Format format;
};

constexpr auto signatures = std::to_array<Signature>({
    {"\xff\xd8", Format::jpeg},
    {"\x89PNG", Format::png},
    {"II*\0"sv, Format::tiff},
    {"MM\0*"sv, Format::tiff},
    {"II+\0"sv, Format::tiff},  // BigTIFF
    {"MM\0+"sv, Format::tiff},
    {"P1", Format::pnm},
    {"P2", Format::pnm},
    {"P3", Format::pnm},
    {"P4", Format::pnm},
    {"P5", Format::pnm},
    {"P6", Format::pnm},
    {"Pf", Format::pfm},
    {"PF", Format::pfm},
});

/// What a file with one of `extensions` holds.
struct Capacity {
  std::vector<std::string_view> extensions;
  Format format;
  std::vector<ElementType> types;
  std::vector<std::int64_t> channels;
  std::int64_t max_side;

  bool holds(ElementType type) const { return std::ranges::contains(types, type); }
  bool holds_channels(std::int64_t count) const { return std::ranges::contains(channels, count); }
  bool holds_sides(const Shape& shape) const { return std::max(shape.width, shape.height) <= max_side; }
  bool holds(const ImageInfo& image) const {
    return holds(image.type) && holds_channels(image.shape.channels) && holds_sides(image.shape);
  }
};

const std::vector<Capacity>& capacities() {
  using enum ElementType;
  constexpr std::int64_t vips_side = 9'999'999;
  constexpr std::int64_t netpbm_side = std::numeric_limits<std::int32_t>::max();
  static const std::vector<Capacity> table = {
      {{".png"}, Format::png, {u8, u16}, {1, 2, 3, 4}, 1'000'000},
      {{".jpg", ".jpeg"}, Format::jpeg, {u8}, {1, 3}, 65'500},
      {{".tif", ".tiff"}, Format::tiff, {u8, u16, i16, i32, u32, f32}, {1, 2, 3, 4}, vips_side},
      {{".pgm"}, Format::pnm, {u8, u16}, {1}, netpbm_side},
      {{".ppm"}, Format::pnm, {u8, u16}, {3}, netpbm_side},
      {{".pnm"}, Format::pnm, {u8, u16}, {1, 3}, netpbm_side},
      {{".pfm"}, Format::pfm, {f32}, {1, 3}, netpbm_side},
  };
  return table;
}

/// Such as "a, b or c".
template <class Item>
std::string alternatives(const std::vector<Item>& items) {
  if (items.size() == 1) return fmt::format("{}", items.front());
  return fmt::format("{} or {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::string advice(const ImageInfo& image) {
  std::vector<std::string_view> extensions;
  for (const Capacity& capacity : capacities()) {
    if (capacity.holds(image)) extensions.push_back(capacity.extensions.front());
  }
  if (!extensions.empty()) return "use " + alternatives(extensions);
  return fmt::format("no format holds {} pixels of {}", to_string(image.shape), to_string(image.type));
}

const Capacity& capacity_of(const fs::path& path, const ImageInfo& image) {
  const std::string extension = lower_case_extension(path);
  for (const Capacity& capacity : capacities()) {
    if (std::ranges::contains(capacity.extensions, extension)) return capacity;
  }
  const std::string fault = extension.empty() ? "it has no extension to name the format"
                                              : fmt::format("'{}' is not a supported format", extension);
  throw write_error<InvalidArgument>(path, fmt::format("{}; {}", fault, advice(image)));
}

}  // namespace

std::string_view format_name(Format format) {
  constexpr std::array names = {"JPEG", "PNG", "TIFF", "PNM", "PFM"};
  return names.at(static_cast<std::size_t>(format));
}

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool has_image_extension(const fs::path& path) {
  return std::ranges::any_of(capacities(),
                             [extension = lower_case_extension(path)](const Capacity& capacity) {
                               return std::ranges::contains(capacity.extensions, extension);
                             });
}

Format input_format(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw read_error(path, error);
  if (fs::is_directory(status)) throw read_error(path, "it is a folder");
  if (!fs::is_regular_file(status)) throw read_error(path, "it is not a regular file");

  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw read_error(path, system_cause());
  std::array<char, 4> buffer{};
  stream.read(buffer.data(), buffer.size());
  const std::string_view first_bytes(buffer.data(), static_cast<std::size_t>(stream.gcount()));
  if (first_bytes.empty()) throw read_error(path, "the file is empty");
  for (const Signature& signature : signatures) {
    if (first_bytes.starts_with(signature.first_bytes)) return signature.format;
  }
  if (stream.eof()) throw read_error(path, "the file is cut off in its header");
  throw read_error(path, "it does not start as a JPEG, PNG, TIFF, PNM or PFM file does");
}

Format output_format(const fs::path& path, const ImageInfo& image) {
  const Shape& shape = image.shape;
  if (shape.batch != 1 || shape.width < 1 || shape.height < 1) {
    throw write_error<InvalidArgument>(
        path, fmt::format("a file holds one image of at least 1x1 pixels, not {} of {}x{}", shape.batch,
                          shape.width, shape.height));
  }
  const Capacity& capacity = capacity_of(path, image);
  const auto refusal = [&](const std::string& held, const auto& given) {
    return fmt::format("a {} file holds {}, not {}; {}", path.extension().string(), held, given,
                       advice(image));
  };
  if (!capacity.holds(image.type)) {
    std::vector<std::string_view> names(capacity.types.size());
    std::ranges::transform(capacity.types, names.begin(), [](ElementType type) { return to_string(type); });
    throw write_error<InvalidType>(path, refusal(alternatives(names) + " values", to_string(image.type)));
  }
  if (!capacity.holds_channels(shape.channels)) {
    const char* noun = capacity.channels.back() == 1 ? " channel" : " channels";
    throw write_error<InvalidArgument>(path, refusal(alternatives(capacity.channels) + noun, shape.channels));
  }
  if (!capacity.holds_sides(shape)) {
    throw write_error<InvalidArgument>(
        path, refusal(fmt::format("sides of up to {} pixels", capacity.max_side), to_string(shape)));
  }
  return capacity.format;
}

}  // namespace vergence::io
