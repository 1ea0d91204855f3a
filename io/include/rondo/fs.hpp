// Files and directories, without blocking the loop.
#pragma once

#include <concepts>
#include <filesystem>
#include <rondo/detail/callback.hpp>
#include <rondo/fs/file.hpp>
#include <rondo/fs/stats.hpp>
#include <rondo/promise.hpp>
#include <rondo/result.hpp>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace rondo {
namespace detail {

void read_whole_file(const std::filesystem::path& path, Callback<void(Result<std::string>)> callback,
                     const std::stop_token& token, Site site);

}  // namespace detail

namespace fs {

// Its kind is the entry's own: a symbolic link is not followed.
struct Entry : Kind {
  std::string name;
};

struct Recursive {
  explicit Recursive() = default;
};
inline constexpr Recursive recursive;

// Rejects with file_too_large past 1 GiB, unless the file states its size and that is within half of the memory.
Promise<std::string> read_file(const std::filesystem::path& path, const std::stop_token& token = {},
                               detail::Site site = detail::Site::current());

// The same, with a callback that the poll phase calls directly.
template <std::invocable<Result<std::string>> F>
void read_file(const std::filesystem::path& path, F&& callback, const std::stop_token& token = {},
               detail::Site site = detail::Site::current()) {
  detail::read_whole_file(path, detail::as_callback<Result<std::string>>(std::forward<F>(callback)), token, site);
}

// Both create the file if there is none, and one loop's calls with the same path run in order.
// write_file replaces a regular file whole or not at all, and keeps its permissions, owner and links. Where that cannot
// be done it writes in place. No other writer's bytes come between those of one append_file.
Promise<void> write_file(const std::filesystem::path& path, std::string bytes, const std::stop_token& token = {},
                         detail::Site site = detail::Site::current());
Promise<void> append_file(const std::filesystem::path& path, std::string bytes, const std::stop_token& token = {},
                          detail::Site site = detail::Site::current());

// stat follows a symbolic link, and lstat describes the link itself.
Promise<Stats> stat(const std::filesystem::path& path, const std::stop_token& token = {},
                    detail::Site site = detail::Site::current());
Promise<Stats> lstat(const std::filesystem::path& path, const std::stop_token& token = {},
                     detail::Site site = detail::Site::current());

// Sorted by the bytes of their names, without "." and "..".
Promise<std::vector<Entry>> list(const std::filesystem::path& path, const std::stop_token& token = {},
                                 detail::Site site = detail::Site::current());

Promise<void> make_directory(const std::filesystem::path& path, const std::stop_token& token = {},
                             detail::Site site = detail::Site::current());
// Makes missing parents too, and accepts a directory that is already there.
Promise<void> make_directory(const std::filesystem::path& path, Recursive /*tag*/, const std::stop_token& token = {},
                             detail::Site site = detail::Site::current());

// Replaces a file at `to` in one step.
Promise<void> rename(const std::filesystem::path& from, const std::filesystem::path& to,
                     const std::stop_token& token = {}, detail::Site site = detail::Site::current());

// Removes a file, a link or an empty directory.
Promise<void> remove(const std::filesystem::path& path, const std::stop_token& token = {},
                     detail::Site site = detail::Site::current());
// Removes a directory's contents too, and never follows a link.
Promise<void> remove(const std::filesystem::path& path, Recursive /*tag*/, const std::stop_token& token = {},
                     detail::Site site = detail::Site::current());

}  // namespace fs
}  // namespace rondo
