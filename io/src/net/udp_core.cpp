#include "udp_core.hpp"

#include <cerrno>
#include <rondo/detail/io_results.hpp>

#include "../stream/transfer.hpp"

namespace rondo::detail {
namespace {

std::exception_ptr send_failure(std::error_code code, const net::Address& to, const char* advice = "") noexcept {
  return make_failure(code, [&] { return "UDP send to " + host_and_port(to.host, to.port) + advice; });
}

std::error_code errno_code(int number) noexcept { return {number, std::generic_category()}; }

}  // namespace

void UdpCore::start(Descriptor socket, Site site) {
  set_busy(false);
  attach(*this, std::move(socket));
  open(site);
}

int UdpCore::descriptor(std::string_view operation) const {
  if (!is_open()) std::rethrow_exception(failure(errc::closed, operation));
  return fd();
}

std::exception_ptr UdpCore::failure(std::error_code code, std::string_view operation) const noexcept {
  return make_failure(code, [&] { return std::string(operation) + " on the UDP socket " + to_string(address_); });
}

Promise<void> UdpCore::send(std::string bytes, const net::Address& to, const std::stop_token& token) {
  constexpr std::size_t most_queued_memory = std::size_t{16} << 20U;
  const auto refuse = [&](std::error_code code, const char* advice = "") {
    return rejected_in_pending_phase<void>(send_failure(code, to, advice));
  };
  if (token.stop_requested()) return rejected(cancellation_of("UdpSocket::send"));
  if (!is_open()) return refuse(errc::closed);
  const std::optional<Endpoint> endpoint = Endpoint::numeric(to.host, to.port);
  if (!endpoint) return refuse(errno_code(EINVAL), ": the host must be numeric; net::resolve finds it for a name");
  if (sends_.empty()) {
    const int error = try_send(bytes, *endpoint);
    if (error == 0) return resolved_fairly();
    if (error != EAGAIN) return refuse(errno_code(error), error == EAFNOSUPPORT ? R"(: bind to "::" for IPv6)" : "");
  }
  if (queued_memory_ > most_queued_memory) return refuse(errc::queue_full, ": 16 MiB of sends wait; await some");

  auto waiter = std::make_unique<Send>();
  waiter->bytes = std::move(bytes);
  waiter->to = *endpoint;
  Promise<void> promise = sends_.add(std::move(waiter), token, [this](Send& stopped) {
    queued_memory_ -= stopped.memory();
    stopped.cancel(cancellation_of("UdpSocket::send"));
    update();
  });
  queued_memory_ += sends_.back().memory();
  update();
  return promise;
}

int UdpCore::try_send(std::string_view bytes, const Endpoint& to) const noexcept {
  note_io();
  return ::sendto(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL, to.raw(), to.size) < 0 ? errno : 0;
}

void UdpCore::flush() {
  while (!sends_.empty() && current_loop->slice.allows_step()) {
    const int error = try_send(sends_.front().bytes, sends_.front().to);
    if (error == EAGAIN) return;
    const std::unique_ptr<Send> done = sends_.pop();
    queued_memory_ -= done->memory();
    error == 0 ? done->resolver.resolve() : done->reject(failure(errno_code(error), "send"));
  }
}

Promise<net::Datagram> UdpCore::receive(const std::stop_token& token) {
  if (token.stop_requested()) return rejected<net::Datagram>(cancellation_of("UdpSocket::receive"));
  if (!is_open()) return rejected_in_pending_phase<net::Datagram>(failure(errc::closed, "receive"));
  const bool is_first = receives_.empty();
  Promise<net::Datagram> promise = receives_.wait("UdpSocket::receive", token, [this] { update(); });
  // A receiver that has had its share of this turn waits for the poll.
  if (is_first && current_loop->slice.allows_step()) {
    if (auto outcome = try_receive()) receives_.pop()->resolver.settle(*std::move(outcome));
  }
  update();
  return promise;
}

std::optional<Result<net::Datagram>> UdpCore::try_receive() const noexcept try {
  ReadBuffer buffer;
  Endpoint from;
  const ssize_t count = ::recvfrom(fd(), buffer.data(), buffer.size(), 0, from.raw(), &from.size);
  if (count >= 0)
    return Result<net::Datagram>::success(net::Datagram{std::string(buffer.data(), count), from.address()});
  if (errno == EAGAIN) return std::nullopt;
  return Result<net::Datagram>::failure(failure(errno_code(errno), "receive"));
} catch (const std::bad_alloc&) {
  return Result<net::Datagram>::failure(std::current_exception());
}

void UdpCore::on_ready(int events) noexcept {
  dispatch_io(site(), [&] {
    current_loop->slice.restart();
    if ((events & writable) != 0) flush();
    while ((events & readable) != 0 && !receives_.empty()) {
      auto outcome = try_receive();
      if (!outcome) break;
      receives_.pop()->resolver.settle(*std::move(outcome));
    }
  });
  update();  // after the receiver has asked again, so that the watch seldom changes
}

void UdpCore::update() noexcept {
  if (!is_open()) return;
  const int events = (receives_.empty() ? 0 : readable) | (sends_.empty() ? 0 : writable);
  if (events == 0 && !has_handles()) return finish();
  set_busy(events != 0);
  watch(events);
}

void UdpCore::close() {
  if (!receives_.empty()) receives_.reject_all(failure(errc::closed, "receive"));
  if (!sends_.empty()) sends_.reject_all(failure(errc::closed, "send"));
  finish();
}

void UdpCore::on_finish() noexcept {
  detach();
  receives_.clear();
  sends_.clear();
}

}  // namespace rondo::detail
