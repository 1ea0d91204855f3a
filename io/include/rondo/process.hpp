// Child processes.
#pragma once

#include <concepts>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/promise.hpp>
#include <rondo/stream.hpp>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

namespace rondo {
namespace detail {
class ChildProcess;
}

// Where a child's standard stream leads.
enum class Stdio : std::uint8_t {
  pipe,     // to this program
  inherit,  // where this program's own does
  null,     // to /dev/null
};

struct ProcessOptions {
  // Written to the child's input, which is then ended. The child may ignore it.
  std::optional<std::string> input = {};
  // The child's working directory, if not this program's.
  std::filesystem::path folder = {};
  // Variables to set, or with std::nullopt to remove. A PATH here also decides where the program is looked for.
  std::map<std::string, std::optional<std::string>> environment = {};
  bool inherits_environment = true;
  // The most that run_process keeps, of output and errors together.
  std::size_t max_output = std::size_t{64} << 20U;
  Stdio input_from = Stdio::pipe;
  Stdio output_to = Stdio::pipe;
  Stdio errors_to = Stdio::pipe;
  // A child leads a session of its own, so that whatever it starts can be killed with it. With this it stays in this
  // program's process group instead, where it gets the terminal's Ctrl-C and can open /dev/tty, and is killed alone.
  bool shares_terminal = false;
};

struct ExitStatus {
  int exit_code = 0;  // after a signal, 128 plus its number, as in a shell
  int signal = 0;     // the one that ended it, or 0
};

struct ProcessResult {
  int exit_code = 0;
  int signal = 0;
  std::string output;
  std::string errors;
};

// Cheap to copy. The child keeps its loop alive, with or without a handle, and is killed if the loop ends first.
// When the last handle to one of its streams goes, its input ends and its output is discarded.
class Process {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  Process() = default;
  explicit Process(detail::ChildProcess& child) noexcept;

  // Each throws unless that stream is a Stdio::pipe.
  [[nodiscard]] Stream input() const;
  [[nodiscard]] Stream output() const;
  [[nodiscard]] Stream errors() const;

  // Its last output may still be unread then. `token` ends only the wait.
  Promise<ExitStatus> exited(const std::stop_token& token = {}) const;

  // Does nothing once it has exited. SIGKILL, which a child cannot pass on, goes to its whole process group.
  void kill(int signal = SIGTERM) const;

  [[nodiscard]] int pid() const;

 private:
  detail::Handle<detail::ChildProcess> child_;
};

// `command` is a program and its arguments, which no shell sees. A program without a slash is looked for in PATH.
// It throws if the program cannot be started.
Process start_process(const std::vector<std::string>& command, ProcessOptions options = {},
                      detail::Site site = detail::Site::current());

// Resolves when the child has exited, with whatever code, and its outputs have ended. If it is cancelled, or the child
// writes more than max_output, it kills the child and rejects once that has gone.
Promise<ProcessResult> run_process(const std::vector<std::string>& command, ProcessOptions options = {},
                                   const std::stop_token& token = {}, detail::Site site = detail::Site::current());

inline Promise<ProcessResult> run_process(const std::vector<std::string>& command,
                                          const std::same_as<std::stop_token> auto& token,
                                          detail::Site site = detail::Site::current()) {
  return run_process(command, {}, token, site);
}

}  // namespace rondo
