// Where TLS is demanded nothing goes in clear text, and no handshake lasts for ever.
#include "cluster.hpp"
#include "proxy.hpp"

namespace rondo::testing {
namespace {

class NatsTls : public ::testing::Test {
 protected:
  // NOLINTBEGIN(concurrency-mt-unsafe): no connection is open
  NatsTls() {
    Process openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                     "-subj", "/CN=rondo.test", "-addext", "subjectAltName=DNS:rondo.test,IP:" + own_loopback,
                     "-keyout", key, "-out", certificate});
    EXPECT_EQ(openssl.wait(), 0) << openssl.output();
  }
  ~NatsTls() override { unsetenv("SSL_CERT_FILE"); }

  void trust_as_the_system() const { setenv("SSL_CERT_FILE", certificate.c_str(), 1); }
  // NOLINTEND(concurrency-mt-unsafe)

  [[nodiscard]] std::string secure(const std::string& more = "") const {
    return "tls { cert_file: '" + certificate + "', key_file: '" + key + "', timeout: 60" + more + " }\n";
  }

  const ScratchFolder folder;
  const std::string key = folder / "key.pem";
  const std::string certificate = folder / "certificate.pem";
};

TEST_F(NatsTls, VerifiesBothWays) {
  const Server server(secure(", verify: true, ca_file: '" + certificate + "'"));
  const auto with = [](const Server& target, nats::TlsOptions tls) {
    nats::Options options = target.options();
    options.tls = std::move(tls);
    return try_connecting(options);
  };
  EXPECT_TRUE(with(server, {certificate, certificate, key, "rondo.test"}));
  EXPECT_TRUE(with(server, {certificate, certificate, key, ""}));
  EXPECT_TRUE(failed(with(server, {certificate, certificate, key, "other.test"}), nats::errc::disconnected, "SSL"));
  EXPECT_TRUE(failed(with(server, {"", certificate, key, "rondo.test"}), nats::errc::disconnected, "SSL"));
  EXPECT_FALSE(with(server, {certificate, "", "", "rondo.test"}));
  EXPECT_FALSE(with(Server(), {}));
}

TEST_F(NatsTls, ATlsUrlSendsNothingToAPlainServer) {
  const Server server;
  Proxy proxy(server);
  const std::string rest = "://ali:sesame@" + proxy.address();
  for (const Log& urls :
       {Log{"tls" + rest}, Log{"TLS" + rest}, Log{" \tTls" + rest}, Log{"nats" + rest, "tls" + rest}}) {
    EXPECT_TRUE(failed(try_connecting({.servers = urls}), nats::errc::disconnected, "TLS is demanded")) << urls[0];
  }
  EXPECT_TRUE(failed(try_connecting({.servers = {"wss" + rest}}), invalid, "scheme"));
  EXPECT_TRUE(failed(try_connecting({.servers = {"nats" + rest + ",tls" + rest}}), invalid, "more than one URL"));
  EXPECT_EQ(proxy.overheard(), "");
}

TEST_F(NatsTls, NoReconnectionIsInClearText) {
  trust_as_the_system();
  for (const std::string scheme : {"tls", "nats"}) {
    Server server(secure());
    Proxy proxy(server);
    nats::Options options = proxy.options();
    options.servers = {scheme + "://ali:sesame@" + proxy.address()};
    with_connection(options, [&](nats::Connection connection) -> Promise<void> {
      const Promise<void> refused = reported(connection, "TLS is demanded");
      const Promise<void> is_back = reconnected(connection);
      server.start();
      co_await refused;
      server.start(secure());
      co_await is_back;
    });
    EXPECT_FALSE(mentions(proxy.overheard(), "sesame"));
  }
}

TEST_F(NatsTls, AnAnnouncedServerMustUseItToo) {
  trust_as_the_system();
  const std::string member = "cluster { name: pair, listen: '127.0.0.1:-1', routes: [";
  Server named(secure() + member + "] }");
  const std::string route = named.process->await_line("Listening for route connections on ");
  Server announced(member + "'nats://" + route + "'] }");
  const PlainClient witness(announced, "unused");
  block_on([&] { return eventually([&] { return witness.knows_other_servers(); }); });
  const PlainClient listener(named, "unused");
  block_on([&] { return eventually([&] { return listener.knows_other_servers(); }); });

  nats::Options options = named.options();
  options.servers = {"tls://" + named.address()};
  options.use_announced_servers = true;
  with_connection(options, [&](nats::Connection connection) -> Promise<void> {
    const Promise<void> refused = reported(connection, "TLS is demanded");
    const Promise<void> has_moved = reconnected(connection);
    named.process->kill();
    co_await refused;
    announced.start(secure());
    co_await has_moved;
  });
}

TEST_F(NatsTls, ASilentHandshakeFailsConnect) {
  const Server server(secure());
  const Proxy proxy(server, {.stalls_after_info = true});
  EXPECT_TRUE(failed(try_connecting(proxy.options(500ms)), nats::errc::disconnected, "Timeout"));
}

TEST_F(NatsTls, SilenceAfterTheHandshakeFailsConnect) {
  trust_as_the_system();
  const Server server(secure());
  const Proxy proxy(server, {.answer_to_tls_login = ""});
  EXPECT_TRUE(failed(try_connecting(proxy.options(500ms)), nats::errc::disconnected, "Timeout"));
}

TEST_F(NatsTls, ADamagedRecordAfterTheHandshakeFailsConnect) {
  trust_as_the_system();
  const Server server(secure());
  const Proxy proxy(server, {.answer_to_tls_login = "this is no record"});
  EXPECT_TRUE(failed(try_connecting(proxy.options()), nats::errc::disconnected));
}

TEST_F(NatsTls, ASilentHandshakeHoldsUpNeitherReconnectingNorTheEndOfTheLoop) {
  trust_as_the_system();
  const Server server(secure());
  Proxy proxy(server);
  with_connection(proxy.options(1s), [&](nats::Connection) {
    proxy.set({.stalls_after_info = true});
    proxy.close_connections();
    return eventually([&] { return proxy.accepted() >= 3; });
  });
}

TEST_F(NatsTls, ALinkThatIsCutInTheMiddleOfAWriteIsGivenUp) {
  trust_as_the_system();
  const Server server(secure() + "max_payload: 8000000");
  Proxy proxy(server);
  with_connection(proxy.options(1s), [&](nats::Connection connection) -> Promise<void> {
    const nats::BroadcastChannel<std::string> channel(connection, "bulk");
    const nats::BroadcastChannel<std::string> witness(connection, "bulk");
    const std::string block(7'000'000, 'x');
    channel.post(block);
    const std::optional<std::string> heard = co_await witness.receive();
    EXPECT_TRUE(heard == block);
    proxy.set({.is_cut = true});
    channel.post(block);
    const auto flushed = co_await connection.flush().settled();
    EXPECT_TRUE(failed(flushed, nats::errc::disconnected, "silent for 1000 ms"));
    proxy.close_connections();
    proxy.set({});
  });
}

}  // namespace
}  // namespace rondo::testing
