// A File is a handle to an OpenFile, which the loop knows of and which shares a FileState with the requests on it.
// The descriptor closes with the FileState, so never under a request that is in the thread pool.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <rondo/fs/file.hpp>

#include "stats.hpp"
#include "system_file.hpp"

namespace rondo::fs {
namespace impl {

struct FileState : Request::Queue {
  // Only the first request in the queue touches these, or the loop while the queue is empty.
  SystemFile descriptor;
  // Taken from the file and not yet given to the user. A cancelled read leaves its bytes here.
  detail::UnreadBytes unread;
  bool has_lost_bytes = false;  // they left the file, and there was no memory for them
};

namespace {

// The part of a request that is on an open file.
class OnFile {
 protected:
  explicit OnFile(FileState& state) : state_(state) {}

  SystemFile& open_descriptor(const Request& request) const {
    if (!state_->descriptor.is_open()) request.fail(errc::closed, "close() was called before it");
    return state_->descriptor;
  }

  // For a read or write, which must happen where the user has got to.
  [[nodiscard]] SystemFile& descriptor_in_step(const Request& request) const {
    if (state_->has_lost_bytes) {
      request.fail(std::make_error_code(std::errc::not_enough_memory), "an earlier read lost bytes");
    }
    return open_descriptor(request);
  }

  // Reads until `count` bytes are unread, the file ends or a pipe has no more.
  [[nodiscard]] std::optional<WouldBlock> fill(const Request& request, std::size_t count) const {
    const SystemFile& file = descriptor_in_step(request);
    const std::size_t lacking = count - std::min(count, state_->unread.size());
    std::string& buffer = state_->unread.buffer();
    try {
      return file.read(request, buffer, buffer.size() + lacking);
    } catch (const std::bad_alloc&) {
      state_->has_lost_bytes = true;
      throw;
    }
  }

  detail::Ref<FileState> state_;
};

class PieceRead final : OnFile, public RequestFor<std::string> {
 public:
  PieceRead(FileState& state, Call call, std::size_t count)
      : OnFile(state), RequestFor(std::move(call)), count_(std::min(count, most_bytes_unsized)) {}

 private:
  std::optional<WouldBlock> work() override {
    const auto blocked = fill(*this, count_);
    return state_->unread.empty() ? blocked : std::nullopt;
  }

  std::string take() override {
    const std::size_t count = std::min(count_, state_->unread.size());
    return state_->unread.take(count, count);
  }

  std::size_t count_;
};

template <class T>
class RecordRead final : OnFile, public RequestFor<T> {
 public:
  RecordRead(FileState& state, Call call, detail::Record record)
      : OnFile(state), RequestFor<T>(std::move(call)), record_(std::move(record)) {}

 private:
  std::optional<WouldBlock> work() override {
    constexpr std::size_t read_ahead = std::size_t{256} << 10U;
    detail::UnreadBytes& unread = state_->unread;
    std::optional<WouldBlock> blocked = fill(*this, 0);  // fails if the file is closed
    for (bool has_ended = false; (match_ = unread.find(record_, has_ended)).is_incomplete();) {
      if (blocked) return blocked;
      const std::size_t wanted = unread.size() + read_ahead;
      blocked = fill(*this, wanted);
      has_ended = !blocked && unread.size() < wanted;
    }
    if (!match_.is_found()) std::rethrow_exception(unread.failure(record_, match_, [this] { return this->subject(); }));
    return std::nullopt;
  }

  // Its reader has had its share of this turn.
  bool needs_no_thread() noexcept override {
    return !state_->unread.empty() && state_->unread.find(record_, false).is_found();
  }

  T take() override { return state_->unread.template take<T>(match_); }

  detail::Record record_;
  detail::UnreadBytes::Match match_;
};

class ReadAt final : OnFile, public RequestFor<std::string> {
 public:
  ReadAt(FileState& state, Call call, std::uint64_t offset, std::size_t count)
      : OnFile(state), RequestFor(std::move(call)), offset_(offset), count_(std::min(count, most_bytes_unsized)) {}

 private:
  std::optional<WouldBlock> work() override { return open_descriptor(*this).read(*this, bytes_, count_, offset_); }
  std::string take() override { return std::move(bytes_); }

  std::uint64_t offset_;
  std::size_t count_;
  std::string bytes_;
};

class PieceWrite final : OnFile, public Command {
 public:
  PieceWrite(FileState& state, Call call, Offset offset, std::string bytes)
      : OnFile(state), Command(std::move(call)), offset_(offset), bytes_(std::move(bytes)) {}

