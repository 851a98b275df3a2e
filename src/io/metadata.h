#pragma once

// Keeps metadata true of its pixels, and accounts for what is lost.

#include <string>
#include <vector>

#include "io/tiff_tags.h"
#include "vergence/image_io.h"

namespace vergence::io {

/// Adds to `dropped`, once.
void note_dropped(Metadata& metadata, const std::string& what);

/// For a file in which the note cannot stay at its offset.
void drop_maker_note(TiffTags& tags, Metadata& metadata);

/// Leaves out thumbnails, which would go on showing the old picture, and what is damaged.
void drop_stale_parts(Metadata& metadata);

/// For pixels that have been turned upright from this EXIF orientation.
Metadata upright_metadata(Metadata metadata, int orientation);

/// Corrects the width and height wherever the EXIF data states them.
void set_dimensions(Metadata& metadata, const Shape& shape);

/// `dropped`, and the name of each part that a writer has not taken.
std::vector<std::string> losses(Metadata unwritten);

}  // namespace vergence::io
