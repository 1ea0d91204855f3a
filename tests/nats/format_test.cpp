// The subjects and bytes of docs/cluster.md, from the side of a program that does not use Rondo.
#include <random>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

// [65535 ms, no heartbeats, and then the arguments]
const std::string request_head = "\x93\xcd\xff\xff\x00"s;

TEST(NatsFormat, APlainClientCanCall) {
  const Server server;
  const Responder responder(server);
  const PlainClient client(server, "answers");
  client.send("rondo.call.add", request_head + "\x92\x28\x02", "answers");
  EXPECT_EQ(client.next().payload, "\x92\x00\x2a"s);
  client.send("rondo.call.complain", request_head + "\x91\xa2no", "answers");
  EXPECT_EQ(client.next().payload, "\x92\x01\xa2no");
  client.send("rondo.call.complain", request_head + "\x91\xa0", "answers");
  EXPECT_EQ(client.next().payload, "\x92\x00\xc0"s);
}

TEST(NatsFormat, APlainClientGetsHeartbeatsAndCanStopTheFunction) {
  const Server server;
  Responder responder(server);
  const PlainClient client(server, "answers");
  client.send("rondo.call.nap", "\x93\xce\x01\x00\x00\x00\x64\x91\xce\x01\x00\x00\x00"s, "answers");
  responder.await_line("napping");
  const PlainClient::Heard heartbeat = client.next();
  EXPECT_EQ(heartbeat.payload, "\x92\x06\xc0");
  client.send(heartbeat.reply_to, "");
  responder.await_line("stopped");
}

TEST(NatsFormat, APlainClientCanServe) {
  const Server server;
  const PlainClient client(server, "rondo.call.a%2Eb%20%C3%A9");
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    const nats::Function<int(int)> function{"a.b é"};
    const auto answer_with = [&](const std::string& reply) {
      const Promise<int> call = nats::RemotePool(connection).run(function, 5);
      const PlainClient::Heard request = client.next();
      EXPECT_TRUE(request.payload.starts_with("\x93") && request.payload.ends_with("\x91\x05"));
      client.send(request.reply_to, reply);
      return call;
    };
    const std::string six = "\x92\x00\x06"s;
    const int result = co_await answer_with(six);
    EXPECT_EQ(result, 6);
    const Log nonsense{"", "hello", "\x92\x63\x01", "\x92\x01\x01", "\x91\x00"s, "\x92\x00\xdd\xff\xff\xff\xff"s};
    for (const std::string& reply : nonsense) {
      const auto refused = co_await answer_with(reply).settled();
      EXPECT_TRUE(failed(refused, nats::errc::undecodable));
    }
  });
}

TEST(NatsFormat, BadRequestsAreAnsweredAndHarmNobody) {
  const Server server;
  const Responder responder(server);
  const PlainClient client(server, "answers");
  const Log requests{"",
                     "hello",
                     "\x93\xa1x\x01\x01",
                     request_head,
                     request_head + "\x01",
                     request_head + "\x92\x01\x02 and more",
                     request_head + "\xdd\xff\xff\xff\xff",
                     request_head + "\xdf\xff\xff\xff\xff",
                     request_head + "\xdb\xff\xff\xff\xff",
                     request_head + "\xc9\xff\xff\xff\xff",
                     request_head + std::string(500'000, '\x91') + "\x01"};
  for (const std::string& request : requests) {
    client.send("rondo.call.add", request, "answers");
    EXPECT_TRUE(client.next().payload.starts_with("\x92\x02")) << request.substr(0, 20);
  }
  client.send("rondo.call.add", request_head + "\x92\x01\x01");
  client.send("rondo.call.add", request_head + "\x92\x01\x02", "answers");
  EXPECT_EQ(client.next().payload, "\x92\x00\x03"s);
}

std::string fault_in(const std::string& payload) {
  const std::exception_ptr failure = failure_of([&] { nats::detail::unpack(payload); });
  return failure ? describe(failure) : "none";
}

TEST(NatsFormat, DecodingIsLimitedBeforeItAllocates) {
  EXPECT_TRUE(mentions(fault_in("\xdd\xff\xff\xff\xff"), "not one complete"));
  EXPECT_EQ(fault_in(std::string(64, '\x91') + "\x01"), "none");
  EXPECT_TRUE(mentions(fault_in(std::string(65, '\x91') + "\x01"), "more than 64 deep"));
  EXPECT_EQ(fault_in("\xdc\x00\x80"s + std::string(128, '\x90')), "none");
}

TEST(NatsFormat, DamagedValuesDecodeOrFailCleanly) {
  const std::string intact = nats::detail::encode(Order{"tea", {1.5, 2.5, 1e300}, 3});
  std::mt19937 random(9);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = intact;
    for (int change = 0; change < 2; ++change) damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto failure =
        failure_of([&] { nats::detail::decode<Order>(damaged, nats::detail::Part::whole, [] { return "it"s; }); });
    if (!failure) continue;
    ++refused;
    EXPECT_EQ(code_of(failure), nats::errc::undecodable);
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace rondo::testing
