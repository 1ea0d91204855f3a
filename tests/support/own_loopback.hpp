// An address for tests that connect to a port which they have closed.
#pragma once

#include <unistd.h>

#include <string>

namespace rondo::testing {

// On 127.0.0.1, a test in another process may take the port meanwhile. This one is made from the process id.
inline const std::string own_loopback = [] {
  const int id = getpid();  // at most 22 bits
  return "127." + std::to_string(64 + (id >> 16)) + "." + std::to_string(id >> 8 & 255) + "." +
         std::to_string(id & 255);
}();

}  // namespace rondo::testing
