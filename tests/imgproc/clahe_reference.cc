#include "clahe_reference.h"

#include <algorithm>
#include <cmath>

namespace vergence::test {
namespace {

int reflect(int position, int size) {
  while (size > 1 && (position < 0 || position >= size))
    position = position < 0 ? -position : 2 * size - 2 - position;
  return size > 1 ? position : 0;
}

void clip(std::vector<int>& counts, int limit) {
  const int bins = static_cast<int>(counts.size());
  int excess = 0;
  for (int& count : counts) {
    excess += std::max(count - limit, 0);
    count = std::min(count, limit);
  }
  for (int& count : counts) count += excess / bins;
  for (int i = 0; i < excess % bins; ++i) ++counts[i * (bins / (excess % bins))];
}

struct Neighbours {
  Neighbours(int position, int tile_size, int tiles) {
    const float coordinate = static_cast<float>(position) * (1.0F / static_cast<float>(tile_size)) - 0.5F;
    const int whole = static_cast<int>(std::floor(coordinate));
    first = std::max(whole, 0);
    second = std::min(whole + 1, tiles - 1);
    weight = coordinate - static_cast<float>(whole);
  }

  float mix(float a, float b) const { return a * (1 - weight) + b * weight; }

  int first;
  int second;
  float weight;
};

}  // namespace

std::vector<int> reference_clahe(const std::vector<int>& pixels, int width, int bins, int top,
                                 double clip_limit, Tiles tiles) {
  const int height = static_cast<int>(pixels.size()) / width;
  const bool padded = width % tiles.columns != 0 || height % tiles.rows != 0;
  const int tile_width = (width + (padded ? tiles.columns - width % tiles.columns : 0)) / tiles.columns;
  const int tile_height = (height + (padded ? tiles.rows - height % tiles.rows : 0)) / tiles.rows;
  const int area = tile_width * tile_height;
  std::vector<std::vector<int>> tables(tiles.columns * tiles.rows, std::vector<int>(bins));
  for (int y = 0; y < tile_height * tiles.rows; ++y) {
    for (int x = 0; x < tile_width * tiles.columns; ++x) {
      ++tables[y / tile_height * tiles.columns + x / tile_width]
              [pixels[reflect(y, height) * width + reflect(x, width)]];
    }
  }
  for (std::vector<int>& table : tables) {
    if (clip_limit > 0) clip(table, static_cast<int>(std::clamp<double>(clip_limit * area / bins, 1, area)));
    const float scale = static_cast<float>(top) / static_cast<float>(area);
    int sum = 0;
    for (int& entry : table) entry = static_cast<int>(std::lrint(static_cast<float>(sum += entry) * scale));
  }

  std::vector<int> result(pixels.size());
  for (int i = 0; i < width * height; ++i) {
    const Neighbours across(i % width, tile_width, tiles.columns);
    const Neighbours down(i / width, tile_height, tiles.rows);
    const auto along = [&](int row) {
      return across.mix(tables[row * tiles.columns + across.first][pixels[i]],
                        tables[row * tiles.columns + across.second][pixels[i]]);
    };
    result[i] = static_cast<int>(std::lrint(down.mix(along(down.first), along(down.second))));
  }
  return result;
}

}  // namespace vergence::test
