#include "libnats_options.hpp"

#include <cstdio>
#include <fstream>
#include <limits>
#include <rondo/detail/json.hpp>
#include <string_view>
#include <vector>

#include "failures.hpp"

namespace rondo::nats::detail {
namespace {

void require_option(bool holds, const std::string& rule) {
  if (!holds) throw Error(std::errc::invalid_argument, "nats::connect: " + rule);
}

// libnats would take localhost for a URL that has no host.
bool names_a_host(std::string_view url) {
  if (url.find('\0') != std::string_view::npos) return false;
  if (const auto scheme = url.find("://"); scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  url.remove_prefix(url.rfind('@') + 1);
  return !url.empty() && std::string_view(":/ \t\r\n").find(url.front()) == std::string_view::npos;
}

const char* readable(const std::filesystem::path& file, const std::string& option) {
  require_option(std::ifstream(file).good(), option + " '" + file.string() + "' cannot be read");
  return file.c_str();
}

// libnats pastes these strings, and the name, into the JSON of its greeting as they are.
void set_credentials(natsOptions* target, const Options& options, Login& login) {
  if (!options.user.empty()) {
    check_connecting(
        natsOptions_SetUserInfo(target, escape_json(options.user).c_str(), escape_json(options.password).c_str()));
  }
  if (!options.token.empty()) check_connecting(natsOptions_SetToken(target, escape_json(options.token).c_str()));
  if (!options.credentials_file.empty()) {
    const char* file = readable(options.credentials_file, "credentials_file");
    require_option(holds_jwt_and_seed(file),
                   "credentials_file '" + std::string(file) + "' does not hold a user's JWT and seed");
    check_connecting(log_in_with(target, login));
  }
}

void set_tls(natsOptions* target, const TlsOptions& tls) {
  check_connecting(natsOptions_SetSecure(target, true));
  if (!tls.ca_file.empty()) {
    check_connecting(natsOptions_LoadCATrustedCertificates(target, readable(tls.ca_file, "tls.ca_file")));
  }
  if (!tls.certificate_file.empty() || !tls.key_file.empty()) {
    check_connecting(natsOptions_LoadCertificatesChain(target, readable(tls.certificate_file, "tls.certificate_file"),
                                                       readable(tls.key_file, "tls.key_file")));
  }
  if (!tls.hostname.empty()) check_connecting(natsOptions_SetExpectedHostname(target, tls.hostname.c_str()));
}

}  // namespace

void validate(const Options& options) {
  using namespace std::chrono_literals;
  require_option(!options.servers.empty(), "no server is named, and there is no default");
  for (std::size_t index = 0; index < options.servers.size(); ++index) {
    require_option(names_a_host(options.servers[index]), "servers[" + std::to_string(index) + "] names no host");
  }
  require_option(options.password.empty() || !options.user.empty(), "a password needs a user");
  require_option(options.silence_limit >= 500ms && options.silence_limit <= 24h,
                 "silence_limit must be from half a second to a day");
  require_option(options.reconnect_wait >= 1ms && options.reconnect_wait <= 24h,
                 "reconnect_wait must be from a millisecond to a day");
  require_option(options.max_calls != 0, "max_calls must be at least 1");
  require_option(options.max_buffered_bytes != 0, "max_buffered_bytes must be at least 1");
}

LibnatsOptions to_libnats(const Options& options, Login& login) {
  natsOptions* target = nullptr;
  check_connecting(natsOptions_Create(&target));
  LibnatsOptions owned(target, &natsOptions_Destroy);

  std::vector<const char*> servers;
  servers.reserve(options.servers.size());
  for (const std::string& url : options.servers) servers.push_back(url.c_str());
  const std::int64_t silence = options.silence_limit.count();
  const std::int64_t wait = options.reconnect_wait.count();
  for (const natsStatus status : {
           natsOptions_SetServers(target, servers.data(), static_cast<int>(servers.size())),
           natsOptions_SetIgnoreDiscoveredServers(target, !options.use_announced_servers),
           natsOptions_SetName(target, escape_json(options.name).c_str()),
           natsOptions_SetTimeout(target, silence),
           // A frozen server is noticed at the third ping, before the calls would blame their responders.
           natsOptions_SetPingInterval(target, silence / 4),
           natsOptions_SetMaxPingsOut(target, 2),
           natsOptions_SetWriteDeadline(target, silence / 2),
           natsOptions_SetMaxReconnect(target, std::numeric_limits<int>::max()),
           natsOptions_SetReconnectWait(target, wait),
           natsOptions_SetReconnectJitter(target, wait / 2, wait / 2),
           // Zero would mean 8 MiB, sent long after its callers were told of the failure.
           natsOptions_SetReconnectBufSize(target, 1),
           // One thread for all subscriptions, since their callbacks only pass messages on.
           natsOptions_UseGlobalMessageDelivery(target, true),
       }) {
    check_connecting(status);
  }
  set_credentials(target, options, login);
  if (options.tls) set_tls(target, *options.tls);
  return owned;
}

}  // namespace rondo::nats::detail
