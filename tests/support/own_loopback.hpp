// A loopback address that no other test uses, made from the process id.
#pragma once

#include <unistd.h>

#include <string>

namespace rondo::testing {

// On 127.0.0.1, another process may take a port that a test has closed and will connect to. And tests that listen
// thousands of times would use up its ports, since each stays taken for a minute.
inline const std::string own_loopback = [] {
  const int id = getpid();  // at most 22 bits
  return "127." + std::to_string(64 + (id >> 16)) + "." + std::to_string(id >> 8 & 255) + "." +
         std::to_string(id & 255);
}();

}  // namespace rondo::testing
