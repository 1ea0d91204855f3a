// The server limits what an account or a user may send.
#include "cluster.hpp"

namespace rondo::testing {
namespace {

nats::Options as_user(const Server& server, const std::string& user) {
  nats::Options options = server.options();
  options.user = options.password = user;
  return options;
}

TEST(NatsServerLimits, AnAccountsMaxPayloadCountsFromTheStartAndAfterReconnecting) {
  const auto limited_to = [](const std::string& bytes) {
    return "accounts { small { users: [{ user: a, password: a }], limits { max_payload: " + bytes + " } } }";
  };
  Server server(limited_to("1024"));
  with_connection(as_user(server, "a"), [&](nats::Connection connection) -> Promise<void> {
    EXPECT_EQ(connection.max_payload(), 1024U);
    const nats::BroadcastChannel<std::string> channel(connection, "news");
    EXPECT_EQ(code_of(failure_of([&] { channel.post(std::string(2000, 'x')); })), nats::errc::too_large);
    const Promise<void> is_back = reconnected(connection);
    server.start(limited_to("512"));
    co_await is_back;
    EXPECT_EQ(connection.max_payload(), 512U);
  });
}

TEST(NatsServerLimits, AnUnknownErrorIsReportedAndFollowedByAReconnection) {
  Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    const nats::BroadcastChannel<std::string> sender(connection, "news");
    const nats::BroadcastChannel<std::string> receiver(connection, "news");
    const Promise<void> is_reported = reported(connection, "Maximum Payload Violation");
    const Promise<void> is_back = reconnected(connection);
    server.reload("max_payload: 1024");
    sender.post(std::string(2000, 'x'));
    const auto flushed = co_await connection.flush().settled();
    EXPECT_TRUE(failed(flushed, nats::errc::disconnected, "Maximum Payload Violation"));
    co_await all(is_reported, is_back);
    EXPECT_EQ(connection.max_payload(), 1024U);
    EXPECT_TRUE(failed(co_await receiver.receive().settled(), nats::errc::disconnected));
    sender.post("small");
    EXPECT_EQ(co_await receiver.receive(), "small");
  });
}

// Calls a function that takes `length`, from a responder whose user has that permission.
Result<int> call_with_allow_responses(const std::string& permission, std::chrono::milliseconds length, Log& reports) {
  const Server server(
      "authorization { users: [{ user: caller, password: caller }, { user: responder, password: "
      "responder, permissions: { allow_responses: " +
      permission + " } }] }");
  nats::Options options = as_user(server, "caller");
  options.silence_limit = 1500ms;
  return block_on([&]() -> Promise<Result<int>> {
    const nats::Connection serving = co_await nats::connect(as_user(server, "responder"));
    serving.on_error([&](const std::exception_ptr& failure) { reports.push_back(describe(failure)); });
    nats::serve(serving, Pool(PoolOptions{.workers = 1}), nap, [](int milliseconds) {
      return sleep_for(std::chrono::milliseconds(milliseconds)).then([] { return 7; });
    });
    co_await serving.flush();
    const nats::RemotePool remote(co_await nats::connect(options));
    const Result<int> result = co_await remote.run(nap, static_cast<int>(length.count())).settled();
    co_await serving.close(0s);
    co_return result;
  });
}

TEST(NatsServerLimits, OneAllowedResponseIsKeptForTheResult) {
  Log reports;
  EXPECT_TRUE(call_with_allow_responses("true", 200ms, reports));
  EXPECT_EQ(reports, Log());
}

TEST(NatsServerLimits, ALongCallNeedsMoreResponsesAndItsErrorSaysSo) {
  Log reports;
  EXPECT_TRUE(call_with_allow_responses("{ max: 100 }", 1800ms, reports));
  EXPECT_EQ(reports, Log());
  EXPECT_TRUE(
      failed(call_with_allow_responses("true", 1800ms, reports), nats::errc::responder_lost, "allow_responses"));
  ASSERT_FALSE(reports.empty());
  EXPECT_TRUE(mentions(reports[0], "Permissions Violation for Publish")) << reports[0];
}

}  // namespace
}  // namespace rondo::testing
