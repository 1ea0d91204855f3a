// What a connection, a call and a service can be told. docs/cluster.md lists the defaults.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace rondo::nats {

struct TlsOptions {
  // Authorities to trust besides the system's.
  std::filesystem::path ca_file{};

  // The client's own, for a server that asks.
  std::filesystem::path certificate_file{};
  std::filesystem::path key_file{};

  // The name that the server's certificate must have, if it is not the URL's.
  std::string hostname{};
};

struct Options {
  // At least one, such as "nats://10.0.0.7:4222". There is no default. One tls:// URL demands TLS of them all.
  std::vector<std::string> servers{};

  // Also reconnects to the other servers that these announce.
  bool use_announced_servers = false;

  // Shown in the server's monitoring.
  std::string name{};

  std::string user{};
  std::string password{};
  std::string token{};
  std::filesystem::path credentials_file{};  // a user's JWT and seed

  // Demands TLS.
  std::optional<TlsOptions> tls{};

  // A server or a responder that shows no sign of life for this long counts as gone. From half a second to a day.
  std::chrono::milliseconds silence_limit = std::chrono::seconds(3);

  // The pause between two rounds of attempts to reconnect. Up to half as much again is added at random.
  std::chrono::milliseconds reconnect_wait = std::chrono::milliseconds(250);

  // With this many calls unanswered, run() rejects with queue_full.
  std::size_t max_calls = 65536;

  // How many bytes may wait to be sent. Replies, and each service and channel, may hold as many received ones.
  std::size_t max_buffered_bytes = std::size_t{64} << 20U;
};

struct CallOptions {
  // For the whole call, retries included.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  // Further attempts after no_responder, overloaded, responder_lost or disconnected. With any, the function may run
  // more than once.
  unsigned retries = 0;
};

struct ServeOptions {
  // With this many calls queued or running, the next is refused as overloaded. At least 1.
  std::size_t max_pending = 1024;
};

inline constexpr std::chrono::seconds usual_grace{10};

}  // namespace rondo::nats
