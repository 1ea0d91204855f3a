#include <fcntl.h>
#include <sys/wait.h>

#include <fstream>

#include "support/network.hpp"
#include "support/process_use.hpp"

namespace rondo::testing {
namespace {

std::vector<std::string> shell(const std::string& script) { return {"sh", "-c", script}; }

bool has_no_children() { return waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD; }

// A named pipe that only the child and its own children write to, so that it ends when all of them are dead.
constexpr const char* starts_a_grandchild = "exec 3>alive; sleep 600 & echo started >&3; ";

TEST(Process, RunGivesOutputErrorsAndStatus) {
  block_on([]() -> Promise<void> {
    const std::size_t descriptors = descriptors_in_use();
    const ProcessResult result = co_await run_process(shell("cat; echo bad >&2; exit 3"), {.input = "a"});
    EXPECT_EQ(std::tie(result.exit_code, result.signal, result.output, result.errors), std::tuple(3, 0, "a", "bad\n"));
    const ProcessResult killed = co_await run_process(shell("kill -TERM $$"));
    EXPECT_EQ(std::tie(killed.exit_code, killed.signal), std::tuple(128 + SIGTERM, SIGTERM));
    EXPECT_EQ((co_await run_process({"cat"})).output, "");
    EXPECT_EQ((co_await run_process({"echo", "$HOME;", "*", ""})).output, "$HOME; * \n");
    EXPECT_EQ(descriptors_in_use(), descriptors);
    EXPECT_TRUE(has_no_children());
  });
}

TEST(Process, FullPipesAndIgnoredInputAreNoProblem) {
  block_on([]() -> Promise<void> {
    const std::string input = patterned(2 * mebibyte);
    const ProcessResult copied = co_await run_process({"tee", "/dev/stderr"}, {.input = input});
    EXPECT_TRUE(copied.output == input && copied.errors == input);
    EXPECT_EQ((co_await run_process({"true"}, {.input = input})).exit_code, 0);
    EXPECT_EQ((co_await run_process({"head", "-c", "1"}, {.input = input})).output, "0");
  });
}

TEST(Process, CapturedOutputHasABound) {
  block_on([]() -> Promise<void> {
    EXPECT_EQ((co_await run_process(shell("printf 123; printf 45 >&2"), {.max_output = 5})).output, "123");
    for (const char* script : {"printf 123; printf 456 >&2", "yes", "yes >&2"}) {
      const auto outcome = co_await run_process(shell(script), {.max_output = 5}).settled();
      EXPECT_EQ(code_of(outcome), std::errc::message_size) << script;
      EXPECT_PRED2(mentions, describe(outcome.error()), "max_output");
    }
    EXPECT_TRUE(has_no_children());
  });
}

TEST(Process, FailureToStartNamesItsCause) {
  const SocketFolder folder;
  std::ofstream(folder / "text") << "echo no shell may run this";
  block_on([&]() -> Promise<void> {
    const auto expect = [](std::vector<std::string> command, ProcessOptions options, std::errc code,
                           std::string text) -> Promise<void> {
      const auto outcome = co_await run_process(command, options).settled();
      EXPECT_EQ(code_of(outcome), code) << text;
      EXPECT_PRED2(mentions, describe(outcome.error()), text);
      EXPECT_EQ(code_of(failure_of([&] { start_process(command, options); })), code);
    };
    using enum std::errc;
    co_await expect({"no-such-program"}, {}, no_such_file_or_directory, "'no-such-program'");
    co_await expect({"/no/such/program"}, {}, no_such_file_or_directory, "'/no/such/program'");
    co_await expect({"true"}, {.folder = folder / "absent"}, no_such_file_or_directory, "/absent'");
    co_await expect({folder / "text"}, {}, permission_denied, "/text'");
    permissions(folder / "text", std::filesystem::perms::owner_all);
    co_await expect({"text"}, {.environment = {{"PATH", folder / ""}}}, executable_format_error, "'text'");
    std::ofstream(folder / "text") << "#!/no/such/interpreter\n";
    co_await expect({folder / "text"}, {}, no_such_file_or_directory, "its interpreter");
    co_await expect({}, {}, invalid_argument, "no program");
    co_await expect({"echo", std::string("a\0b", 3)}, {}, invalid_argument, "NUL");
    co_await expect({"true"}, {.environment = {{"A=B", "C"}}}, invalid_argument, "variable");
    EXPECT_TRUE(has_no_children());
  });
}

TEST(Process, GetsItsFolderAndEnvironment) {
  setenv("RONDO_KEPT", "kept", 1);
  setenv("RONDO_GONE", "here", 1);
  block_on([]() -> Promise<void> {
    ProcessOptions options{.folder = "/dev", .environment = {{"RONDO_GONE", std::nullopt}, {"RONDO_NEW", "a=b"}}};
    const auto script = shell("echo $(pwd) $RONDO_KEPT ${RONDO_GONE-gone} $RONDO_NEW");
    EXPECT_EQ((co_await run_process(script, options)).output, "/dev kept gone a=b\n");
    options.inherits_environment = false;
    EXPECT_EQ((co_await run_process({"env"}, options)).output, "RONDO_NEW=a=b\n");
  });
}

TEST(Process, InheritsNoDescriptorOrSignalSetting) {
  const detail::Descriptor leaky(fcntl(STDERR_FILENO, F_DUPFD, 50));
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  std::jthread([] {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    block_on([]() -> Promise<void> {
      EXPECT_EQ((co_await run_process({"ls", "/proc/self/fd"})).output, "0\n1\n2\n3\n");  // the last is the listing's
      EXPECT_EQ((co_await run_process(shell("kill -PIPE $$"))).signal, SIGPIPE);
      EXPECT_EQ((co_await run_process({"grep", "SigBlk", "/proc/self/status"})).output, "SigBlk:\t0000000000000000\n");
    });
  }).join();
  std::signal(SIGPIPE, handler);
}

TEST(Process, CancelledRunLeavesNothingBehind) {
  for (const std::string ending : {"wait", "exit"}) {
    const SocketFolder folder;
    mkfifo((folder / "alive").c_str(), S_IRWXU);
    block_on([&]() -> Promise<void> {
      const fs::File alive = co_await fs::open(folder / "alive");
      std::stop_source stop;
      const auto run = run_process(shell(starts_a_grandchild + ending), {.folder = folder / ""}, stop.get_token());
      EXPECT_EQ(co_await alive.read_line(), "started");
      stop.request_stop();
      EXPECT_EQ(code_of(co_await run.settled()), errc::cancelled);
      EXPECT_TRUE(has_no_children());
      EXPECT_EQ(co_await alive.read(), "");
    });
  }
}

TEST(Process, LoopsEndLeavesNothingBehind) {
  for (const bool is_run : {true, false}) {
    const SocketFolder folder;
    mkfifo((folder / "alive").c_str(), S_IRWXU);
    const detail::Descriptor alive(open((folder / "alive").c_str(), O_RDONLY | O_NONBLOCK));
    run([&]() -> Promise<void> {
      const auto command = shell(starts_a_grandchild + std::string("wait"));
      is_run ? void(run_process(command, {.folder = folder / ""}))
             : void(start_process(command, {.folder = folder / ""}));
      co_await wait_readable(alive.get());
      exit_loop(0);
    });
    EXPECT_TRUE(has_no_children());
    fcntl(alive.get(), F_SETFL, 0);
    std::array<char, 64> text{};
    EXPECT_EQ(read(alive.get(), text.data(), text.size()), 8);
    EXPECT_EQ(read(alive.get(), text.data(), text.size()), 0);
  }
}

TEST(Process, StartedChildTalksAndTakesSignals) {
  block_on([]() -> Promise<void> {
    const Process child = start_process(shell("echo $$; exec cat"));
    EXPECT_EQ(co_await child.output().read_line(), std::to_string(child.pid()));
    co_await child.input().write("hello\n");
    EXPECT_EQ(co_await child.output().read_line(), "hello");
    EXPECT_EQ(code_of(co_await child.input().read().settled()), std::errc::operation_not_supported);
    EXPECT_EQ(code_of(failure_of([&] { child.kill(-5); })), std::errc::invalid_argument);
    child.kill();
    EXPECT_EQ((co_await child.exited()).signal, SIGTERM);
    EXPECT_EQ((co_await child.exited()).signal, SIGTERM);
    child.kill(SIGKILL);
    EXPECT_EQ(co_await child.errors().read(), "");
    EXPECT_EQ(code_of(co_await child.input().write("late").settled()), std::errc::broken_pipe);
  });
}

TEST(Process, ErrorsThatNobodyReadsDoNotStopTheChild) {
  block_on([]() -> Promise<void> {
    const Process child = start_process(shell("head -c 1000000 /dev/zero >&2; echo done"));
    EXPECT_EQ(co_await child.output().read_line(), "done");
    co_await child.errors().read_exactly(1'000'000);
    const Process silent = start_process(shell("head -c 1000000 /dev/zero"), {.output_to = Stdio::null});
    EXPECT_EQ(code_of(failure_of([&] { std::ignore = silent.output(); })), std::errc::invalid_argument);
    EXPECT_EQ((co_await silent.exited()).exit_code, 0);
  });
}

TEST(Process, DroppedChildRunsToItsEnd) {
  const SocketFolder folder;
  block_on([&] { start_process(shell("cat; head -c 1000000 /dev/zero && touch done"), {.folder = folder / ""}); });
  EXPECT_TRUE(exists(folder / "done"));
  EXPECT_TRUE(has_no_children());
}

TEST(Process, StatusThatTheHostHasThrownAwayIsAnError) {
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  block_on([]() -> Promise<void> {
    EXPECT_PRED2(mentions, describe((co_await run_process({"true"}).settled()).error()), "SIGCHLD");
  });
  std::signal(SIGCHLD, handler);
}

}  // namespace
}  // namespace rondo::testing
