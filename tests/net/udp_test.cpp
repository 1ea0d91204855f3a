#include "support/network.hpp"
#include "support/process_use.hpp"

namespace rondo::testing {
namespace {

TEST(Udp, DatagramsKeepTheirBoundsAndNameTheirSender) {
  for (const std::string host : {"127.0.0.1", "::1"}) {
    block_on([&]() -> Promise<void> {
      const net::UdpSocket server = net::bind_udp(host, 0);
      const net::UdpSocket client = net::bind_udp(host, 0);
      const Promise<net::Datagram> waiting = server.receive();
      const std::vector<std::string> sent{"first", "", patterned(65'507)};
      for (const std::string& bytes : sent) co_await client.send(bytes, server.address());
      const Promise<net::Datagram> second = server.receive();
      EXPECT_EQ((co_await waiting).bytes, sent[0]);
      EXPECT_EQ((co_await second).bytes, sent[1]);
      const auto [bytes, from] = co_await server.receive();
      EXPECT_TRUE(bytes == sent[2]);
      EXPECT_EQ(from, (net::Address{host, client.port()}));
    });
  }
}

TEST(Udp, FailedSendNamesItsCauseAndSpoilsNothing) {
  block_on([]() -> Promise<void> {
    const net::UdpSocket socket = net::bind_udp(loopback, 0);
    EXPECT_EQ(code_of(failure_of([&] { net::bind_udp(loopback, socket.port()); })), std::errc::address_in_use);
    EXPECT_EQ(code_of(co_await socket.send(patterned(65'508), socket.address()).settled()), std::errc::message_size);
    const auto named = co_await socket.send("", {"localhost", socket.port()}).settled();
    EXPECT_PRED2(mentions, describe(named.error()), "net::resolve");
    const net::Address gone = net::bind_udp(own_loopback, 0).address();
    co_await socket.send("to nobody", gone);
    co_await socket.send("to itself", socket.address());
    EXPECT_EQ((co_await socket.receive()).bytes, "to itself");
  });
}

TEST(Udp, CancelledReceiveLosesNothingAndCloseRejects) {
  block_on([]() -> Promise<void> {
    const net::UdpSocket socket = net::bind_udp(loopback, 0);
    std::stop_source stop;
    const Promise<net::Datagram> cancelled = socket.receive(stop.get_token());
    socket.send("kept", socket.address());
    stop.request_stop();
    EXPECT_EQ(code_of(co_await cancelled.settled()), errc::cancelled);
    EXPECT_EQ((co_await socket.receive()).bytes, "kept");
    const Promise<net::Datagram> waiting = socket.receive();
    socket.close();
    EXPECT_EQ(code_of(co_await waiting.settled()), errc::closed);
    EXPECT_EQ(code_of(co_await socket.send("late", socket.address()).settled()), errc::closed);
  });
}

TEST(Udp, ClosesWithItsLastHandleOnceItsReceiveIsOver) {
  block_on([]() -> Promise<void> {
    const net::UdpSocket sender = net::bind_udp(loopback, 0);
    const std::size_t before = descriptors_in_use();
    net::UdpSocket dropped = net::bind_udp(loopback, 0);
    const Promise<net::Datagram> waiting = dropped.receive();
    sender.send("hello", std::exchange(dropped, {}).address());
    EXPECT_EQ((co_await waiting).bytes, "hello");
    co_await yield();
    EXPECT_EQ(descriptors_in_use(), before);
    sender.unref();
    sender.receive();
  });
}

TEST(Udp, ExchangeThatNeverWaitsLetsTimersRun) {
  block_on([]() -> Promise<void> {
    const net::UdpSocket socket = net::bind_udp(loopback, 0);
    bool has_fired = false;
    set_timeout([&] { has_fired = true; }, 1ms);
    while (!has_fired) {
      socket.send("again", socket.address());
      co_await socket.receive();
    }
  });
}

}  // namespace
}  // namespace rondo::testing
