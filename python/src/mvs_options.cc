#include "mvs_options.h"

#include <algorithm>

namespace vergence::python {
namespace {

/// Hands out keyword arguments by name, and knows which nobody asked for.
class Keywords {
 public:
  Keywords(std::string_view operation, nb::handle given)
      : operation_(operation), given_(nb::borrow<nb::dict>(given)) {}

  /// Leaves `option` as it is if the keyword was not given.
  template <class T, class Convert>
  void read(const char* name, T& option, const Convert& convert) {
    known_.emplace_back(name);
    if (given_.contains(name)) option = convert(Argument{operation_, name, nb::object(given_[name])});
  }

  void refuse_the_rest() const {
    for (const auto& [name, value] : given_) {
      if (std::ranges::contains(known_, text_of(name))) continue;
      throw InvalidType(
          fmt::format("{}: there is no option '{}'; give {}", operation_, text_of(name), list_of(known_)));
    }
  }

 private:
  std::string_view operation_;
  nb::dict given_;
  std::vector<std::string> known_;
};

MvsPreset to_preset(const Argument& preset) {
  return to_choice<MvsPreset>(preset, {{"accurate", MvsPreset::accurate}, {"fast", MvsPreset::fast}});
}

constexpr std::string_view box_form = "two corners, ((x, y, z), (x, y, z))";

std::array<double, 3> to_corner(const Argument& corner) {
  const nb::tuple items = to_items(corner, "a corner, (x, y, z)");
  if (items.size() != 3) corner.refuse("has length {}, but must be a corner, (x, y, z)", items.size());
  return {to_double(corner.item(items[0])), to_double(corner.item(items[1])),
          to_double(corner.item(items[2]))};
}

Box to_box(const Argument& box) {
  const auto [least, greatest] = to_pair(box, box_form, to_corner);
  return {least, greatest};
}

void read_patch_match(Keywords& keywords, PatchMatchOptions& options) {
  keywords.read("preset", options.preset, to_preset);
  keywords.read("max_image_size", options.max_image_size,
                [](const Argument& size) { return to_optional(size, to_int); });
  keywords.read("geometric_consistency", options.geometric_consistency, to_bool);
  keywords.read("seed", options.seed, to_uint32);
  bool is_filtered = true;
  keywords.read("filter", is_filtered, to_bool);
  DepthFilter& filter = *options.filter;
  keywords.read("min_correlation", filter.min_correlation, to_double);
  keywords.read("min_triangulation_angle", filter.min_triangulation_angle, to_double);
  keywords.read("max_source_error", filter.max_reprojection_error, to_double);
  keywords.read("min_agreeing_sources", filter.min_agreeing_sources, to_int);
  if (!is_filtered) options.filter.reset();
}

void read_fusion(Keywords& keywords, FusionOptions& options) {
  keywords.read("min_views", options.min_views, to_int);
  keywords.read("min_pixels", options.min_pixels, to_int);
  keywords.read("max_views", options.max_views, to_int);
  keywords.read("max_reprojection_error", options.max_reprojection_error, to_double);
  keywords.read("max_depth_error", options.max_depth_error, to_double);
  keywords.read("max_normal_error", options.max_normal_error, to_double);
  keywords.read("box", options.box, [](const Argument& box) { return to_optional(box, to_box); });
}

}  // namespace

MvsOptions to_mvs_options(std::string_view operation, nb::handle keywords) {
  Keywords given(operation, keywords);
  MvsOptions options;
  read_patch_match(given, options.patch_match);
  read_fusion(given, options.fusion);
  given.refuse_the_rest();
  return options;
}

nb::tuple counts_of(const Rejections& rejections) {
  const auto& [correlation, triangulation_angle, consistency, no_depth, mask, depth_error, normal_error,
               seen_through, too_few_pixels, box] = rejections;
  return nb::make_tuple(correlation, triangulation_angle, consistency, no_depth, mask, depth_error,
                        normal_error, seen_through, too_few_pixels, box);
}

}  // namespace vergence::python
