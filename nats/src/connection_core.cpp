#include "connection_core.hpp"

#include "failures.hpp"
#include "visit.hpp"

namespace rondo::nats::detail {

ConnectionCore::ConnectionCore(Options options, Site site)
    : Resource(Nature::wait),
      wire(std::make_shared<Wire>(std::move(options))),
      calls(*wire, [this] { finish_wire_if_idle(); }) {
  opened_.promise.mark_handled();
  closed_.promise.mark_handled();
  wire->on_event = [this](Wire::Event event, const std::exception_ptr& failure) { handle(event, failure); };
  wire->start();
  set_busy(false);
  open(site);
}

ConnectionCore& ConnectionCore::open_for(const Connection& connection, std::string_view operation) {
  ConnectionCore& core = of(connection);
  require_owner(core.owner(), operation);
  if (core.is_closing_) throw Error(rondo::errc::closed, std::string(operation) + ": the connection is closed");
  return core;
}

Promise<void> ConnectionCore::flush() {
  auto [promise, resolver] = make_promise();
  promise.mark_handled();
  flushes_.push_back(std::move(resolver));
  wire->flush();
  return std::move(promise);
}

Promise<void> ConnectionCore::close(std::chrono::milliseconds grace) {
  if (is_open()) {
    is_closing_ = true;
    visit_each(tenants, [&](Tenant& tenant) { tenant.on_closing(grace); });
    wire->or_fail([&] { grace_.grant(grace, [this] { calls.close(); }); });
    finish_wire_if_idle();
  }
  return closed_.promise;
}

void ConnectionCore::remove_service() noexcept {
  --services_;
  finish_wire_if_idle();
}

void ConnectionCore::finish_wire_if_idle() noexcept {
  if (is_closing_ && services_ == 0 && calls.size() == 0) wire->finish();
}

void ConnectionCore::handle(Wire::Event event, const std::exception_ptr& failure) {
  switch (event) {
    case Wire::Event::connected: has_connected_ = true; return opened_.resolver.resolve();
    case Wire::Event::reconnected: listeners.reconnects.emit(); return;
    case Wire::Event::lost:
      calls.connection_lost();
      visit_each(tenants, [&](Tenant& tenant) { tenant.on_loss(failure); });
      [[fallthrough]];
    case Wire::Event::troubled: return report(failure);
    case Wire::Event::flushed:
      failure ? flushes_.front().reject(failure) : flushes_.front().resolve();
      return flushes_.pop_front();
    case Wire::Event::ended: return end(failure);
  }
}

void ConnectionCore::report(const std::exception_ptr& failure) const {
  if (!listeners.errors.emit(failure)) report_to_stderr(failure);
}

void ConnectionCore::end(const std::exception_ptr& failure) {
  const Ref keep(*this);
  const bool was_asked = std::exchange(is_closing_, true);
  const std::exception_ptr lack_of_memory = is_bad_alloc(failure) ? failure : nullptr;
  visit_each(tenants, [&](Tenant& tenant) { tenant.on_end(lack_of_memory); });
  calls.close(lack_of_memory);
  for (; !flushes_.empty(); flushes_.pop_front()) {
    flushes_.front().reject(lack_of_memory
                                ? lack_of_memory
                                : make_failure(rondo::errc::closed, "nats::Connection::flush: the connection closed"));
  }
  if (!has_connected_) opened_.resolver.reject(failure);
  // Whoever asked for the close hears in no other way that replies may have been lost.
  (was_asked && lack_of_memory) ? closed_.resolver.reject(lack_of_memory) : closed_.resolver.resolve();
  const ConnectionListeners last = std::move(listeners);
  finish();
  release_wire();
  if (failure && has_connected_ && !was_asked && !last.errors.emit(failure)) std::rethrow_exception(failure);
}

void ConnectionCore::release_wire() noexcept {
  grace_.cancel();
  wire->finish();
  wire->join();
  wire->on_event.reset();
}

void ConnectionCore::on_loop_end() noexcept {
  is_closing_ = true;
  visit_each(tenants, [](Tenant& tenant) { tenant.on_end(nullptr); });
  calls.abandon();
  release_wire();
  flushes_.clear();
  listeners = {};
}

}  // namespace rondo::nats::detail
