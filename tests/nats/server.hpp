// A real server on a free loopback port.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <rondo/nats/options.hpp>
#include <string>
#include <support/own_loopback.hpp>
#include <support/support.hpp>

#include "patience.hpp"
#include "process.hpp"

namespace rondo::testing {

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "rondo-nats-XXXXXX";
};

class Server {
 public:
  explicit Server(const std::string& configuration = "") { start(configuration); }

  // On the same port as before.
  void start(const std::string& configuration = "") {
    std::ofstream(folder_ / "server.conf") << configuration << '\n';
    process.emplace(
        std::vector<std::string>{NATS_SERVER, "-a", own_loopback, "-p", port_, "-c", folder_ / "server.conf"});
    port_ = process->await_line("Listening for client connections on " + own_loopback + ":");
    process->await_line("Server is ready");
  }

  void reload(const std::string& configuration) {
    std::ofstream(folder_ / "server.conf") << configuration << '\n';
    process->signal(SIGHUP);
    process->await_line("Reloaded server configuration");
  }

  [[nodiscard]] std::uint16_t port() const { return static_cast<std::uint16_t>(std::stoi(port_)); }
  [[nodiscard]] std::string address() const { return own_loopback + ":" + port_; }
  [[nodiscard]] std::string url() const { return "nats://" + address(); }

  [[nodiscard]] nats::Options options(std::chrono::milliseconds silence_limit = patience) const {
    return {.servers = {url()}, .silence_limit = silence_limit, .reconnect_wait = 20ms};
  }

  std::optional<Process> process;

 private:
  ScratchFolder folder_;
  std::string port_ = "-1";
};

}  // namespace rondo::testing
