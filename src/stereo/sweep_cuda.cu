// Sweeps on the GPU. Two warps start from the ends of a line and keep their messages until they meet. Past
// the middle each finds the other's messages, and can finish a cell. That halves the chain of steps that
// wait for each other, which is what limits a sweep.
#include <cuda_pipeline.h>

#include <algorithm>

#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "mrf/messages_math.h"
#include "stereo/costs_math.h"
#include "stereo/part_cuda.h"

namespace vergence::gpu {
namespace {

namespace st = stereo_stages;

/// A lane's run of labels as they are stored, four to a word.
template <int Words>
struct alignas(Words < 4 ? 4 * Words : 16) Stored {
  std::uint32_t words[Words];
};

/// A cell's cost plus its incoming message, across a warp. Parts 2i and 2i + 1 hold the even and the odd
/// bytes of word i, so that half of the shifts are free.
template <int Words>
struct Outgoing {
  Pair values[2 * Words];

  static VG_INLINE constexpr int parts() { return 2 * Words; }
  VG_INLINE Pair part(int i) const { return values[i]; }

  // A shuffle gives the warp's end lanes their own value. Their selectors then repeat the label itself,
  // which cannot win a step.
  VG_INLINE Pair below(int i, int /*distance*/) const {
    if (i % 2 == 1) return values[i - 1];
    if (i > 0) return Pair::from_bits(__byte_perm(values[i - 1].raw, values[i + 1].raw, 0x5432));
    const std::uint32_t selector = threadIdx.x == 0 ? 0x5454 : 0x5432;
    return Pair::from_bits(
        __byte_perm(__shfl_up_sync(whole_warp, values[parts() - 1].raw, 1), values[1].raw, selector));
  }
  VG_INLINE Pair above(int i, int /*distance*/) const {
    if (i % 2 == 0) return values[i + 1];
    if (i + 1 < parts()) return Pair::from_bits(__byte_perm(values[i - 1].raw, values[i + 1].raw, 0x5432));
    const std::uint32_t selector = threadIdx.x == warp_size - 1 ? 0x3232 : 0x5432;
    return Pair::from_bits(
        __byte_perm(values[i - 1].raw, __shfl_down_sync(whole_warp, values[0].raw, 1), selector));
  }

  VG_INLINE Pair min_all() const {
    Pair lowest = values[0];
    VG_UNROLL
    for (int i = 1; i < parts(); ++i) lowest = min(lowest, values[i]);
    return Pair::from_bits(least_across<warp_size>(least(lowest).raw));
  }
};

template <int Words>
VG_INLINE Pair unpack(const Stored<Words>& stored, int part) {
  return part % 2 == 0 ? Pair::even_bytes(stored.words[part / 2]) : Pair::odd_bytes(stored.words[part / 2]);
}

/// Where a warp's next few batches of steps arrive. Its 6 KiB cover the latency of device memory, and still
/// let every line of a 1080p picture be resident at once.
template <int Words>
struct alignas(16) Ring {
  static constexpr int slots = 3;
  static constexpr int batch = std::max(8 / Words, 1);
  using Cells = Stored<Words>[batch][warp_size];

  Cells costs[slots];
  Cells opposite[slots];
};

/// One warp's way along a line.
template <int Words>
class Walk {
 public:
  VG_INLINE Walk(const st::Sweep& stage, int line, bool forward, Ring<Words>& ring)
      : ring_(ring), stride_(stage.volume.stride) {
    const int sign = forward ? 1 : -1;
    const std::int64_t offset =
        line * stage.line_bytes() + (forward ? 0 : (stage.length() - 1) * stage.step_bytes());
    costs_ = stage.volume.data + offset;
    messages_ = stage.scratch + offset;
    edges_ =
        stage.edges.data + line * stage.line_edges() + (forward ? 0 : stage.length() * stage.step_edges());
    step_bytes_ = sign * static_cast<int>(stage.step_bytes());
    step_edges_ = sign * static_cast<int>(stage.step_edges());
    VG_UNROLL
    for (Pair& value : outgoing_.values) value = 0;
    // Lanes past the last label keep these.
    auto* words = reinterpret_cast<std::uint32_t*>(&ring);
    for (int i = threadIdx.x; i < sizeof(ring) / 4; i += warp_size) words[i] = st::forbidden * 0x01010101U;
    __syncwarp();
  }

