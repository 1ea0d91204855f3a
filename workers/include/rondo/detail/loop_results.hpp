// What a parallel loop does with its function's values. For each chunk, a worker calls open(), then add() for each
// position in turn, then close(). take() gives the outcome.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <rondo/detail/ordered_pieces.hpp>
#include <rondo/promise.hpp>
#include <utility>
#include <vector>

namespace rondo::detail {

struct NoResults {
  static Nothing open(std::size_t /*count*/) { return {}; }
  static void add(Nothing& /*piece*/, std::size_t /*index*/, auto&& /*value*/) {}
  static void close(std::size_t /*begin*/, std::size_t /*end*/, Nothing /*piece*/) {}
  static void take() {}
};

// The input, as the function has left it.
template <class T>
struct SameVector : NoResults {
  [[nodiscard]] std::vector<T> take() const { return std::move(*elements); }
  std::shared_ptr<std::vector<T>> elements;
};

// Each value takes its element's place.
template <class T>
struct ResultsInPlace : SameVector<T> {
  [[nodiscard]] T* open(std::size_t /*count*/) const { return this->elements->data(); }
  static void add(T* elements, std::size_t index, T&& value) { elements[index] = std::move(value); }
  static void close(std::size_t /*begin*/, std::size_t /*end*/, T* /*elements*/) {}
};

template <class T>
class CollectedResults {
 public:
  explicit CollectedResults(std::size_t expected) : expected_(expected) {}

  static std::vector<T> open(std::size_t count) {
    std::vector<T> piece;
    piece.reserve(count);
    return piece;
  }
  static void add(std::vector<T>& piece, std::size_t /*index*/, T&& value) { piece.push_back(std::move(value)); }
  void close(std::size_t begin, std::size_t end, std::vector<T> piece) {
    pieces_.add(begin, end, std::move(piece), [this](std::vector<T>& all, std::vector<T>&& more) {
      all.reserve(expected_);
      if constexpr (std::is_move_assignable_v<T>) {
        all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
      } else {
        for (T& value : more) all.push_back(std::move(value));
      }
    });
  }
  std::vector<T> take() { return pieces_.take(); }

 private:
  std::size_t expected_;
  OrderedPieces<std::vector<T>> pieces_{{}, false};
};

template <class T, class Combine>
class ReducedResults {
 public:
  ReducedResults(T initial, Combine combine) : combine_(std::move(combine)), pieces_(std::move(initial), true) {}

  struct Piece {
    [[no_unique_address]] Combine combine;  // each worker calls a copy
    std::optional<T> sum;
  };

  [[nodiscard]] Piece open(std::size_t /*count*/) const { return {.combine = combine_, .sum = {}}; }
  static void add(Piece& piece, std::size_t /*index*/, auto&& value) {
    static_assert(std::is_convertible_v<decltype(value), T>,
                  "rondo: reduce's function must give a value of the type of `initial`");
    T next(std::forward<decltype(value)>(value));
    piece.sum ? fold(piece.combine, *piece.sum, next) : static_cast<void>(piece.sum.emplace(std::move(next)));
  }
  void close(std::size_t begin, std::size_t end, Piece piece) {
    pieces_.add(begin, end, std::move(piece.sum).value(),
                [&](T& left, T&& right) { fold(piece.combine, left, right); });
  }
  T take() { return pieces_.take(); }

 private:
  // Through a new value, since `combine` may give a reference to its left argument.
  static void fold(Combine& combine, T& left, T& right) { left = T(invoke_owned(combine, left, right)); }

  Combine combine_;
  OrderedPieces<T> pieces_;
};

}  // namespace rondo::detail
