// A child process on its loop. A pidfd tells of its exit, so SIGCHLD stays the host's.
//
//  - It is open from the spawn until the child is reaped. Only then can its id go to another process, so it is
//    signalled only while it is open.
//  - However it finishes, the child is reaped, and killed first if it still runs.
//  - A run is not reaped at its exit, but by finish(). Until then, what the child has left behind can be killed.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stream_core.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/process.hpp>
#include <string>
#include <vector>

namespace rondo::detail {

class ChildProcess final : public Resource, DescriptorWatcher {
 public:
  enum class Use : std::uint8_t { handle, run };

  ChildProcess(Use use, const std::vector<std::string>& command);

  void start(const std::vector<std::string>& command, ProcessOptions options, Site site);

  [[nodiscard]] std::string_view kind() const noexcept override { return "child process"; }
  // For errors, as in "run_process 'gzip'".
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] pid_t pid() const noexcept { return pid_; }

  // By the child's number for it. Empty unless it is a pipe.
  [[nodiscard]] const Handle<StreamCore>& pipe(int fd) const noexcept { return pipes_[fd]; }
  Promise<ExitStatus> exited(const std::stop_token& token);
  // Gives errno, or 0.
  int kill(int signal) noexcept;

 private:
  void adopt_pipe(int fd, Descriptor end);
  void on_ready(int events) noexcept override;
  void on_exit();
  void on_last_handle() noexcept override { pipes_ = {}; }
  void on_finish() noexcept override;
  void on_loop_end() noexcept override { exit_waiters_.clear(); }

  std::string name_;
  std::array<Handle<StreamCore>, 3> pipes_;
  std::optional<Result<ExitStatus>> outcome_;
  Waiters<ExitStatus> exit_waiters_;
  pid_t pid_ = 0;
  Use use_;
  bool leads_group_ = false;
  bool is_unreaped_ = false;
};

}  // namespace rondo::detail
