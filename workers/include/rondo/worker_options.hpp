#pragma once

#include <cstddef>
#include <optional>
#include <rondo/loop_options.hpp>
#include <string>

namespace rondo {

struct WorkerOptions {
  // Of the worker's loop and thread.
  std::string name = "worker";

  // Of the port, as in ChannelOptions.
  std::size_t capacity = 1024;

  // Pins the thread to this CPU. A CPU that the process may not use is the worker's failure.
  std::optional<int> cpu{};

  // For the worker's loop, whose name is the one above.
  LoopOptions loop{};
};

}  // namespace rondo
