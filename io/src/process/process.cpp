// The Process handle, and running a child to its end.
#include <unistd.h>

#include <rondo/combinators.hpp>
#include <rondo/detail/io_results.hpp>
#include <rondo/process.hpp>

#include "child_process.hpp"

namespace rondo {
namespace detail {
namespace {

Stream pipe_of(const Handle<ChildProcess>& child, int fd, const char* operation) {
  const Handle<StreamCore>& pipe = child.on_its_loop(operation).pipe(fd);
  if (!pipe) throw Error(std::errc::invalid_argument, std::string(operation) + ": the options made it no Stdio::pipe");
  if (fd == STDERR_FILENO) pipe->set_read_ahead(StreamCore::default_read_ahead);
  return Stream(*pipe);
}

// What the two readers of one run share.
struct Capture {
  Handle<ChildProcess> child;
  std::size_t limit;
  std::stop_token token;
  std::size_t size = 0;
};

Promise<std::string> capture_all(std::shared_ptr<Capture> capture, int fd) {
  std::string all;
  for (const Handle<StreamCore>& pipe = capture->child->pipe(fd); pipe;) {
    std::string bytes = co_await pipe->read<std::string>({}, capture->token);
    if (bytes.empty()) break;
    capture->size += bytes.size();
    if (capture->size > capture->limit) {
      throw Error(std::errc::message_size, capture->child->name() + ": it wrote more than the max_output of " +
                                               std::to_string(capture->limit) + " bytes");
    }
    all.empty() ? all = std::move(bytes) : all += bytes;
  }
  co_return all;
}

Promise<ProcessResult> await_result(const std::shared_ptr<Capture>& capture) {
  // One at a time, so that none is left unhandled if there is no memory for the next.
  const auto excused = [](auto promise) { return promise.mark_handled(), promise; };
  auto output = excused(capture_all(capture, STDOUT_FILENO));
  auto errors = excused(capture_all(capture, STDERR_FILENO));
  auto exit = excused(capture->child->exited(capture->token));
  return all(std::move(exit), std::move(output), std::move(errors))
      .then([](std::tuple<ExitStatus, std::string, std::string> parts) {
        auto& [status, written, complaints] = parts;
        return ProcessResult{status.exit_code, status.signal, std::move(written), std::move(complaints)};
      });
}

// Ends a run, however its coroutine ends. Something that the child has started may still hold the pipes.
struct RunEnd {
  void operator()(ChildProcess* child) const noexcept {
    child->finish();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      if (child->pipe(fd)) child->pipe(fd)->abort();
    }
  }
};

Promise<ProcessResult> run_to_end(std::shared_ptr<Capture> capture) {
  ChildProcess& child = *capture->child;
  std::unique_ptr<ChildProcess, RunEnd> run(&child);
  Result<ProcessResult> result = co_await await_result(capture).settled();
  if (!result && child.kill(SIGKILL) == 0) co_await child.exited({}).settled();
  run.reset();
  if (is_cancellation(result.error())) std::rethrow_exception(cancellation_of(child.name()));
  co_return *std::move(result);
}

}  // namespace
}  // namespace detail

Process::Process(detail::ChildProcess& child) noexcept : child_(child) {}

Stream Process::input() const { return detail::pipe_of(child_, STDIN_FILENO, "Process::input"); }
Stream Process::output() const { return detail::pipe_of(child_, STDOUT_FILENO, "Process::output"); }
Stream Process::errors() const { return detail::pipe_of(child_, STDERR_FILENO, "Process::errors"); }
int Process::pid() const { return child_.on_its_thread("Process::pid").pid(); }

Promise<ExitStatus> Process::exited(const std::stop_token& token) const {
  return child_.on_its_loop("Process::exited").exited(token);
}

void Process::kill(int signal) const {
  if (const int error = child_.on_its_thread("Process::kill").kill(signal); error != 0) {
    throw Error(static_cast<std::errc>(error), "Process::kill with signal " + std::to_string(signal));
  }
}

Process start_process(const std::vector<std::string>& command, ProcessOptions options, detail::Site site) {
  detail::require_loop("start_process");
  const auto child = detail::make_ref<detail::ChildProcess>(detail::ChildProcess::Use::handle, command);
  Process process(*child);
  child->start(command, std::move(options), site);
  return process;
}

Promise<ProcessResult> run_process(const std::vector<std::string>& command, ProcessOptions options,
                                   const std::stop_token& token, detail::Site site) {
  detail::require_loop("run_process");
  const auto child = detail::make_ref<detail::ChildProcess>(detail::ChildProcess::Use::run, command);
  if (token.stop_requested()) return rejected<ProcessResult>(detail::cancellation_of(child->name()));
  try {
    auto capture = std::make_shared<detail::Capture>(detail::Handle(*child), options.max_output, token);
    child->start(command, std::move(options), site);
    return detail::run_to_end(std::move(capture));
  } catch (...) {
    child->finish();
    return detail::rejected_in_pending_phase<ProcessResult>(std::current_exception());
  }
}

}  // namespace rondo
