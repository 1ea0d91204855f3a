// Turns code addresses into functions and lines. For the watchdog only.
#pragma once

#include <cstdint>
#include <rondo/perf/stalls.hpp>
#include <span>
#include <vector>

namespace rondo::detail {

// An address gives several frames where calls were inlined. The first call reads the program's debug information.
std::vector<perf::StackFrame> frames_at(std::span<const std::uintptr_t> addresses);

}  // namespace rondo::detail
