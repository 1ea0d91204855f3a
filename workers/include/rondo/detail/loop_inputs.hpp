// How a range becomes a parallel loop's input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <ranges>
#include <rondo/detail/parallel_loop.hpp>
#include <rondo/detail/slice.hpp>
#include <rondo/sendable.hpp>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace rondo::detail {

template <class Range>
concept Iterable = requires(Range range) { std::begin(range) != std::end(range); };

template <class Range>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;

// Elements are moved out of a container, and copied out of a view.
template <class Range>
ElementOf<Range> take_element(auto&& position) {
  if constexpr (std::ranges::enable_view<Range> || std::ranges::enable_borrowed_range<Range>) {
    return *position;
  } else {
    return std::move(*position);
  }
}

// Workers can index these themselves. Any other range may lead to the calling loop's data, so that loop reads it.
template <class Range>
inline constexpr bool goes_whole = false;
template <class T>
inline constexpr bool goes_whole<std::vector<T>> = true;
template <std::integral T>
inline constexpr bool goes_whole<std::ranges::iota_view<T, T>> = true;

// A block gives the leading arguments of the function for each of its indices.
template <class Range>
struct RangeBlock {
  using Storage = Range;
  static std::tuple<ElementOf<Range>> at(Range& range, std::size_t index) {
    return take_element<Range>(range.begin() + static_cast<std::ranges::range_difference_t<Range>>(index));
  }
};

template <class T>
struct SpanBlock {
  struct Storage {
    std::vector<T> elements;
    std::size_t span_size;
  };
  static std::tuple<std::span<T>, std::size_t> at(Storage& storage, std::size_t index) {
    const std::size_t offset = index * storage.span_size;
    const std::span rest = std::span(storage.elements).subspan(offset);
    return {rest.first(std::min(rest.size(), storage.span_size)), offset};
  }
};

template <class Range>
using BlockFor = RangeBlock<std::conditional_t<goes_whole<Range>, Range, std::vector<ElementOf<Range>>>>;

// Reads a range in blocks that grow up to a mebibyte, or to what the calling loop reads in one slice.
template <class Range>
class BlockReader : Pinned {
 public:
  explicit BlockReader(Range&& range) : range_(std::move(range)) {}

  // False after the last block.
  bool read_into(ParallelLoop& loop) {
    constexpr std::size_t longest = std::max<std::size_t>(1, (std::size_t{1} << 20U) / sizeof(ElementOf<Range>));
    constexpr std::size_t stride = 16;
    const auto block = std::make_shared<std::vector<ElementOf<Range>>>();
    block->reserve(length_);
    const auto has_more = [this] { return position_ != std::end(range_); };
    for (Slice slice; block->size() < length_ && has_more() && slice.allows_step();) {
      // The first elements show whether reading is slow.
      const std::size_t count = std::min(block->size() < stride * stride ? 1 : stride, length_ - block->size());
      for (std::size_t read = 0; read < count && has_more(); ++read, ++position_) {
        require_free_to_leave(block->emplace_back(take_element<Range>(position_)));
      }
    }
    length_ = std::min(2 * block->size(), longest);
    loop.add_block(block, block->size());
    return has_more();
  }

 private:
  Range range_;
  decltype(std::begin(range_)) position_ = std::begin(range_);
  std::size_t length_ = 64;
};

}  // namespace rondo::detail
