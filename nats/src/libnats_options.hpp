// Rondo's options as libnats takes them.
#pragma once

#include <nats/nats.h>

#include <memory>
#include <rondo/nats/options.hpp>

#include "credentials.hpp"

namespace rondo::nats::detail {

using LibnatsOptions = std::unique_ptr<natsOptions, decltype(&natsOptions_Destroy)>;

// Throws invalid_argument.
void validate(const Options& options);

// Reads the files that `options` names, so it is not for a loop's thread. `login` outlives the connection.
LibnatsOptions to_libnats(const Options& options, Login& login);

}  // namespace rondo::nats::detail