 private:
  std::optional<WouldBlock> work() override {
    const SystemFile& file = descriptor_in_step(*this);
    if (offset_ && file.appends()) {
      fail(std::make_error_code(std::errc::invalid_argument), "it was opened to append; open it with \"r+\"");
    }
    if (file.is_regular() && !state_->unread.empty()) {
      // What was read ahead must neither move this write nor hide it from the next read.
      file.rewind(*this, state_->unread.size());
      state_->unread.clear();
    }
    return file.write(*this, bytes_, written_, offset_);
  }

  [[nodiscard]] std::size_t payload_size() const noexcept override { return bytes_.capacity(); }

  Offset offset_;
  std::string bytes_;
  std::size_t written_ = 0;
};

class Stat final : OnFile, public RequestFor<Stats> {
 public:
  Stat(FileState& state, Call call) : OnFile(state), RequestFor(std::move(call)) {}

 private:
  std::optional<WouldBlock> work() override {
    stats_ = stats_from(open_descriptor(*this).status(*this));
    return std::nullopt;
  }

  Stats take() override { return stats_; }

  Stats stats_;
};

class Sync final : OnFile, public Command {
 public:
  Sync(FileState& state, Call call) : OnFile(state), Command(std::move(call)) {}

 private:
  std::optional<WouldBlock> work() override {
    open_descriptor(*this).sync(*this);
    return std::nullopt;
  }
};

class Close final : OnFile, public Command {
 public:
  Close(FileState& state, Call call) : OnFile(state), Command(std::move(call)) {}

 private:
  std::optional<WouldBlock> work() override {
    state_->unread.clear();
    state_->descriptor.close(*this);
    return std::nullopt;
  }

  [[nodiscard]] bool is_essential() const noexcept override { return true; }
};

}  // namespace

class OpenFile final : public detail::Resource {
 public:
  OpenFile(detail::Ref<FileState> state, std::string path, bool writable)
      : Resource(Nature::work), state_(std::move(state)), path_(std::move(path)), writable_(writable) {
    set_busy(false);
  }

  [[nodiscard]] std::string_view kind() const noexcept override { return "file"; }

  template <class R, class... Args>
  [[gnu::noinline]] static auto start(const detail::Handle<OpenFile>& file, const char* operation,
                                      const std::stop_token& token, detail::Site site, Args... args) {
    Call call{operation, file.on_its_loop(operation).path_, token, site};
    // A destructor may call while the loop is ending, and finds the file closed.
    const detail::Ref<FileState> state = file->state_ ? file->state_ : detail::make_ref<FileState>();
    return launch(detail::make_ref<R>(*state, std::move(call), std::move(args)...), state.get());
  }

  // A record that has been read ahead, or is in the kernel's cache, needs no thread. `operation` is a literal.
  template <class T>
  static Promise<T> read_record(const detail::Handle<OpenFile>& file, std::string_view operation,
                                detail::Record&& record, const std::stop_token& token, detail::Site site) {
    FileState* const state = file.on_its_loop(operation).state_.get();
    if (state != nullptr && state->requests.empty() && !state->has_lost_bytes && !token.stop_requested()) {
      detail::UnreadBytes::Match match = state->unread.find(record, false);
      if (match.is_incomplete() && read_cached(*state)) match = state->unread.find(record, false);
      if (match.is_found() && match.consumed != 0 && detail::current_loop->slice.allows_step()) {
        return detail::settled_promise<T>(operation, [&](auto& ready) { state->unread.take_into(ready, match); });
      }
    }
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a whole literal
    return start<RecordRead<T>>(file, operation.data(), token, site, std::move(record));
  }

 private:
  [[gnu::noinline]] static bool read_cached(FileState& state) noexcept try {
    state.descriptor.read_cached(state.unread.buffer());
    return true;
  } catch (const std::bad_alloc&) {
    state.has_lost_bytes = true;
    return false;
  }

  void on_last_handle() noexcept override {
    if (!is_open()) return;
    const detail::Ref<FileState> state = std::move(state_);
    // Closing may have to flush what was written, which is no work for the loop's thread.
    if (writable_ && (!state->requests.empty() || state->descriptor.is_open())) {
      try {
        const auto close = detail::make_ref<Close>(*state, Call{"File::close", path_, {}, site()});
        close->report_to([](const Result<void>&) {});
        close->submit(state.get());
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the state closes it here instead
      }
    }
    finish();
  }

