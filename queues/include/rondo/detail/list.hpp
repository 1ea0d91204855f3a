// An intrusive, circular list for one thread. It owns nothing; an element leaves it when destroyed.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <rondo/detail/pinned.hpp>
#include <span>
#include <utility>

namespace rondo::detail {

// `Tag` tells the links apart when one object is on several lists.
template <class Tag>
class Link : Pinned {
 public:
  Link() = default;
  ~Link() { unlink(); }

  [[nodiscard]] bool linked() const noexcept { return next_ != this; }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  template <class>
  friend class List;

  void link_after(Link& place) noexcept {
    Link* next = place.next_;
    previous_ = &place;
    next_ = next;
    next->previous_ = this;
    place.next_ = this;
  }

  Link* previous_ = this;
  Link* next_ = this;
};

// T derives from Link<T>. Only an unlinked element may be added.
template <class T>
class List {
 public:
  class Iterator {
   public:
    explicit Iterator(Link<T>* link) noexcept : link_(link) {}
    T& operator*() const noexcept { return static_cast<T&>(*link_); }
    Iterator& operator++() noexcept {
      link_ = link_->next_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    Link<T>* link_;
  };

  [[nodiscard]] bool empty() const noexcept { return !end_.linked(); }
  T& front() noexcept { return static_cast<T&>(*end_.next_); }
  T& back() noexcept { return static_cast<T&>(*end_.previous_); }
  Iterator begin() noexcept { return Iterator(end_.next_); }
  Iterator end() noexcept { return Iterator(&end_); }

  // False if `visit` returned false, which ends the walk.
  bool visit_while(auto&& visit) {
    for (T& element : *this) {
      if (!visit(element)) return false;
    }
    return true;
  }

  void push_back(Link<T>& element) noexcept { element.link_after(*end_.previous_); }

  T& pop_front() noexcept {
    T& element = front();
    element.Link<T>::unlink();
    return element;
  }

  // Adds `element` behind the last one that `stays_ahead`, searching from the back.
  template <class Predicate>
  void insert_behind(Link<T>& element, Predicate stays_ahead) noexcept {
    Link<T>* place = end_.previous_;
    while (place != &end_ && !stays_ahead(static_cast<T&>(*place))) place = place->previous_;
    element.link_after(*place);
  }

  // Moves all of `other` to the back of this list.
  void splice(List& other) noexcept {
    if (other.empty()) return;
    Link<T>* first = other.end_.next_;
    Link<T>* last = other.end_.previous_;
    other.end_.previous_ = other.end_.next_ = &other.end_;
    first->previous_ = end_.previous_;
    end_.previous_->next_ = first;
    last->next_ = &end_;
    end_.previous_ = last;
  }

  // A stable merge sort of the runs that are in order already. It needs no memory.
  void sort(auto comes_before) noexcept {
    const auto before = [&](Link<T>* one, Link<T>* other) {
      return comes_before(static_cast<T&>(*one), static_cast<T&>(*other));
    };
    // Meanwhile a run is linked forwards only, and ends in null. Level n is empty, or holds 2^n runs merged.
    std::array<Link<T>*, std::numeric_limits<std::size_t>::digits> levels;
    std::size_t height = 0;
    for (Link<T>* rest = end_.next_; rest != &end_;) {
      Link<T>* run = rest;
      while (rest->next_ != &end_ && !before(rest->next_, rest)) rest = rest->next_;
      if (height == 0 && rest->next_ == &end_) return;
      rest = std::exchange(rest->next_, nullptr);
      std::size_t level = 0;
      while (level < height && levels[level] != nullptr)
        run = merge(std::exchange(levels[level++], nullptr), run, before);
      levels[level] = run;
      height = std::max(height, level + 1);
    }
    Link<T>* sorted = nullptr;
    for (Link<T>* run : std::span(levels).first(height)) sorted = merge(run, sorted, before);
    end_.previous_ = end_.next_ = &end_;
    while (sorted != nullptr) push_back(*std::exchange(sorted, sorted->next_));
  }

 private:
  static Link<T>* merge(Link<T>* earlier, Link<T>* later, auto before) noexcept {
    Link<T>* first = nullptr;
    Link<T>** end = &first;
    while (earlier != nullptr && later != nullptr) {
      Link<T>*& taken = before(later, earlier) ? later : earlier;
      *end = taken;
      end = &taken->next_;
      taken = taken->next_;
    }
    *end = earlier != nullptr ? earlier : later;
    return first;
  }

  Link<T> end_;
};

}  // namespace rondo::detail
