// Socket options, and listening sockets that come from elsewhere.
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <rondo/detail/socket_core.hpp>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

int option_of(const net::Socket& socket, int level, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(detail::SocketCore::of(socket, "test").descriptor("test"), level, option, &value, &size);
  return value;
}

TEST(Options, ReachTheKernel) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.set_keep_alive(45s, 5s, 3);
    EXPECT_EQ(option_of(pair.client, SOL_SOCKET, SO_KEEPALIVE), 1);
    EXPECT_EQ(option_of(pair.client, IPPROTO_TCP, TCP_KEEPIDLE), 45);
    EXPECT_EQ(option_of(pair.client, IPPROTO_TCP, TCP_KEEPINTVL), 5);
    EXPECT_EQ(option_of(pair.client, IPPROTO_TCP, TCP_KEEPCNT), 3);
    pair.client.set_keep_alive(0s);
    EXPECT_EQ(option_of(pair.client, SOL_SOCKET, SO_KEEPALIVE), 0);
    EXPECT_PRED2(mentions, describe(failure_of([&] { pair.client.set_keep_alive(24h); })), "from 1 to 32767 s");

    pair.client.set_send_buffer_size(20'000);
    pair.client.set_receive_buffer_size(30'000);
    EXPECT_EQ(pair.client.send_buffer_size(), 40'000U);
    EXPECT_EQ(pair.client.receive_buffer_size(), 60'000U);
    pair.client.close();
    EXPECT_EQ(code_of(failure_of([&] { pair.client.set_send_buffer_size(1); })), errc::closed);
  });
}

TEST(Options, InheritedSocketIsServedAndOthersAreRefused) {
  block_on([]() -> Promise<void> {
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_PRED2(mentions, describe(failure_of([&] { net::inherit(fd); })), "not a stream socket that is listening");
    EXPECT_EQ(code_of(failure_of([] { net::inherit(-1); })), std::errc::bad_file_descriptor);
    EXPECT_EQ(listen(fd, 1), 0);

    const net::Server server = net::listen(net::inherit(fd), echo);
    EXPECT_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    EXPECT_EQ(co_await ask(server.port(), "hello"), "hello");
    co_await server.close();
  });
}

TEST(Options, UnixConnectWaitsForRoomInTheBacklog) {
  const SocketFolder folder;
  const auto main = [&]() -> Promise<void> {
    sockaddr_un address{AF_UNIX, {}};
    (folder / "socket").native().copy(address.sun_path, sizeof address.sun_path);
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    EXPECT_EQ(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(listen(fd, 1), 0);
    std::vector<Promise<net::Socket>> attempts;
    while (attempts.size() < 10) attempts.push_back(net::connect_unix(folder / "socket"));
    const auto connect = [&](const std::stop_token& stop) { return net::connect_unix(folder / "socket", stop); };
    EXPECT_EQ(code_of(co_await with_timeout(1s, connect).settled()), errc::timed_out);

    const net::Server server = net::listen(net::inherit(fd), echo);
    for (const auto& attempt : attempts) EXPECT_EQ(co_await round_trip(co_await attempt, "hello"), "hello");
    co_await server.close();
    EXPECT_TRUE(exists(folder / "socket"));
  };
  block_on(main, virtual_time());
}

TEST(Options, ServerRemovesOnlyTheSocketFileThatItMade) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    const net::Server old = net::listen_unix(folder / "socket", echo);
    remove(folder / "socket");
    const net::Server replacement = net::listen_unix(folder / "socket", echo);
    co_await old.close();
    EXPECT_TRUE(exists(folder / "socket"));
    co_await replacement.close();
    EXPECT_FALSE(exists(folder / "socket"));
  });
}

TEST(Options, Ipv6ZonesAreKept) {
  block_on([]() -> Promise<void> {
    EXPECT_EQ(co_await net::resolve("fe80::1%lo"), Log{"fe80::1%lo"});
    EXPECT_EQ(co_await net::resolve("[fe80::1%1]"), Log{"fe80::1%lo"});
    EXPECT_PRED2(mentions, describe((co_await net::resolve("fe80::1%absent").settled()).error()), "known interface");
  });
}

}  // namespace
}  // namespace rondo::testing
