#pragma once

// Edits of an XMP packet that leave the rest of its text alone. A name has its customary prefix, and a
// property that the packet lacks is not added.

#include <string>
#include <string_view>

namespace vergence::io {

void set_xmp_value(std::string& xmp, std::string_view name, std::string_view value);
void swap_xmp_values(std::string& xmp, std::string_view first, std::string_view second);

/// Returns whether there was such an element.
bool erase_xmp_element(std::string& xmp, std::string_view name);

}  // namespace vergence::io
