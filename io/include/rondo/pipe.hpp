// Copying one stream, file or body to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <utility>

namespace rondo {
namespace detail {

template <class From>
concept PipeSource = requires(const From& from) { Promise<std::string>(from.read()); };

template <class To>
concept PipeDestination = requires(const To& to) { Promise<void>(to.write(std::string(), std::stop_token())); };

template <class From>
Promise<std::string> read_piece(const From& from, const std::stop_token& token) {
  if constexpr (requires { from.read(token); }) {
    return from.read(token);
  } else {
    return from.read(std::size_t{256} << 10U, token);  // a file, whose reads may each cost a trip to a thread
  }
}

// A reply's body has neither call: it ends with its producer.
template <class To>
Promise<void> end_output(const To& to, const std::stop_token& token) {
  if constexpr (requires { to.end(token); }) {
    return to.end(token);
  } else if constexpr (requires { to.close(token); }) {
    return to.close(token);
  } else {
    return resolved();
  }
}

}  // namespace detail

// Writes all of `from` to `to`, no faster than that takes it, and then ends `to`, or closes it if it is a file. It
// gives the number of bytes. If it fails or is cancelled, a stream `to` is aborted, so that it does not look complete.
template <detail::PipeSource From, detail::PipeDestination To>
Promise<std::uint64_t> pipe(From from, To to, std::stop_token token = {}) {
  std::uint64_t count = 0;
  try {
    while (true) {
      std::string bytes = co_await detail::read_piece(from, token);
      if (bytes.empty()) break;
      count += bytes.size();
      co_await to.write(std::move(bytes), token);
    }
    co_await detail::end_output(to, token);
  } catch (...) {
    if constexpr (requires { to.abort(); }) to.abort();
    throw;
  }
  co_return count;
}

}  // namespace rondo
