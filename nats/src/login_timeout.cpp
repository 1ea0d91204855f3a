#include "login_timeout.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

namespace rondo::nats::detail {
namespace {

constexpr int searches_in_limit = 16;

struct SilentLogin {
  unsigned short port;
  std::chrono::milliseconds shortest_silence;
  std::chrono::steady_clock::duration longest_silence;
};

template <class T>
T option_of(int socket, int level, int name) noexcept {
  T value{};
  socklen_t size = sizeof(value);
  getsockopt(socket, level, name, &value, &size);
  return value;
}

bool matches(int socket, const SilentLogin& login) noexcept {
  sockaddr_in6 peer{};  // IPv4 has its port in the same place
  socklen_t size = sizeof(peer);
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0 || ntohs(peer.sin6_port) != login.port) {
    return false;
  }
  const auto closing = option_of<linger>(socket, SOL_SOCKET, SO_LINGER);
  const bool is_set_up_by_libnats = closing.l_onoff != 0 && closing.l_linger == 0 &&
                                    option_of<int>(socket, SOL_SOCKET, SO_REUSEADDR) != 0 &&
                                    (fcntl(socket, F_GETFL) & O_NONBLOCK) != 0;
  const std::chrono::milliseconds silence(option_of<tcp_info>(socket, IPPROTO_TCP, TCP_INFO).tcpi_last_data_recv);
  return is_set_up_by_libnats && silence >= login.shortest_silence && silence <= login.longest_silence;
}

void shut_down_if_it_matches(int descriptor, const SilentLogin& login) noexcept {
  // All of Rondo's own descriptors have FD_CLOEXEC.
  if (fcntl(descriptor, F_GETFD) != 0 || !matches(descriptor, login)) return;
  // Another thread may reuse the number at any time, and a copy stays the same socket.
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (matches(copy, login)) shutdown(copy, SHUT_RDWR);
  close(copy);
}

void shut_down(const SilentLogin& login) noexcept {
  DIR* const folder = opendir("/proc/self/fd");
  if (folder == nullptr) return;
  while (const dirent* entry = readdir(folder)) {  // NOLINT(concurrency-mt-unsafe): the stream is this thread's
    int descriptor = -1;
    std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), descriptor);
    shut_down_if_it_matches(descriptor, login);
  }
  closedir(folder);
}

}  // namespace

LoginTimeout::LoginTimeout(unsigned short port, std::chrono::milliseconds limit)
    : thread_(start_thread("nats login", [this, port, limit] { watch(port, limit); })) {}

bool LoginTimeout::stop() noexcept {
  if (thread_.joinable()) {
    stopped_.release();
    thread_.join();
  }
  return is_overdue_;
}

void LoginTimeout::watch(unsigned short port, std::chrono::milliseconds limit) noexcept {
  const auto step = limit / searches_in_limit;  // also allows for the kernel's coarse clock
  for (auto wait = limit; !stopped_.try_acquire_for(wait); wait = step) {
    is_overdue_ = true;
    shut_down({port, limit - step, std::chrono::steady_clock::now() - start_ + step});
  }
}

}  // namespace rondo::nats::detail
