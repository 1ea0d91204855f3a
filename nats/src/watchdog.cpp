#include "watchdog.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstdint>

namespace rondo::nats::detail {
namespace {

constexpr int checks_in_limit = 8;

// Bytes, since the socket was opened.
struct Traffic {
  std::uint64_t received;
  std::uint64_t acknowledged;
  std::uint64_t written;
  bool is_queueing;
};

Traffic traffic_of(int socket) noexcept {
  tcp_info info{};
  socklen_t size = sizeof(info);
  int unacknowledged = 0;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  ioctl(socket, SIOCOUTQ, &unacknowledged);
  return {.received = info.tcpi_bytes_received,
          .acknowledged = info.tcpi_bytes_acked,
          .written = info.tcpi_bytes_acked + unacknowledged,
          .is_queueing = info.tcpi_notsent_bytes != 0};
}

}  // namespace

Watchdog::Watchdog(int socket, std::chrono::milliseconds limit)
    : thread_(start_thread("nats watchdog", [this, socket, limit] { watch(socket, limit); })) {}

bool Watchdog::stop() noexcept {
  if (thread_.joinable()) {
    stopped_.release();
    thread_.join();
  }
  return has_fired_;
}

void Watchdog::watch(int socket, std::chrono::milliseconds limit) noexcept {
  Traffic before = traffic_of(socket);
  std::uint64_t counted = 0;  // acknowledgements up to here are signs of life
  // The silence began up to one check before the first that finds it.
  for (int silent_checks = 1; silent_checks < checks_in_limit;) {
    if (stopped_.try_acquire_for(limit / checks_in_limit)) return;
    const Traffic after = traffic_of(socket);
    const bool has_heard = after.received != before.received;
    if (has_heard || after.is_queueing) counted = after.written;
    const bool has_moved = after.acknowledged != before.acknowledged && before.acknowledged < counted;
    silent_checks = has_heard || has_moved ? 1 : silent_checks + 1;
    before = after;
  }
  has_fired_ = true;
  // Or the kernel would go on sending after the close, and old requests would arrive when the link is back.
  const linger discard{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &discard, sizeof(discard));
  shutdown(socket, SHUT_RDWR);
}

}  // namespace rondo::nats::detail
