// The producer's side of a promise, for code that is not a coroutine.
#pragma once

#include <concepts>
#include <exception>
#include <rondo/detail/promise_class.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {

// It is among the loop's pending producers until a resolver has decided its outcome.
template <class T>
struct ResolverState : State<T>, PendingProducer {
  explicit ResolverState(std::size_t block_size) noexcept : State<T>(block_size), PendingProducer(&give_up) {
    current_loop->add_pending_producer(*this);
  }

  static void give_up(PendingProducer& producer) noexcept {
    producer.unlink();
    static_cast<ResolverState&>(producer).reject_as_broken();
  }
};

}  // namespace detail

// Settles one promise. The first call, on any copy, decides; later ones do nothing.
// When the last copy is dropped before that, the promise rejects with broken_promise.
template <class T>
class Resolver {
 public:
  using bound_to_loop = std::true_type;

  Resolver() = default;
  explicit Resolver(detail::Producer<T> state) noexcept : state_(std::move(state)) {}
  Resolver(const Resolver& other) noexcept {
    if (other.state_) state_ = detail::Producer<T>(*other.state_);
  }
  Resolver(Resolver&&) noexcept = default;
  Resolver& operator=(Resolver other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Resolver() {
    if (!state_) return;
    const detail::LoopId owner = state_->owner();
    detail::release_on_owner(owner, std::move(state_), &leave);
  }

  void resolve() const
    requires std::is_void_v<T>
  {
    if (decide("Resolver::resolve")) state_->fulfil();
  }

  void resolve(detail::Stored<T> value) const {
    if (!decide("Resolver::resolve")) return;
    try {
      state_->fulfil(std::move(value));
    } catch (...) {
      state_->reject(std::current_exception());
    }
  }

  template <std::same_as<Promise<T>> Followed>
  void resolve(Followed promise) const {
    if (!is_undecided("Resolver::resolve")) return;
    detail::Follower<T>::start(*state_, detail::PromiseAccess::unwrap(std::move(promise), "Resolver::resolve"));
    producer(state_).unlink();
  }

  void reject(std::exception_ptr error) const {
    if (decide("Resolver::reject")) state_->reject(std::move(error));
  }

  void settle(Result<T> result) const { result ? resolve(*std::move(result)) : reject(result.error()); }

 private:
  static detail::PendingProducer& producer(const detail::Producer<T>& state) noexcept {
    return static_cast<detail::ResolverState<T>&>(*state);
  }

  static void leave(detail::Producer<T> state) noexcept {
    if (state->has_one_producer()) producer(state).unlink();
  }

  [[nodiscard]] bool is_undecided(std::string_view operation) const {
    if (!state_) detail::throw_empty(operation);
    return detail::owner_is_running(state_->owner(), operation) && producer(state_).linked();
  }

  [[nodiscard]] bool decide(std::string_view operation) const {
    if (!is_undecided(operation)) return false;
    producer(state_).unlink();
    return true;
  }

  detail::Producer<T> state_;
};

template <class T>
struct PromiseAndResolver {
  Promise<T> promise;
  Resolver<T> resolver;
};

template <class T = void>
PromiseAndResolver<T> make_promise() {
  detail::require_loop("make_promise");
  detail::State<T>* state = detail::State<T>::template create<detail::ResolverState<T>>();
  return {detail::PromiseAccess::adopt(state), Resolver<T>(detail::Producer<T>::adopt(state))};
}

}  // namespace rondo
