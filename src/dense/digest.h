// Fingerprints of contents: XXH3's 128 bits, in hexadecimal.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "vergence/image.h"

namespace vergence::reconstruction {

using Digest = std::string;

Digest digest_of_text(std::string_view text);

/// Of the type, the shape and the pixels of a tight image on the host.
Digest digest_of_image(const AnyImage& image);

Digest digest_of_file(const std::filesystem::path& path);

/// Has `write_content` write to `stream`, and returns the digest of what it wrote.
Digest write_digested(std::ostream& stream, const std::function<void(std::ostream&)>& write_content);

}  // namespace vergence::reconstruction
