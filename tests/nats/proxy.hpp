// A link to a server that can be slow, cut or stalled. It has its own thread, so it works while a loop is blocked.
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "server.hpp"

namespace rondo::testing {

struct LinkSettings {
  // Bytes a second.
  double rate_to_server = 1e12;
  double rate_to_client = 1e12;
  // How much it reads ahead of what it has passed on.
  std::size_t buffer = 16 << 10;
  // Nothing passes, and no connection is closed.
  bool is_cut = false;
  // How much its kernel takes from a client while it is cut, if not the default. Only for the constructor.
  int kernel_buffer = 0;
  // New connections are cut once the server's INFO has passed.
  bool stalls_after_info = false;
  // Connections are cut once a TLS 1.3 client has finished its handshake, and the client gets these bytes.
  std::optional<std::string> answer_to_tls_login{};
};

class Proxy {
 public:
  explicit Proxy(const Server& server, LinkSettings settings = {})
      : target_(server.port()), settings_(std::move(settings)) {
    if (settings_.kernel_buffer != 0)
      setsockopt(listener_, SOL_SOCKET, SO_RCVBUF, &settings_.kernel_buffer, sizeof(int));
    sockaddr_in address = address_of(0);
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, 64) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("the proxy cannot listen");
    }
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this](const std::stop_token& token) {
      while (!token.stop_requested()) {
        if (!step()) std::this_thread::sleep_for(1ms);
      }
    });
  }
  ~Proxy() {
    thread_ = {};
    close(listener_);
  }

  [[nodiscard]] std::string address() const { return own_loopback + ":" + std::to_string(port_); }
  [[nodiscard]] nats::Options options(std::chrono::milliseconds silence_limit = patience) const {
    return {.servers = {"nats://" + address()}, .silence_limit = silence_limit, .reconnect_wait = 20ms};
  }

  void set(LinkSettings settings) {
    const std::lock_guard lock(mutex_);
    settings_ = std::move(settings);
  }
  void close_connections() {
    const std::lock_guard lock(mutex_);
    pairs_.clear();
  }
  [[nodiscard]] int accepted() {
    const std::lock_guard lock(mutex_);
    return accepted_;
  }
  [[nodiscard]] std::size_t open_connections() {
    const std::lock_guard lock(mutex_);
    return pairs_.size();
  }
  // The first 64 KiB of what clients have sent.
  [[nodiscard]] std::string overheard() {
    const std::lock_guard lock(mutex_);
    return overheard_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Direction {
    int from;
    int to;
    std::string held{};
    Clock::time_point free_at = Clock::now();
    bool has_ended = false;
  };
  struct Pair {
    Pair(int client, int server, bool will_stall) : up{client, server}, down{server, client}, stalls(will_stall) {}
    Pair(const Pair&) = delete;
    ~Pair() {
      close(up.from);
      close(up.to);
    }
    Direction up;
    Direction down;
    bool stalls;
    bool is_cut = false;
    bool server_spoke_last = false;
    int client_turns = 0;
  };

  static sockaddr_in address_of(std::uint16_t port) {
    return {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(own_loopback.c_str())}, .sin_zero = {}};
  }

  // False if there was nothing to do.
  bool step() {
    const std::lock_guard lock(mutex_);
    if (const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC); client >= 0) {
      ++accepted_;
      const Pair& pair =
          pairs_.emplace_back(client, socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), settings_.stalls_after_info);
      const sockaddr_in address = address_of(target_);
      if (connect(pair.up.to, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) pairs_.pop_back();
    }
    bool has_moved = false;
    for (Pair& pair : pairs_) {
      if (pair.is_cut || settings_.is_cut) continue;
      const bool has_sent_up = forward(pair.up, settings_.rate_to_server, &overheard_);
      if (has_sent_up && std::exchange(pair.server_spoke_last, false)) ++pair.client_turns;
      if (const auto& answer = settings_.answer_to_tls_login; answer && pair.client_turns == 2) {
        send(pair.down.to, answer->data(), answer->size(), MSG_NOSIGNAL);
        pair.is_cut = true;
        continue;
      }
      const bool has_sent_down = forward(pair.down, settings_.rate_to_client, nullptr);
      pair.is_cut = pair.stalls && has_sent_down;
      pair.server_spoke_last |= has_sent_down;
      has_moved |= has_sent_up || has_sent_down;
    }
    const auto is_over = [](const Direction& way) { return way.has_ended && way.held.empty(); };
    pairs_.remove_if([&](const Pair& pair) { return is_over(pair.up) || is_over(pair.down); });
    return has_moved;
  }

  bool forward(Direction& way, double rate, std::string* copy) const {
    std::array<char, 16 << 10> chunk;
    while (!way.has_ended && way.held.size() < settings_.buffer) {
      const ssize_t count = recv(way.from, chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) break;
      way.has_ended = count <= 0;
      if (way.has_ended) break;
      way.held.append(chunk.data(), count);
      if (copy != nullptr && copy->size() < 64 << 10) copy->append(chunk.data(), count);
    }
    if (way.held.empty() || Clock::now() < way.free_at) return false;
    const ssize_t sent =
        send(way.to, way.held.data(), std::min(way.held.size(), chunk.size()), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) way.held.clear();
    if (sent <= 0) return false;
    way.held.erase(0, sent);
    way.free_at = Clock::now() + std::chrono::nanoseconds(static_cast<long>(1e9 * static_cast<double>(sent) / rate));
    return true;
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const std::uint16_t target_;
  std::uint16_t port_ = 0;
  std::mutex mutex_;
  LinkSettings settings_;
  std::list<Pair> pairs_;
  std::string overheard_;
  int accepted_ = 0;
  std::jthread thread_;
};

}  // namespace rondo::testing
