// One run of an operation under a fault, followed by one without, on the same loop and with the same surroundings.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "operations.hpp"

namespace rondo::chaos {

struct Trial {
  Fault fault = Fault::none;
  std::size_t spared = 0;
  std::optional<std::size_t> spare_descriptors{};
};

struct Verdict {
  bool struck = false;
  bool succeeded = false;
  bool recovered = false;  // the second run succeeded
  int exit_code = 0;
  std::string failures;  // the text of each, wherever it was reported
};

// It fails the test if a descriptor is left open.
Verdict run_trial(const Operation& operation, const Trial& trial);

}  // namespace rondo::chaos
