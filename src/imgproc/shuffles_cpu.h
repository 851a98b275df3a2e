// Mirrors rows and transposes tiles in vector registers, for pixels of `P` bytes.
#if defined(VERGENCE_IMGPROC_SHUFFLES_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_SHUFFLES_CPU_H_
#undef VERGENCE_IMGPROC_SHUFFLES_CPU_H_
#else
#define VERGENCE_IMGPROC_SHUFFLES_CPU_H_
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "imgproc/stores_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// The destination is `width` by `height` pixels.
struct Tile {
  const std::byte* source;
  std::int64_t source_stride;
  std::byte* destination;
  std::int64_t destination_stride;
  int width;
  int height;
  bool is_padded = false;  ///< The source's rows may be read past their ends.
  int rows_ahead = 0;  ///< While a row is copied or mirrored, the source's this many further on is asked for.

  std::int64_t ahead() const { return rows_ahead * source_stride; }
};

#if HWY_TARGET != HWY_SCALAR

/// Bytes are shuffled within blocks of 16. This many of a block's hold whole pixels, in whole words.
template <int P>
inline constexpr int filled = P % 3 == 0 ? 12 : 16;

template <int V>
using ByteTag = hn::FixedTag<std::uint8_t, V>;
template <int V>
using Bytes = hn::Vec<ByteTag<V>>;

template <class T, int Size, class Index>
constexpr std::array<T, Size> tabulate(Index index) {
  std::array<T, Size> table{};
  for (int i = 0; i < Size; ++i) table[i] = static_cast<T>(index(i));
  return table;
}

/// Word `i` becomes word `Index(i)`.
template <int V, int (*Index)(int)>
VG_INLINE Bytes<V> permute_words(Bytes<V> bytes) {
  static constexpr auto table = tabulate<std::uint32_t, V / 4>(Index);
  const hn::FixedTag<std::uint32_t, V / 4> words;
  return BitCast(ByteTag<V>(), TableLookupLanes(BitCast(words, bytes), SetTableIndices(words, table.data())));
}

/// Byte `i` of each block becomes its byte `Index(i)`.
template <int V, int (*Index)(int)>
VG_INLINE Bytes<V> permute_blocks(Bytes<V> bytes) {
  alignas(16) static constexpr auto table = tabulate<std::uint8_t, 16>(Index);
  return TableLookupBytes(bytes, LoadDup128(ByteTag<V>(), table.data()));
}

/// The orders that a vector of `V` bytes is put into.
template <int P, int V>
struct Orders {
  static constexpr int slot = std::bit_ceil<unsigned>(P);

  static constexpr int reversed(int byte) { return 16 - (byte / P + 1) * P + byte % P; }
  static constexpr int gaps_closed(int word) { return std::min(word / 3 * 4 + word % 3, V / 4 - 1); }
  static constexpr int into_slots(int byte) { return byte / slot * P + byte % slot; }
  static constexpr int out_of_slots(int byte) { return std::min(byte / P * slot + byte % P, 15); }
};

/// Walks backwards over a row, a vector at a time.
template <int P, int V>
class Backwards {
 public:
  VG_INLINE Backwards(const std::byte* row, int offset)
      : bytes_(reinterpret_cast<const std::uint8_t*>(row) + offset) {
    if constexpr (part != P) {
      static constexpr auto is_first =
          tabulate<std::uint8_t, V + 2 * P>([](int byte) { return byte % P < part ? 0xFF : 0; });
      firsts_ = load(&is_first[offset % P]);
      lasts_ = load(&is_first[offset % P + part]);
      middles_ = load(&is_first[offset % P + 2 * part]);
    }
  }

  /// A pixel that does not divide a vector is mirrored in three parts, and then has its outer two swapped.
  static constexpr int part = P % 3 == 0 ? P / 3 : P;
  /// That reads into the pixels on both sides.
  static constexpr int margin = part == P ? 0 : P;