  void on_loop_end() noexcept override { state_.reset(); }

  detail::Ref<FileState> state_;
  std::string path_;
  bool writable_;
};

namespace {

class Opening final : public RequestFor<File> {
 public:
  Opening(Call call, int flags) : RequestFor(std::move(call)), flags_(flags) {}

 private:
  std::optional<WouldBlock> work() override { return state_->descriptor.open(*this, flags_); }

  File take() override {
    auto file = detail::make_ref<OpenFile>(std::move(state_), path(), (flags_ & O_ACCMODE) != O_RDONLY);
    file->open(site());
    return File(detail::Handle(*file));
  }

  detail::Ref<FileState> state_ = detail::make_ref<FileState>();
  int flags_;
};

std::optional<int> flags_for(std::string_view mode) {
  const auto has = [mode](char letter) { return mode.find(letter) != std::string_view::npos; };
  const std::size_t kinds = std::ranges::count_if(std::string_view("rwa"), has);
  const std::size_t options = std::ranges::count_if(std::string_view("+xs"), has);
  if (kinds != 1 || kinds + options != mode.size() || (has('r') && has('x'))) return std::nullopt;

  int flags = has('r') ? O_RDONLY : O_WRONLY;
  if (has('+')) flags = O_RDWR;
  if (has('w')) flags |= O_CREAT | O_TRUNC;
  if (has('a')) flags |= O_CREAT | O_APPEND;
  if (has('x')) flags |= O_EXCL;
  if (has('s')) flags |= O_SYNC;
  return flags;
}

}  // namespace
}  // namespace impl

Promise<std::string> File::read(std::size_t count, const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::start<impl::PieceRead>(file_, "File::read", token, site, count);
}

Promise<std::optional<std::string>> File::read_line(std::size_t most, const std::stop_token& token,
                                                    detail::Site site) const {
  return impl::OpenFile::read_record<std::optional<std::string>>(file_, "File::read_line",
                                                                 {detail::Record::Kind::line, most}, token, site);
}

Promise<std::optional<std::string>> File::read_until(detail::Delimiter delimiter, std::size_t most,
                                                     const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::read_record<std::optional<std::string>>(
      file_, "File::read_until", {detail::Record::Kind::delimited, most, std::move(delimiter.text)}, token, site);
}

Promise<std::string> File::read_exactly(std::size_t count, const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::read_record<std::string>(file_, "File::read_exactly", {detail::Record::Kind::exact, count},
                                                  token, site);
}

Promise<void> File::write(std::string bytes, const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::start<impl::PieceWrite>(file_, "File::write", token, site, impl::Offset(), std::move(bytes));
}

Promise<std::string> File::read_at(std::uint64_t offset, std::size_t count, const std::stop_token& token,
                                   detail::Site site) const {
  return impl::OpenFile::start<impl::ReadAt>(file_, "File::read_at", token, site, offset, count);
}

Promise<void> File::write_at(std::uint64_t offset, std::string bytes, const std::stop_token& token,
                             detail::Site site) const {
  return impl::OpenFile::start<impl::PieceWrite>(file_, "File::write_at", token, site, offset, std::move(bytes));
}

Promise<Stats> File::stat(const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::start<impl::Stat>(file_, "File::stat", token, site);
}

Promise<void> File::sync(const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::start<impl::Sync>(file_, "File::sync", token, site);
}

Promise<void> File::close(const std::stop_token& token, detail::Site site) const {
  return impl::OpenFile::start<impl::Close>(file_, "File::close", token, site);
}

Promise<File> open(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return open(path, Mode::read, token, site);
}

Promise<File> open(const std::filesystem::path& path, Mode mode, const std::stop_token& token, detail::Site site) {
  constexpr std::array<std::string_view, 5> spellings{"r", "w", "a", "r+", "wx"};  // in Mode's order
  return open(path, spellings.at(static_cast<std::size_t>(mode)), token, site);
}

Promise<File> open(const std::filesystem::path& path, std::string_view mode, const std::stop_token& token,
                   detail::Site site) {
  const std::optional<int> flags = impl::flags_for(mode);
  const auto request = detail::make_ref<impl::Opening>(impl::Call{"fs::open", path, token, site}, flags.value_or(0));
  if (flags) return impl::launch(request);
  Promise<File> promise = request->promise();
  request->refuse(
      [&] { return std::string("'").append(mode) + "' is no mode; use r, w or a, followed by any of +, x and s"; });
  return promise;
}

}  // namespace rondo::fs
