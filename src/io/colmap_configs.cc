#include "io/colmap_configs.h"

#include <map>
#include <set>
#include <unordered_map>

#include "io/file_error.h"
#include "io/text_file.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

class ViewNames {
 public:
  explicit ViewNames(std::span<const SparseView> views) {
    for (int view = 0; view < std::ssize(views); ++view) indices_.try_emplace(views[view].name, view);
  }

  int index_of(std::string_view name, const TextReader& file) const {
    const auto found = indices_.find(name);
    if (found == indices_.end()) throw file.error(fmt::format("the sparse model has no image '{}'", name));
    return found->second;
  }

 private:
  std::unordered_map<std::string_view, int> indices_;
};

std::vector<std::string_view> list_items(std::string_view line) {
  std::vector<std::string_view> items;
  while (!line.empty()) {
    const std::string_view item = line.substr(0, line.find_first_of(",;"));
    if (!trimmed(item).empty()) items.push_back(trimmed(item));
    line.remove_prefix(std::min(item.size() + 1, line.size()));
  }
  return items;
}

int source_count(std::span<const std::string_view> items, const TextReader& file) {
  const int count = parse_number<int>(items.back()).value_or(0);
  if (items.size() == 2 && count > 0) return count;
  throw file.error(
      fmt::format("'{}' must give a positive number of sources, as in '__auto__, 20'", file.rest()));
}

SourceRequest read_sources(int view, const TextReader& file, const ViewNames& names) {
  using enum SourceRequest::Choice;
  const std::vector<std::string_view> items = list_items(file.rest());
  if (items.size() == 1 && items.front() == "__all__") return {.view = view, .choice = all};
  if (!items.empty() && items.front().starts_with("__auto__")) {
    return {.view = view, .most = source_count(items, file)};
  }
  SourceRequest request{.view = view, .choice = named};
  for (const std::string_view name : items) request.named.push_back(names.index_of(name, file));
  return request;
}

}  // namespace

std::vector<SourceRequest> read_patch_match_config(const fs::path& path, std::span<const SparseView> views) {
  const ViewNames names(views);
  TextReader file(path);
  std::map<int, SourceRequest> by_view;
  while (file.next_entry()) {
    const int view = names.index_of(file.rest(), file);
    if (!file.next_entry()) {
      throw file.error(fmt::format("'{}' has no line of sources; is the file cut off?", views[view].name));
    }
    by_view.try_emplace(view, read_sources(view, file, names));
  }
  if (by_view.empty()) throw read_error(path, "it names no image");
  std::vector<SourceRequest> requests;
  requests.reserve(by_view.size());
  for (auto& [view, request] : by_view) requests.push_back(std::move(request));
  return requests;
}

std::vector<int> read_fusion_config(const fs::path& path, std::span<const SparseView> views) {
  const ViewNames names(views);
  TextReader file(path);
  std::set<int> named;
  while (file.next_entry()) named.insert(names.index_of(file.rest(), file));
  if (named.empty()) throw read_error(path, "it names no image");
  return {named.begin(), named.end()};
}

Box read_box(const fs::path& path) {
  TextReader file(path);
  const auto has_more = [&] { return !file.rest().empty() || file.next_entry(); };
  const auto wrong_count = [&] {
    return read_error(path, "it must hold six numbers: the least x, y and z, and then the greatest");
  };
  Box box;
  for (auto* corner : {&box.least, &box.greatest}) {
    for (double& value : *corner) {
      if (!has_more()) throw wrong_count();
      value = file.number<double>("a coordinate");
    }
  }
  if (has_more()) throw wrong_count();
  return box;
}

}  // namespace vergence::io
