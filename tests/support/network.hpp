// What the network tests share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <rondo/rondo.hpp>
#include <string>
#include <utility>

#include "support/own_loopback.hpp"
#include "support/support.hpp"

namespace rondo::testing {

inline const std::string loopback = "127.0.0.1";
inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline Promise<void> echo(net::Socket socket) {
  while (true) {
    std::string bytes = co_await socket.read();
    if (bytes.empty()) break;
    co_await socket.write(std::move(bytes));
  }
}

inline Promise<std::string> read_to_end(net::Socket socket) {
  std::string all;
  while (true) {
    const std::string bytes = co_await socket.read();
    if (bytes.empty()) co_return all;
    all += bytes;
  }
}

// Sends `bytes`, ends the stream and gives all that comes back.
inline Promise<std::string> round_trip(net::Socket socket, std::string bytes) {
  socket.write(std::move(bytes));
  socket.end();
  return read_to_end(std::move(socket));
}

inline Promise<std::string> ask(std::uint16_t port, std::string bytes) {
  net::Socket socket = co_await net::connect(loopback, port);
  co_return co_await round_trip(std::move(socket), std::move(bytes));
}

struct SocketPair {
  net::Socket client;
  net::Socket served;
  net::Server server;
};

// The server is unref'd.
inline Promise<SocketPair> connected_pair(std::string host = loopback) {
  auto accepted = make_promise<net::Socket>();
  SocketPair pair;
  pair.server = net::listen(host, 0, [resolver = std::move(accepted.resolver)](net::Socket socket) mutable {
    std::exchange(resolver, {}).resolve(std::move(socket));
  });
  pair.client = co_await net::connect(host, pair.server.port());
  pair.served = co_await std::move(accepted.promise);
  pair.server.unref();
  co_return pair;
}

// No stretch of it repeats at a buffer's size, so lost, doubled or swapped pieces show.
inline std::string patterned(std::size_t size) {
  std::string bytes;
  for (std::size_t block = 0; bytes.size() < size; ++block) bytes += std::to_string(block) + std::string(1000, '.');
  bytes.resize(size);
  return bytes;
}

class SocketFolder {
 public:
  SocketFolder() {
    std::string name = "/tmp/rondo-XXXXXX";  // not TMPDIR, which may be too long for a socket's path
    path_ = mkdtemp(name.data());
  }
  SocketFolder(const SocketFolder&) = delete;
  ~SocketFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace rondo::testing
