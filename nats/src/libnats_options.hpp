// Rondo's options as libnats takes them.
#pragma once

#include <nats/nats.h>

#include <rondo/nats/options.hpp>

#include "credentials.hpp"
#include "server_list.hpp"

namespace rondo::nats::detail {

// Throws invalid_argument.
void validate(const Options& options);

// Reads the files that `options` names, so it is not for a loop's thread. `login` outlives the connection.
LibnatsOptions to_libnats(const Options& options, const KnownServer& server, Login& login);

}  // namespace rondo::nats::detail
