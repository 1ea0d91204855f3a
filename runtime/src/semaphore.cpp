#include <rondo/detail/wait_queue.hpp>
#include <rondo/semaphore.hpp>
#include <string>

namespace rondo {
namespace detail {

// Each permit holds a handle to it, so it lives for as long as a waiter can be served.
class SemaphoreState final : public LoopOwned {
 public:
  explicit SemaphoreState(std::size_t permits) noexcept : available_(permits) {}

  [[nodiscard]] std::size_t available() const noexcept { return available_; }

  // A permit is free only while nobody waits, so taking one jumps no queue.
  Semaphore::Permit take() noexcept {
    --available_;
    return Semaphore::Permit(Handle(*this));
  }

  Promise<Semaphore::Permit> acquire(const char* operation, const std::stop_token& token) {
    if (available_ == 0 || token.stop_requested()) return waiters_.wait(operation, token);
    return resolved(take());
  }

  void give_back() noexcept {
    ++available_;
    // A waiter whose promise was dropped gives its permit back at once. A long run of those must not recurse.
    if (std::exchange(is_serving_, true)) return;
    while (available_ != 0 && !waiters_.empty()) waiters_.pop()->resolver.resolve(take());
    is_serving_ = false;
  }

 private:
  std::size_t available_;
  Waiters<Semaphore::Permit> waiters_;
  bool is_serving_ = false;
};

}  // namespace detail

void Semaphore::Permit::release() noexcept {
  using State = detail::Handle<detail::SemaphoreState>;
  if (!state_) return;
  const detail::LoopId owner = state_->owner();
  detail::release_on_owner<State>(owner, std::move(state_), [](State state) noexcept {
    if (state->owner() == detail::current_loop_id) state->give_back();  // otherwise its loop has ended
  });
}

Semaphore::Semaphore(std::ptrdiff_t permits) {
  detail::require_loop("Semaphore");
  if (permits < 1) {
    throw Error(std::errc::invalid_argument, "a Semaphore needs at least one permit, not " + std::to_string(permits));
  }
  state_ = detail::Handle(*detail::make_ref<detail::SemaphoreState>(permits));
}

Promise<Semaphore::Permit> Semaphore::acquire(const std::stop_token& token) const {
  constexpr const char* operation = "Semaphore::acquire";
  return state_.on_its_loop(operation).acquire(operation, token);
}

std::optional<Semaphore::Permit> Semaphore::try_acquire() const {
  detail::SemaphoreState& state = state_.on_its_loop("Semaphore::try_acquire");
  if (state.available() == 0) return std::nullopt;
  return state.take();
}

std::size_t Semaphore::available() const { return state_.on_its_loop("Semaphore::available").available(); }

}  // namespace rondo
