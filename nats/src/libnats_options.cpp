#include "libnats_options.hpp"

#include <format>
#include <fstream>
#include <rondo/detail/json.hpp>

#include "failures.hpp"

namespace rondo::nats::detail {
namespace {

void require_option(bool holds, const std::string& rule) {
  if (!holds) throw Error(std::errc::invalid_argument, "nats::connect: " + rule);
}

const char* readable(const std::filesystem::path& file, const std::string& option) {
  require_option(std::ifstream(file).good(), option + " '" + file.string() + "' cannot be read");
  return file.c_str();
}

// libnats pastes these strings, and the name, into the JSON of its greeting as they are.
void set_credentials(natsOptions* target, const Options& options, const Secret& secret, Login& login) {
  if (!secret.user.empty()) {
    check_connecting(
        natsOptions_SetUserInfo(target, escape_json(secret.user).c_str(), escape_json(secret.password).c_str()));
  }
  if (!secret.token.empty()) check_connecting(natsOptions_SetToken(target, escape_json(secret.token).c_str()));
  if (!options.credentials_file.empty()) {
    const char* file = readable(options.credentials_file, "credentials_file");
    require_option(holds_jwt_and_seed(file),
                   "credentials_file '" + std::string(file) + "' does not hold a user's JWT and seed");
    check_connecting(log_in_with(target, login));
  }
}

void set_tls(natsOptions* target, const TlsOptions& tls, const std::string& certificate_name) {
  check_connecting(natsOptions_SetSecure(target, true));
  if (!tls.ca_file.empty()) {
    check_connecting(natsOptions_LoadCATrustedCertificates(target, readable(tls.ca_file, "tls.ca_file")));
  }
  if (!tls.certificate_file.empty() || !tls.key_file.empty()) {
    check_connecting(natsOptions_LoadCertificatesChain(target, readable(tls.certificate_file, "tls.certificate_file"),
                                                       readable(tls.key_file, "tls.key_file")));
  }
  const std::string& name = tls.hostname.empty() ? certificate_name : tls.hostname;
  if (!name.empty()) check_connecting(natsOptions_SetExpectedHostname(target, name.c_str()));
}

}  // namespace

void validate(const Options& options) {
  using namespace std::chrono_literals;
  require_option(!options.servers.empty(), "no server is named, and there is no default");
  for (std::size_t index = 0; index < options.servers.size(); ++index) {
    const auto url = parse_url(options.servers[index]);
    require_option(url.has_value(), std::format("servers[{}] {}", index, url.error_or("")));
  }
  require_option(options.password.empty() || !options.user.empty(), "a password needs a user");
  require_option(options.silence_limit >= 500ms && options.silence_limit <= 24h,
                 "silence_limit must be from half a second to a day");
  require_option(options.reconnect_wait >= 1ms && options.reconnect_wait <= 24h,
                 "reconnect_wait must be from a millisecond to a day");
  require_option(options.max_calls != 0, "max_calls must be at least 1");
  require_option(options.max_buffered_bytes != 0, "max_buffered_bytes must be at least 1");
}

LibnatsOptions to_libnats(const Options& options, const KnownServer& server, Login& login) {
  natsOptions* target = nullptr;
  check_connecting(natsOptions_Create(&target));
  LibnatsOptions owned(target);
  for (const natsStatus status : {
           natsOptions_SetURL(target, server.url.address().c_str()),
           natsOptions_SetIgnoreDiscoveredServers(target, !options.use_announced_servers),
           natsOptions_SetName(target, escape_json(options.name).c_str()),
           natsOptions_SetTimeout(target, options.silence_limit.count()),
           // libnats would send an old message after it reconnects, and give up at an error that it does not know.
           natsOptions_SetAllowReconnect(target, false),
           // It would take a busy link for a silent server.
           natsOptions_SetPingInterval(target, 0),
           // It asks at once to write. The transport's thread still writes a whole batch together.
           natsOptions_SetSendAsap(target, true),
           // One thread for all subscriptions, since their callbacks only pass messages on.
           natsOptions_UseGlobalMessageDelivery(target, true),
       }) {
    check_connecting(status);
  }
  set_credentials(target, options, server.url.secret, login);
  if (server.url.demands_tls) set_tls(target, options.tls.value_or(TlsOptions()), server.certificate_name);
  return owned;
}

}  // namespace rondo::nats::detail
