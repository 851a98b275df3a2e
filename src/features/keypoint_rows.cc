#include "features/keypoint_rows.h"

#include <fmt/core.h>

#include "vergence/error.h"

namespace vergence::features {

InputRows checked_rows(Context& context, const ImageView& values, ElementType type, std::int64_t width,
                       std::int64_t rows, std::string_view name) {
  if (values.shape != Shape{width, rows}) {
    throw InvalidArgument(fmt::format("{} is {}, but must be {} wide, with a row for each of the {}", name,
                                      to_string(values.shape), width, rows));
  }
  if (values.type != type) {
    throw InvalidType(fmt::format("{} is {}, but must be {}", name, to_string(values.type), to_string(type)));
  }
  return {context, values, name};
}

RowsInUse RowsInUse::of(const Context& context, const RowCount& count, std::int64_t capacity,
                        std::string_view name) {
  if (capacity > most_rows) {
    throw InvalidArgument(fmt::format("{} have {} rows, but may have at most {}", name, capacity, most_rows));
  }
  if (count.queued() != nullptr && count.device() != context.device()) {
    throw InvalidArgument(fmt::format("{} were counted on {}, but the context is on {}; pass the rows in use",
                                      name, to_string(count.device()), to_string(context.device())));
  }
  return {count.queued(), static_cast<int>(capacity)};
}

}  // namespace vergence::features
