// The microtasks that wait on a promise, other than coroutines.
#pragma once

#include <exception>
#include <memory>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/local_context.hpp>
#include <rondo/detail/promise_state.hpp>
#include <rondo/error.hpp>
#include <utility>

namespace rondo::detail {

// A microtask that owns its function and frees itself.
template <class F>
struct FunctionMicrotask : ContextMicrotask, Recycled {
  template <class From>
  FunctionMicrotask(From&& from, Site where) : ContextMicrotask(&act, where), function(std::forward<From>(from)) {}

  static void act(Microtask& microtask, Disposition disposition) noexcept {
    const std::unique_ptr<FunctionMicrotask> self(static_cast<FunctionMicrotask*>(&microtask));
    if (disposition == Disposition::discard) return;
    try {
      self->function();
    } catch (...) {
      current_loop->report_uncaught(std::current_exception());
    }
  }

  [[no_unique_address]] F function;
};

template <class T, class F>
struct Reaction {
  void operator()() { function(*source); }
  Consumer<T> source;
  F function;
};

// Calls reaction(state) in the microtask after the state that `start` gives has settled, or never if that is empty.
// The reaction deals with a rejection. Its memory is had first, so it can keep alive what the started work uses. If
// there is none, neither argument is touched.
template <class T, class F>
void start_and_react(auto&& start, F&& reaction, Site site = {}) {
  using Waiting = Reaction<T, std::decay_t<F>>;
  // Not make_unique: new allocates before it evaluates the arguments.
  std::unique_ptr<FunctionMicrotask<Waiting>> microtask(
      new FunctionMicrotask<Waiting>(Waiting{{}, std::forward<F>(reaction)}, site));
  Consumer<T>& source = microtask->function.source = start();
  if (!source) return;
  microtask->keep_context();
  source->subscribe(*microtask.release());
}

template <class T, class F>
void react(Consumer<T> source, F&& reaction, Site site = {}) {
  start_and_react<T>([&] { return std::move(source); }, std::forward<F>(reaction), site);
}

// The exception that is being handled, with the reaction added to its trail.
std::exception_ptr caught_in_reaction(Site site) noexcept;

// One link of a chain: the new promise's state and the microtask that settles it, in one block.
// step(source, target) settles the target, hands it on, or throws.
template <class T, class U, class Step>
struct ChainLink : State<U>, ContextMicrotask {
  ChainLink(std::size_t block_size, State<T>& from, Step&& to_take, Site where)
      : State<U>(block_size), ContextMicrotask(&act, where), source(&from), step(std::move(to_take)) {
    keep_context();
    from.retain();
    from.subscribe(*this);
  }
  ~ChainLink() {}  // NOLINT(modernize-use-equals-default): act() destroys the step

  static void act(Microtask& microtask, Disposition disposition) noexcept {
    auto& self = static_cast<ChainLink&>(microtask);
    if (disposition == Disposition::run) [[likely]] {
      try {
        self.step(*self.source, self);
      } catch (...) {
        self.reject(caught_in_reaction(self.site));
      }
    }
    std::destroy_at(std::addressof(self.step));
    self.source->release();
    self.release_producer();
  }

  State<T>* source;
  union {
    Step step;
  };
};

// Makes one promise follow another, in the two microtasks that JavaScript takes: one to subscribe, one to pass on.
template <class T>
class Follower : Microtask, PendingProducer, public Recycled {
 public:
  static void start(State<T>& target, Consumer<T> source) {
    if (source.get() == &target) {
      return target.reject(make_failure(std::errc::resource_deadlock_would_occur,
                                        "a promise was resolved with itself, so it could never settle"));
    }
    auto* follower = new Follower(target, std::move(source));
    current_loop->add_pending_producer(*follower);
    current_loop->microtasks.push(*follower);
  }

  // A resolver that outlives the loop may still be a producer.
  ~Follower() {
    if (target_->is_pending()) target_->reject_as_broken();
  }

 private:
  Follower(State<T>& target, Consumer<T> source)
      : Microtask(&subscribe, current_loop->running),
        PendingProducer(&give_up),
        target_(target),
        source_(std::move(source)) {}

  static void subscribe(Microtask& microtask, Disposition disposition) noexcept {
    auto& self = static_cast<Follower&>(microtask);
    if (disposition == Disposition::discard) return delete &self;
    self.action = &pass_on;
    self.source_->subscribe(self);
  }

  static void pass_on(Microtask& microtask, Disposition disposition) noexcept {
    auto& self = static_cast<Follower&>(microtask);
    if (disposition == Disposition::run) self.target_->settle_as(*self.source_);
    delete &self;
  }

  // The microtask queue is empty when pending producers are abandoned, so the microtask is on the source's list.
  static void give_up(PendingProducer& producer) noexcept {
    auto& self = static_cast<Follower&>(producer);
    self.source_->unsubscribe(self);
    delete &self;
  }

  Producer<T> target_;
  Consumer<T> source_;
};

}  // namespace rondo::detail
