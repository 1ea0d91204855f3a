// How a descriptor's stream closes.
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <limits>
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/loop.hpp>
#include <rondo/timers.hpp>

#include "transfer.hpp"

namespace rondo::detail {
namespace {

constexpr auto longest_wait_for_peers_end = std::chrono::seconds(2);
constexpr auto longest_linger_without_progress = std::chrono::seconds(30);
constexpr auto longest_linger_in_all = std::chrono::minutes(10);

std::size_t kernel_queue_size(int fd, unsigned long queue) noexcept {
  int count = 0;
  return ioctl(fd, queue, &count) == 0 ? count : 0;
}

}  // namespace

struct DescriptorStream::Lingering {
  time_point began = now();
  time_point progressed = began;
  std::size_t left = std::numeric_limits<std::size_t>::max();
  bool waits_for_peer = false;
  Timer timer;  // no event tells that the kernel's queue has emptied
};

DescriptorStream::DescriptorStream(Medium medium, const char* kind) noexcept : kind_(kind), medium_(medium) {}
DescriptorStream::~DescriptorStream() = default;

bool DescriptorStream::has_unread_input() const noexcept { return kernel_queue_size(fd(), SIOCINQ) > peeked_; }

// A Unix socket's bytes are with the peer as soon as they are written. TCP counts its FIN as a byte.
std::size_t DescriptorStream::unacknowledged() const noexcept {
  const std::size_t count = medium_ == Medium::tcp ? kernel_queue_size(fd(), SIOCOUTQ) : 0;
  return output_ended_ && count != 0 ? count - 1 : count;
}

void DescriptorStream::close(Linger how) noexcept {
  if (!is_open() || std::exchange(is_closing_, true)) return;
  // A peer that has ended sends nothing that could draw a reset.
  if (error_ != 0 || (queue_.empty() && (input_ended_ || !is_own_socket()))) return finish();
  end();
  if (how == Linger::until_delivered && queue_.empty() && unacknowledged() == 0) return finish();
  try {
    lingering_ = std::make_unique<Lingering>();
  } catch (const std::bad_alloc&) {
    return finish();
  }
  lingering_->waits_for_peer = how == Linger::until_peer_ends;
  is_reading_ = is_own_socket();
  set_busy(true);
  update_watch();
  linger();
}

void DescriptorStream::linger() noexcept {
  using namespace std::chrono_literals;
  if (!is_open()) return;
  const Ref keep(*this);
  Lingering& state = *lingering_;
  const time_point time = now();
  const std::size_t left = queue_.size() + unacknowledged();
  if (std::exchange(state.left, left) > left) state.progressed = time;
  const bool waits_for_peer = state.waits_for_peer && time - state.began < longest_wait_for_peers_end;
  const bool is_done = (queue_.empty() && input_ended_) || (left == 0 && !waits_for_peer);
  if (is_done || time - state.progressed >= longest_linger_without_progress ||
      time - state.began >= longest_linger_in_all) {
    return finish();
  }
  try {
    state.timer.cancel();
    const auto pause = std::clamp<std::chrono::nanoseconds>((time - state.began) / 2, 5ms, 250ms);
    state.timer = set_timeout([this] { linger(); }, pause, site()).unref();
  } catch (const std::bad_alloc&) {
    return finish();
  }
  // An acknowledgement may be held back for 40 ms, which is no reason to delay a server's close or the loop's end.
  if (queue_.empty() && !waits_for_peer && kernel_queue_size(fd(), SIOCOUTQNSD) <= 1) {
    set_busy(false);
    tell_closed({});
  }
}

void DescriptorStream::abort() noexcept {
  resets_ = true;
  finish();
}

void DescriptorStream::on_finish() noexcept {
  // First, since a consumer that was cut short by the loop's end may still ask for a reset.
  tell_closed(error_ != 0 ? std::make_error_code(static_cast<std::errc>(error_)) : std::error_code());
  if (lingering_) std::exchange(lingering_, {})->timer.cancel();
  const bool is_cut_short = resets_ || !is_drained();
  queue_.clear();
  const Descriptor closed = detach();
  if (!closed || !is_own_socket()) return;
  if (is_cut_short) {
    const ::linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(closed.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  } else if (!input_ended_) {
    // Unread input would make it a reset. Over TCP that does no harm behind the FIN, so one read is enough.
    const bool is_unix = medium_ == Medium::unix_socket;
    if (is_unix) ::shutdown(closed.get(), SHUT_RD);
    ReadBuffer unread;
    while (!receive_from(closed.get(), medium_, unread).bytes.empty() && is_unix) {
    }
  }
}

}  // namespace rondo::detail
