// The results of a parallel loop's chunks, joined in the order of their positions by whichever thread finds neighbours.
#pragma once

#include <cstddef>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>

namespace rondo::detail {

template <class Piece>
class OrderedPieces {
 public:
  // `first` comes before all positions. If a join copies its right side, only joins to the first piece are worth
  // making.
  OrderedPieces(Piece first, bool joins_anywhere) : joins_anywhere_(joins_anywhere) {
    pieces_.emplace(0, Entry{.end = 1, .piece = std::move(first)});
  }

  // join(left, right) makes `left` cover both. It is called without the mutex.
  void add(std::size_t begin, std::size_t end, Piece piece, auto join) {
    std::unique_lock lock(mutex_);
    auto added = pieces_.emplace(begin + 1, Entry{.end = end + 1, .piece = std::move(piece)}).first;
    while (true) {
      const auto left = added != pieces_.begin() && can_join(std::prev(added)) ? std::prev(added) : added;
      if (!can_join(left)) return;
      auto right = pieces_.extract(std::next(left));
      auto joined = pieces_.extract(left);
      lock.unlock();
      join(joined.mapped().piece, std::move(right.mapped().piece));
      joined.mapped().end = right.mapped().end;
      right = {};
      lock.lock();
      added = pieces_.insert(std::move(joined)).position;
    }
  }

  // Once every position has been added.
  Piece take() { return std::move(pieces_.begin()->second.piece); }

 private:
  struct Entry {
    std::size_t end;
    Piece piece;
  };
  using Pieces = std::map<std::size_t, Entry>;  // by position, plus one

  [[nodiscard]] bool can_join(Pieces::iterator left) const {
    const auto right = std::next(left);
    return (joins_anywhere_ || left->first == 0) && right != pieces_.end() && right->first == left->second.end;
  }

  const bool joins_anywhere_;
  std::mutex mutex_;
  Pieces pieces_;
};

}  // namespace rondo::detail
