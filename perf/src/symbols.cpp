#include "symbols.hpp"

#include <cxxabi.h>
#include <link.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

// The libbacktrace behind std::stacktrace, in libstdc++exp. A std::stacktrace_entry names only the innermost of inlined
// calls, which in an optimised program is often a line of the standard library, and loses the user's line.
// NOLINTBEGIN(readability-identifier-naming): others' names
extern "C" {
using BacktraceError = void(void* data, const char* message, int number);
using BacktraceLine = int(void* data, std::uintptr_t address, const char* file, int line, const char* function);
using BacktraceSymbol = void(void* data, std::uintptr_t address, const char* name, std::uintptr_t, std::uintptr_t);
struct backtrace_state;
backtrace_state* __glibcxx_backtrace_create_state(const char* program, int threaded, BacktraceError*, void* data);
int __glibcxx_backtrace_pcinfo(backtrace_state*, std::uintptr_t address, BacktraceLine*, BacktraceError*, void* data);
int __glibcxx_backtrace_syminfo(backtrace_state*, std::uintptr_t address, BacktraceSymbol*, BacktraceError*,
                                void* data);
}
// NOLINTEND(readability-identifier-naming)

namespace rondo::detail {
namespace {

// Nothing may be thrown through libbacktrace, so its answers are first kept as they come. It never frees the strings.
struct Lookup {
  struct Line {
    const char* function;
    const char* file;
    int number;
  };

  explicit Lookup(std::uintptr_t address) noexcept {
    constexpr auto ignore = [](void*, const char*, int) {};
    static backtrace_state* const state = __glibcxx_backtrace_create_state(nullptr, 1, ignore, nullptr);
    if (state == nullptr) return;
    __glibcxx_backtrace_pcinfo(state, address, add_line, ignore, this);
    __glibcxx_backtrace_syminfo(state, address, set_symbol, ignore, this);
  }

  static int add_line(void* data, std::uintptr_t /*address*/, const char* file, int number, const char* function) {
    auto& self = *static_cast<Lookup*>(data);
    if (self.count == self.lines.size()) --self.count;  // to keep the outermost
    self.lines[self.count++] = {.function = function, .file = file, .number = number};
    return 0;
  }

  static void set_symbol(void* data, std::uintptr_t /*address*/, const char* name, std::uintptr_t, std::uintptr_t) {
    static_cast<Lookup*>(data)->symbol = name;
  }

  std::array<Line, 64> lines{};
  std::size_t count = 0;
  const char* symbol = nullptr;
};

std::string demangled(const char* name) {
  if (!std::string_view(name).starts_with("_Z")) return name;  // or a function "f" would become "float"
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

// As addr2line takes it. dladdr would wait for any library that is being loaded.
std::string module_and_offset(std::uintptr_t address) {
  struct Search {
    std::uintptr_t offset;
    std::array<char, 256> module{};
  } search{.offset = address};
  const auto visit = [](dl_phdr_info* module, std::size_t, void* data) {
    auto& found = *static_cast<Search*>(data);
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || found.offset - module->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
      found.offset -= module->dlpi_addr;
      const std::string_view path = *module->dlpi_name != '\0' ? module->dlpi_name : program_invocation_name;
      path.substr(path.rfind('/') + 1).copy(found.module.data(), found.module.size() - 1);
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  std::array<char, (2 * sizeof(address)) + 1> digits{};
  std::to_chars(digits.begin(), digits.end(), search.offset, 16);
  return std::string(search.module.data()) + "+0x" + digits.data();
}

}  // namespace

std::vector<perf::StackFrame> frames_at(std::span<const std::uintptr_t> addresses) {
  std::vector<perf::StackFrame> frames;
  for (const std::uintptr_t address : addresses) {
    Lookup lookup(address);
    const auto lines = std::span(lookup.lines).first(std::max<std::size_t>(lookup.count, 1));
    // Debug information calls a lambda "operator()", and its symbol says more.
    if (lookup.symbol != nullptr) lines.back().function = lookup.symbol;
    for (const Lookup::Line& line : lines) {
      frames.push_back({.function = line.function != nullptr ? demangled(line.function) : module_and_offset(address),
                        .file = line.file != nullptr ? line.file : "",
                        .line = static_cast<std::uint32_t>(line.number)});
    }
  }
  return frames;
}

}  // namespace rondo::detail
