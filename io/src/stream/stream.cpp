// The Stream handle.
#include <rondo/detail/stream_core.hpp>
#include <rondo/stream.hpp>

namespace rondo {

Stream::Stream(detail::StreamCore& core) noexcept : core_(core) {}

Promise<std::string> Stream::read(const std::stop_token& token) const {
  return core_.on_its_loop("Stream::read").read<std::string>({}, token);
}

Promise<std::optional<std::string>> Stream::read_line(std::size_t most, const std::stop_token& token) const {
  return core_.on_its_loop("Stream::read_line")
      .read<std::optional<std::string>>({detail::Record::Kind::line, most}, token);
}

Promise<std::optional<std::string>> Stream::read_until(detail::Delimiter delimiter, std::size_t most,
                                                       const std::stop_token& token) const {
  return core_.on_its_loop("Stream::read_until")
      .read<std::optional<std::string>>({detail::Record::Kind::delimited, most, std::move(delimiter.text)}, token);
}

Promise<std::string> Stream::read_exactly(std::size_t count, const std::stop_token& token) const {
  return core_.on_its_loop("Stream::read_exactly").read<std::string>({detail::Record::Kind::exact, count}, token);
}

Promise<void> Stream::write(std::string bytes, const std::stop_token& token) const {
  return core_.on_its_loop("Stream::write").write(std::move(bytes), token);
}

Promise<void> Stream::end(const std::stop_token& token) const { return core_.on_its_loop("Stream::end").end(token); }
void Stream::close() const { core_.on_its_thread("Stream::close").close(); }
void Stream::abort() const { core_.on_its_thread("Stream::abort").abort(); }
bool Stream::is_closed() const { return !core_.on_its_thread("Stream::is_closed").is_open(); }

void Stream::add_close_listener(detail::StreamCore::CloseListener listener) const {
  core_.on_its_loop("Stream::on_close").add_close_listener(std::move(listener));
}

void Stream::ref() const { core_.on_its_thread("Stream::ref").stream().change_ref(true); }
void Stream::unref() const { core_.on_its_thread("Stream::unref").stream().change_ref(false); }
bool Stream::has_ref() const { return core_.on_its_thread("Stream::has_ref").stream().has_ref(); }
std::size_t Stream::unsent() const { return core_.on_its_thread("Stream::unsent").unsent(); }

}  // namespace rondo