  /// Takes the steps from `begin` to `end`, keeping the messages, or finishing cells if `Finishes`.
  template <bool Finishes>
  VG_INLINE void take(int begin, int end) {
    for (int slot = 0; slot < slots; ++slot) request<Finishes>(slot, begin + slot * batch, end);
    int edges = edge_of_lane(begin, end);
    std::uint8_t* out = (Finishes ? costs_ : messages_) + std::int64_t{begin} * step_bytes_ + first_label();
    for (int at = begin, slot = 0; at < end; at += batch, slot = slot + 1 == slots ? 0 : slot + 1) {
      const int next_edges = edge_of_lane(at + batch, end);
      __pipeline_wait_prior(slots - 1);
      __syncwarp();
      if (at + batch <= end) {
        VG_UNROLL
        for (int i = 0; i < batch; ++i, out += step_bytes_) step<Finishes>(slot, i, edges, out);
      } else {
#pragma unroll 1
        for (int i = 0; at + i < end; ++i, out += step_bytes_) step<Finishes>(slot, i, edges, out);
      }
      __syncwarp();
      request<Finishes>(slot, at + slots * batch, end);
      edges = next_edges;
    }
  }

 private:
  static constexpr int slots = Ring<Words>::slots;
  static constexpr int batch = Ring<Words>::batch;

  static VG_INLINE int first_label() { return threadIdx.x * sizeof(Stored<Words>); }

  /// Lane i holds the edge of a batch's step i.
  VG_INLINE int edge_of_lane(int at, int end) const {
    const int own = at + threadIdx.x;
    return threadIdx.x < batch && own < end ? edges_[std::int64_t{own} * step_edges_] : 0;
  }

  template <bool Finishes>
  VG_INLINE void request(int slot, int at, int end) {
    constexpr int piece = 16;
    constexpr int cell_bytes = warp_size * sizeof(Stored<Words>);
    VG_UNROLL
    for (int first = 0; first < batch * cell_bytes; first += warp_size * piece) {
      const int byte = first + threadIdx.x * piece;
      const int step = at + byte / cell_bytes;
      const int label = byte % cell_bytes;
      if (step >= end || label >= stride_) continue;
      const auto bring = [&](auto& cells, const std::uint8_t* line) {
        __pipeline_memcpy_async(reinterpret_cast<std::uint8_t*>(cells) + byte,
                                line + std::int64_t{step} * step_bytes_ + label, piece);
      };
      bring(ring_.costs[slot], costs_);
      if constexpr (Finishes) bring(ring_.opposite[slot], messages_);
    }
    __pipeline_commit();
  }

  template <bool Finishes>
  VG_INLINE void step(int slot, int i, int edges, std::uint8_t* out) {
    const int weights = __shfl_sync(whole_warp, edges, i);
    const StepOrJump<Pair> edge{Pair::from_bits(__byte_perm(weights, 0, 0x4040)),
                                Pair::from_bits(__byte_perm(weights, 0, 0x4141))};
    const Stored<Words> costs = ring_.costs[slot][i][threadIdx.x];
    const Stored<Words> opposite = ring_.opposite[slot][i][threadIdx.x];
    Outgoing<Words> next;
    Stored<Words> result{};
    send_message(outgoing_, edge, [&](int part, Pair message) {
      const Pair cost = unpack(costs, part);
      const Pair kept = Finishes ? absorb(cost, message, unpack(opposite, part)) : message;
      result.words[part / 2] += kept.raw * (part % 2 == 0 ? 1 : 256);
      next.values[part] = cost + message;
    });
    outgoing_ = next;
    if (first_label() < stride_) *reinterpret_cast<Stored<Words>*>(out) = result;
  }

  Ring<Words>& ring_;
  Outgoing<Words> outgoing_;
  std::uint8_t* costs_;
  std::uint8_t* messages_;
  const std::int16_t* edges_;
  int step_bytes_;
  int step_edges_;
  int stride_;
};

template <int Words>
__global__ __launch_bounds__(2 * warp_size) void sweep(const __grid_constant__ st::Sweep stage) {
  __shared__ Ring<Words> rings[2];
  // Through a shuffle, the compiler knows that the whole warp agrees.
  const int warp = __shfl_sync(whole_warp, threadIdx.y, 0);
  const int meeting = (stage.length() + warp) / 2;
  Walk<Words> walk(stage, blockIdx.x, warp == 0, rings[warp]);
  walk.template take<false>(0, meeting);
  __syncthreads();
  walk.template take<true>(meeting, stage.length());
}

template <int Words = 1>
void launch_sweep(const Context& context, const st::Sweep& stage) {
  constexpr int labels = warp_size * sizeof(Stored<Words>);
  if constexpr (labels < st::max_labels) {
    if (stage.volume.stride > labels) return launch_sweep<2 * Words>(context, stage);
  }
  sweep<Words><<<stage.lines(), dim3(warp_size, 2), 0, context.stream()>>>(stage);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence::stereo_stages {

template <>
std::int64_t Cuda::sweep_scratch_bytes(const Context& /*context*/, const Volume& volume) {
  return volume.row_bytes() * volume.height;
}

template <>
void Cuda::run(const Context& context, const Sweep& stage) {
  const DeviceGuard guard(context);
  gpu::launch_sweep(context, stage);
  check_launch("stereo: sweeping");
}

}  // namespace vergence::stereo_stages
