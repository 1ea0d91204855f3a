#include "child_process.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/io_results.hpp>

#include "spawn.hpp"

namespace rondo::detail {

// Virtual time stands still for a run, which ends by itself. Any other child may wait for this program.
ChildProcess::ChildProcess(Use use, const std::vector<std::string>& command)
    : Resource(use == Use::run ? Nature::work : Nature::wait),
      name_(use == Use::run ? "run_process" : "start_process"),
      use_(use) {
  if (!command.empty()) name_.append(" '").append(command.front(), 0, command.front().find('\0')).append("'");
}

void ChildProcess::start(const std::vector<std::string>& command, ProcessOptions options, Site site) {
  open(site);
  try {
    Spawned child = spawn_program(command, options, name_);
    pid_ = child.pid;
    leads_group_ = !options.shares_terminal;
    is_unreaped_ = true;
    if (Descriptor pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))); pidfd) {
      attach(*this, std::move(pidfd));
      watch(readable);
    } else {
      const int error = errno;
      if (error != ESRCH) throw Error(static_cast<std::errc>(error), name_ + ": cannot watch the child");
      on_exit();
    }
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      if (child.pipes[fd]) adopt_pipe(fd, std::move(child.pipes[fd]));
    }
    // Errors that nobody has asked for yet must not stop the child.
    if (pipes_[STDERR_FILENO]) pipes_[STDERR_FILENO]->set_read_ahead(options.max_output);
    if (pipes_[STDIN_FILENO] && (options.input || use_ == Use::run)) {
      if (options.input) pipes_[STDIN_FILENO]->write(*std::move(options.input), {});
      pipes_[STDIN_FILENO]->end({});
    }
  } catch (...) {
    finish();
    throw;
  }
}

void ChildProcess::adopt_pipe(int fd, Descriptor end) {
  constexpr std::array kinds{"a child's input", "a child's output", "a child's errors"};
  const auto core =
      make_ref<StreamCore>(fd == STDIN_FILENO ? StreamCore::Role::to_child : StreamCore::Role::from_child);
  core->start(DescriptorStream::own(std::move(end), Medium::pipe, kinds[fd], site()));
  pipes_[fd] = Handle(*core);
}

Promise<ExitStatus> ChildProcess::exited(const std::stop_token& token) {
  if (!outcome_ || token.stop_requested()) return exit_waiters_.wait("Process::exited", token);
  return *outcome_ ? resolved(**outcome_) : rejected<ExitStatus>(outcome_->error());
}

int ChildProcess::kill(int signal) noexcept {
  if (!is_unreaped_) return 0;
  return ::kill(signal == SIGKILL && leads_group_ ? -pid_ : pid_, signal) == 0 || errno == ESRCH ? 0 : errno;
}

void ChildProcess::on_ready(int /*events*/) noexcept {
  dispatch_io(site(), [this] { on_exit(); });
}

void ChildProcess::on_exit() {
  siginfo_t info{};
  if (::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    is_unreaped_ = false;
    outcome_ = Result<ExitStatus>::failure(errno_failure(errno, [this] {
      return name_ + ": its exit status is lost, as this program ignores SIGCHLD or waits for any child";
    }));
    exit_waiters_.reject_all(outcome_->error());
  } else if (info.si_pid == 0) {
    return;  // a debugger has yet to let it go
  } else {
    const int signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
    const ExitStatus status{.exit_code = signal != 0 ? 128 + signal : info.si_status, .signal = signal};
    outcome_ = Result<ExitStatus>::success(status);
    exit_waiters_.resolve_all(status);
  }
  detach();
  set_busy(false);
  if (use_ == Use::handle) finish();
}

void ChildProcess::on_finish() noexcept {
  detach();
  if (!is_unreaped_) return;
  const bool is_cut_short = !outcome_ || current_loop->is_ending();
  // One that may not be killed, such as sudo, would block the wait.
  const bool is_dead = !is_cut_short || (kill(SIGKILL) == 0 && ::kill(pid_, 0) == 0);
  while (::waitpid(pid_, nullptr, is_dead ? 0 : WNOHANG) < 0 && errno == EINTR) {
  }
  is_unreaped_ = false;
}

}  // namespace rondo::detail
