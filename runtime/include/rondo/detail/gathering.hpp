// One promise that is decided by the outcomes of others.
//
// Each input holds a reference to the gathering until its outcome has been taken. Once the outcome is decided, the
// inputs that are still pending are let go, so racing against a long-lived promise leaves nothing on it.
#pragma once

#include <memory>
#include <rondo/detail/list.hpp>
#include <rondo/promise.hpp>
#include <string_view>
#include <utility>

namespace rondo::detail {

struct GatheredInput : Microtask, Link<GatheredInput>, Recycled {
  explicit GatheredInput(Action how) : Microtask(how, current_loop->running) {}
  virtual ~GatheredInput() = default;
  virtual PromiseCore& source() noexcept = 0;
};

// `Notes` is what it has to remember between inputs.
template <class Outcome, class Notes = Nothing>
class Gathering : public Counted {
 public:
  explicit Gathering(Resolver<Outcome> resolver) : resolver_(std::move(resolver)) {}

  // Calls hear(gathering, state) in the microtask after `promise` settles, unless the outcome is decided by then.
  // What it throws is the outcome. The promise counts as handled.
  template <class T, class Hear>
  void add(Promise<T> promise, std::string_view operation, Hear hear) {
    auto* input = new Input<T, Hear>(*this, PromiseAccess::unwrap(std::move(promise), operation), std::move(hear));
    inputs_.push_back(*input);
    input->state->subscribe(*input);
  }

  [[nodiscard]] bool heard_all() const noexcept { return inputs_.empty(); }

  // The caller holds a reference.
  void resolve(Stored<Outcome> value) { decide().resolve(std::move(value)); }
  void reject(std::exception_ptr failure) { decide().reject(std::move(failure)); }

  Notes notes;

 private:
  template <class T, class Hear>
  struct Input final : GatheredInput {
    Input(Gathering& owner, Consumer<T> watched, Hear on_settled)
        : GatheredInput(&act), gathering(owner), state(std::move(watched)), hear(std::move(on_settled)) {}

    PromiseCore& source() noexcept override { return *state; }

    static void act(Microtask& microtask, Disposition disposition) noexcept {
      const std::unique_ptr<Input> self(&static_cast<Input&>(microtask));
      if (disposition == Disposition::discard || !self->linked()) return;
      self->unlink();
      try {
        self->hear(*self->gathering, *self->state);
      } catch (...) {
        self->gathering->reject(std::current_exception());
      }
    }

    Ref<Gathering> gathering;
    Consumer<T> state;
    Hear hear;
  };

  Resolver<Outcome>& decide() noexcept {
    while (!inputs_.empty()) {
      GatheredInput& input = inputs_.pop_front();
      if (!input.source().is_pending()) continue;  // it is in the microtask queue, and frees itself there
      input.source().unsubscribe(input);
      delete &input;
    }
    return resolver_;
  }

  Resolver<Outcome> resolver_;
  List<GatheredInput> inputs_;
};

// `enrol` adds the inputs.
template <class Outcome, class Notes = Nothing, class Enrol>
Promise<Outcome> gather(Enrol enrol) {
  auto [promise, resolver] = make_promise<Outcome>();
  const auto gathering = make_ref<Gathering<Outcome, Notes>>(std::move(resolver));
  try {
    enrol(*gathering);
  } catch (...) {
    promise.mark_handled();  // the caller gets the exception instead
    throw;
  }
  return std::move(promise);
}

}  // namespace rondo::detail
