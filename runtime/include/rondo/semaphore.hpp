// A limit on how many tasks of one loop do something at the same time.
#pragma once

#include <cstddef>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {
class SemaphoreState;
}  // namespace detail

// First come, first served. Copies share the permits, and waiting keeps no loop alive.
class Semaphore {
 public:
  using bound_to_loop = std::true_type;

  // Goes back to its semaphore when it is destroyed or released, on any thread. It may outlive the semaphore.
  class Permit {
   public:
    using bound_to_loop = std::true_type;

    Permit() = default;
    Permit(Permit&&) noexcept = default;
    Permit& operator=(Permit other) noexcept {
      std::swap(state_, other.state_);
      return *this;
    }
    ~Permit() { release(); }

    // Harmless if it holds nothing.
    void release() noexcept;
    explicit operator bool() const noexcept { return static_cast<bool>(state_); }

   private:
    friend class detail::SemaphoreState;
    explicit Permit(detail::Handle<detail::SemaphoreState> state) noexcept : state_(std::move(state)) {}

    detail::Handle<detail::SemaphoreState> state_;
  };

  // Needs a loop, and at least one permit.
  explicit Semaphore(std::ptrdiff_t permits);

  [[nodiscard]] Promise<Permit> acquire(const std::stop_token& token = {}) const;
  // Nothing if it would have to wait.
  [[nodiscard]] std::optional<Permit> try_acquire() const;
  [[nodiscard]] std::size_t available() const;

 private:
  detail::Handle<detail::SemaphoreState> state_;
};

}  // namespace rondo
