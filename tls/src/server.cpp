// A TLS server is a plain one whose handler shakes hands first.
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/tls/server.hpp>
#include <stop_token>

#include "context.hpp"
#include "identity.hpp"
#include "pem.hpp"
#include "tls_stream.hpp"

namespace rondo::detail {
namespace {

// One loop's server. Its connections share it.
struct ServerSettings {
  OpenSslPtr<SSL_CTX> context;
  std::vector<tls::Identity> identities;  // the main one first
  std::vector<unsigned char> alpn;
  std::string client_authorities;  // their digests
  std::chrono::milliseconds handshake_timeout{};
  std::stop_token closing;
};

class ServerEngine final : public TlsEngine {
 public:
  explicit ServerEngine(std::shared_ptr<const ServerSettings> settings)
      : TlsEngine(settings->context.get()), settings_(std::move(settings)) {
    // A resumed session skips the certificates of both sides, so it holds only where these are all the same.
    std::string scope = settings_->client_authorities;
    for (const tls::Identity& identity : settings_->identities) {
      const auto& keys = credentials_.emplace_back(IdentityState::credentials_of(identity))->ticket_keys;
      scope.append(keys.begin(), keys.end());
    }
    std::array<unsigned char, SSL_MAX_SID_CTX_LENGTH> digest{};
    require_memory(EVP_Digest(scope.data(), scope.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1);
    SSL_set_session_id_context(ssl(), digest.data(), digest.size());
    auto keys = credentials_.front()->ticket_keys;
    SSL_CTX_set_tlsext_ticket_keys(settings_->context.get(), keys.data(), keys.size());
  }

  static int choose_certificate(SSL* ssl, void* /*unused*/) noexcept {
    const auto& all = static_cast<ServerEngine&>(of(ssl)).credentials_;
    const char* const name = all.size() > 1 ? SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name) : nullptr;
    const auto named = std::ranges::find_if(all, [name](const auto& credentials) {
      return name != nullptr && X509_check_host(credentials->certificate.get(), name, 0, 0, nullptr) == 1;
    });
    return (named != all.end() ? *named : all.front())->present_on(ssl) ? 1 : 0;
  }

  static int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* length,
                             const unsigned char* offered, unsigned offered_size, void* /*unused*/) noexcept {
    const auto& own = static_cast<ServerEngine&>(of(ssl)).settings_->alpn;
    const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, own.data(),
                                              static_cast<unsigned>(own.size()), offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

 private:
  std::shared_ptr<const ServerSettings> settings_;
  std::vector<std::shared_ptr<const Credentials>> credentials_;
};

void require_client_certificates(ServerSettings& settings, const std::filesystem::path& file) {
  SSL_CTX* const context = settings.context.get();
  const auto authorities = read_certificates(file, "tls::listen: the client_ca_file");
  trust(context, authorities.get());
  for (int index = 0; index < sk_X509_num(authorities.get()); ++index) {
    X509* const authority = sk_X509_value(authorities.get(), index);
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    require_memory(SSL_CTX_add_client_CA(context, authority) == 1 &&
                   X509_digest(authority, EVP_sha256(), digest.data(), nullptr) == 1);
    settings.client_authorities.append(digest.begin(), digest.end());
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

std::shared_ptr<ServerSettings> settings_for(const tls::Identity& identity, const tls::ServerOptions& options) {
  check_handshake_timeout(options.handshake_timeout, "tls::listen");
  const auto settings = std::make_shared<ServerSettings>();
  settings->identities = {identity};
  settings->identities.append_range(options.other_identities);
  settings->alpn = encode_alpn(options.alpn, "tls::listen");
  settings->handshake_timeout = options.handshake_timeout;
  settings->context = make_context(TLS_server_method());
  SSL_CTX* const context = settings->context.get();
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // tickets take none of the server's memory
  // The server's order of ciphers counts, except that a client without instructions for AES gets ChaCha20.
  SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_cert_cb(context, &ServerEngine::choose_certificate, nullptr);
  // OpenSSL keeps a TLS 1.2 session's name only if a callback accepts it.
  SSL_CTX_set_tlsext_servername_callback(context, +[](SSL*, int*, void*) { return SSL_TLSEXT_ERR_OK; });
  if (!settings->alpn.empty()) SSL_CTX_set_alpn_select_cb(context, &ServerEngine::choose_protocol, nullptr);
  if (!options.client_ca_file.empty()) require_client_certificates(*settings, options.client_ca_file);
  return settings;
}

Promise<void> serve_with_tls(net::Socket socket, std::shared_ptr<const ServerSettings> settings,
                             std::shared_ptr<ConnectionHandler> handler) {
  SocketCore& core = SocketCore::of(socket, "tls::listen");
  const auto stream = TlsStream::insert(core, std::make_unique<ServerEngine>(settings));
  std::error_code failure;
  {
    // No handler has this socket yet, so none can keep an idle client from using up the server's grace.
    const std::stop_callback drop_if_silent(settings->closing, [&stream] {
      if (!stream->engine().has_heard_peer() && !stream->transport().has_unread_input()) stream->finish();
    });
    failure = co_await stream->shake_hands(settings->handshake_timeout, {});
  }
  if (failure) {
    // A health check connects and leaves, which is no news.
    if (!stream->engine().has_heard_peer() && failure != std::errc::not_enough_memory) co_return;
    throw Error(failure, core.name("TLS handshake"));
  }
  if (Promise<void> running = (*handler)(std::move(socket)); running.valid()) co_await std::move(running);
}

}  // namespace

net::Server start_tls_server(net::Binding binding, const tls::Identity& identity, const tls::ServerOptions& options,
                             ConnectionHandler handler, Site site) {
  const auto settings = settings_for(identity, options);
  auto serve = [settings, shared = std::make_shared<ConnectionHandler>(std::move(handler))](net::Socket socket) {
    return serve_with_tls(std::move(socket), settings, shared);
  };
  net::Server server = start_socket_server(std::move(binding), std::move(serve), site);
  settings->closing = server.closing_token();
  return server;
}

}  // namespace rondo::detail
