// A TLS client: a plain connection, and then a handshake.
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <format>
#include <rondo/detail/io_results.hpp>
#include <rondo/tls/client.hpp>

#include "client_context.hpp"
#include "context.hpp"
#include "identity.hpp"
#include "tls_stream.hpp"

namespace rondo {
namespace detail {
namespace {

// As a certificate has it: without an address's brackets and zone, or a name's last dot.
std::string certified_form(std::string_view name) {
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  if (name.contains(':')) name = name.substr(0, name.find('%'));
  if (name.ends_with('.')) name.remove_suffix(1);
  return std::string(name);
}

class ClientEngine final : public TlsEngine {
 public:
  ClientEngine(ClientContext& context, const std::string& host, std::uint16_t port, const tls::ClientOptions& options,
               const std::string& what)
      : TlsEngine(context.get()) {
    const std::string name = certified_form(options.server_name.empty() ? host : options.server_name);
    expect_name(name, what);
    const std::vector<unsigned char> alpn = encode_alpn(options.alpn, what);
    require_memory(SSL_set_alpn_protos(ssl(), alpn.data(), static_cast<unsigned>(alpn.size())) == 0);

    const auto own = options.identity ? IdentityState::credentials_of(*options.identity) : nullptr;
    if (own && !own->present_on(ssl())) throw Error(take_openssl_error(), what + ": the identity cannot be used");
    slot_ = context.session_with(std::format("{} {} {} {}", name, port, own ? own->serial : 0, host));
    if (*slot_) resume(**slot_);
    SSL_CTX_sess_set_new_cb(context.get(), &keep_session);
  }

 private:
  // An empty name would turn the check off, and one that begins with a dot would match all below it.
  void expect_name(const std::string& name, const std::string& what) {
    const auto is_blank = [](unsigned char letter) { return letter <= ' '; };
    if (name.empty() || name.size() > 253 || name.starts_with('.') || std::ranges::any_of(name, is_blank)) {
      throw Error(std::errc::invalid_argument, what + ": the server's name is neither a host name nor an address");
    }
    X509_VERIFY_PARAM* const checks = SSL_get0_param(ssl());
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1) return;
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require_memory(
        X509_VERIFY_PARAM_set1_host(checks, name.c_str(), name.size()) == 1 &&
        SSL_ctrl(ssl(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, const_cast<char*>(name.c_str())) == 1);
  }

  // Each side of the slot has a copy, since OpenSSL spoils a session that is used, or whose connection is cut.
  void resume(const SSL_SESSION& session) {
    require_memory(SSL_set_session(ssl(), owned(SSL_SESSION_dup(&session)).get()) == 1);
  }

  static int keep_session(SSL* ssl, SSL_SESSION* session) noexcept {
    static_cast<ClientEngine&>(of(ssl)).slot_->reset(SSL_SESSION_dup(session));
    return 0;
  }

  std::shared_ptr<SessionSlot> slot_;
};

Promise<net::Socket> shake_hands_as_client(Promise<net::Socket> connecting, std::unique_ptr<TlsEngine> engine,
                                           std::chrono::milliseconds timeout, std::string what, std::stop_token token) {
  const net::Socket socket = co_await std::move(connecting);
  const auto stream = TlsStream::insert(SocketCore::of(socket, what), std::move(engine));
  const Result<std::error_code> outcome = co_await stream->shake_hands(timeout, token).settled();
  if (is_cancellation(outcome.error())) std::rethrow_exception(cancellation_of(what));
  if (*outcome) throw Error(*outcome, what + ", in the handshake");
  co_return socket;
}

}  // namespace
}  // namespace detail

Promise<net::Socket> tls::connect(std::string host, std::uint16_t port, ClientOptions options, std::stop_token token,
                                  detail::Site site) {
  detail::require_loop("tls::connect");
  std::string what = "tls::connect to " + net::to_string({host, port});
  if (!options.server_name.empty()) what += " as " + net::to_string({options.server_name, 0});
  std::unique_ptr<detail::TlsEngine> engine;
  try {
    detail::check_handshake_timeout(options.handshake_timeout, what);
    auto& context = detail::ClientContext::trusting(options.ca_file, what);
    engine = std::make_unique<detail::ClientEngine>(context, host, port, options, what);
  } catch (const Error&) {
    return detail::rejected_in_pending_phase<net::Socket>(std::current_exception());
  }
  Promise<net::Socket> connecting = net::connect(std::move(host), port, token, site);
  connecting.mark_handled();  // in case there is no memory to await it
  return detail::shake_hands_as_client(std::move(connecting), std::move(engine), options.handshake_timeout,
                                       std::move(what), std::move(token));
}

}  // namespace rondo
