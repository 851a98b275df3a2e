#include "io/tiff_tags.h"

#include <array>
#include <optional>
#include <utility>

namespace vergence::io {
namespace {

constexpr std::uint64_t classic_version = 42;
constexpr std::uint64_t big_version = 43;
constexpr std::uint64_t classic_header_bytes = 8;

/// The bytes of one value, or 0 for an unknown type.
std::size_t value_size(FieldType type) {
  constexpr auto sizes =
      std::to_array<std::size_t>({0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8});
  constexpr std::size_t utf8 = 129;
  const auto code = static_cast<std::size_t>(type);
  if (code == utf8) return 1;
  return code < sizes.size() ? sizes[code] : 0;
}

/// Converts between little-endian and `order`, in either direction.
std::string reordered(std::string bytes, FieldType type, std::endian order) {
  constexpr FieldType signed_rational{10};
  const std::size_t size = type == FieldType::rational || type == signed_rational ? 4 : value_size(type);
  if (order == std::endian::little) return bytes;
  for (auto number = bytes.begin(); number != bytes.end(); number += size)
    std::reverse(number, number + size);
  return bytes;
}

/// The sizes that BigTIFF widens.
struct Widths {
  explicit Widths(bool big_tiff) : offset(big_tiff ? 8 : 4), entry_count(big_tiff ? 8 : 2) {}
  std::size_t entry() const { return 4 + 2 * offset; }

  std::size_t offset;
  std::size_t entry_count;
};

class TagReader {
 public:
  TagReader(ByteSource& source, TiffTags& tags)
      : source_(source), tags_(tags), widths_(tags.big_tiff), bytes_allowed_(2 * source.size()) {}

  Directory read_directory(std::uint64_t offset, const std::function<bool(Tag)>& wanted,
                           std::uint64_t& next) {
    constexpr std::uint64_t most_entries = 65535;
    const std::uint64_t count =
        std::min(integer(source_.read(offset, widths_.entry_count), 0, widths_.entry_count), most_entries);
    const std::size_t size = count * widths_.entry();
    const std::string entries = source_.read(offset + widths_.entry_count, size + widths_.offset);
    if (offset >= source_.size() || entries.size() < size) {
      tags_.damaged = true;
      return {};
    }
    next = integer(entries, size, widths_.offset);
    Directory directory;
    for (std::size_t start = 0; start < size; start += widths_.entry()) {
      const std::string_view entry = std::string_view(entries).substr(start, widths_.entry());
      const auto tag = static_cast<Tag>(integer(entry, 0, 2));
      if (wanted && !wanted(tag) && tag != Tag::exif_directory && tag != Tag::gps_directory) {
        directory[tag] = {};
      } else if (std::optional<Field> field = read_field(entry)) {
        directory[tag] = std::move(*field);
      } else {
        tags_.damaged = true;
      }
    }
    return directory;
  }

  /// Takes `pointer` out of `parent`, and reads the directory that it leads to.
  Directory follow(Directory& parent, Tag pointer) {
    const auto node = parent.extract(pointer);
    std::uint64_t next = 0;
    if (node.empty() || integer_of(node.mapped()) == 0) return {};
    return read_directory(integer_of(node.mapped()), {}, next);
  }

 private:
  std::uint64_t integer(std::string_view bytes, std::size_t offset, std::size_t size) const {
    return integer_at(bytes, offset, size, tags_.order);
  }

  std::optional<Field> read_field(std::string_view entry) {
    Field field{static_cast<FieldType>(integer(entry, 2, 2)), {}};
    const std::uint64_t count = integer(entry, 4, widths_.offset);
    if (value_size(field.type) == 0 || count > bytes_allowed_ / value_size(field.type)) return std::nullopt;
    const std::uint64_t size = count * value_size(field.type);
    const std::string_view value = entry.substr(4 + widths_.offset);
    if (size > value.size()) field.offset = integer(value, 0, widths_.offset);
    field.bytes = size > value.size() ? source_.read(field.offset, size) : std::string(value.substr(0, size));
    bytes_allowed_ -= field.bytes.size();
    if (field.bytes.size() != size) return std::nullopt;
    field.bytes = reordered(std::move(field.bytes), field.type, tags_.order);
    return field;
  }

  ByteSource& source_;
  TiffTags& tags_;
  Widths widths_;
  std::uint64_t bytes_allowed_;  ///< Thousands of fields could each claim the whole file.
};

class TagWriter {
 public:
  TagWriter(const TiffTags& tags, std::uint64_t start)
      : order_(tags.order), widths_(tags.big_tiff), start_(start), next_(start) {
    // Many maker notes point into themselves with offsets from the header, so the note stays where it was.
    const auto note = tags.exif.find(Tag::maker_note);
    if (note == tags.exif.end() || note->second.offset < start) return;
    note_begin_ = note->second.offset;
    note_end_ = note_begin_ + note->second.bytes.size();
  }

