// An open file, for reading and writing in pieces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/unread_bytes.hpp>
#include <rondo/fs/stats.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo::fs {
namespace impl {
class OpenFile;
}  // namespace impl

enum class Mode : std::uint8_t {
  read,        // "r"
  write,       // "w": creates the file, or empties it
  append,      // "a": creates the file, or adds to it
  read_write,  // "r+": the file must exist
  create_new,  // "wx": the file must not exist
};

// Its operations run one at a time, in the order of the calls. It is cheap to copy. Dropping the last copy closes the
// file once they have finished; only close() tells of a failure to do so.
class File {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  File() = default;
  explicit File(detail::Handle<impl::OpenFile> file) noexcept : file_(std::move(file)) {}

  // The next `count` bytes, 1 GiB at most: fewer at the end, and nothing after it. A pipe gives what it has as soon as
  // it has any. What a cancelled read had taken goes to the next one.
  Promise<std::string> read(std::size_t count = std::size_t{64} << 10U, const std::stop_token& token = {},
                            detail::Site site = detail::Site::current()) const;

  // Lines and records, as a Stream has them. They read ahead, which the other calls do not notice.
  Promise<std::optional<std::string>> read_line(std::size_t most = detail::default_record_limit,
                                                const std::stop_token& token = {},
                                                detail::Site site = detail::Site::current()) const;
  Promise<std::optional<std::string>> read_line(const std::stop_token& token,
                                                detail::Site site = detail::Site::current()) const {
    return read_line(detail::default_record_limit, token, site);
  }
  Promise<std::optional<std::string>> read_until(detail::Delimiter delimiter,
                                                 std::size_t most = detail::default_record_limit,
                                                 const std::stop_token& token = {},
                                                 detail::Site site = detail::Site::current()) const;
  Promise<std::string> read_exactly(std::size_t count, const std::stop_token& token = {},
                                    detail::Site site = detail::Site::current()) const;

  // Resolves when the system has taken all of `bytes`.
  Promise<void> write(std::string bytes, const std::stop_token& token = {},
                      detail::Site site = detail::Site::current()) const;

  // These two neither use nor move the position of read() and write(). A file that was opened to append refuses
  // write_at.
  Promise<std::string> read_at(std::uint64_t offset, std::size_t count, const std::stop_token& token = {},
                               detail::Site site = detail::Site::current()) const;
  Promise<void> write_at(std::uint64_t offset, std::string bytes, const std::stop_token& token = {},
                         detail::Site site = detail::Site::current()) const;

  // Describes the open file, whatever has become of its name.
  Promise<Stats> stat(const std::stop_token& token = {}, detail::Site site = detail::Site::current()) const;

  // Resolves when what was written is on the disk.
  Promise<void> sync(const std::stop_token& token = {}, detail::Site site = detail::Site::current()) const;

  // Later operations reject with `closed`. Closing twice is harmless.
  Promise<void> close(const std::stop_token& token = {}, detail::Site site = detail::Site::current()) const;

 private:
  detail::Handle<impl::OpenFile> file_;
};

// For reading.
Promise<File> open(const std::filesystem::path& path, const std::stop_token& token = {},
                   detail::Site site = detail::Site::current());

Promise<File> open(const std::filesystem::path& path, Mode mode, const std::stop_token& token = {},
                   detail::Site site = detail::Site::current());

// `mode` is one of Node's: "r", "w" or "a", with any of "+" (read and write), "x" (must not exist) and "s" (each write
// reaches the disk).
Promise<File> open(const std::filesystem::path& path, std::string_view mode, const std::stop_token& token = {},
                   detail::Site site = detail::Site::current());

}  // namespace rondo::fs
