// A channel from any number of threads to one loop.
#pragma once

#include <memory>
#include <rondo/detail/shared_writer.hpp>
#include <rondo/port.hpp>
#include <stop_token>
#include <utility>

namespace rondo {

// Any thread may copy and use it. The channel closes with the last copy. If a failure destroyed any of them, the reader
// gets that failure after the last message.
template <class T>
class Sender {
  using Message = detail::Stored<T>;
  using End = detail::PortEnd<Message, detail::Nothing>;

 public:
  // An empty one, good only for assigning to.
  Sender() = default;
  explicit Sender(detail::SharedWriter::Senders senders) noexcept : senders_(std::move(senders)) {}
  Sender(const Sender&) = default;
  Sender(Sender&&) noexcept = default;
  Sender& operator=(Sender other) noexcept {
    std::swap(senders_, other.senders_);
    return *this;
  }
  ~Sender() {
    if (!senders_) return;
    if (std::exception_ptr failure = detail::failure_in_progress()) senders_->writer->note_failure(std::move(failure));
  }

  // These are as a port's.
  bool post(Message&& message) const { return post_forwarded(std::move(message)); }
  bool post(const Message& message) const { return post_forwarded(message); }
  bool try_post(Message&& message) const { return try_post_forwarded(std::move(message)); }
  bool try_post(const Message& message) const { return try_post_forwarded(message); }

  Promise<void> send(Message message, const std::stop_token& token = {},
                     detail::Site site = detail::Site::current()) const {
    detail::LoopCore& loop = detail::require_loop("Sender::send");
    if (token.stop_requested()) return rejected(detail::cancellation_of("Sender::send"));
    if (try_post(std::move(message))) return loop.slice.allows_step() ? resolved() : yield({}, site);
    detail::require_free_to_leave(message);  // NOLINT(bugprone-use-after-move): a refused message is untouched
    return detail::SharedWriter::wait(senders_, detail::make_ref<Waiting>(std::move(message)), token, site);
  }

  // Whether the reader has closed its port.
  [[nodiscard]] bool is_closed() const { return writer().is_closed(); }

 private:
  struct Waiting final : detail::SharedWriter::WaitingSend {
    explicit Waiting(Message&& held) : message(std::move(held)) {}
    void push(detail::PortCore& port) override { static_cast<End&>(port).push(std::move(message)); }
    Message message;
  };

  [[nodiscard]] detail::SharedWriter& writer() const {
    if (!senders_) detail::throw_empty("Sender");
    return *senders_->writer;
  }

  template <class From>
  bool post_forwarded(From&& message) const {
    return writer().post([&](auto& port) { return static_cast<End&>(port).post(std::forward<From>(message)); });
  }
  template <class From>
  bool try_post_forwarded(From&& message) const {
    return writer().try_post([&](auto& port) { return static_cast<End&>(port).try_post(std::forward<From>(message)); });
  }

  detail::SharedWriter::Senders senders_;
};

template <class T>
inline constexpr bool enable_sendable<Sender<T>> = true;

// The capacity is for all the senders together. It needs no loop.
template <class T>
std::pair<Sender<T>, Port<void, T>> make_shared_channel(ChannelOptions options = {}) {
  auto [writing, reading] = detail::make_ends<T, void>(options.capacity);
  return {Sender<T>(std::make_shared<detail::SharedWriter::Opening>(std::move(writing))),
          Port<void, T>(std::move(reading))};
}

}  // namespace rondo
