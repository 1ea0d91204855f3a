// The calls that work on names and open no file.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <rondo/fs.hpp>

#include "request.hpp"

namespace rondo::fs {
namespace impl {
namespace {

// Calls one blocking function, on libuv's threads.
template <class T>
class Blocking final : public RequestFor<T> {
 public:
  using Function = detail::Callback<T(const Request&)>;
  Blocking(Call call, Function function) : RequestFor<T>(std::move(call)), function_(std::move(function)) {}

 private:
  std::optional<WouldBlock> work() override {
    if constexpr (std::is_void_v<T>) {
      function_(*this);
    } else {
      value_ = function_(*this);
    }
    return std::nullopt;
  }

  detail::Stored<T> take() override { return std::move(value_); }

  Function function_;
  detail::Stored<T> value_;
};

template <class T>
Promise<T> off_the_loop(Call call, typename Blocking<T>::Function function) {
  return launch(detail::make_ref<Blocking<T>>(std::move(call), std::move(function)));
}

std::filesystem::file_type type_of(mode_t mode) {
  using enum std::filesystem::file_type;
  switch (mode & S_IFMT) {
    case S_IFREG: return regular;
    case S_IFDIR: return directory;
    case S_IFLNK: return symlink;
    case S_IFIFO: return fifo;
    case S_IFSOCK: return socket;
    case S_IFBLK: return block;
    case S_IFCHR: return character;
    default: return unknown;
  }
}

// File systems store times that the clock cannot, which become its first or its last.
std::chrono::system_clock::time_point time_of(const timespec& time) {
  using std::chrono::system_clock;
  constexpr auto most = std::chrono::floor<std::chrono::seconds>(system_clock::duration::max()).count() - 1;
  const std::chrono::seconds seconds(std::clamp<std::int64_t>(time.tv_sec, -most, most));
  return system_clock::time_point(seconds + std::chrono::nanoseconds(time.tv_nsec));
}

template <int flags>
Stats stats_of(const Request& request) {
  struct ::stat status{};
  if (::fstatat(AT_FDCWD, request.path().c_str(), &status, flags) != 0) request.fail_with_errno();
  return {{type_of(status.st_mode)},
          static_cast<std::uint64_t>(status.st_size),
          static_cast<std::filesystem::perms>(status.st_mode) & std::filesystem::perms::mask,
          time_of(status.st_mtim)};
}

std::vector<Entry> entries_of(const Request& request) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(request.path().c_str()), &::closedir);
  if (!directory) request.fail_with_errno();
  std::vector<Entry> entries;
  while (!request.is_cancelled() && !request.loop_has_ended()) {
    errno = 0;
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr && errno != 0) request.fail_with_errno();
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;

    struct ::stat status{};
    status.st_mode = DTTOIF(entry->d_type);
    // Some file systems keep no types in the directory.
    if (entry->d_type == DT_UNKNOWN) ::fstatat(::dirfd(directory.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    entries.push_back({{type_of(status.st_mode)}, std::string(name)});
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

void remove_tree(const Request& request) {
  // With a slash after its name, a link to a directory would be followed.
  const std::filesystem::path path = request.path().substr(0, request.path().find_last_not_of('/') + 1);
  // The system refuses these too, but only after all that is in them has gone.
  if (path.empty() || path.filename() == "." || path.filename() == "..") {
    request.fail(std::make_error_code(std::errc::invalid_argument), "the path must end in the name to remove");
  }
  std::error_code error;
  if (std::filesystem::remove_all(path, error) == 0) error = std::make_error_code(std::errc::no_such_file_or_directory);
  if (error) request.fail(error);
}

}  // namespace
}  // namespace impl

Promise<Stats> stat(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<Stats>({"fs::stat", path, token, site}, &impl::stats_of<0>);
}

Promise<Stats> lstat(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<Stats>({"fs::lstat", path, token, site}, &impl::stats_of<AT_SYMLINK_NOFOLLOW>);
}

Promise<std::vector<Entry>> list(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<std::vector<Entry>>({"fs::list", path, token, site}, &impl::entries_of);
}

Promise<void> make_directory(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<void>({"fs::make_directory", path, token, site}, [](const impl::Request& request) {
    if (::mkdir(request.path().c_str(), ACCESSPERMS) != 0) request.fail_with_errno();
  });
}

Promise<void> make_directory(const std::filesystem::path& path, Recursive /*tag*/, const std::stop_token& token,
                             detail::Site site) {
  return impl::off_the_loop<void>({"fs::make_directory", path, token, site}, [](const impl::Request& request) {
    std::error_code error;
    std::filesystem::create_directories(request.path(), error);
    if (error) request.fail(error);
  });
}

Promise<void> rename(const std::filesystem::path& from, const std::filesystem::path& to, const std::stop_token& token,
                     detail::Site site) {
  return impl::off_the_loop<void>({"fs::rename", from, token, site, to}, [to](const impl::Request& request) {
    if (std::rename(request.path().c_str(), to.c_str()) != 0) request.fail_with_errno();
  });
}

Promise<void> remove(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<void>({"fs::remove", path, token, site}, [](const impl::Request& request) {
    if (std::remove(request.path().c_str()) != 0) request.fail_with_errno();
  });
}

Promise<void> remove(const std::filesystem::path& path, Recursive /*tag*/, const std::stop_token& token,
                     detail::Site site) {
  return impl::off_the_loop<void>({"fs::remove", path, token, site}, &impl::remove_tree);
}

}  // namespace rondo::fs
