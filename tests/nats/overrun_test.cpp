// Messages come faster than libnats's delivery thread passes them on, so libnats drops some.
#include <latch>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

// Holds up the one delivery thread that libnats has for the whole process, until it is destroyed.
class DeliveryBlocker {
 public:
  explicit DeliveryBlocker(const Server& server) {
    const natsMsgHandler block = [](natsConnection*, natsSubscription*, natsMsg* message, void* closure) {
      const auto gates = *static_cast<std::shared_ptr<Gates>*>(closure);
      natsMsg_Destroy(message);
      gates->entered.count_down();
      gates->released.wait();
    };
    natsOptions* options = nullptr;
    check(natsOptions_Create(&options));
    check(natsOptions_SetURL(options, server.url().c_str()));
    check(natsOptions_UseGlobalMessageDelivery(options, true));
    check(natsConnection_Connect(&connection_, options));
    natsOptions_Destroy(options);
    check(natsConnection_Subscribe(&subscription_, connection_, "blocker", block, &gates_));
    check(natsConnection_PublishString(connection_, "blocker", ""));
    gates_->entered.wait();
  }
  DeliveryBlocker(const DeliveryBlocker&) = delete;
  ~DeliveryBlocker() {
    gates_->released.count_down();
    natsSubscription_Destroy(subscription_);
    natsConnection_Destroy(connection_);
  }

 private:
  struct Gates {
    std::latch entered{1};
    std::latch released{1};
  };

  std::shared_ptr<Gates> gates_ = std::make_shared<Gates>();
  natsConnection* connection_ = nullptr;
  natsSubscription* subscription_ = nullptr;
};

using Blocks = nats::BroadcastChannel<std::string>;

// libnats holds 64 MiB by itself, which is 67 of these.
constexpr int flood_size = 70;
const std::string flood_block(1'000'000, 'x');

// Resolves once libnats has read all of the flood, and the delivery thread is free again.
// A client sends it, or only its last block if there is an `own_sender`.
Promise<void> flood(const Server& server, nats::Connection connection, const Blocks* own_sender = nullptr) {
  co_await connection.flush();
  const PlainClient client(server, "unused");
  const DeliveryBlocker blocker(server);
  const std::string payload = nats::detail::encode(flood_block);
  for (int sent = 0; sent < flood_size; ++sent) {
    if (own_sender != nullptr && sent != flood_size - 1) {
      own_sender->post(flood_block);
    } else {
      client.send("rondo.broadcast.flooded", payload);
    }
    co_await connection.flush();  // or the server would find this client slow
  }
}

TEST(NatsOverrun, IsReportedAndEndsOnlyTheChannelThatLostMessages) {
  const Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    std::vector<std::exception_ptr> reports;
    connection.on_error([&](const std::exception_ptr& failure) { reports.push_back(failure); });
    const Blocks flooded(connection, "flooded");
    const Blocks calm(connection, "calm");
    co_await flood(server, connection);

    const auto is_reported = [&] { return !reports.empty(); };
    co_await eventually(is_reported);
    EXPECT_EQ(code_of(reports.front()), errc::queue_full);
    EXPECT_TRUE(mentions(describe(reports.front()), "some were dropped"));

    const auto end = co_await flooded.receive().settled();
    EXPECT_TRUE(failed(end, errc::queue_full, "channel 'flooded'"));
    EXPECT_TRUE(flooded.is_closed());

    Blocks(connection, "calm").post("still here");
    const std::optional<std::string> heard = co_await calm.receive();
    EXPECT_EQ(heard, "still here");
    EXPECT_EQ(reports.size(), 1U);
  });
}

TEST(NatsOverrun, IsNoticedAmongAChannelsOwnEchoes) {
  const Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    connection.on_error([](const std::exception_ptr&) {});
    const Blocks flooded(connection, "flooded");
    co_await flood(server, connection, &flooded);
    const auto end = co_await flooded.receive().settled();
    EXPECT_TRUE(failed(end, errc::queue_full, "channel 'flooded'"));
  });
}

TEST(NatsOverrun, DoesNotComeBeforeMaxBufferedBytes) {
  const Server server;
  nats::Options options = server.options();
  options.max_buffered_bytes = 80'000'000;
  with_connection(options, [&](nats::Connection connection) -> Promise<void> {
    const Blocks flooded(connection, "flooded");
    co_await flood(server, connection);
    Blocks(connection, "flooded").post("last");
    int count = 0;
    while ((co_await flooded.receive()) == flood_block) ++count;
    EXPECT_EQ(count, flood_size);
  });
}

}  // namespace
}  // namespace rondo::testing
