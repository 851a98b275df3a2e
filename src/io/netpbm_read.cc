#include <cmath>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/interruption.h"
#include "io/file_error.h"
#include "io/netpbm.h"
#include "io/parse_number.h"

namespace vergence::io {
namespace {

constexpr int end_of_file = std::char_traits<char>::eof();

bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
bool is_line_end(int letter) { return letter == '\n' || letter == '\r' || letter == end_of_file; }

/// A word from a damaged file, made fit for a message.
std::string printable(std::string word) {
  std::ranges::replace_if(word, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return word;
}

class NetpbmReader {
 public:
  explicit NetpbmReader(std::filesystem::path path) : path_(std::move(path)) {
    if (file_.open(path_, std::ios::in | std::ios::binary) == nullptr) {
      throw read_error(path_, system_cause());
    }
    file_size_ = file_.pubseekoff(0, std::ios::end);
    file_.pubseekpos(0);
    start_image();
  }

  const ImageInfo& info() const { return info_; }

  Metadata metadata() const {
    Metadata metadata;
    if (has_comment_) metadata.dropped.emplace_back("the PNM comment");
    if (std::abs(scale_) != 1) metadata.dropped.emplace_back("the PFM scale");
    if (info_.type != ElementType::f32 && !bilevel_ && max_value_ != 255 && max_value_ != 65535) {
      metadata.pnm_max_value = static_cast<int>(max_value_);
    }
    return metadata;
  }

  void decode(const Context& context, MutableImageView image) {
    if (info_.type != image.type || info_.shape != image.shape) {
      throw read_error(path_, "the file changed while it was read");
    }
    for (std::int64_t position = 0; position < info_.shape.height; ++position) {
      stop_if_asked(context);
      read_row(image.data + netpbm_row(image, position) * image.strides.row);
    }
    if (skip_spaces_and_comments() == end_of_file) return;
    // Surplus data means that the file holds further images, or that the header is wrong.
    const std::int64_t surplus = bytes_left();
    if (const auto further = count_further_images()) throw several_pages(path_, 1 + *further);
    throw read_error(path_, fmt::format("{} bytes follow the {} pixels that its header gives; a file must "
                                        "hold exactly one image",
                                        surplus, to_string(image.shape)));
  }

 private:
  void start_image() {
    read_header();
    if (!plain_) skip_to_binary_rows();
    if (!has_room_for_rows()) {
      throw read_error(path_,
                       fmt::format("the file is cut off: its header gives {} pixels of {}, but only {} "
                                   "bytes follow",
                                   to_string(info_.shape), to_string(info_.type), bytes_left()));
    }
  }

  /// None unless the rest of the file is whole images.
  std::optional<std::uint64_t> count_further_images() {
    try {
      std::uint64_t count = 0;
      for (; skip_spaces_and_comments() != end_of_file; ++count) {
        start_image();
        std::vector<std::byte> row(row_samples() * element_size(info_.type));
        for (std::int64_t y = 0; y < info_.shape.height; ++y) read_row(row.data());
      }
      return count;
    } catch (const IoError&) {
      return std::nullopt;
    }
  }

  void read_row(std::byte* row) {
    if (bilevel_) {
      read_bilevel_row(row);
    } else if (!plain_) {
      read_binary_row(row);
    } else if (info_.type == ElementType::u8) {
      read_plain_row(reinterpret_cast<std::uint8_t*>(row));
    } else {
      read_plain_row(reinterpret_cast<std::uint16_t*>(row));
    }
  }

  void read_header() {
    const std::string magic = read_word("magic number");
    if (magic.size() != 2 || magic.front() != 'P') {
      throw read_error(path_, fmt::format("it starts with '{}', not P1 to P6, Pf or PF", printable(magic)));
    }
    const char kind = magic.back();
    plain_ = kind == '1' || kind == '2' || kind == '3';
    bilevel_ = kind == '1' || kind == '4';
    info_.shape.channels = kind == '3' || kind == '6' || kind == 'F' ? 3 : 1;
    info_.shape.width = read_integer("width", 1, std::numeric_limits<std::int32_t>::max());
    info_.shape.height = read_integer("height", 1, std::numeric_limits<std::int32_t>::max());
    if (kind == 'f' || kind == 'F') {
      info_.type = ElementType::f32;
      scale_ = read_scale();
      byte_order_ = scale_ < 0 ? std::endian::little : std::endian::big;
    } else if (bilevel_) {
      info_.type = ElementType::u8;
    } else {
      max_value_ = read_integer("maximum value", 1, 65535);
      info_.type = max_value_ > 255 ? ElementType::u16 : ElementType::u8;
    }
  }

  /// One white-space byte ends the header, but people also end that line with blanks, a comment or CRLF.
  /// Pixels can look like those, so the longer reading holds only if the file has room for it.
  void skip_to_binary_rows() {
    const std::streampos after_header = position();
    while (file_.sgetc() == ' ' || file_.sgetc() == '\t') file_.sbumpc();
    if (file_.sgetc() == '#') skip_comment();
    if (file_.sgetc() == '\r') file_.sbumpc();
    if (file_.sbumpc() == '\n' && has_room_for_rows()) return;
    file_.pubseekpos(after_header);
    file_.sbumpc();
  }

  std::streampos position() { return file_.pubseekoff(0, std::ios::cur); }
  std::int64_t bytes_left() { return file_size_ - position(); }
  std::int64_t row_samples() const { return info_.shape.width * info_.shape.channels; }

  /// Exact for binary files, and a lower bound for plain ones.
  std::int64_t row_bytes() const {
    if (plain_) return row_samples();
    if (bilevel_) return (row_samples() + 7) / 8;
    return row_samples() * static_cast<std::int64_t>(element_size(info_.type));
  }

  bool has_room_for_rows() { return bytes_left() / row_bytes() >= info_.shape.height; }

  void skip_comment() {
    while (!is_line_end(file_.sgetc())) file_.sbumpc();
  }

  /// Returns the next byte without taking it.
  int skip_spaces_and_comments() {
    for (int next = file_.sgetc();; next = file_.sgetc()) {
      if (next == '#') {
        has_comment_ = true;
        skip_comment();
      } else if (is_space(next)) {
        file_.sbumpc();
      } else {
        return next;
      }
    }
  }

  std::string read_word(std::string_view what, std::size_t max_length = 64) {
    std::string word;
    for (int next = skip_spaces_and_comments();
         next != end_of_file && next != '#' && !is_space(next) && word.size() < max_length;
         next = file_.snextc()) {
      word += static_cast<char>(next);
    }
    if (word.empty()) throw read_error(path_, fmt::format("the file is cut off where a {} should be", what));
    return word;
  }

  std::int64_t to_integer(const std::string& word, std::string_view what, std::int64_t low,
                          std::int64_t high) const {
    const auto number = parse_number<std::int64_t>(word);
    if (number && *number >= low && *number <= high) return *number;
    throw read_error(path_, fmt::format("it gives '{}' as a {}, which must be a whole number from {} to {}",
                                        printable(word), what, low, high));
  }

  std::int64_t read_integer(std::string_view what, std::int64_t low, std::int64_t high) {
    return to_integer(read_word(what), what, low, high);
  }

  double read_scale() {
    const std::string word = read_word("scale");
    const auto scale = parse_number<double>(word);
    if (scale && std::isnormal(*scale)) return *scale;
    throw read_error(path_, fmt::format("it gives '{}' as the scale, which must be a number other than 0, "
                                        "such as -1.0",
                                        printable(word)));
  }

  void read_bytes(std::span<std::byte> bytes) {
    if (file_.sgetn(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)) != std::ssize(bytes)) {
      throw read_error(path_, "the file is cut off");
    }
  }

  void read_binary_row(std::byte* row) {
    const std::span bytes(row, static_cast<std::size_t>(row_bytes()));
    read_bytes(bytes);
    convert_byte_order(bytes, info_.type, byte_order_);
  }

  template <class Sample>
  void read_plain_row(Sample* row) {
    std::generate_n(row, row_samples(),
                    [&] { return static_cast<Sample>(read_integer("pixel value", 0, max_value_)); });
  }

  /// A set bit is black. Plain bits need no space between them.
  void read_bilevel_row(std::byte* row) {
    std::vector<std::byte> packed(plain_ ? 0 : static_cast<std::size_t>(row_bytes()));
    if (!plain_) read_bytes(packed);
    for (std::size_t x = 0; x < static_cast<std::size_t>(info_.shape.width); ++x) {
      const bool black = plain_ ? to_integer(read_word("pixel value", 1), "pixel value", 0, 1) == 1
                                : (packed[x / 8] & (std::byte{0x80} >> (x % 8))) != std::byte{0};
      row[x] = black ? std::byte{0} : std::byte{255};
    }
  }

  std::filesystem::path path_;
  std::filebuf file_;
  std::int64_t file_size_ = 0;
  ImageInfo info_;
  std::int64_t max_value_ = 1;
  std::endian byte_order_ = std::endian::big;
  double scale_ = 1;
  bool has_comment_ = false;
  bool plain_ = false;
  bool bilevel_ = false;
};

}  // namespace

Decoder open_netpbm(const std::filesystem::path& path) {
  const NetpbmReader header(path);
  return {.stored = header.info(),
          .metadata = header.metadata(),
          .decode = [path](const Context& context, MutableImageView image) {
            NetpbmReader(path).decode(context, image);
          }};
}

}  // namespace vergence::io
