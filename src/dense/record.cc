#include "dense/record.h"

#include <ostream>

#include "dense/workspace.h"
#include "io/file_error.h"
#include "io/text_file.h"

namespace vergence::reconstruction {
namespace {

/// Every version must keep the "file" lines as they are, because they tell our files from others'.
constexpr int format_version = 1;

Record parse_record(const fs::path& path) {
  io::TextReader file(path);
  Record record;
  int version = 0;
  while (file.next_entry()) {
    const std::string_view key = file.word("a key");
    if (key == "vergence-record") {
      version = file.number<int>("the version");
    } else if (key == "file") {
      const std::string role(file.word("the role"));
      record.contents[role] = file.word("the digest");
    } else if (version == format_version && key == "rejected") {
      Rejections& counts = record.rejections;
      for (std::int64_t* count : {&counts.correlation, &counts.triangulation_angle, &counts.consistency}) {
        *count = file.number<std::int64_t>("a count");
      }
    } else if (version == format_version) {
      record.made_from += fmt::format("{} {}\n", key, file.rest());
    }
  }
  return record;
}

void write_record(std::ostream& stream, const Record& record) {
  stream << fmt::format("vergence-record {}\n", format_version);
  for (const auto& [role, digest] : record.contents) stream << fmt::format("file {} {}\n", role, digest);
  if (record.made_from.empty()) return;
  const Rejections& counts = record.rejections;
  stream << fmt::format("rejected {} {} {}\n{}", counts.correlation, counts.triangulation_angle,
                        counts.consistency, record.made_from);
}

/// Outputs get their names in this order.
std::vector<fs::path> record_first(const fs::path& record, std::vector<fs::path> files) {
  files.insert(files.begin(), record);
  return files;
}

}  // namespace

bool Record::describes(const std::string& role, const fs::path& file) const {
  const auto written = contents.find(role);
  std::error_code missing;
  return written != contents.end() && fs::is_regular_file(file, missing) &&
         written->second == digest_of_file(file);
}

Record read_record(const fs::path& path) {
  try {
    return parse_record(path);
  } catch (const IoError&) {
    return {};
  }
}

RecordedFiles::RecordedFiles(fs::path record_path, std::vector<fs::path> files, Record record)
    : record_path_(std::move(record_path)),
      files_(std::move(files)),
      record_(std::move(record)),
      outputs_(record_first(record_path_, files_)) {}

void RecordedFiles::write(const std::string& role, const fs::path& file,
                          const std::function<void(std::ostream&)>& write_content) {
  outputs_.write(
      file, [&](std::ostream& stream) { record_.contents[role] = write_digested(stream, write_content); });
}

void RecordedFiles::commit() {
  outputs_.write(record_path_, [&](std::ostream& stream) { write_record(stream, record_); });
  // The old files go while the old record still describes them. A link stays, as it does for any output.
  for (const fs::path& file : files_) {
    std::error_code ignored;
    fs::remove(fs::canonical(file, ignored), ignored);
  }
  outputs_.commit();
}

void refuse_to_replace(const std::vector<fs::path>& files) {
  throw IoError(fmt::format("dense: {} would be replaced, but another program made or changed {}; "
                            "pass --overwrite to go ahead",
                            first_of(files), files.size() > 1 ? "them" : "it"),
                std::make_error_code(std::errc::file_exists));
}

}  // namespace vergence::reconstruction
