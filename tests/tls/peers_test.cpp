// Against other programs: OpenSSL's s_client and s_server, and Node.
#include <format>

#include "secure.hpp"

namespace rondo::testing {
namespace {

class TlsPeers : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string version() { return "TLSv1." + GetParam(); }
  static std::string version_flag() { return "-tls1_" + GetParam(); }
  static tls::ServerOptions demanding() { return {.alpn = {"echo"}, .client_ca_file = pem_file("root")}; }
  static tls::ClientOptions as_alice() {
    return {
        .ca_file = pem_file("root"), .server_name = "localhost", .alpn = {"echo"}, .identity = identity_of("alice")};
  }
};

std::vector<std::string> s_client(const net::Server& server, std::vector<std::string> more) {
  more.insert_range(more.begin(),
                    std::vector<std::string>{"openssl", "s_client", "-connect", to_string(server.address()), "-CAfile",
                                             pem_file("root"), "-verify_return_error"});
  return more;
}

Process s_server(std::vector<std::string> more) {
  more.insert_range(more.begin(), std::vector<std::string>{"openssl", "s_server", "-accept", "127.0.0.1:0", "-cert",
                                                           pem_file("server"), "-cert_chain", pem_file("intermediate"),
                                                           "-key", key_file("server")});
  return start_process(more);
}

// The rest of the first line that begins with `start`.
Promise<std::string> text_after(Stream stream, std::string start) {
  while (true) {
    const std::string line = (co_await stream.read_line()).value();
    if (line.starts_with(start)) co_return line.substr(start.size());
  }
}

std::uint16_t as_port(const std::string& text) { return static_cast<std::uint16_t>(std::stoi(text)); }

TEST_P(TlsPeers, OpenSslClientIsServedAndResumes) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    const net::Server server =
        tls::listen(loopback, 0, identity_of("server"), demanding(), [](net::Socket socket) -> Promise<void> {
          const tls::Info info = tls::info(socket);
          const std::string line = (co_await socket.read_line()).value();
          co_await socket.write(std::format("[{} {} {} {} {} {}]", line, info.version, info.server_name, info.alpn,
                                            info.peer_subject, info.is_resumed));
        });
    for (const bool resumes : {false, true}) {
      const auto command = s_client(server, {version_flag(), "-ign_eof", "-servername", "localhost", "-alpn",
                                             "other,echo", "-cert", pem_file("alice"), "-key", key_file("alice"),
                                             resumes ? "-sess_in" : "-sess_out", folder / "session"});
      const ProcessResult result = co_await run_process(command, {.input = "hello\n"});
      EXPECT_EQ(result.exit_code, 0) << result.errors;
      EXPECT_PRED2(mentions, result.output, std::format("[hello {} localhost echo CN=alice {}]", version(), resumes));
    }
    co_await server.close();
  });
}

TEST_P(TlsPeers, OpenSslServerIsCheckedAndResumed) {
  block_on([]() -> Promise<void> {
    const Process server = s_server(
        {version_flag(), "-rev", "-alpn", "echo", "-CAfile", pem_file("root"), "-Verify", "2", "-verify_return_error"});
    const std::uint16_t port = as_port(co_await text_after(server.output(), "ACCEPT 127.0.0.1:"));
    const tls::ClientOptions options = as_alice();
    for (const bool resumes : {false, true, true}) {
      const net::Socket socket = co_await tls::connect(loopback, port, options);
      EXPECT_EQ(co_await round_trip(socket, "stressed\nCLOSE\n"), "desserts\n");
      const tls::Info info = tls::info(socket);
      EXPECT_EQ(std::tie(info.version, info.alpn, info.is_resumed), std::tuple(version(), "echo", resumes));
    }
    const net::Socket socket = co_await tls::connect(loopback, port, options);
    co_await socket.write("ping\n");
    EXPECT_EQ(co_await socket.read_line(), "gnip");
    server.kill(SIGKILL);
    EXPECT_EQ(code_of(co_await socket.read().settled()), tls::errc::truncated);
  });
}

TEST_P(TlsPeers, NodeClientIsServedAndResumes) {
  block_on([]() -> Promise<void> {
    const net::Server server = tls::listen(loopback, 0, identity_of("server"), demanding(), echo);
    const ProcessResult result = co_await run_process(
        {"node", RONDO_NODE_PEER, "client", RONDO_CERTIFICATES, version(), std::to_string(server.port())});
    EXPECT_EQ(result.output,
              std::format("{0} echo resumed=false whole=true\n{0} echo resumed=true whole=true\n", version()))
        << result.errors;
    co_await server.close();
  });
}

TEST_P(TlsPeers, NodeServerIsCheckedAndResumed) {
  block_on([]() -> Promise<void> {
    const Process server = start_process({"node", RONDO_NODE_PEER, "server", RONDO_CERTIFICATES, version()});
    const std::uint16_t port = as_port(co_await text_after(server.output(), ""));
    const tls::ClientOptions options = as_alice();
    const std::string bytes = patterned(3 * mebibyte);
    const net::Socket socket = co_await tls::connect(loopback, port, options);
    EXPECT_TRUE(co_await round_trip(socket, bytes) == bytes);
    EXPECT_EQ(co_await server.output().read_line(), "localhost alice");
    const tls::Info info = co_await visit(port, options);
    EXPECT_EQ(std::tie(info.version, info.alpn, info.is_resumed), std::tuple(version(), "echo", true));
    server.kill();
  });
}

INSTANTIATE_TEST_SUITE_P(Version, TlsPeers, ::testing::Values("2", "3"),
                         [](const auto& one) { return "1_" + one.param; });

TEST(TlsPeer, NewKeysAreTakenInMidStream) {
  block_on([]() -> Promise<void> {
    const Process client = start_process(s_client(secure_echo(identity_of("server")), {"-brief"}));
    co_await client.input().write("K\n");
    co_await text_after(client.errors(), "KEYUPDATE");
    co_await client.input().write("after\n");
    EXPECT_EQ(co_await client.output().read_line(), "after");
    client.kill();
  });
}

TEST(TlsPeer, OlderVersionsAreRefusedByBothSides) {
  block_on([]() -> Promise<void> {
    const std::vector<std::string> old{"-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0"};
    const net::Server server = secure_echo(identity_of("server"));
    const auto reported = next_error(server);
    EXPECT_NE((co_await run_process(s_client(server, old))).exit_code, 0);
    expect_failure(co_await reported, tls::errc::protocol_error, "neither TLS 1.2 nor");

    const Process old_server = s_server(old);
    const std::uint16_t port = as_port(co_await text_after(old_server.output(), "ACCEPT 127.0.0.1:"));
    expect_failure((co_await visit(port).settled()).error(), tls::errc::refused_by_peer, "protocol version");
    old_server.kill();
  });
}

}  // namespace
}  // namespace rondo::testing
