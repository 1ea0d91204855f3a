// What rondo/detail/atomic.hpp offers when it is built for the checker.
#pragma once

#include <cstring>

#include "operations.hpp"

namespace rondo::detail {

template <class T>
class Atomic {
  using Order = std::memory_order;
  using Site = model::Site;

 public:
  Atomic(T value = {}) noexcept : cell_{.latest = to_word(value)} {}
  Atomic(const Atomic&) = delete;
  Atomic& operator=(const Atomic&) = delete;

  T load(Order order = Order::seq_cst, Site site = Site::current()) const noexcept {
    return from_word(cell_.is_watched() ? model::load(cell_, order, site) : cell_.latest);
  }
  void store(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    if (cell_.is_watched()) return model::store(cell_, to_word(value), order, site);
    cell_.latest = to_word(value);
  }

  T exchange(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return modify([=](std::uint64_t) { return to_word(value); }, order, site);
  }
  T fetch_add(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return modify([=](std::uint64_t old) { return to_word(from_word(old) + value); }, order, site);
  }
  T fetch_sub(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return modify([=](std::uint64_t old) { return to_word(from_word(old) - value); }, order, site);
  }
  T fetch_or(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return modify([=](std::uint64_t old) { return old | to_word(value); }, order, site);
  }
  T fetch_and(T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return modify([=](std::uint64_t old) { return old & to_word(value); }, order, site);
  }

  bool compare_exchange_strong(T& expected, T value, Order order = Order::seq_cst,
                               Site site = Site::current()) noexcept {
    const T wanted = expected;
    const auto update = [=](std::uint64_t old) {
      return old == to_word(wanted) ? std::optional(to_word(value)) : std::nullopt;
    };
    const T found = modify(update, order, site);
    if (found != wanted) expected = found;
    return found == wanted;
  }
  bool compare_exchange_weak(T& expected, T value, Order order = Order::seq_cst, Site site = Site::current()) noexcept {
    return compare_exchange_strong(expected, value, order, site);
  }

  // For Event: the calling thread stands still while the value is zero.
  void block_until_set() const { model::block_until_set(cell_); }

 private:
  // NOLINTBEGIN(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion): T may be a pointer
  static std::uint64_t to_word(T value) noexcept {
    std::uint64_t word = 0;
    std::memcpy(&word, &value, sizeof(T));
    return word;
  }
  static T from_word(std::uint64_t word) noexcept {
    T value;
    std::memcpy(&value, &word, sizeof(T));
    return value;
  }
  // NOLINTEND(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion)

  T modify(const model::Update& update, Order order, Site site) noexcept {
    if (cell_.is_watched()) return from_word(model::modify(cell_, update, order, site));
    const std::uint64_t old = cell_.latest;
    cell_.latest = update(old).value_or(old);
    return from_word(old);
  }

  mutable model::Cell cell_;
};

inline void full_fence(model::Site site = model::Site::current()) noexcept {
  if (model::threads_are_running) model::fence(model::Removal::Kind::full_fence, site);
}
inline void compiler_fence(model::Site site = model::Site::current()) noexcept {
  if (model::threads_are_running) model::fence(model::Removal::Kind::compiler_fence, site);
}
inline void process_fence(model::Site site = model::Site::current()) noexcept {
  if (model::threads_are_running) model::fence(model::Removal::Kind::process_fence, site);
}
inline bool process_fence_allowed() noexcept { return true; }

}  // namespace rondo::detail
