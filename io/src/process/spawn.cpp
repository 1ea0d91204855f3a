#include "spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ranges>
#include <rondo/detail/pinned.hpp>

namespace rondo::detail {
namespace {

void check_spawn_step(int error, const std::string& what) {
  if (error != 0) throw Error(static_cast<std::errc>(error), what);
}

void check_command(const std::vector<std::string>& command, const ProcessOptions& options, const std::string& what) {
  const auto require = [&](bool holds, const char* rule) {
    if (!holds) throw Error(std::errc::invalid_argument, what + ": " + rule);
  };
  const auto has_nul = [](const std::string& text) { return text.contains('\0'); };
  require(!command.empty() && !command.front().empty(), "the command names no program");
  require(std::ranges::none_of(command, has_nul), "an argument cannot hold a NUL byte");
  require(!has_nul(options.folder.native()), "the folder cannot hold a NUL byte");
  require(!options.input || options.input_from == Stdio::pipe, "input needs input_from to be Stdio::pipe");
  for (const auto& [name, value] : options.environment) {
    require(!name.empty() && !name.contains('=') && !has_nul(name) && !(value && has_nul(*value)),
            "a variable needs a name without '=', and cannot hold a NUL byte");
  }
}

// posix_spawn gives the same error for a missing folder as for a missing program.
void check_folder(const std::filesystem::path& folder, const std::string& what) {
  if (folder.empty() || ::access((folder / ".").c_str(), X_OK) == 0) return;
  const int error = errno;
  check_spawn_step(error, what + " in the folder '" + folder.native() + "', which cannot be entered");
}

// posix_spawnp would ignore the child's own PATH.
std::string find_program(const std::string& name, const ProcessOptions& options, const std::string& what) {
  if (name.contains('/')) return name;
  const auto given = options.environment.find("PATH");
  const char* path = given != options.environment.end() && given->second ? given->second->c_str() : std::getenv("PATH");
  int error = ENOENT;
  for (const auto entry : std::string_view(path != nullptr ? path : "/usr/bin:/bin") | std::views::split(':')) {
    const std::filesystem::path candidate = std::filesystem::path(std::string_view(entry)) / name;
    const std::filesystem::path from_here = options.folder / candidate;
    if (std::error_code absent; !std::filesystem::is_regular_file(from_here, absent)) continue;
    if (::access(from_here.c_str(), X_OK) == 0) return candidate;
    error = EACCES;
  }
  throw Error(static_cast<std::errc>(error), what + ": no folder in PATH has a program of that name" +
                                                 (name.contains(' ') ? "; give each argument apart" : ""));
}

// As exec takes them. They point into `texts`.
std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_for(const ProcessOptions& options) {
  std::vector<std::string> variables;
  for (char** entry = options.inherits_environment ? environ : nullptr; entry != nullptr && *entry != nullptr;
       ++entry) {
    const std::string_view variable = *entry;
    if (!options.environment.contains(std::string(variable.substr(0, variable.find('='))))) {
      variables.emplace_back(variable);
    }
  }
  for (const auto& [name, value] : options.environment) {
    if (value) variables.push_back(name + "=" + *value);
  }
  return variables;
}

struct SpawnSettings : Pinned {
  // A signal mask and ignored signals would survive the exec.
  explicit SpawnSettings(bool starts_session) noexcept {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (starts_session ? POSIX_SPAWN_SETSID : 0);
    posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
  }
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
};

}  // namespace

Spawned spawn_program(const std::vector<std::string>& command, const ProcessOptions& options, const std::string& what) {
  check_command(command, options, what);
  check_folder(options.folder, what);
  const std::string program = find_program(command.front(), options, what);
  const std::vector<std::string> environment = environment_for(options);

  SpawnSettings settings(!options.shares_terminal);
  Spawned child;
  std::array<Descriptor, 3> childs_ends;
  const std::array streams{options.input_from, options.output_to, options.errors_to};
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (streams[fd] == Stdio::null) {
      check_spawn_step(posix_spawn_file_actions_addopen(&settings.actions, fd, "/dev/null", O_RDWR, 0), what);
    } else if (streams[fd] == Stdio::pipe) {
      std::array<int, 2> ends{};
      check_spawn_step(::pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno, what);
      childs_ends[fd] = Descriptor(ends[fd == STDIN_FILENO ? 0 : 1]);
      child.pipes[fd] = Descriptor(ends[fd == STDIN_FILENO ? 1 : 0]);
      check_spawn_step(posix_spawn_file_actions_adddup2(&settings.actions, childs_ends[fd].get(), fd), what);
    }
  }
  check_spawn_step(posix_spawn_file_actions_addclosefrom_np(&settings.actions, STDERR_FILENO + 1), what);
  if (!options.folder.empty()) {
    check_spawn_step(posix_spawn_file_actions_addchdir_np(&settings.actions, options.folder.c_str()), what);
  }
  const int error = posix_spawn(&child.pid, program.c_str(), &settings.actions, &settings.attributes,
                                pointers_to(command).data(), pointers_to(environment).data());
  if (error == ENOENT && ::access((options.folder / program).c_str(), F_OK) == 0) {
    check_spawn_step(error, what + ": the program is there, but its interpreter is not");
  }
  check_spawn_step(error, what);
  return child;
}

}  // namespace rondo::detail
