// A user's .creds file. libnats can read one too, but sends the secret seed as the JWT if it misses the JWT's section,
// for which a trailing space is enough.
#pragma once

#include <nats/nats.h>

#include <filesystem>
#include <string>

namespace rondo::nats::detail {

bool holds_jwt_and_seed(const std::filesystem::path& file);

// For libnats's callbacks, which ask for the JWT and then for a signature, in one login at a time.
struct Login {
  const std::filesystem::path& file;
  std::string seed{};  // only held between the two
};

// Each login reads the file again, so `login` must outlive the connection.
natsStatus log_in_with(natsOptions* target, Login& login);

// natsConnection_Connect, tried again after the one signature in 256 that libnats cannot send.
natsStatus connect_and_log_in(natsConnection** connection, natsOptions* options);

}  // namespace rondo::nats::detail
