#include "tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <rondo/detail/descriptor.hpp>

#include "stats.hpp"

namespace rondo::fs::impl {
namespace {

// Counts the attempts at one step. Some errors look like a lost race and never go away, such as mkdir's in /proc.
class Attempts {
 public:
  void count(const Request& request, std::errc error) {
    constexpr int most = 10'000;
    if (++count_ > most) request.fail(std::make_error_code(error));
    if (count_ > 1) request.fail_if_abandoned();  // a race can go on for as long as the other side likes
  }

 private:
  int count_ = 0;
};

// Calls visit(descriptor, entry) for all but "." and "..".
void read_entries(const Request& request, detail::Descriptor opened, auto visit) {
  if (!opened) request.fail_with_errno();
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::fdopendir(opened.get()), &::closedir);
  if (!directory) request.fail_with_errno();
  const int descriptor = opened.release();
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr && errno != 0) request.fail_with_errno();
    if (entry == nullptr) return;
    if (const std::string_view name = entry->d_name; name != "." && name != "..") visit(descriptor, *entry);
  }
}

detail::Descriptor open_directory(int parent, const char* name, int flags = 0) {
  return detail::Descriptor(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
}

// Goes depth first, through descriptors, so that a directory that is swapped for a link never leads out of the tree.
// Only the innermost is open, so depth costs neither descriptors nor stack.
class TreeRemoval {
 public:
  TreeRemoval(const Request& request, std::string path) : request_(request) {
    levels_.emplace_back().names.push_back(std::move(path));
  }

  void run() {
    while (!levels_.front().names.empty()) levels_.back().names.empty() ? leave() : remove_next();
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  struct Level {
    Identity identity;
    std::vector<std::string> names;  // still to remove, from the back
    Attempts attempts;               // at the last of them
  };

  // A directory stays on its parent's list while it is emptied, so what was added meanwhile is found the next time.
  void remove_next() {
    Level& level = levels_.back();
    const int parent = directory_ ? directory_.get() : AT_FDCWD;
    const char* name = level.names.back().c_str();
    const bool is_gone = ::unlinkat(parent, name, 0) == 0 ||
                         (errno == EISDIR && ::unlinkat(parent, name, AT_REMOVEDIR) == 0) ||
                         (errno == ENOENT && has_begun_);
    if (is_gone) {
      level.names.pop_back();
      level.attempts = {};
      return;
    }
    if (errno != ENOTEMPTY && errno != EEXIST && (errno != ENOTDIR || !has_begun_)) request_.fail_with_errno();
    has_begun_ = true;
    level.attempts.count(request_, std::errc::directory_not_empty);
    if (detail::Descriptor inner = open_directory(parent, name, O_NOFOLLOW)) return enter(std::move(inner));
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) request_.fail_with_errno();
  }

  void enter(detail::Descriptor inner) {
    directory_ = std::move(inner);
    Level& level = levels_.emplace_back(identity());
    read_entries(request_, detail::Descriptor(::fcntl(directory_.get(), F_DUPFD_CLOEXEC, 0)),
                 [&](int, const dirent& entry) { level.names.emplace_back(entry.d_name); });
  }

  void leave() {
    levels_.pop_back();
    if (levels_.size() > 1) {
      directory_ = open_directory(directory_.get(), "..");
      if (directory_ && identity() == levels_.back().identity) return;
    }
    // Back to the top, also if someone has moved this directory.
    levels_.resize(1);
    directory_ = {};
  }

  [[nodiscard]] Identity identity() const {
    struct ::stat status{};
    if (::fstat(directory_.get(), &status) != 0) request_.fail_with_errno();
    return {status.st_dev, status.st_ino};
  }

  const Request& request_;
  std::vector<Level> levels_;     // the first holds only the path
  detail::Descriptor directory_;  // of the last level
  bool has_begun_ = false;
};

std::string without_final_slashes(const std::string& path) { return path.substr(0, path.find_last_not_of('/') + 1); }

}  // namespace

std::vector<Entry> list_directory(const Request& request) {
  std::vector<Entry> entries;
  read_entries(request, open_directory(AT_FDCWD, request.path().c_str()), [&](int directory, const dirent& entry) {
    request.fail_if_abandoned();
    struct ::stat status{};
    status.st_mode = DTTOIF(entry.d_type);
    // Some file systems keep no types in the directory.
    const bool is_gone = entry.d_type == DT_UNKNOWN &&
                         ::fstatat(directory, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
    if (!is_gone) entries.push_back({{type_of(status.st_mode)}, entry.d_name});
  });
  std::ranges::sort(entries, {}, &Entry::name);
  // A name that is removed and made again during the walk can come twice.
  entries.erase(std::ranges::unique(entries, {}, &Entry::name).begin(), entries.end());
  return entries;
}

void make_directories(const Request& request) {
  std::vector<std::pair<std::string, Attempts>> missing{{request.path(), {}}};  // each is the parent of the one before
  while (!missing.empty()) {
    auto& [path, attempts] = missing.back();
    const int error = ::mkdir(path.c_str(), ACCESSPERMS) == 0 ? 0 : errno;
    struct ::stat status{};
    if (error == 0 || (::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode))) {
      missing.pop_back();
      continue;
    }
    // What was in the way may have just been removed.
    const bool was_removed = error == EEXIST && status.st_mode == 0 && errno == ENOENT;
    std::string parent = std::filesystem::path(without_final_slashes(path)).parent_path();
    if (!was_removed && (error != ENOENT || parent.empty())) request.fail({error, std::generic_category()});
    attempts.count(request, static_cast<std::errc>(error));
    if (!was_removed) missing.emplace_back(std::move(parent), Attempts());
  }
}

void remove_tree(const Request& request) {
  // With a slash after its name, a link to a directory would be followed.
  const std::filesystem::path path = without_final_slashes(request.path());
  if (path.empty() || path.filename() == "." || path.filename() == "..") {
    request.fail(std::make_error_code(std::errc::invalid_argument), "the path must end in the name to remove");
  }
  TreeRemoval(request, path).run();
}

}  // namespace rondo::fs::impl
