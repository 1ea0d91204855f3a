// Rare answers of the kernel, which the linker's --wrap brings about.
#include <sys/socket.h>

#include "support/network.hpp"

namespace {
thread_local int accepts_to_fail = 0;
thread_local bool connects_to_itself = false;
thread_local bool send_buffer_is_full = false;
}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's names
extern "C" {
int __real_accept4(int fd, sockaddr* address, socklen_t* size, int flags);
int __real_connect(int fd, const sockaddr* address, socklen_t size);
ssize_t __real_sendto(int fd, const void* bytes, size_t count, int flags, const sockaddr* to, socklen_t size);

ssize_t __wrap_sendto(int fd, const void* bytes, size_t count, int flags, const sockaddr* to, socklen_t size) {
  if (!send_buffer_is_full) return __real_sendto(fd, bytes, count, flags, to, size);
  errno = EAGAIN;
  return -1;
}

int __wrap_accept4(int fd, sockaddr* address, socklen_t* size, int flags) {
  if (accepts_to_fail == 0) return __real_accept4(fd, address, size, flags);
  errno = --accepts_to_fail % 2 == 0 ? EPROTO : EHOSTUNREACH;
  return -1;
}

int __wrap_connect(int fd, const sockaddr* address, socklen_t size) {
  if (connects_to_itself && bind(fd, address, size) != 0) return -1;
  return __real_connect(fd, address, size);
}
}
// NOLINTEND(readability-identifier-naming)

namespace rondo::testing {
namespace {

TEST(SystemCalls, OneClientsNetworkErrorDoesNotPauseTheListener) {
  const auto main = []() -> Promise<void> {
    const net::Server server = net::listen(loopback, 0, echo);
    server.on_error([](const std::exception_ptr& failure) { ADD_FAILURE() << describe(failure); });
    accepts_to_fail = 4;
    const time_point began = now();
    EXPECT_EQ(co_await ask(server.port(), "hello"), "hello");
    EXPECT_EQ(accepts_to_fail, 0);
    EXPECT_EQ(now(), began);
    co_await server.close();
  };
  block_on(main, virtual_time());
}

TEST(SystemCalls, DatagramsWaitForRoomInOrderAndWithinABound) {
  block_on([]() -> Promise<void> {
    const net::UdpSocket socket = net::bind_udp(loopback, 0);
    std::stop_source stop;
    send_buffer_is_full = true;
    socket.send("first", socket.address());
    send_buffer_is_full = false;
    for (int count = 0; count < 300; ++count) {
      socket.send(std::string(60'000, 'x'), socket.address(), stop.get_token()).mark_handled();
    }
    const Promise<void> refused = socket.send("refused", socket.address());
    stop.request_stop();
    socket.send("last", socket.address());
    EXPECT_EQ(code_of(co_await refused.settled()), errc::queue_full);
    EXPECT_EQ((co_await socket.receive()).bytes, "first");
    EXPECT_EQ((co_await socket.receive()).bytes, "last");
  });
}

TEST(SystemCalls, SocketThatReachesItselfIsRefused) {
  block_on([]() -> Promise<void> {
    const std::uint16_t free_port = net::bind(own_loopback, 0).front().port();
    connects_to_itself = true;
    const auto outcome = co_await net::connect(own_loopback, free_port).settled();
    connects_to_itself = false;
    EXPECT_EQ(code_of(outcome), std::errc::connection_refused);
  });
}

}  // namespace
}  // namespace rondo::testing
