#include "replace.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <format>
#include <ranges>

namespace rondo::fs::impl {
namespace {

// For a step that has failed. A shortage or a bad disk fails the request, which keeps the old contents.
// Any other cause means that this file cannot be replaced.
void fail_unless_refused(const Request& request) {
  for (const int fatal : {ENOSPC, EDQUOT, EMFILE, ENFILE, ENOMEM, EIO}) {
    if (errno == fatal) request.fail_with_errno();
  }
}

// A descriptor, so that a temporary name cannot make the path too long.
struct Location {
  detail::Descriptor directory;
  std::string name;
};

// Links in /proc, as /dev/stdout leads to, stand for an open file and not for a name. And whether another user's link
// in a directory like /tmp may be followed is for the kernel to say.
bool is_plain_link(int directory, const struct ::stat& link) {
  struct ::statfs system{};
  struct ::stat parent{};
  return ::fstatfs(directory, &system) == 0 && system.f_type != PROC_SUPER_MAGIC && ::fstat(directory, &parent) == 0 &&
         ((parent.st_mode & S_ISVTX) == 0 || link.st_uid == ::geteuid());
}

// Where the path's symbolic links end, whether or not there is a file.
std::optional<Location> locate(const Request& request) {
  constexpr int most_links = 40;  // as in the kernel
  std::filesystem::path path = request.path();
  Location at;
  for (int links = 0; links <= most_links && path.has_filename(); ++links) {
    const int from = at.directory ? at.directory.get() : AT_FDCWD;
    detail::Descriptor parent(::openat(from, (path.parent_path() / ".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!parent) return fail_unless_refused(request), std::nullopt;
    at = {std::move(parent), path.filename()};

    const detail::Descriptor entry(::openat(at.directory.get(), at.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!entry && errno == ENOENT) return at;
    struct ::stat status{};
    if (!entry || ::fstat(entry.get(), &status) != 0) return fail_unless_refused(request), std::nullopt;
    if (S_ISREG(status.st_mode)) return at;
    if (!S_ISLNK(status.st_mode) || !is_plain_link(at.directory.get(), status)) break;

    std::array<char, PATH_MAX> target{};
    if (::readlinkat(entry.get(), "", target.data(), target.size() - 1) < 0) request.fail_with_errno();
    path = target.data();
  }
  return std::nullopt;
}

// Access control lists and security labels are among them.
bool copy_extended_attributes(int from, int to) {
  ::fremovexattr(to, "system.posix_acl_access");  // inherited from the directory
  const ssize_t needed = ::flistxattr(from, nullptr, 0);
  if (needed <= 0) return needed == 0 || errno == ENOTSUP;
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t length = ::flistxattr(from, names.data(), names.size());
  if (length <= 0) return length == 0;
  for (const auto name : std::views::split(std::string_view(names.data(), length - 1), '\0')) {
    const ssize_t size = ::fgetxattr(from, name.data(), value.data(), value.size());
    if (size < 0 || ::fsetxattr(to, name.data(), value.data(), size, 0) != 0) return false;
  }
  return true;
}

// The new file, which is removed unless it is committed. Each step gives false with errno set.
class Replacement : detail::Pinned {
 public:
  explicit Replacement(const Location& target) : directory_(target.directory.get()), target_(target.name.c_str()) {}
  ~Replacement() {
    if (has_name_) ::unlinkat(directory_, name_.c_str(), 0);
  }

  [[nodiscard]] int descriptor() const noexcept { return file_.get(); }

  bool create(bool named, mode_t mode) {
    const int flags = O_WRONLY | O_CLOEXEC | (named ? O_CREAT | O_EXCL : O_TMPFILE);
    file_ = detail::Descriptor(::openat(directory_, named ? name_.c_str() : ".", flags, mode));
    has_name_ = named && file_;
    return static_cast<bool>(file_);
  }

  bool commit() {
    if (!has_name_) {
      // A link cannot take a name that is in use, so replacing needs the temporary name for a moment.
      if (link_as(target_)) return true;
      if (errno != EEXIST || !link_as(name_.c_str())) return false;
      has_name_ = true;
    }
    // A network file system may report a failed write only now.
    if (::close(file_.release()) != 0 && errno != EINTR) return false;
    has_name_ = ::renameat(directory_, name_.c_str(), directory_, target_) != 0;
    return !has_name_;
  }

 private:
  bool link_as(const char* name) const {
    const std::string source = std::format("/proc/self/fd/{}", file_.get());
    return ::linkat(AT_FDCWD, source.c_str(), directory_, name, AT_SYMLINK_FOLLOW) == 0;
  }

  int directory_;
  const char* target_;
  std::string name_ =
      std::format(".rondo-{:x}-{:x}", ::gettid(), std::chrono::system_clock::now().time_since_epoch().count());
  detail::Descriptor file_;
  bool has_name_ = false;
};

void fill(const Request& request, int file, std::string_view bytes) {
  constexpr std::size_t bytes_between_looks_at_token = std::size_t{4} << 20U;
  while (!bytes.empty() && !request.is_cancelled()) {
    const ssize_t count = ::write(file, bytes.data(), std::min(bytes.size(), bytes_between_looks_at_token));
    if (count < 0 && errno != EINTR) request.fail_with_errno();
    if (count > 0) bytes.remove_prefix(count);
  }
  if (request.is_cancelled()) request.fail(errc::cancelled);
}

}  // namespace

bool try_replace(const Request& request, const SystemFile& old, std::string_view bytes) {
  const bool exists = old.is_open();
  struct ::stat status{};
  if (exists) status = old.status(request);
  if (status.st_nlink > 1) return false;  // its other names would keep the old contents
  const std::optional<Location> target = locate(request);
  if (!target) return false;

  const auto replace_with = [&](Replacement& replacement) {
    const int file = replacement.descriptor();
    if (exists && (::fchown(file, status.st_uid, status.st_gid) != 0 || !copy_extended_attributes(old.get(), file))) {
      return false;
    }
    fill(request, file, bytes);
    // After the write, which clears the set-user-ID bit.
    if (exists && ::fchmod(file, status.st_mode & ALLPERMS) != 0) return false;
    // Otherwise a power cut could lose the old contents and the new.
    if (status.st_size != 0 && ::fsync(file) != 0) request.fail_with_errno();
    return replacement.commit();
  };
  // A file without a name is gone even if the process is killed, but it needs /proc and a file system that has them.
  for (const bool named : {false, true}) {
    Replacement replacement(*target);
    if (replacement.create(named, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE) && replace_with(replacement)) return true;
    fail_unless_refused(request);
  }
  return false;
}

}  // namespace rondo::fs::impl
