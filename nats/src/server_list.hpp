// The servers that a connection may use, in the order in which to try them.
//
//  - One tls:// URL demands TLS of every server, and so does having used TLS once: no reconnection is in clear text.
//  - A server's libnats options are made when it is first tried, and kept, since loading certificates is slow.
#pragma once

#include <nats/nats.h>

#include <memory>
#include <rondo/nats/options.hpp>
#include <string>
#include <vector>

#include "url.hpp"

namespace rondo::nats::detail {

struct DestroyOptions {
  void operator()(natsOptions* owned) const noexcept { natsOptions_Destroy(owned); }
};
using LibnatsOptions = std::unique_ptr<natsOptions, DestroyOptions>;

struct KnownServer {
  Url url;
  std::string certificate_name;  // for an announced server, that of the one which announced it
  bool is_announced = false;
  unsigned refusals = 0;      // of the credentials, in a row
  std::string last_reported;  // why it turned the connection down
  LibnatsOptions libnats_options;
};

class ServerList {
 public:
  // `options` has been validated.
  explicit ServerList(const Options& options);

  [[nodiscard]] std::size_t size() const noexcept { return servers_.size(); }
  // Each call gives another, in a circle.
  KnownServer& next() noexcept;

  // These are about the server that next() gave last.
  void note_tls() noexcept;
  void note_announcements(natsConnection* connection);

 private:
  KnownServer& add(Url url);

  std::vector<KnownServer> servers_;  // the current one is last
  Secret default_secret_;
  bool demands_tls_;
};

}  // namespace rondo::nats::detail
