#include "thread_status.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace rondo::detail {
namespace {

std::string read_thread_file(pid_t thread, const char* name) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + '/' + name;
  std::string text(4096, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  text.resize(std::max<ssize_t>(read(file, text.data(), text.size()), 0));
  close(file);
  return text;
}

std::string_view text_after(std::string_view text, std::string_view label) noexcept {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? "" : text.substr(at + label.size());
}

// Those in which a thread commonly waits.
constexpr auto system_call_names = std::to_array<std::pair<long, const char*>>({
    {SYS_accept, "accept"},
    {SYS_accept4, "accept4"},
    {SYS_clock_nanosleep, "clock_nanosleep"},
    {SYS_connect, "connect"},
    {SYS_epoll_pwait, "epoll_pwait"},
    {SYS_fcntl, "fcntl"},
    {SYS_fdatasync, "fdatasync"},
    {SYS_flock, "flock"},
    {SYS_fsync, "fsync"},
    {SYS_futex, "futex"},
    {SYS_nanosleep, "nanosleep"},
    {SYS_openat, "openat"},
    {SYS_ppoll, "ppoll"},
    {SYS_pread64, "pread"},
    {SYS_pselect6, "select"},
    {SYS_pwrite64, "pwrite"},
    {SYS_read, "read"},
    {SYS_readv, "readv"},
    {SYS_recvfrom, "recv"},
    {SYS_recvmsg, "recvmsg"},
    {SYS_sendmsg, "sendmsg"},
    {SYS_sendto, "send"},
    {SYS_wait4, "wait4"},
    {SYS_waitid, "waitid"},
    {SYS_write, "write"},
    {SYS_writev, "writev"},
#ifdef SYS_poll
    {SYS_epoll_wait, "epoll_wait"},
    {SYS_poll, "poll"},
#endif
});

}  // namespace

ThreadStatus ThreadStatus::of(pid_t thread) {
  const std::string text = read_thread_file(thread, "status");
  const std::string_view state = text_after(text, "\nState:\t");
  const std::string_view mask = text_after(text, "\nSigBlk:\t");
  ThreadStatus status{.waits_in_kernel = state.starts_with('S') || state.starts_with('D')};
  std::from_chars(mask.data(), mask.data() + mask.size(), status.blocked_signals, 16);
  return status;
}

std::string system_call_of(pid_t thread) {
  const std::string text = read_thread_file(thread, "syscall");
  long number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (number < 0) return {};
  for (const auto& [known, name] : system_call_names) {
    if (known == number) return name;
  }
  return "system call " + std::to_string(number);
}

}  // namespace rondo::detail
