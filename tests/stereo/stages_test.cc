// The stages that work on a volume, against naive references.
#include <algorithm>
#include <bit>
#include <random>

#include "stereo/backend.h"
#include "stereo/tuning.h"
#include "support/device_test.h"
#include "vergence/image.h"

namespace vergence::stereo_stages {
namespace {

VG_DEVICE_SUITE(StereoStages);

constexpr int label_counts[] = {1, 2, 15, 16, 17, 33, 64, 65, 128, 129, 300, 600, 1030};

/// Values on the host, with slack around each row, and their copy on the device.
template <class T>
class Twin {
 public:
  template <class Value>
  Twin(Context& context, int width, int height, const Value& value)
      : context_(&context),
        width_(width),
        shape_{width + 2 * plane_slack, height},
        host_(shape_.width * height),
        device_(context, shape_) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) host_[y * shape_.width + plane_slack + x] = static_cast<T>(value(x));
    }
    copy(context, view_of(host_.data(), shape_), device_);
  }

  int operator()(int x, int y) const { return host_[y * shape_.width + plane_slack + x]; }
  Plane<T> plane() {
    return {device_.data() + plane_slack, width_, static_cast<int>(shape_.height), shape_.width};
  }
  void download() { copy(*context_, device_, view_of(host_.data(), shape_)); }

 private:
  Context* context_;
  int width_;
  Shape shape_;
  std::vector<T> host_;
  Image<T> device_;
};

class RandomVolume {
 public:
  RandomVolume(Context& context, int width, int height, int labels, int most)
      : random_(labels),
        volume_{nullptr, width, height, labels,
                with_backend<Backend>(context, [&](auto backend) { return backend.cell_bytes(labels); })},
        bytes_(context, width * height * volume_.stride, 1,
               [&](int i) { return i % volume_.stride < labels ? below(most + 1) : forbidden; }) {
    volume_.data = bytes_.plane().data;
  }

  int below(int limit) { return static_cast<int>(random_() % limit); }
  int operator()(int x, int y, int label) const {
    return bytes_((y * volume_.width + x) * volume_.stride + label, 0);
  }
  const Volume& volume() const { return volume_; }
  void download() { bytes_.download(); }

  template <class Expected>
  void expect(const Expected& expected) {
    std::vector<int> wanted;
    each([&](int x, int y, int label) {
      wanted.push_back(label < volume_.labels ? expected(x, y, label) : forbidden);
    });
    download();
    std::vector<int> found;
    each([&](int x, int y, int label) { found.push_back((*this)(x, y, label)); });
    EXPECT_EQ(found, wanted) << volume_.width << "x" << volume_.height << " with " << volume_.labels
                             << " labels";
  }

 private:
  template <class Visit>
  void each(const Visit& visit) const {
    for (int i = 0; i < volume_.width * volume_.height * volume_.stride; ++i) {
      visit(i / volume_.stride % volume_.width, i / volume_.stride / volume_.width, i % volume_.stride);
    }
  }

  std::minstd_rand random_;
  Volume volume_;
  Twin<std::uint8_t> bytes_;
};

using Message = std::vector<int>;

Message naive_message(const Message& outgoing, int edge) {
  const int lowest = *std::ranges::min_element(outgoing);
  Message message(outgoing.size(), edge >> 8);
  for (int to = 0; to < std::ssize(outgoing); ++to) {
    for (int from = std::max(to - 1, 0); from <= std::min<int>(to + 1, outgoing.size() - 1); ++from) {
      message[to] = std::min(message[to], outgoing[from] - lowest + (from == to ? 0 : edge & 255));
    }
  }
  return message;
}

void check_sweep(Context& context, int width, int height, int labels, bool along_rows) {
  RandomVolume costs(context, width, height, labels, 120);
  Twin<std::int16_t> edges(context, width + 1, height + 1,
                           [&](int) { return costs.below(40) + 256 * costs.below(128); });
  const Buffer scratch = context.allocate(with_backend<Backend>(
      context, [&](auto backend) { return backend.sweep_scratch_bytes(context, costs.volume()); }));
  const Sweep stage{costs.volume(), edges.plane(), along_rows, static_cast<std::uint8_t*>(scratch.data())};
  run(context, stage);

  std::vector<Message> sums(width * height, Message(labels));
  for (int line = 0; line < stage.lines(); ++line) {
    for (const bool forward : {true, false}) {
      Message incoming(labels);
      for (int step = 0; step < stage.length(); ++step) {
        const int at = forward ? step : stage.length() - 1 - step;
        const auto [x, y] = along_rows ? std::pair(at, line) : std::pair(line, at);
        for (int label = 0; label < labels; ++label) {
          sums[y * width + x][label] += incoming[label];
          incoming[label] += costs(x, y, label);
        }
        incoming = naive_message(incoming, edges(x + (forward && along_rows), y + (forward && !along_rows)));
      }
    }
  }
  costs.expect([&](int x, int y, int label) { return costs(x, y, label) + sums[y * width + x][label] / 4; });
}

