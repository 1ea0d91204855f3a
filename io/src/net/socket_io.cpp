// How a socket reads and writes.
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <rondo/detail/io_results.hpp>

#include "socket_core.hpp"

namespace rondo::detail {

static std::error_code out_of_memory() noexcept { return std::make_error_code(std::errc::not_enough_memory); }

void SocketCore::on_ready(int events) noexcept {
  dispatch_io(site(), [&] {
    if ((events & UV_READABLE) != 0) take_input();
    if ((events & UV_WRITABLE) != 0 && is_open()) flush();
    update();
  });
}

Promise<std::string> SocketCore::read(const std::stop_token& token) {
  if (token.stop_requested()) return rejected<std::string>(cancellation("read"));
  if (!inbox_.empty() || input_ended_) {
    Promise<std::string> ready =
        settled_promise<std::string>("read", [this](auto& state) { state.fulfil(std::exchange(inbox_, {})); });
    update();
    return ready;
  }
  if (!is_open()) return rejected_in_pending_phase<std::string>(refusal("read"));

  return reads_.add(std::make_unique<WaiterFor<std::string>>(), token, [this](Waiter& read) {
    read.cancel(cancellation("read"));
    update();
  });
}

void SocketCore::take_input() noexcept {
  ReadBuffer buffer;
  const Received received = receive(buffer);
  if (received.error != 0) return fail(received.error);
  if (!keep(received.bytes)) return close_with(out_of_memory());
  input_ended_ = received.ended;
  deliver_input();
}

bool SocketCore::keep(std::string_view bytes) noexcept try {
  inbox_.append(bytes);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void SocketCore::deliver_input() {
  while (!reads_.empty() && (!inbox_.empty() || input_ended_)) {
    reads_.pop()->resolver.resolve(std::exchange(inbox_, {}));
  }
}

Promise<void> SocketCore::write(std::string bytes, const std::stop_token& token) {
  if (token.stop_requested()) return rejected(cancellation("write"));
  if (end_called_) return rejected_in_pending_phase<void>(make_failure(errc::closed, name("write after end()")));
  if (unsent_ > most_unsent_bytes) close_with(errc::queue_full);
  if (!is_open()) return marked_handled(rejected_in_pending_phase<void>(refusal("write")));
  try {
    return start_write(std::move(bytes), token);
  } catch (const std::bad_alloc&) {
    close_with(out_of_memory());
    throw;
  }
}

Promise<void> SocketCore::start_write(std::string bytes, const std::stop_token& token) {
  Sent sent;
  if (writes_.empty() && !failing_) {
    const iovec whole = piece(bytes);
    sent = send({&whole, 1});
    if (sent.error != 0) {
      fail_in_pending_phase(sent.error);
    } else if (sent.count == bytes.size()) {
      return resolved_fairly();
    }
  }
  auto write = std::make_unique<Write>();
  write->bytes = std::move(bytes);
  write->sent = sent.count;
  return enqueue(std::move(write), token);
}

Promise<void> SocketCore::end(const std::stop_token& token) {
  if (token.stop_requested()) return rejected(cancellation("end"));
  if (output_ended_) return resolved();
  if (!is_open()) return marked_handled(rejected_in_pending_phase<void>(refusal("end")));
  auto write = std::make_unique<Write>();
  write->ends_stream = true;
  return enqueue(std::move(write), token);
}

Promise<void> SocketCore::enqueue(std::unique_ptr<Write> owned, const std::stop_token& token) {
  const Write& write = *owned;
  Promise<void> promise = writes_.add(std::move(owned), token, [this](Write& stopped) { cancel(stopped); });
  unsent_ += write.bytes.size() - write.sent;
  end_called_ |= write.ends_stream;
  if (!failing_) complete_writes(0);
  update();
  return marked_handled(std::move(promise));
}

void SocketCore::cancel(Write& write) {
  write.resolver.reject(cancellation(write.ends_stream ? "end" : "write"));
  if (write.sent != 0 || write.ends_stream) {
    write.cancelled = true;
  } else {
    unsent_ -= write.bytes.size();
    delete &write;
    if (!failing_) complete_writes(0);
  }
  update();
}

void SocketCore::flush() {
  constexpr std::size_t most_pieces = 256;
  std::array<iovec, most_pieces> pieces;
  std::size_t count = 0;
  writes_.visit_while([&](const Write& write) {
    pieces[count++] = piece(std::string_view(write.bytes).substr(write.sent));
    return count != most_pieces;
  });
  const Sent sent = send(std::span(pieces).first(count));
  sent.error != 0 ? fail(sent.error) : complete_writes(sent.count);
}

// The kernel has taken `count` more bytes.
void SocketCore::complete_writes(std::size_t count) {
  unsent_ -= count;
  while (!writes_.empty()) {
    Write& write = writes_.front();
    const std::size_t share = std::min(count, write.bytes.size() - write.sent);
    write.sent += share;
    count -= share;
    if (write.sent != write.bytes.size()) return;
    // This fails only on a broken connection, which the next read reports.
    if (write.ends_stream && !std::exchange(output_ended_, true)) ::shutdown(fd().get(), SHUT_WR);
    writes_.pop()->resolver.resolve();
  }
}

void SocketCore::fail_in_pending_phase(int error) {
  failing_ = true;
  defer_to_pending_phase([self = Ref(*this), error] { self->fail(error); }, site());
}

// What the peer sent before the connection broke can still be read.
void SocketCore::fail(int error) {
  if (!is_open()) return;
  ReadBuffer buffer;
  for (Received rest = receive(buffer); !rest.bytes.empty() && keep(rest.bytes);) rest = receive(buffer);
  deliver_input();
  close_with(std::make_error_code(static_cast<std::errc>(error)));
}

}  // namespace rondo::detail
