#include <algorithm>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

Promise<void> expect_echo(net::Server server, Promise<net::Socket> connecting) {
  net::Socket socket = co_await std::move(connecting);
  const std::string received = co_await round_trip(std::move(socket), "hello");
  EXPECT_EQ(received, "hello");
  co_await server.close();
}

TEST(Address, Ipv6WithAndWithoutBrackets) {
  block_on([]() -> Promise<void> {
    net::Server server;
    const auto failure = failure_of([&] { server = net::listen("::1", 0, echo); });
    if (code_of(failure) == std::errc::address_not_available ||
        code_of(failure) == std::errc::address_family_not_supported) {
      [] { GTEST_SKIP() << "this machine has no IPv6 loopback"; }();
      co_return;
    }
    EXPECT_EQ(to_string(server.address()), "[::1]:" + std::to_string(server.port()));
    co_await expect_echo(server, net::connect("[::1]", server.port()));
  });
}

TEST(Address, NamesServeForListeningAndConnecting) {
  block_on([]() -> Promise<void> {
    const std::vector<std::string> hosts = co_await net::resolve("localhost");
    EXPECT_EQ(phase(), Phase::poll);
    EXPECT_EQ(std::ranges::count(hosts, loopback), 1);
    const net::Server server = net::listen("localhost", 0, echo);
    EXPECT_EQ(server.address().host, loopback);
    co_await expect_echo(server, net::connect("localhost", server.port()));
  });
}

TEST(Address, ImpossibleHostsAreRefusedWithoutAQuery) {
  block_on([]() -> Promise<void> {
    using namespace std::string_literals;
    const Log hosts{"", "localhost\0x"s, "127.0.0.1\0x"s, "localhost:80", "local host", std::string(300, 'a')};
    for (const std::string& host : hosts) {
      const auto outcome = co_await net::connect(host, 1).settled();
      EXPECT_EQ(code_of(outcome), std::errc::invalid_argument);
      EXPECT_EQ(phase(), Phase::pending);
      EXPECT_EQ(code_of(failure_of([&] { net::listen(host, 0, echo); })), std::errc::invalid_argument);
    }
  });
}

TEST(Address, RefusalNamesTheOperationAndTheAddress) {
  block_on([]() -> Promise<void> {
    const net::Server server = net::listen(own_loopback, 0, echo);
    co_await server.close();
    const auto outcome = co_await net::connect(own_loopback, server.port()).settled();
    EXPECT_EQ(code_of(outcome), std::errc::connection_refused);
    EXPECT_PRED2(mentions, describe(outcome.error()), "connect to " + to_string(server.address()));
  });
}

TEST(Address, LookupAndConnectCanBeCancelled) {
  block_on([]() -> Promise<void> {
    const net::Binding binding = std::move(net::bind(loopback, 0).front());
    std::stop_source stop;
    const auto looking = net::resolve("localhost", stop.get_token());
    const auto connecting = net::connect(loopback, binding.port(), stop.get_token());
    connecting.mark_handled();
    co_await resolved();  // the connect has begun
    stop.request_stop();
    const auto looked = co_await looking.settled();
    const auto during = co_await connecting.settled();
    const auto before = co_await net::connect(loopback, binding.port(), stop.get_token()).settled();
    EXPECT_EQ(code_of(looked), errc::cancelled);
    EXPECT_EQ(code_of(during), errc::cancelled);
    EXPECT_EQ(code_of(before), errc::cancelled);
  });
}

TEST(Address, UnixSocketOwnsItsFileOnlyWhileItListens) {
  const SocketFolder folder;
  const std::filesystem::path path = folder / "écho 1.sock";
  block_on([&]() -> Promise<void> {
    const net::Server server = net::listen_unix(path, echo);
    EXPECT_EQ(code_of(failure_of([&] { net::listen_unix(path, echo); })), std::errc::address_in_use);
    co_await expect_echo(server, net::connect_unix(path));
    EXPECT_FALSE(exists(path));

    const auto missing = co_await net::connect_unix(path).settled();
    EXPECT_EQ(phase(), Phase::pending);
    EXPECT_EQ(code_of(missing), std::errc::no_such_file_or_directory);
    EXPECT_PRED2(mentions, describe(missing.error()), path.string());

    const auto too_long = failure_of([&] { net::listen_unix(folder / std::string(120, 'x'), echo); });
    EXPECT_EQ(code_of(too_long), std::errc::filename_too_long);

    const std::string abstract = '\0' + path.string();
    const net::Server fileless = net::listen_unix(abstract, echo);
    co_await expect_echo(fileless, net::connect_unix(abstract));
  });
}

}  // namespace
}  // namespace rondo::testing
