#include "secure.hpp"

namespace rondo::testing {
namespace {

TEST(TlsIdentity, BadFileIsNamedWithItsFault) {
  const auto loading = [](const std::string& certificate, const std::string& key) {
    return failure_of([&] { return tls::Identity(certificate, key); });
  };
  using tls::errc::bad_file;
  const std::string certificate = pem_file("server");
  const std::string key = key_file("server");
  expect_failure(loading(pem_file("absent"), key), std::errc::no_such_file_or_directory, "absent.pem");
  expect_failure(loading(certificate, RONDO_CERTIFICATES), std::errc::is_a_directory, "the key file");
  expect_failure(loading(key, certificate), bad_file, "server.key' holds no certificate");
  expect_failure(loading(certificate, certificate), bad_file, "server.pem' holds no private key");
  expect_failure(loading(pem_file("damaged"), key), bad_file, "damaged.pem' is damaged");
  expect_failure(loading(certificate, key_file("encrypted")), bad_file, "needs a passphrase");
  expect_failure(loading(certificate, key_file("alice")), bad_file, "alice.key' does not match");
  expect_failure(loading(pem_file("weak"), key_file("weak")), bad_file, "key too small");
  block_on([&]() -> Promise<void> {
    const net::Server server = secure_echo(identity_of("server"));
    expect_failure((co_await visit(server.port(), {.ca_file = key}).settled()).error(), bad_file, "ca_file");
    expect_failure(failure_of([&] { secure_echo(identity_of("server"), {.client_ca_file = key}); }), bad_file,
                   "client_ca_file");
  });
}

TEST(TlsIdentity, ReloadServesLaterHandshakesAndDropsNoConnection) {
  const SocketFolder folder;
  const auto install = [&](const std::string& from, const char* to) {
    copy_file(from, folder / to, std::filesystem::copy_options::overwrite_existing);
  };
  install(pem_file("server"), "certificate");
  install(key_file("server"), "key");
  install(pem_file("root"), "trusted");
  const tls::Identity identity(folder / "certificate", folder / "key");
  block_on([&]() -> Promise<void> {
    const net::Server server = secure_echo(identity);
    const tls::ClientOptions options{.ca_file = folder / "trusted"};
    const net::Socket open = co_await tls::connect(loopback, server.port(), options);

    install(pem_file("renewed"), "certificate");
    EXPECT_EQ(code_of(failure_of([&] { identity.reload(); })), tls::errc::bad_file);
    EXPECT_EQ((co_await visit(server.port(), options)).peer_subject, "CN=server");

    install(key_file("renewed"), "key");
    std::jthread([&] { identity.reload(); }).join();
    EXPECT_EQ(code_of(co_await visit(server.port(), options).settled()), tls::errc::certificate_rejected);
    install(pem_file("other-root"), "trusted");
    EXPECT_EQ((co_await visit(server.port(), options)).peer_subject, "CN=renewed");
    EXPECT_EQ(co_await round_trip(open, "still here"), "still here");
  });
}

}  // namespace
}  // namespace rondo::testing
