#include <fmt/format.h>

#include <ostream>
#include <vector>

#include "core/interruption.h"
#include "io/netpbm.h"

namespace vergence::io {

void write_netpbm(const Context& context, std::ostream& stream, ImageView image, Metadata& metadata) {
  const bool grey = image.shape.channels == 1;
  const bool is_float = image.type == ElementType::f32;
  if (is_float) {
    stream << fmt::format("P{}\n{} {}\n-1.0\n", grey ? 'f' : 'F', image.shape.width, image.shape.height);
  } else {
    // The maximum also tells a reader the size of a sample.
    const bool deep = image.type == ElementType::u16;
    int max_value = deep ? 65535 : 255;
    if (const auto given = metadata.pnm_max_value;
        given && *given > (deep ? 255 : 0) && *given <= max_value) {
      max_value = *given;
      metadata.pnm_max_value.reset();
    }
    stream << fmt::format("P{}\n{} {}\n{}\n", grey ? '5' : '6', image.shape.width, image.shape.height,
                          max_value);
  }

  std::vector<std::byte> row(static_cast<std::size_t>(image.strides.row));
  for (std::int64_t position = 0; position < image.shape.height && stream; ++position) {
    stop_if_asked(context);
    std::copy_n(image.data + netpbm_row(image, position) * image.strides.row, row.size(), row.begin());
    convert_byte_order(row, image.type, is_float ? std::endian::little : std::endian::big);
    stream.write(reinterpret_cast<const char*>(row.data()), image.strides.row);
  }
}

}  // namespace vergence::io
