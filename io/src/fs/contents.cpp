// Reading and writing a whole file.
#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <map>
#include <rondo/fs.hpp>
#include <rondo/loop.hpp>

#include "replace.hpp"
#include "system_file.hpp"

namespace rondo {
namespace fs::impl {
namespace {

// Asked first, because mimalloc's operator new ends the process where the standard one would throw.
bool fits_in_memory(std::size_t size) {
  if (size <= most_bytes_unsized) return true;
  const std::uint64_t allowed = uv_get_constrained_memory();
  return size <= uv_get_total_memory() / 2 && (allowed == 0 || size <= allowed / 2);
}

class WholeRead final : public RequestFor<std::string> {
 public:
  WholeRead(const std::filesystem::path& path, const std::stop_token& token, detail::Site site)
      : RequestFor({"fs::read_file", path, token, site}) {}

 private:
  std::optional<WouldBlock> work() override {
    if (const auto blocked = file_.open(*this, O_RDONLY)) return blocked;
    if (!fits_in_memory(file_.stated_size())) fail_as_too_large("it would take more than half of the memory");
    const std::size_t limit = std::max(file_.stated_size(), most_bytes_unsized);
    if (const auto blocked = file_.read(*this, bytes_, limit)) return blocked;
    if (bytes_.size() == limit) {
      std::string beyond;  // apart, since one more byte would double the string
      if (const auto blocked = file_.read(*this, beyond, 1)) return blocked;
      if (!beyond.empty()) fail_as_too_large("it goes on past both its stated size and 1 GiB");
    }
    file_.close(*this);
    return std::nullopt;
  }

  [[noreturn]] void fail_as_too_large(const std::string& reason) const {
    fail(std::make_error_code(std::errc::file_too_large), reason + "; read it in pieces through fs::open");
  }

  std::string take() override { return std::move(bytes_); }

  SystemFile file_;
  std::string bytes_;
};

class WholeWrite final : public Command {
 public:
  WholeWrite(Call call, bool appends, std::string bytes)
      : Command(std::move(call)), appends_(appends), bytes_(std::move(bytes)) {}

 private:
  std::optional<WouldBlock> work() override {
    const bool is_new = !appends_ && !file_.is_open() && ::access(path().c_str(), F_OK) != 0 && errno == ENOENT;
    if (is_new && try_replace(*this, file_, bytes_)) return std::nullopt;
    // A file that will be replaced is opened too, so that the system decides whether it may be written.
    if (const auto blocked = file_.open(*this, O_WRONLY | O_CREAT | (appends_ ? O_APPEND : 0))) return blocked;
    if (appends_ || !file_.is_regular()) {
      if (const auto blocked = file_.write(*this, bytes_, written_)) return blocked;
    } else if (!try_replace(*this, file_, bytes_)) {
      file_.overwrite(*this, bytes_);
    }
    file_.close(*this);
    return std::nullopt;
  }

  [[nodiscard]] std::size_t payload_size() const noexcept override { return bytes_.capacity(); }

  SystemFile file_;
  bool appends_;
  std::string bytes_;
  std::size_t written_ = 0;
};

// Keeps one loop's writes to one path in order. It exists while there are any.
class PathQueue final : public Request::Queue {
 public:
  static detail::Ref<PathQueue> of(const std::string& path) {
    auto& index = loop_local<Index>();
    const auto found = index.find(path);
    return found != index.end() ? detail::Ref(*found->second)
                                : detail::Ref<PathQueue>::adopt(new PathQueue(index, path));
  }

  ~PathQueue() override { index_.erase(entry_); }

 private:
  using Index = std::map<std::string, PathQueue*>;

  PathQueue(Index& index, const std::string& path) : index_(index), entry_(index.emplace(path, this).first) {}

  Index& index_;
  Index::iterator entry_;
};

Promise<void> write_whole(Call call, bool appends, std::string bytes) {
  detail::require_loop(call.operation);
  const detail::Ref<PathQueue> queue = PathQueue::of(call.path);
  return launch(detail::make_ref<WholeWrite>(std::move(call), appends, std::move(bytes)), queue.get());
}

}  // namespace
}  // namespace fs::impl

void detail::read_whole_file(const std::filesystem::path& path, Callback<void(Result<std::string>)> callback,
                             const std::stop_token& token, Site site) {
  const auto request = make_ref<fs::impl::WholeRead>(path, token, site);
  request->report_to(std::move(callback));
  request->submit();
}

namespace fs {

Promise<std::string> read_file(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::launch(detail::make_ref<impl::WholeRead>(path, token, site));
}

Promise<void> write_file(const std::filesystem::path& path, std::string bytes, const std::stop_token& token,
                         detail::Site site) {
  return impl::write_whole({"fs::write_file", path, token, site}, /*appends=*/false, std::move(bytes));
}

Promise<void> append_file(const std::filesystem::path& path, std::string bytes, const std::stop_token& token,
                          detail::Site site) {
  return impl::write_whole({"fs::append_file", path, token, site}, /*appends=*/true, std::move(bytes));
}

}  // namespace fs
}  // namespace rondo