  VG_INLINE Bytes<V> mirrored() const {
    Bytes<V> parts = load(bytes_);
    if constexpr (part != P) {
      parts = IfVecThenElse(firsts_, load(bytes_ + 2 * part),
                            IfVecThenElse(lasts_, load(bytes_ - 2 * part), parts));
    }
    return permute_blocks<V, Orders<part, V>::reversed>(ReverseBlocks(ByteTag<V>(), parts));
  }

  VG_INLINE void step() {
    bytes_ -= V;
    for (int turn = 0; part != P && turn < V / part % 3; ++turn) {
      const Bytes<V> middles = middles_;
      middles_ = lasts_;
      lasts_ = firsts_;
      firsts_ = middles;
    }
  }

 private:
  static VG_INLINE Bytes<V> load(const std::uint8_t* bytes) { return LoadU(ByteTag<V>(), bytes); }

  const std::uint8_t* bytes_;
  /// Masks of the bytes in each part of their pixels.
  Bytes<V> firsts_ = Zero(ByteTag<V>());
  Bytes<V> middles_ = firsts_;
  Bytes<V> lasts_ = firsts_;
};

/// Returns false if the row is too short.
template <int P, int V>
VG_INLINE bool mirror_vectors(const std::byte* source, std::byte* destination, int bytes,
                              std::int64_t ahead) {
  using Reader = Backwards<P, V>;
  constexpr int margin = Reader::margin;
  const int last = bytes - margin - V;
  if (last < margin) return false;
  const auto store = [&](const Reader& reader, std::ptrdiff_t i) VG_LAMBDA {
    prefetch_at(source, ahead + i);
    StoreU(reader.mirrored(), ByteTag<V>(), reinterpret_cast<std::uint8_t*>(destination + i));
  };
  std::memcpy(destination, source + bytes - margin, margin);
  // The first and the last vector overlap their neighbours, so that the others are aligned.
  const int first =
      std::min(margin + bytes_to_boundary<V>(destination + margin) / Reader::part * Reader::part, last);
  if (first > margin) store({source, last}, margin);
  Reader reader(source, bytes - V - first);
  for (std::ptrdiff_t i = first; i < last; i += V) {
    if (i > first) reader.step();
    store(reader, i);
  }
  store({source, margin}, last);
  std::memcpy(destination + bytes - margin, source, margin);
  return true;
}

/// A block from each of `V / 16` places.
template <int V>
VG_INLINE Bytes<V> load_blocks(const std::byte* first, std::int64_t stride) {
  if constexpr (V == 16) {
    return LoadU(ByteTag<V>(), reinterpret_cast<const std::uint8_t*>(first));
  } else {
    return Combine(ByteTag<V>(), load_blocks<V / 2>(first + V / 32 * stride, stride),
                   load_blocks<V / 2>(first, stride));
  }
}

template <int P, int V>
VG_INLINE void store_slots(Bytes<V> slots, std::byte* destination) {
  using Order = Orders<P, V>;
  auto* bytes = reinterpret_cast<std::uint8_t*>(destination);
  if constexpr (filled<P> == 16) {
    StoreU(slots, ByteTag<V>(), bytes);
  } else {
    const auto pixels = permute_words<V, Order::gaps_closed>(permute_blocks<V, Order::out_of_slots>(slots));
    const ByteTag<V / 2> half;
    StoreU(LowerHalf(half, pixels), half, bytes);
    StoreU(LowerHalf(UpperHalf(half, pixels)), ByteTag<V / 4>(), bytes + V / 2);
  }
}

