// What is behind a net::UdpSocket. Only its loop's thread touches it.
//
//  - A datagram leaves the kernel only for a receive that waits, so a cancelled one loses none.
//  - A send goes straight to the kernel unless others wait.
//  - Every entry point ends with update(), which closes it or brings the watch up to date.
#pragma once

#include <cstddef>
#include <optional>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/net/udp.hpp>

#include "endpoint.hpp"

namespace rondo::detail {

class UdpCore final : public Resource, DescriptorWatcher {
 public:
  explicit UdpCore(net::Address address) : Resource(Nature::wait), address_(std::move(address)) {}

  void start(Descriptor socket, Site site);

  [[nodiscard]] std::string_view kind() const noexcept override { return "UDP socket"; }
  [[nodiscard]] const net::Address& address() const noexcept { return address_; }
  // Throws if it is closed.
  [[nodiscard]] int descriptor(std::string_view operation) const;

  Promise<void> send(std::string bytes, const net::Address& to, const std::stop_token& token);
  Promise<net::Datagram> receive(const std::stop_token& token);
  void close();

 private:
  struct Send : WaiterFor<void> {
    [[nodiscard]] std::size_t memory() const noexcept { return bytes.capacity() + 2 * sizeof(Send); }

    std::string bytes;
    Endpoint to;
  };

  // Gives errno, or 0.
  [[nodiscard]] int try_send(std::string_view bytes, const Endpoint& to) const noexcept;
  // Nothing if there is none.
  [[nodiscard]] std::optional<Result<net::Datagram>> try_receive() const noexcept;
  [[nodiscard]] std::exception_ptr failure(std::error_code code, std::string_view operation) const noexcept;

  void on_ready(int events) noexcept override;
  void flush();
  void update() noexcept;
  void on_last_handle() noexcept override { update(); }
  void on_finish() noexcept override;
  void on_loop_end() noexcept override {}

  net::Address address_;
  Waiters<net::Datagram> receives_;
  WaitQueue<Send> sends_;
  std::size_t queued_memory_ = 0;
};

}  // namespace rondo::detail
