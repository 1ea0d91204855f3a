// Where do this loop's coroutines wait?
#pragma once

#include <cstddef>
#include <source_location>
#include <string>
#include <vector>

namespace rondo::perf {

// The coroutines that wait at one co_await.
struct Suspended {
  std::source_location site;
  std::size_t count = 0;
};

// Of the calling thread's loop, most first; another's is handle.call(suspended). Throws no_loop.
std::vector<Suspended> suspended();

// A line for each place.
std::string to_string(const std::vector<Suspended>& places);

}  // namespace rondo::perf
