// Bytes that flow: sockets, a child process's pipes, and the standard streams.
#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/unread_bytes.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {
class StreamCore;
}

// Cheap to copy. When the last copy goes, the stream finishes its reads and writes and closes; with a close listener,
// it waits for the peer to end first.
//
// Reads are served in the order of the calls, and their kinds can be mixed. One that is cancelled or refused leaves
// its bytes to the next.
class Stream {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  Stream() = default;
  explicit Stream(detail::StreamCore& core) noexcept;

  // The next bytes, or none at the end of the stream.
  Promise<std::string> read(const std::stop_token& token = {}) const;

  // The next line without its LF or CRLF, which the last one may lack, or nothing at the end of the stream. It rejects
  // with message_size if the line has more than `most` bytes.
  Promise<std::optional<std::string>> read_line(std::size_t most = detail::default_record_limit,
                                                const std::stop_token& token = {}) const;
  Promise<std::optional<std::string>> read_line(const std::stop_token& token) const {
    return read_line(detail::default_record_limit, token);
  }

  // The same, for records that end with `delimiter`, a character or a text.
  Promise<std::optional<std::string>> read_until(detail::Delimiter delimiter,
                                                 std::size_t most = detail::default_record_limit,
                                                 const std::stop_token& token = {}) const;

  // Rejects with `closed` if the stream ends sooner.
  Promise<std::string> read_exactly(std::size_t count, const std::stop_token& token = {}) const;

  // Resolves once the kernel has all the bytes, so it waits while the send buffer, the high-water mark, is full.
  // A cancelled write is sent whole if it had begun, and otherwise not at all.
  Promise<void> write(std::string bytes, const std::stop_token& token = {}) const;

  // Ends the outgoing stream after what has been written. Reading goes on; the stream closes once both have ended.
  Promise<void> end(const std::stop_token& token = {}) const;

  // Closes at once. Reads and writes that are waiting reject with `closed`. The writes that had finished still reach
  // the peer, unless one was waiting: then it is an abort().
  void close() const;
  // Closes so that the peer's read fails, wherever the transport allows. For output that is incomplete.
  void abort() const;
  [[nodiscard]] bool is_closed() const;

  // Runs in the close phase. It takes nothing, or the failure that broke the stream, which is null if none did.
  template <class F>
    requires std::invocable<F> || std::invocable<F, std::exception_ptr>
  void on_close(F&& listener) const {
    if constexpr (std::invocable<F>) {
      add_close_listener([call = detail::as_callback(std::forward<F>(listener))](const auto&) mutable { call(); });
    } else {
      add_close_listener(detail::as_callback<std::exception_ptr>(std::forward<F>(listener)));
    }
  }

  // An unref'd stream does not keep its loop alive.
  void ref() const;
  void unref() const;
  [[nodiscard]] bool has_ref() const;

  // Bytes written that the kernel has not taken yet.
  [[nodiscard]] std::size_t unsent() const;

 protected:
  detail::Handle<detail::StreamCore> core_;

 private:
  void add_close_listener(detail::Callback<void(const std::exception_ptr&)> listener) const;
};

// This loop's streams on the process's descriptors 0, 1 and 2, whatever they are: terminal, pipe, socket or file.
// The descriptors' flags are left alone. Closing the input leaves its descriptor open, and the outputs cannot be
// closed.
Stream standard_input(detail::Site site = detail::Site::current());
Stream standard_output(detail::Site site = detail::Site::current());
Stream standard_error(detail::Site site = detail::Site::current());

}  // namespace rondo
