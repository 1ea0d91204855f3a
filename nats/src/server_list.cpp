#include "server_list.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "failures.hpp"
#include "random.hpp"

namespace rondo::nats::detail {
namespace {

bool is_ip_address(const std::string& host) {
  return host.contains(':') || host.find_first_not_of("0123456789.") == std::string::npos;
}

// The URLs of the other servers that this one has announced.
struct Announcements : Pinned {
  explicit Announcements(natsConnection* connection) {
    check_connecting(natsConnection_GetDiscoveredServers(connection, &urls, &count));
  }
  ~Announcements() {
    std::for_each_n(urls, count, &std::free);
    std::free(static_cast<void*>(urls));
  }

  char** urls = nullptr;
  int count = 0;
};

}  // namespace

ServerList::ServerList(const Options& options)
    : default_secret_{options.user, options.password, options.token}, demands_tls_(options.tls.has_value()) {
  for (const std::string& text : options.servers) {
    const Url url = parse_url(text).value();
    demands_tls_ |= url.demands_tls;
    if (default_secret_.empty()) default_secret_ = url.secret;
  }
  for (const std::string& text : options.servers) add(parse_url(text).value());
  std::ranges::shuffle(servers_, SystemRandom());
}

KnownServer& ServerList::add(Url url) {
  url.demands_tls = demands_tls_;
  if (url.secret.empty()) url.secret = default_secret_;
  servers_.emplace_back().url = std::move(url);
  return servers_.back();
}

KnownServer& ServerList::next() noexcept {
  std::ranges::rotate(servers_, servers_.begin() + 1);
  return servers_.back();
}

void ServerList::note_tls() noexcept {
  if (std::exchange(demands_tls_, true)) return;
  for (KnownServer& server : servers_) {
    server.url.demands_tls = true;
    server.libnats_options.reset();
  }
}

void ServerList::note_announcements(natsConnection* connection) {
  const Announcements announced(connection);
  if (announced.count == 0) return;
  KnownServer current = std::move(servers_.back());
  servers_.pop_back();
  const std::string& name =
      current.is_announced || is_ip_address(current.url.host) ? current.certificate_name : current.url.host;
  std::erase_if(servers_, [](const KnownServer& server) { return server.is_announced; });
  for (const char* text : std::span(announced.urls, announced.count)) {
    const auto url = parse_url(text);
    const auto is_same = [&](const KnownServer& known) { return known.url.address() == url->address(); };
    if (!url || std::ranges::any_of(servers_, is_same)) continue;
    KnownServer& added = add(*url);
    added.is_announced = true;
    added.certificate_name = name;
  }
  std::ranges::shuffle(servers_, SystemRandom());
  servers_.push_back(std::move(current));
}

}  // namespace rondo::nats::detail
