// Where a trace goes, and when.
#include <unistd.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <rondo/error.hpp>
#include <rondo/perf/trace.hpp>

#include "tracer.hpp"

namespace rondo {
namespace detail {
namespace {

constexpr std::uint64_t usual_events_in_json = 1'000'000;
constexpr std::uint64_t usual_events_in_page = 20'000;

std::uint64_t event_limit(std::uint64_t usual) {
  const char* setting = std::getenv("RONDO_TRACE_EVENTS");
  if (setting == nullptr || *setting == '\0') return usual;
  const std::string_view text = setting;
  std::uint64_t limit = 0;
  if (std::from_chars(text.begin(), text.end(), limit).ptr == text.end() && limit != 0) return limit;
  std::fprintf(stderr, "rondo: RONDO_TRACE_EVENTS must be a whole number above 0, not '%s'; using %" PRIu64 "\n",
               setting, usual);
  return usual;
}

bool names_a_page(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  return strcasecmp(extension.c_str(), ".html") == 0 || strcasecmp(extension.c_str(), ".htm") == 0;
}

struct TraceFile {
  const std::filesystem::path path;
  const bool is_page = names_a_page(path);
  const pid_t owner = getpid();  // the child of a fork must not write over its parent's file
  Tracer tracer{event_limit(is_page ? usual_events_in_page : usual_events_in_json), is_page};
  std::mutex writing{};
  std::terminate_handler next_terminate_handler = nullptr;
};

constinit TraceFile* trace_file = nullptr;

void write_at_end() noexcept {
  try {
    perf::write_trace();
  } catch (...) {
    std::fprintf(stderr, "rondo: %s\n", text_of(std::current_exception()));
  }
}

}  // namespace

Tracer* start_tracing() {
  const char* name = secure_getenv("RONDO_TRACE");  // a setuid program must not write where its caller says
  if (name == nullptr || *name == '\0') return nullptr;
  std::error_code no_working_folder;
  const std::filesystem::path path = std::filesystem::absolute(name, no_working_folder);  // the program may move
  trace_file = new TraceFile{.path = no_working_folder ? name : path};

  // Registered before the program's static objects are made, so this runs after they are destroyed.
  std::atexit(write_at_end);
  std::at_quick_exit(write_at_end);
  trace_file->next_terminate_handler = std::set_terminate([] {
    write_at_end();
    trace_file->next_terminate_handler();
  });
  return &trace_file->tracer;
}

}  // namespace detail

bool perf::write_trace() {
  detail::TraceFile* file = detail::trace_file;
  if (file == nullptr || file->owner != getpid()) return false;
  const std::lock_guard lock(file->writing);
  const detail::Trace trace = file->tracer.collect();

  std::ofstream out;
  out.imbue(std::locale::classic());
  out.open(file->path);
  if (out) {
    file->is_page ? write_trace_page(out, trace) : write_trace_events(out, trace);
    out.close();
  }
  if (!out) {
    const std::error_code cause(errno, std::generic_category());
    throw Error(cause, "cannot write the trace to '" + file->path.string() + "'");
  }
  if (trace.dropped != 0) {
    std::fprintf(stderr, "rondo: the trace has the first %zu events, and %" PRIu64 " more were dropped; %s\n",
                 trace.events.size(), trace.dropped, "RONDO_TRACE_EVENTS raises the limit");
  }
  return true;
}

}  // namespace rondo
