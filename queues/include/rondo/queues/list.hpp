// An intrusive, circular list for one thread. It owns nothing; an element leaves it when destroyed.
#pragma once

#include <cstddef>
#include <rondo/queues/pinned.hpp>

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

  // A stable merge sort, which needs no memory.
  void sort(auto comes_before) noexcept {
    std::size_t count = 0;
    bool is_sorted = true;
    for (T* last = nullptr; T & element : *this) {
      is_sorted = is_sorted && (last == nullptr || !comes_before(element, *last));
      last = &element;
      ++count;
    }
    if (is_sorted) return;
    List unsorted;
    unsorted.splice(*this);
    take_sorted(unsorted, count, comes_before);
  }

 private:
  // Fills this empty list with the first `count` of `from`, at least one.
  void take_sorted(List& from, std::size_t count, auto comes_before) noexcept {
    if (count == 1) return push_back(from.pop_front());
    List left;
    List right;
    left.take_sorted(from, count / 2, comes_before);
    right.take_sorted(from, count - (count / 2), comes_before);
    while (!left.empty() && !right.empty() && comes_before(right.front(), left.back())) {
      push_back((comes_before(right.front(), left.front()) ? right : left).pop_front());
    }
    splice(left);
    splice(right);
  }

  Link<T> end_;
};

}  // namespace rondo::detail