TEST_P(StereoStages, SweepsAddAQuarterOfBothMessages) {
  for (const bool along_rows : {true, false}) {
    for (const int labels : label_counts) check_sweep(context(), 19, 6, labels, along_rows);
    for (const int length : {1, 2, 15, 16, 17, 48, 49, 131})
      check_sweep(context(), length, 132 / length, 70, along_rows);
  }
}

TEST_P(StereoStages, TheFirstLeastBeliefWinsByItsLeadOverTheBestRival) {
  for (const int labels : label_counts) {
    RandomVolume beliefs(context(), 133, 3, labels, labels % 3 == 0 ? 200 : 40);
    Twin<std::int16_t> chosen(context(), 133, 3, [](int) { return -1; });
    Twin<std::uint8_t> margin(context(), 133, 3, [](int) { return 0; });
    run(context(), Choose{beliefs.volume(), {chosen.plane(), margin.plane()}});
    chosen.download();
    margin.download();
    for (int i = 0; i < 133 * 3; ++i) {
      const auto belief = [&](int label) { return beliefs(i % 133, i / 133, label); };
      int best = 0;
      for (int label = 0; label < labels; ++label) best = belief(label) < belief(best) ? label : best;
      int rival = tuning::poor_belief;
      for (int label = 0; label < labels; ++label)
        rival = std::abs(label - best) > 1 ? std::min(rival, belief(label)) : rival;
      double vertex = best;
      if (best > 0 && best + 1 < labels) {
        const int before = belief(best - 1) - belief(best);
        const int after = belief(best + 1) - belief(best);
        vertex += 0.5 * (before - after) / (std::max(before, after) - 0.25 * std::min(before, after));
      }
      ASSERT_NEAR(chosen(i % 133, i / 133), vertex * one_pixel, 0.501) << labels << " labels, cell " << i;
      ASSERT_EQ(margin(i % 133, i / 133), std::max(rival - belief(best), 1))
          << labels << " labels, cell " << i;
    }
  }
}

/// Three census planes, the far mask, the gradient, and the brightness with its cap.
struct RandomFeatures {
  RandomFeatures(Context& context, int width, int height, RandomVolume& random) {
    for (int i = 0; i < 7; ++i)
      planes.emplace_back(context, width, height, [&](int) { return random.below(i < 4 ? 256 : 30); });
  }
  Features features() {
    const auto at = [&](int i) { return planes[i].plane(); };
    return {{at(0), at(1), at(2)}, at(3), at(4), at(5), at(6)};
  }
  int cost(int x, const RandomFeatures& other, int column, int y) const {
    const auto gap = [&](int i) { return std::abs(planes[i](x, y) - other.planes[i](column, y)); };
    int sum = std::min(gap(4), tuning::gradient_cap) +
              std::clamp(gap(5) - tuning::brightness_slack, 0, planes[6](x, y));
    for (int i = 0; i < 3; ++i)
      sum += std::popcount<unsigned>((planes[i](x, y) ^ other.planes[i](column, y)) &
                                     (i < 2 ? 255 : planes[3](x, y)));
    return sum;
  }

  std::vector<Twin<std::uint8_t>> planes;
};

void check_match(Context& context, int labels, int least, int shift, bool has_seen) {
  constexpr int width = 301;
  constexpr int height = 3;
  RandomVolume costs(context, (width + shift) >> shift, (height + shift) >> shift, labels, 0);
  RandomFeatures own(context, width, height, costs);
  RandomFeatures other(context, width, height, costs);
  Twin<std::int16_t> seen(context, width, height, [&](int) { return costs.below(labels); });
  Twin<std::int16_t> expected(context, width, height, [&](int) { return costs.below(labels); });
  run(context, Match{own.features(), other.features(), has_seen ? seen.plane() : Shorts{},
                     shift == 0 ? expected.plane() : Shorts{}, least, shift, costs.volume()});
  costs.expect([&](int cell, int y, int label) {
    const int x = cell << shift;
    const int column = width - 1 - x + least + label;
    const int prior = shift == 0 && std::abs(expected(x, y) - label) > 1 ? tuning::prior_cost : 0;
    if (column < 0 || column >= width) return tuning::outside_cost + prior;
    const int lower_row = std::min((y << shift) + shift, height - 1);
    int cost = std::min(own.cost(x, other, column, y << shift) + own.cost(x, other, column, lower_row),
                        tuning::cost_cap);
    if (has_seen && seen(column, y) > label + 1) cost = (cost + tuning::hidden_cost + 1) / 2;
    if (has_seen && seen(column, y) < label - 1) cost += tuning::blocking_cost;
    return cost + prior;
  });
}

TEST_P(StereoStages, CostsFollowTheirDefinition) {
  for (const int labels : label_counts) {
    const int least = labels % 2 == 0 ? 3 : -std::min(labels, 200);
    check_match(context(), labels, least, 1, false);
    check_match(context(), labels, least, 1, true);
    check_match(context(), labels, least, 0, true);
  }
}

}  // namespace
}  // namespace vergence::stereo_stages