  /// Returns the directory's offset.
  std::uint64_t write_directory(const Directory& directory) {
    const std::uint64_t offset =
        reserve(widths_.entry_count + directory.size() * widths_.entry() + widths_.offset);
    std::string entries = integer(directory.size(), widths_.entry_count);
    for (const auto& [tag, field] : directory) {
      entries += integer(static_cast<std::uint16_t>(tag), 2) +
                 integer(static_cast<std::uint16_t>(field.type), 2) +
                 integer(field.bytes.size() / value_size(field.type), widths_.offset);
      std::string value = reordered(field.bytes, field.type, order_);
      if (value.size() > widths_.offset) {
        const bool is_pinned = tag == Tag::maker_note && note_end_ != 0 && field.offset == note_begin_;
        const std::uint64_t value_offset = is_pinned ? note_begin_ : reserve(value.size());
        put(value_offset, value);
        value = integer(value_offset, widths_.offset);
      }
      value.resize(widths_.offset);
      entries += value;
    }
    put(offset, entries + integer(0, widths_.offset));
    return offset;
  }

  void write_child(Directory& parent, Tag pointer, const Directory& child) {
    if (child.empty()) return;
    parent[pointer] =
        integer_field(widths_.offset == 8 ? FieldType::u64 : FieldType::u32, write_directory(child));
  }

  EncodedTags finish(std::uint64_t main_offset) {
    const std::string version = widths_.offset == 8 ? integer(big_version, 2) + integer(8, 2) + integer(0, 2)
                                                    : integer(classic_version, 2);
    return {(order_ == std::endian::big ? "MM" : "II") + version + integer(main_offset, widths_.offset),
            std::move(body_)};
  }

 private:
  std::string integer(std::uint64_t value, std::size_t size) const {
    return integer_bytes(value, size, order_);
  }

  std::uint64_t reserve(std::uint64_t size) {
    if (next_ < note_end_ && next_ + size > note_begin_) next_ = note_end_;
    const std::uint64_t offset = next_ + next_ % 2;
    next_ = offset + size + size % 2;
    return offset;
  }

  void put(std::uint64_t offset, const std::string& bytes) {
    body_.resize(std::max<std::size_t>(body_.size(), offset - start_ + bytes.size()));
    body_.replace(offset - start_, bytes.size(), bytes);
  }

  std::endian order_;
  Widths widths_;
  std::uint64_t start_;
  std::uint64_t next_;
  std::uint64_t note_begin_ = 0;
  std::uint64_t note_end_ = 0;
  std::string body_;
};

}  // namespace

Field integer_field(FieldType type, std::uint64_t value) {
  return {type, integer_bytes(value, value_size(type), std::endian::little)};
}

std::uint64_t integer_of(const Field& field) {
  return integer_at(field.bytes, 0, value_size(field.type), std::endian::little);
}

TiffTags read_tiff_tags(ByteSource& source, const std::function<bool(Tag)>& wanted) {
  const std::string header = source.read(0, 16);
  TiffTags tags{.order = header.starts_with("MM") ? std::endian::big : std::endian::little};
  const std::uint64_t version = integer_at(header, 2, 2, tags.order);
  if (version != classic_version && version != big_version) return {.damaged = source.size() != 0};
  tags.big_tiff = version == big_version;

  TagReader reader(source, tags);
  const std::size_t width = Widths(tags.big_tiff).offset;
  tags.main = reader.read_directory(integer_at(header, width, width, tags.order), wanted, tags.next_page);
  tags.exif = reader.follow(tags.main, Tag::exif_directory);
  tags.gps = reader.follow(tags.main, Tag::gps_directory);
  tags.interop = reader.follow(tags.exif, Tag::interop_directory);
  return tags;
}

TiffTags read_tiff_tags(std::string_view bytes) {
  ByteSource source = ByteSource::of_memory(bytes);
  return read_tiff_tags(source);
}

int count_overviews(ByteSource& source, int directories) {
  const auto wanted = [](Tag tag) { return tag == Tag::subfile_type; };
  TiffTags tags = read_tiff_tags(source, wanted);
  TagReader reader(source, tags);
  int overviews = 0;
  for (int index = 1; index < directories && tags.next_page != 0; ++index) {
    Directory directory = reader.read_directory(tags.next_page, wanted, tags.next_page);
    if ((integer_of(directory[Tag::subfile_type]) & 1) != 0) ++overviews;
  }
  return overviews;
}

EncodedTags encode_tiff_tags(const TiffTags& tags, std::uint64_t start) {
  TagWriter writer(tags, start);
  Directory main = tags.main;
  Directory exif = tags.exif;
  writer.write_child(exif, Tag::interop_directory, tags.interop);
  writer.write_child(main, Tag::exif_directory, exif);
  writer.write_child(main, Tag::gps_directory, tags.gps);
  return writer.finish(writer.write_directory(main));
}

std::string encode_exif(TiffTags tags) {
  if (tags.main.empty() && tags.exif.empty() && tags.gps.empty()) return {};
  tags.big_tiff = false;
  const EncodedTags encoded = encode_tiff_tags(tags, classic_header_bytes);
  return encoded.header + encoded.body;
}

}  // namespace vergence::io
