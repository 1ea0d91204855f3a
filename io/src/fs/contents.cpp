// Reading and writing a whole file.
#include <fcntl.h>

#include <algorithm>
#include <rondo/fs.hpp>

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
    if (const auto obstacle = file_.open(*this, O_RDONLY)) return obstacle;
    if (!fits_in_memory(file_.stated_size())) fail_as_too_large("it would take more than half of the memory");
    const std::size_t limit = std::max(file_.stated_size(), most_bytes_unsized);
    if (const auto obstacle = file_.read(*this, bytes_, limit)) return obstacle;
    if (bytes_.size() == limit) {
      std::string beyond;  // apart, since one more byte would double the string
      if (const auto obstacle = file_.read(*this, beyond, 1)) return obstacle;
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
  WholeWrite(Call call, int flags, std::string bytes)
      : Command(std::move(call)), flags_(flags), bytes_(std::move(bytes)) {}

 private:
  std::optional<WouldBlock> work() override {
    if (const auto obstacle = file_.open(*this, O_WRONLY | O_CREAT | flags_)) return obstacle;
    if (const auto obstacle = file_.write(*this, rest_)) return obstacle;
    file_.close(*this);
    return std::nullopt;
  }

  SystemFile file_;
  int flags_;
  std::string bytes_;
  std::string_view rest_ = bytes_;
};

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
  return impl::launch(
      detail::make_ref<impl::WholeWrite>(impl::Call{"fs::write_file", path, token, site}, O_TRUNC, std::move(bytes)));
}

Promise<void> append_file(const std::filesystem::path& path, std::string bytes, const std::stop_token& token,
                          detail::Site site) {
  return impl::launch(
      detail::make_ref<impl::WholeWrite>(impl::Call{"fs::append_file", path, token, site}, O_APPEND, std::move(bytes)));
}

}  // namespace fs
}  // namespace rondo
