#include "secure.hpp"

namespace rondo::testing {
namespace {

using tls::errc::certificate_rejected;

TEST(TlsHandshake, ChecksChainDatesNamesAndAddresses) {
  block_on([]() -> Promise<void> {
    const net::Server good = secure_echo(identity_of("server"));
    EXPECT_EQ((co_await visit(good.port(), trusting(), "localhost")).server_name, "localhost");
    const tls::Info info = co_await visit(good.port());
    EXPECT_EQ(std::tie(info.version, info.server_name, info.peer_subject), std::tuple("TLSv1.3", "", "CN=server"));

    const auto refusal = [](std::string identity, tls::ClientOptions options) -> Promise<std::exception_ptr> {
      co_return (co_await visit(secure_echo(identity_of(identity)).port(), options).settled()).error();
    };
    const auto named = [](const char* name) {
      return tls::ClientOptions{.ca_file = pem_file("root"), .server_name = name};
    };
    expect_failure(co_await refusal("server", {}), certificate_rejected, "unable to get local issuer");
    expect_failure(co_await refusal("server", trusting("other-root")), certificate_rejected,
                   "unable to get local issuer");
    expect_failure(co_await refusal("expired", trusting()), certificate_rejected, "has expired");
    expect_failure(co_await refusal("elsewhere", trusting()), certificate_rejected, "IP address mismatch");
    expect_failure(co_await refusal("elsewhere", named("a.b.example.test")), certificate_rejected, "hostname mismatch");
    expect_failure(co_await refusal("elsewhere", named(".example.test")), std::errc::invalid_argument, "name");
    expect_failure(co_await refusal("elsewhere", named(".")), std::errc::invalid_argument, "name");
    expect_failure(co_await refusal("alice", named("alice")), certificate_rejected, "purpose");
    EXPECT_FALSE(co_await refusal("elsewhere", named("a.example.test.")));
    EXPECT_FALSE(co_await refusal("server", named("[::1]")));
  });
}

TEST(TlsHandshake, TrustsTheSystemsAuthoritiesByDefault) {
  setenv("SSL_CERT_FILE", pem_file("root").c_str(), 1);
  block_on([] { return visit(secure_echo(identity_of("server")).port(), {}); });
  unsetenv("SSL_CERT_FILE");
}

TEST(TlsHandshake, NameChoosesTheCertificateAndTheServerTheProtocol) {
  block_on([]() -> Promise<void> {
    const auto server =
        secure_echo(identity_of("server"), {.alpn = {"h2", "echo"}, .other_identities = {identity_of("elsewhere")}});
    tls::ClientOptions options{.ca_file = pem_file("root"), .server_name = "www.example.test", .alpn = {"echo", "h2"}};
    const tls::Info info = co_await visit(server.port(), options);
    EXPECT_EQ(std::tie(info.peer_subject, info.alpn), std::tuple("CN=elsewhere", "h2"));
    const tls::Info plain = co_await visit(server.port());
    EXPECT_EQ(std::tie(plain.peer_subject, plain.alpn), std::tuple("CN=server", ""));
    options.alpn = {"other"};
    expect_failure((co_await visit(server.port(), options).settled()).error(), tls::errc::refused_by_peer,
                   "application protocol");
    options.alpn = {""};
    expect_failure((co_await visit(server.port(), options).settled()).error(), std::errc::invalid_argument, "alpn");
  });
}

TEST(TlsHandshake, ServerCanDemandAClientCertificate) {
  block_on([]() -> Promise<void> {
    Log clients;
    const auto note = [&](net::Socket socket) {
      return clients.push_back(tls::info(socket).peer_subject), echo(socket);
    };
    const net::Server server =
        tls::listen(loopback, 0, identity_of("server"), {.client_ca_file = pem_file("root")}, note);
    tls::ClientOptions options{.ca_file = pem_file("root"), .identity = identity_of("alice")};
    co_await visit(server.port(), options);
    EXPECT_TRUE((co_await visit(server.port(), options)).is_resumed);
    for (const bool has_one : {false, true}) {
      const auto reported = next_error(server);
      options.identity = has_one ? std::optional(identity_of("stranger")) : std::nullopt;
      expect_failure((co_await visit(server.port(), options).settled()).error(), tls::errc::refused_by_peer,
                     has_one ? "unknown ca" : "certificate required");
      expect_failure(co_await reported, certificate_rejected, "127.0.0.1");
    }
    EXPECT_EQ(clients, Log(2, "CN=alice"));
    co_await server.close();
  });
}

TEST(TlsHandshake, SessionsResumeAcrossLoopsButNeverPastACheck) {
  const tls::Identity identity = identity_of("server");
  block_on([&]() -> Promise<void> {
    net::Server server = tls::listen(own_loopback, 0, identity, echo);
    const std::uint16_t port = server.port();
    tls::ClientOptions options{.ca_file = pem_file("root"), .server_name = "localhost"};
    EXPECT_FALSE((co_await visit(port, options, own_loopback)).is_resumed);
    for (const tls::Info& info :
         co_await all(std::vector{visit(port, options, own_loopback), visit(port, options, own_loopback)})) {
      EXPECT_TRUE(info.is_resumed);
    }
    co_await server.close();

    const auto serve = [](Port<int, int>&, net::Binding binding, tls::Identity own) {
      tls::listen(std::move(binding), own, echo).on_error([](const std::exception_ptr&) {});
    };
    const auto worker = start_worker<int, int>(serve, std::move(net::bind(own_loopback, port).front()), identity);
    EXPECT_TRUE((co_await visit(port, options, own_loopback)).is_resumed);
    EXPECT_EQ(code_of(co_await visit(port, trusting(), own_loopback).settled()), certificate_rejected);
    worker.terminate();
    co_await worker.exited();

    server = tls::listen(own_loopback, port, identity, {.client_ca_file = pem_file("root")}, echo);
    server.on_error([](const std::exception_ptr&) {});
    EXPECT_EQ(code_of(co_await visit(port, options, own_loopback).settled()), tls::errc::refused_by_peer);
    co_await server.close();
  });
}

TEST(TlsHandshake, HasADeadlineAndCanBeCancelled) {
  const auto main = []() -> Promise<void> {
    const net::Binding silent = std::move(net::bind(loopback, 0).front());
    time_point began = now();
    expect_failure((co_await tls::connect(loopback, silent.port(), trusting()).settled()).error(), errc::timed_out,
                   "handshake");
    EXPECT_EQ(now() - began, 10s);
    std::stop_source stop;
    set_timeout([&] { stop.request_stop(); }, 1s);
    EXPECT_EQ(code_of(co_await tls::connect(loopback, silent.port(), stop.get_token()).settled()), errc::cancelled);

    const net::Server server = secure_echo(identity_of("server"), {.handshake_timeout = 2s});
    const auto reported = next_error(server);
    (co_await net::connect(loopback, server.port())).close();  // as a health check does
    const net::Socket slow = co_await net::connect(loopback, server.port());
    began = now();
    co_await slow.write("\x16\x03\x01");
    EXPECT_EQ(code_of(co_await slow.read().settled()), std::errc::connection_reset);
    EXPECT_EQ(now() - began, 2s);
    expect_failure(co_await reported, errc::timed_out, "TLS handshake");
  };
  block_on(main, virtual_time());
}

TEST(TlsHandshake, LoopThatIsLateDoesNotBlameThePeer) {
  block_on([]() -> Promise<void> {
    const net::Server server = secure_echo(identity_of("server"), {.handshake_timeout = 300ms});
    const auto hold_back = [&](net::Socket client) -> Promise<void> {
      const net::Socket backend = co_await net::connect(loopback, server.port());
      co_await sleep_for(5ms);
      backend.write(co_await client.read());
      busy_wait(310ms);
      co_await all(pipe(client, backend), pipe(backend, client));
    };
    const net::Server relay = net::listen(loopback, 0, hold_back);
    co_await visit(relay.port());
    co_await relay.close();
  });
}

TEST(TlsHandshake, NothingFallsBackToClearText) {
  block_on([]() -> Promise<void> {
    const net::Server plain =
        net::listen(loopback, 0, [](const net::Socket& socket) { socket.write("220 hello\r\n"); });
    expect_failure((co_await visit(plain.port()).settled()).error(), tls::errc::protocol_error,
                   "does not seem to speak TLS");
    const net::Server server = secure_echo(identity_of("server"));
    const auto reported = next_error(server);
    const net::Socket client = co_await net::connect(loopback, server.port());
    EXPECT_EQ(code_of(failure_of([&] { tls::info(client); })), std::errc::invalid_argument);
    EXPECT_EQ(co_await round_trip(client, "GET / HTTP/1.0\r\n\r\n"), "");
    expect_failure(co_await reported, tls::errc::protocol_error, "does not seem to speak TLS");
    co_await plain.close();
  });
}

}  // namespace
}  // namespace rondo::testing
