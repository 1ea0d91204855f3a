#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace rondo::http {

struct Options {
  // An address or a name. "0.0.0.0" is every interface.
  std::string host = "127.0.0.1";
  // 0 picks a free one.
  std::uint16_t port = 0;
  // A Unix socket to listen on, in place of the host and port.
  std::filesystem::path unix_path{};

  // The request line and the headers together. More gets 431, or 414 if the line alone is too long.
  std::size_t max_header_bytes = std::size_t{32} << 10U;
  // More gets 413.
  std::size_t max_body_bytes = std::size_t{16} << 20U;
  // Over all of the server's loops. More get 503.
  std::size_t max_connections = 65'536;
  // Requests of one connection that await their reply. Further ones stay unread until there is room.
  std::size_t max_pipelined = 32;

  // Between requests. Then the connection closes.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(75);
  // For a request to arrive once it has begun, and anew after each 64 KiB of it. Then it gets 408.
  std::chrono::milliseconds read_timeout = std::chrono::seconds(30);
  // For the client to take more of a reply. Then the connection is reset.
  std::chrono::milliseconds write_timeout = std::chrono::seconds(60);
};

}  // namespace rondo::http