/// Makes `16 / slot` rows of `V / slot` pixels.
template <int P, int V>
VG_INLINE void transpose_block(const std::byte* source, std::int64_t source_stride, std::byte* destination,
                               std::int64_t destination_stride) {
  using Order = Orders<P, V>;
  constexpr int count = 16 / Order::slot;
  constexpr int rounds = std::countr_zero<unsigned>(count);
  const hn::Repartition<hwy::UnsignedFromSize<Order::slot>, ByteTag<V>> slots;
  std::array<hn::Vec<decltype(slots)>, count> rows{};
  VG_UNROLL
  for (int i = 0; i < count; ++i) {
    auto bytes = load_blocks<V>(source + i * source_stride, count * source_stride);
    if constexpr (filled<P> < 16) bytes = permute_blocks<V, Order::into_slots>(bytes);
    rows[i] = BitCast(slots, bytes);
  }
  VG_UNROLL
  for (int round = 0; round < rounds; ++round) {
    const auto before = rows;
    VG_UNROLL
    for (int i = 0; i < count / 2; ++i) {
      rows[2 * i] = InterleaveLower(slots, before[i], before[i + count / 2]);
      rows[2 * i + 1] = InterleaveUpper(slots, before[i], before[i + count / 2]);
    }
  }
  VG_UNROLL
  for (int i = 0; i < count; ++i) {
    store_slots<P, V>(BitCast(ByteTag<V>(), rows[i]), destination + i * destination_stride);
  }
}

/// Makes the tile's first rows, and returns how many.
template <int P, int V>
VG_INLINE int transpose_blocks(Tile tile) {
  constexpr int width = V / Orders<P, V>::slot;
  constexpr int height = filled<P> / P;
  // A block is read whole, so it must not start among a row's last bytes.
  const int rows = tile.height - (tile.is_padded ? 0 : (16 - filled<P> + P - 1) / P);
  if (tile.width < width || rows < height) return 0;
  // Few rows of the source are read at a time, from end to end. The first and the last block each way overlap
  // their neighbours, so that the other stores can be aligned.
  const bool can_align = filled<P> == 16 && tile.destination_stride % V == 0;
  const int lead = can_align ? bytes_to_boundary<V>(tile.destination) / P : 0;
  for (int left = lead > 0 ? lead - width : 0; left < tile.width; left += width) {
    const int x = std::clamp(left, 0, tile.width - width);
    for (int top = 0; top < rows; top += height) {
      const int y = std::min(top, rows - height);
      transpose_block<P, V>(tile.source + x * tile.source_stride + y * P, tile.source_stride,
                            tile.destination + y * tile.destination_stride + x * P, tile.destination_stride);
    }
  }
  return rows;
}

#else

template <int P, int V>
bool mirror_vectors(const std::byte* source, std::byte* destination, int bytes, std::int64_t ahead);
template <int P, int V>
int transpose_blocks(Tile tile);

#endif

template <int P>
void mirror_tile(const Tile& whole) {
  const Tile tile = whole;  // Stores cannot alias a copy.
  for (int y = 0; y < tile.height; ++y) {
    const std::byte* source = tile.source + y * tile.source_stride;
    std::byte* destination = tile.destination + y * tile.destination_stride;
    const int bytes = tile.width * P;
    if constexpr (P < 32 && HWY_TARGET != HWY_SCALAR) {
      if (mirror_vectors<P, vector_bytes>(source, destination, bytes, tile.ahead())) continue;
      if (vector_bytes > 16 && mirror_vectors<P, 16>(source, destination, bytes, tile.ahead())) continue;
    }
    for (int i = 0; i < bytes; i += P) {
      prefetch_at(source, tile.ahead() + i);
      std::memcpy(destination + i, source + bytes - P - i, P);
    }
  }
}

template <int P>
void transpose_tile(const Tile& whole) {
  const Tile tile = whole;  // Stores cannot alias a copy.
  int y = 0;
  // Larger pixels move as quickly one at a time.
  if constexpr (P <= 8 && HWY_TARGET != HWY_SCALAR) {
    y = transpose_blocks<P, vector_bytes>(tile);
    if (y == 0 && vector_bytes > 16) y = transpose_blocks<P, 16>(tile);
  }
  for (; y < tile.height; ++y) {
    for (int x = 0; x < tile.width; ++x) {
      std::memcpy(tile.destination + y * tile.destination_stride + x * P,
                  tile.source + x * tile.source_stride + y * P, P);
    }
  }
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
