#include <rondo/detail/failure_scope.hpp>
#include <rondo/port.hpp>
#include <string>

namespace rondo::detail {
namespace {

void serve_first(WaitQueue<PortWaiter>& waiters) {
  const std::unique_ptr<PortWaiter> waiter = waiters.pop();
  try {
    waiter->serve();
  } catch (...) {
    waiter->reject(std::current_exception());
  }
}

}  // namespace

std::exception_ptr failure_in_progress() noexcept {
  if (std::exception_ptr cause = FailureScope::current()) return cause;
  if (std::uncaught_exceptions() == 0) return nullptr;
  return make_failure(errc::closed, "Port::receive: an exception destroyed the other end, so the stream is incomplete");
}

std::size_t checked_capacity(std::size_t capacity) {
  if (capacity == 0) throw Error(std::errc::invalid_argument, "a port's capacity must be at least 1");
  return capacity;
}

PortCore::PortCore(Ref<ChannelCore> channel, bool is_left) noexcept
    : Source(Nature::wait), channel_(std::move(channel)), is_left_(is_left) {
  owner_ = LoopId::none;
}

void PortCore::require_ended_here(std::string_view operation) const {
  if (is_of_this_thread(owner_)) return;
  throw Error(errc::wrong_thread, std::string(operation) +
                                      " was used on another thread than its loop's; a port can only move to another "
                                      "loop before it starts receiving, and a Worker not at all");
}

void PortCore::require_free() const {
  if (owner_ == LoopId::none) return;
  throw Error(errc::wrong_thread,
              "a port cannot go to another loop once it receives or listens, while a send waits on it, or if it is a "
              "worker's parent port");
}

void PortCore::throw_over_limit() {
  throw Error(errc::queue_full, "Port::post: " + std::to_string(most_queued_messages) +
                                    " messages are unread; use send(), which waits for the receiver");
}

std::exception_ptr PortCore::send_refused() noexcept {
  return make_failure(errc::closed, "Port::send: the port is closed");
}

void PortCore::bind(std::string_view operation, Site site) {
  require_loop(operation);
  if (owner_ != LoopId::none) require_owner(owner_, operation);
  owner_ = current_loop_id;
  bound_for_good_ = true;
  review(site);
}

void PortCore::begin_receiving(Site site) {
  if (listener_) {
    throw Error(std::errc::operation_not_permitted,
                "Port::receive: the port has a message listener, which gets every message; use one or the other");
  }
  bind("Port::receive", site);
  receives_ = true;
}

void PortCore::set_listener(std::unique_ptr<PortListener> listener, Site site) {
  if (listener_ || !receivers_.empty()) {
    throw Error(std::errc::operation_not_permitted,
                "Port::on_message: the port already has a listener or a waiting receive(), and a message is moved to "
                "only one; pass messages on through an Emitter");
  }
  bind("Port::on_message", site);
  listener_ = std::move(listener);
  receives_ = false;
  review(site);
}

void PortCore::add_close_listener(Task listener, Site site) {
  bind("Port::on_close", site);
  close_listeners_.on(std::move(listener));
  review(site);
}

void PortCore::cancel(Waiter& waiter, const char* operation) {
  const Ref<PortCore> keep(*this);
  waiter.cancel(cancellation_of(operation));
  review();
}

void PortCore::flush_senders() {
  while (!senders_.empty()) serve_first(senders_);
  review();
}

void PortCore::pause_until(PromiseCore& promise) {
  if (!promise.is_pending()) return;
  auto resume = [self = Ref<PortCore>(*this)] {
    self->paused_ = false;
    self->activate();
  };
  promise.notify_when_settled(*new FunctionMicrotask<decltype(resume)>(std::move(resume), site()));
  paused_ = true;
  if (worker_ != nullptr) worker_->on_pause();
}

void PortCore::close(std::exception_ptr failure) noexcept {
  if (own_side().closed.load()) return;
  closed_first_ = !peer_side().closed.load();
  own_side().failure = std::move(failure);
  own_side().closed.store(true);
  bells().message_for_peer.ring();
  bells().room_for_peer.ring();
  activate();
}

void PortCore::close_implicitly(std::exception_ptr failure) noexcept {
  if (!failure && requires_explicit_close_ && !own_side().closed.load()) {
    failure =
        make_failure(errc::closed, "Port::receive: the loop that fed this port ended, so the stream is incomplete");
  }
  close(std::move(failure));
}

// A worker decides for its own port.
void PortCore::on_last_handle() noexcept {
  if (worker_ == nullptr) let_go();
}

void PortCore::let_go() noexcept {
  if (listener_) return;
  const Ref<PortCore> keep(*this);
  close_implicitly(own_side().closed.load() ? nullptr : failure_in_progress());
  // A receive() that is waiting still gets what has arrived. Nothing else can read it now.
  receives_ = false;
  if (receivers_.empty()) stop_reading();
  activate();
}

void PortCore::let_go_when_idle() noexcept {
  lets_go_when_idle_ = (!receivers_.empty() || !senders_.empty()) && !failure_in_progress();
  if (!lets_go_when_idle_) let_go();
}

bool PortCore::is_exhausted() noexcept {
  // In this order: see channel.hpp.
  if (!exhausted_ && is_closed() && !has_message()) stop_reading();
  return exhausted_;
}

void PortCore::stop_reading() noexcept {
  if (!std::exchange(exhausted_, true)) discard_messages(!peer_side().closed.load());
}

std::exception_ptr PortCore::receive_failure() noexcept {
  if (closed_first_) return own_side().failure;
  if (worker_ != nullptr && peer_side().failure) worker_->on_failure_received(peer_side().failure);
  return peer_side().failure;
}

bool PortCore::may_receive(const std::exception_ptr& failure) noexcept {
  return !closed_first_ && peer_side().failure == failure && (receives_ || has_message());
}

void PortCore::await_epilogue() {
  awaits_epilogue_ = true;
  review();
}

void PortCore::review(Site site) {
  if (lets_go_when_idle_) let_go_when_idle();
  const bool busy = listener_ || !receivers_.empty() || !senders_.empty() || awaits_epilogue_;
  set_busy(busy);
  if (busy || close_listeners_.listener_count() != 0) {
    if (!is_open()) open(site);
    activate();
  } else if (!bound_for_good_) {
    owner_ = LoopId::none;
    finish();
  } else if (is_closed()) {
    finish();
  }
}

bool PortCore::close_is_due() noexcept {
  if (listener_) return !paused_ && is_exhausted();
  if (close_listeners_.listener_count() == 0) return is_closed() && !awaits_epilogue_ && receivers_.empty();
  return receives_ || !receivers_.empty() ? is_exhausted() : is_closed();
}

bool PortCore::is_ready() noexcept {
  const bool reads = listener_ ? !paused_ : !receivers_.empty();
  if (reads && has_message()) return true;
  if (!is_closed()) return !senders_.empty() && has_room();
  return reads || !senders_.empty() || close_is_due() || epilogue_is_due();
}

bool PortCore::owes_callback() noexcept { return has_ref() && is_closed() && is_ready(); }

void PortCore::deliver(LoopCore& loop) noexcept {
  // This may set it free. What the sends resume then runs after the loop has dropped its reference.
  if (!bound_for_good_) return serve_senders();

  if (!senders_.empty()) loop.dispatch(site(), [this] { serve_senders(); });
  if (listener_) {
    if (!paused_ && has_message()) listener_->deliver(loop);
  } else {
    serve_receivers(loop);
  }
  if (!is_closed() || loop.is_ending()) return;

  if (close_is_due()) {
    loop.dispatch(site(), [this] {
      listener_.reset();
      std::exchange(close_listeners_, {}).emit();
    });
  }
  if (epilogue_is_due()) {
    awaits_epilogue_ = false;
    worker_->on_epilogue(loop);
  }
  review();
}

void PortCore::serve_senders() {
  while (!senders_.empty() && is_closed()) senders_.pop()->reject(send_refused());
  while (!senders_.empty() && has_room()) serve_first(senders_);
  review();
}

void PortCore::serve_receivers(LoopCore& loop) noexcept {
  while (!receivers_.empty() && (has_message() || is_exhausted()) && loop.slice.allows_step()) {
    loop.dispatch(site(), [this] {
      serve_first(receivers_);
      review();
    });
  }
}

void PortCore::arm(Sleeper& sleeper) noexcept {
  bells().message_for_us.arm(sleeper);  // a close rings it too
  if (!senders_.empty()) bells().room_for_us.arm(sleeper);
}

void PortCore::on_finish() noexcept {
  Source::on_finish();
  bells().message_for_us.disarm();
  bells().room_for_us.disarm();
}

void PortCore::on_loop_end() noexcept {
  close_implicitly(FailureScope::current());
  senders_.clear();
  receivers_.clear();
  awaits_epilogue_ = false;
  close_listeners_ = {};
  // The listener's captures may own this very port, whose handle must then see that there is none.
  const std::unique_ptr<PortListener> listener = std::move(listener_);
  stop_reading();
}

}  // namespace rondo::detail
