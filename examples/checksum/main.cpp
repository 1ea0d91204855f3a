// sha256sum for whole folders. Pool workers hash, while the main loop walks, prints and keeps a 1 ms interval going.
#include <getopt.h>

#include <filesystem>
#include <rondo/rondo.hpp>
#include <string>
#include <vector>

#include "report.hpp"
#include "sha256.hpp"

namespace {

using namespace std::chrono_literals;
using rondo::Promise;
using Paths = std::vector<std::string>;

constexpr const char* usage = R"(usage: checksum [--inline] [--] PATH...
Prints the SHA-256 of each file as sha256sum does. "-" is standard input.
Folders are walked in the order of their names, without following the links in them.
  --inline  hash on the main loop, to see the lag that the workers spare it
)";

struct File {
  std::string name;
  bool is_spent = false;  // standard input, named once more
};
using Files = rondo::Port<File, void>;

// send() waits while the walk is far ahead of the output, which bounds the memory.
Promise<void> walk_folder(std::filesystem::path folder, const Files& found, Report& report) {
  const auto entries = co_await rondo::fs::list(folder).settled();
  if (!entries) co_return report.failure(folder, reason_for(entries.error()));
  for (const rondo::fs::Entry& entry : *entries) {
    if (entry.is_directory()) {
      co_await walk_folder(folder / entry.name, found, report);
    } else if (entry.is_file()) {
      co_await found.send({folder / entry.name});
    } else {
      report.skip();
    }
  }
}

Promise<void> walk(Paths paths, Files found, Report& report) {
  bool has_named_input = false;
  for (const std::string& path : paths) {
    const auto stats = co_await rondo::fs::stat(path).settled();
    // Hashing a path that cannot be read tells why.
    co_await (path != "-" && stats && stats->is_directory()
                  ? walk_folder(path, found, report)
                  : found.send({path, path == "-" && std::exchange(has_named_input, true)}));
  }
}

struct Line {
  std::string name, digest, failure;
};

Line hash(const File& file) {
  try {
    return {file.name, sha256_of_file(file.is_spent ? "/dev/null" : file.name), {}};
  } catch (...) {
    return {file.name, {}, reason_for(std::current_exception())};
  }
}

// For the progress bar, which can do without what cannot be read.
std::uint64_t total_size(const Paths& paths) {
  using Walk = std::filesystem::recursive_directory_iterator;
  std::error_code error;
  std::uint64_t total = 0;
  const auto count = [&](const std::filesystem::path& file) {
    const std::uint64_t size = std::filesystem::file_size(file, error);
    if (!error) total += size;
  };
  for (const std::string& path : paths) {
    count(path);
    for (Walk walk(path, std::filesystem::directory_options::skip_permission_denied, error); walk != Walk();
         walk.increment(error)) {
      if (!walk->is_symlink(error)) count(*walk);
    }
  }
  return total;
}

// On a loop of its own, Ctrl-C is heard even while --inline or a full pipe blocks the main one.
Promise<void> end_on_ctrl_c(rondo::Port<int, int>& /*parent*/) {
  co_await rondo::wait_signal(SIGINT);
  erase_progress();
  // Dying of the signal tells a calling shell to stop too.
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

Promise<int> checksum(Paths paths, bool on_main_loop) {
  rondo::start_worker<int, int>(end_on_ctrl_c).unref();
  const rondo::Pool pool;  // a worker for each CPU

  Report& report = rondo::loop_local<Report>();
  const rondo::Timer heartbeat = rondo::set_interval([&report] { report.beat(); }, Report::period);
  rondo::Timer progress;
  if (shows_progress()) {
    progress = rondo::set_interval([&report] { report.draw_progress(); }, 50ms);
    rondo::offload_blocking(total_size, paths).then([&report](std::uint64_t bytes) { report.expect(bytes); });
  }

  auto [found, files] = rondo::make_channel<File, void>();
  walk(paths, std::move(found), report);
  const auto print = [&report](const Line& line) {
    line.failure.empty() ? report.digest(line.name, line.digest) : report.failure(line.name, line.failure);
  };
  if (on_main_loop) {
    while (const auto file = co_await files.receive()) {
      print(hash(*file));
      co_await rondo::yield();
    }
  } else {
    const auto lines = pool.pipe(std::move(files), hash);
    while (const auto line = co_await lines.receive()) print(*line);
  }
  co_await pool.close();

  heartbeat.cancel();
  progress.cancel();
  co_return report.summarise(on_main_loop ? 0 : pool.workers());
}

}  // namespace

int main(int argc, char** argv) {
  const option options[] = {{"inline", no_argument, nullptr, 'i'}, {"help", no_argument, nullptr, 'h'}, {}};
  bool on_main_loop = false;
  int choice = 0;
  while ((choice = getopt_long(argc, argv, "h", options, nullptr)) == 'i') on_main_loop = true;
  if (choice != -1 || optind == argc) {
    std::fputs(usage, choice == 'h' ? stdout : stderr);
    return choice == 'h' ? 0 : 2;
  }
  return rondo::run([&] { return checksum(Paths(argv + optind, argv + argc), on_main_loop); });
}
