// Passwords, tokens and credentials files.
#include <locale>
#include <rondo/net.hpp>

#include "cluster.hpp"
#include "credentials.hpp"

namespace rondo::testing {
namespace {

const std::error_code denied = std::make_error_code(std::errc::permission_denied);

TEST(NatsLogin, PassesCredentialsOnAndKeepsThemOutOfErrors) {
  const Server server(R"(authorization { user: ali, password: 'open "sesame" \now' })");
  nats::Options options = server.options();
  EXPECT_TRUE(failed(try_connecting(options), denied));
  options.name = "a \"name\"\r\n";
  options.user = "ali";
  options.password = "sesame";
  EXPECT_TRUE(failed(try_connecting(options), denied));
  options.password = R"(open "sesame" \now)";
  EXPECT_TRUE(try_connecting(options));
  options.credentials_file = "missing.creds";
  EXPECT_TRUE(failed(try_connecting(options), invalid, "'missing.creds' cannot be read"));

  const Server with_token("authorization { token: sesame }");
  EXPECT_TRUE(try_connecting({.servers = {with_token.url()}, .token = "sesame"}));
  EXPECT_TRUE(try_connecting({.servers = {"nats://sesame@" + with_token.address()}}));
}

TEST(NatsLogin, TakesAPasswordInAUrlAsText) {
  const Server server(R"(authorization { user: ali, password: 'se"sa\me,/@:' })");
  EXPECT_TRUE(try_connecting({.servers = {R"(nats://ali:se"sa\me,/@:@)" + server.address()}}));
}

TEST(NatsLogin, ReportsWhatTheServerForbids) {
  const Server server("authorization { users: [{ user: a, password: b, permissions: { publish: { deny: '>' } } }] }");
  nats::Options options = server.options();
  options.user = "a";
  options.password = "b";
  with_connection(options, [](nats::Connection connection) -> Promise<void> {
    std::error_code reported;
    connection.on_error([&](const std::exception_ptr& failure) { reported = code_of(failure); });
    nats::BroadcastChannel<int>(connection, "news").post(1);
    const auto has_report = [&] { return static_cast<bool>(reported); };
    co_await eventually(has_report);
    EXPECT_EQ(reported, denied);
  });
}

TEST(NatsLogin, BeingLockedOutForGoodIsAnUncaughtError) {
  Server server;
  std::vector<std::error_code> uncaught;
  const auto listen = [&]() -> Promise<void> {
    const nats::Options options = server.options();
    const nats::Connection connection = co_await nats::connect(options);
    nats::BroadcastChannel<int>(connection, "news").on_message([](int) {});
    server.start("authorization { token: new }");
  };
  run(listen, {.on_unhandled = [&](const std::exception_ptr& failure) { uncaught.push_back(code_of(failure)); }});
  EXPECT_EQ(uncaught, std::vector{denied});
}

class NatsCredentialsFile : public ::testing::Test {
 protected:
  [[nodiscard]] nats::Options with_file(const std::string& content) const {
    nats::Options options = server.options();
    options.credentials_file = folder / "user.creds";
    std::ofstream(options.credentials_file) << content;
    return options;
  }

  const ScratchFolder folder;
  const Key account{'A'};
  const Key user{'U'};
  const std::string jwt = jwt_section(user_jwt(account, user));
  const std::string seed = seed_section(user.seed);
  Server server{trusting(account)};
};

TEST_F(NatsCredentialsFile, AdmitsOnlyAKnownUserWithItsOwnSeed) {
  EXPECT_TRUE(try_connecting(with_file(jwt + seed)));
  EXPECT_TRUE(failed(try_connecting(server.options()), denied));
  EXPECT_TRUE(failed(try_connecting(with_file(jwt + seed_section(Key('U').seed))), denied));
  EXPECT_TRUE(failed(try_connecting(with_file(jwt_section(user_jwt(Key('A'), user)) + seed)), denied));
}

TEST_F(NatsCredentialsFile, MayHaveAnyLineEndsAndEitherOrder) {
  for (const std::string_view line_end : {"\r\n", " \n"}) {
    std::string content;
    for (const char& c : jwt + seed) content += c == '\n' ? line_end : std::string_view(&c, 1);
    EXPECT_TRUE(try_connecting(with_file(content)));
  }
  EXPECT_TRUE(try_connecting(with_file(seed + jwt)));
}

TEST_F(NatsCredentialsFile, IsReadAlikeInEveryLocale) {
  const nats::Options options = with_file(jwt + seed);
  using Classes = std::ctype<char>;
  static std::array<Classes::mask, Classes::table_size> table{};
  table['.'] = Classes::space;
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Classes(table.data())));
  const Result<void> result = try_connecting(options);
  std::locale::global(before);
  EXPECT_TRUE(result);
}

// Stands for a server: offers `nonce`, and notes the client's greeting if one comes.
Promise<void> challenge(net::Socket socket, std::string nonce, Log& greetings) {
  co_await socket.write(R"(INFO {"max_payload":1024,"headers":true,"nonce":")" + nonce + "\"}\r\n");
  for (std::string text; !(text = co_await socket.read()).empty();) {
    if (text.starts_with("CONNECT")) greetings.push_back(text);
    if (mentions(text, "PING")) co_await socket.write("PONG\r\n");
  }
}

TEST_F(NatsCredentialsFile, LogsInAlthoughASignatureStartsWithAZeroByte) {
  const std::string fixed_seed = Key::seed_of(std::string(32, 'x'));
  const std::array<std::string, 2> nonces{"525", "0"};
  ASSERT_EQ(Key::sign(fixed_seed, nonces[0])[0], 0);
  nats::Options options = with_file(jwt + seed_section(fixed_seed));
  Log greetings;
  std::size_t attempts = 0;
  block_on([&]() -> Promise<void> {
    const net::Server mock = net::listen("127.0.0.1", 0, [&](net::Socket socket) {
      return challenge(std::move(socket), nonces.at(attempts++), greetings);
    });
    mock.on_error([](const std::exception_ptr&) {});  // the client may reset a connection
    options.servers = {"nats://127.0.0.1:" + std::to_string(mock.port())};
    co_await nats::connect(options);
    co_await mock.close(0s);
  });
  ASSERT_EQ(greetings.size(), 1U);
  EXPECT_TRUE(mentions(greetings[0], R"("sig":")"));
}

TEST_F(NatsCredentialsFile, IsReadAgainForEachReconnection) {
  with_connection(with_file(jwt + seed), [this](nats::Connection connection) -> Promise<void> {
    const Promise<void> is_back = reconnected(connection);
    const Key successor('A');
    std::ignore = with_file(jwt_section(user_jwt(successor, user)) + seed);
    server.start(trusting(successor));
    co_await is_back;
    const nats::BroadcastChannel<int> news(connection, "news");
    nats::BroadcastChannel<int>(connection, "news").post(7);
    const std::optional<int> heard = co_await news.receive();
    EXPECT_EQ(heard, 7);
  });
}

TEST_F(NatsCredentialsFile, IsRefusedIfItIsNotOne) {
  for (const std::string& content :
       {""s, "sesame"s, jwt, seed, user.seed, jwt + seed_section(user.seed.substr(0, 40))}) {
    const Result<void> result = try_connecting(with_file(content));
    ASSERT_TRUE(failed(result, invalid, "user.creds' does not hold a user's JWT and seed")) << content;
    EXPECT_FALSE(mentions(describe(result.error()), user.seed.substr(0, 40)));
  }
}

}  // namespace
}  // namespace rondo::testing
