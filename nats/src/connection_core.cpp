#include "connection_core.hpp"

#include "failures.hpp"
#include "for_each_safely.hpp"

namespace rondo::nats::detail {

ConnectionCore::ConnectionCore(Options options, Site site)
    : Resource(Nature::wait),
      transport(std::make_shared<Transport>(std::move(options))),
      calls(*transport, [this] { finish_transport_if_idle(); }) {
  transport->on_event = [this](Transport::Event event, const std::exception_ptr& failure) { handle(event, failure); };
  transport->start();
  set_busy(false);
  open(site);
}

ConnectionCore& ConnectionCore::open_for(const Connection& connection, std::string_view operation) {
  ConnectionCore& core = of(connection, operation);
  if (core.is_closing_) throw Error(rondo::errc::closed, std::string(operation) + ": the connection is closed");
  return core;
}

template <class W>
Promise<void> ConnectionCore::wait_in(WaitQueue<W>& queue, const char* operation, const std::stop_token& token) {
  Promise<void> promise = queue.wait(operation, token, [this] { update_busy(); });
  update_busy();
  return promise;
}

void ConnectionCore::update_busy() noexcept { set_busy(!opening_.empty() || !flushes_.empty() || !closing_.empty()); }

Promise<void> ConnectionCore::wait_until_open(const std::stop_token& token) {
  return wait_in(opening_, "nats::connect", token);
}

Promise<void> ConnectionCore::flush(const std::stop_token& token) {
  // After a failure the end is on its way, and rejects with the cause.
  if (!transport->is_up() && !transport->has_failed() && !token.stop_requested()) {
    return rejected<void>(make_failure(errc::disconnected, "nats::Connection::flush: the connection is down"));
  }
  Promise<void> promise = wait_in(flushes_, "nats::Connection::flush", token);
  // No waiter was added if the token was stopped already.
  if (!flushes_.empty() && flushes_.back().number == 0) flushes_.back().number = transport->flush();
  return promise;
}

Promise<void> ConnectionCore::close(std::chrono::milliseconds grace, const std::stop_token& token) {
  if (!is_open()) return close_failure_ ? rejected<void>(close_failure_) : resolved();
  is_closing_ = true;
  for_each_safely(users, [&](ConnectionUser& user) { user.on_closing(grace); });
  if (grace_.shorten_to(grace)) transport->or_fail([&] { grace_.when_over([this] { calls.close(); }); });
  finish_transport_if_idle();
  return wait_in(closing_, "nats::Connection::close", token);
}

void ConnectionCore::on_last_handle() noexcept {
  is_closing_ = true;
  transport->finish();
}

void ConnectionCore::remove_service() noexcept {
  --services_;
  finish_transport_if_idle();
}

void ConnectionCore::finish_transport_if_idle() noexcept {
  if (is_closing_ && services_ == 0 && calls.size() == 0) transport->finish();
}

void ConnectionCore::handle(Transport::Event event, const std::exception_ptr& failure) {
  switch (event) {
    case Transport::Event::connected:
      has_connected_ = true;
      opening_.resolve_all();
      return update_busy();
    case Transport::Event::reconnected: listeners.reconnects.emit(); return;
    case Transport::Event::lost:
      flushes_.reject_all(failure);
      update_busy();
      calls.connection_lost(failure);
      for_each_safely(users, [&](ConnectionUser& user) { user.on_loss(failure); });
      [[fallthrough]];
    case Transport::Event::error: return report(failure);
    case Transport::Event::flushed:
      while (!flushes_.empty() && flushes_.front().number <= transport->flushed()) flushes_.pop()->resolver.resolve();
      return update_busy();
    case Transport::Event::ended: return end(failure);
  }
}

void ConnectionCore::report(const std::exception_ptr& failure) const {
  if (!listeners.errors.emit(failure)) report_to_stderr(failure);
}

void ConnectionCore::end(const std::exception_ptr& failure) {
  const Ref keep(*this);
  const bool was_asked = std::exchange(is_closing_, true);
  const std::exception_ptr lack_of_memory = is_bad_alloc(failure) ? failure : nullptr;
  for_each_safely(users, [&](ConnectionUser& user) { user.on_end(lack_of_memory); });
  calls.close(lack_of_memory);
  if (!flushes_.empty()) {
    flushes_.reject_all(lack_of_memory
                            ? lack_of_memory
                            : make_failure(rondo::errc::closed, "nats::Connection::flush: the connection closed"));
  }
  opening_.reject_all(failure);
  // This is the only way for the caller of close() to learn that replies may have been lost.
  if (was_asked) close_failure_ = lack_of_memory;
  close_failure_ ? closing_.reject_all(close_failure_) : closing_.resolve_all();
  const ConnectionListeners last = std::move(listeners);
  finish();
  release_transport();
  if (failure && has_connected_ && !was_asked && !last.errors.emit(failure)) std::rethrow_exception(failure);
}

void ConnectionCore::release_transport() noexcept {
  grace_.cancel();
  transport->finish();
  transport->join();
  transport->on_event.reset();
}

void ConnectionCore::on_loop_end() noexcept {
  is_closing_ = true;
  for_each_safely(users, [](ConnectionUser& user) { user.on_end(nullptr); });
  calls.abandon();
  release_transport();
  opening_.clear();
  flushes_.clear();
  closing_.clear();
  listeners = {};
}

}  // namespace rondo::nats::detail
