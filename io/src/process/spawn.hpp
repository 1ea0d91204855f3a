// Starting a program. It knows no loop.
#pragma once

#include <sys/types.h>

#include <array>
#include <rondo/detail/descriptor.hpp>
#include <rondo/process.hpp>
#include <string>
#include <vector>

namespace rondo::detail {

struct Spawned {
  pid_t pid = 0;
  std::array<Descriptor, 3> pipes;  // this program's ends, by the child's numbers
};

// The caller must reap the child. A failure throws an Error that begins with `what`.
Spawned spawn_program(const std::vector<std::string>& command, const ProcessOptions& options, const std::string& what);

}  // namespace rondo::detail
