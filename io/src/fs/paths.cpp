// The calls that work on names and open no file.
#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <rondo/fs.hpp>

#include "request.hpp"
#include "stats.hpp"
#include "tree.hpp"

namespace rondo::fs {
namespace impl {
namespace {

// Calls one blocking function, on the thread pool.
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

template <int flags>
Stats stats_of(const Request& request) {
  struct ::stat status{};
  if (::fstatat(AT_FDCWD, request.path().c_str(), &status, flags) != 0) request.fail_with_errno();
  return stats_from(status);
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
  return impl::off_the_loop<std::vector<Entry>>({"fs::list", path, token, site}, &impl::list_directory);
}

Promise<void> make_directory(const std::filesystem::path& path, const std::stop_token& token, detail::Site site) {
  return impl::off_the_loop<void>({"fs::make_directory", path, token, site}, [](const impl::Request& request) {
    if (::mkdir(request.path().c_str(), ACCESSPERMS) != 0) request.fail_with_errno();
  });
}

Promise<void> make_directory(const std::filesystem::path& path, Recursive /*tag*/, const std::stop_token& token,
                             detail::Site site) {
  return impl::off_the_loop<void>({"fs::make_directory", path, token, site}, &impl::make_directories);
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
