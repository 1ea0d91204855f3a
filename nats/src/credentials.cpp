#include "credentials.hpp"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <locale>
#include <string>
#include <utility>

namespace rondo::nats::detail {
namespace {

constinit thread_local bool needs_another_nonce = false;

// libnats writes it into JSON as it is.
bool is_jwt(const std::string& word) {
  constexpr const char* alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
  return word.starts_with("eyJ") && word.find_first_not_of(alphabet) == std::string::npos;
}

bool is_seed(const std::string& word) {
  unsigned char* signature = nullptr;
  int size = 0;
  const bool signs = word.starts_with("SU") && nats_Sign(word.c_str(), "any text", &signature, &size) == NATS_OK;
  std::free(signature);
  return signs;
}

// The first of each in the file, or empty.
struct Credentials {
  std::string jwt;
  std::string seed;
};

Credentials read_credentials(const std::filesystem::path& file) try {
  Credentials found;
  std::ifstream input;
  input.imbue(std::locale::classic());
  input.open(file);
  input.exceptions(std::ios::badbit);  // or it would swallow bad_alloc
  for (std::string word; (found.jwt.empty() || found.seed.empty()) && input >> word;) {
    if (found.jwt.empty() && is_jwt(word)) found.jwt = word;
    if (found.seed.empty() && is_seed(word)) found.seed = word;
  }
  return found;
} catch (const std::ios::failure&) {
  return {};
}

}  // namespace

bool holds_jwt_and_seed(const std::filesystem::path& file) {
  const Credentials found = read_credentials(file);
  return !found.jwt.empty() && !found.seed.empty();
}

natsStatus log_in_with(natsOptions* target, Login& login) {
  const natsUserJWTHandler give_jwt = [](char** jwt, char** /*error*/, void* closure) noexcept {
    try {
      auto& begun = *static_cast<Login*>(closure);
      Credentials found = read_credentials(begun.file);
      if (found.jwt.empty()) return NATS_ERR;
      begun.seed = std::move(found.seed);
      *jwt = strdup(found.jwt.c_str());  // libnats frees it
      return *jwt != nullptr ? NATS_OK : NATS_NO_MEMORY;
    } catch (const std::bad_alloc&) {
      return NATS_NO_MEMORY;
    }
  };
  const natsSignatureHandler sign = [](char** /*error*/, unsigned char** signature, int* size, const char* nonce,
                                       void* closure) noexcept {
    const std::string seed = std::move(static_cast<Login*>(closure)->seed);
    const natsStatus status = nats_Sign(seed.c_str(), nonce, signature, size);
    if (status != NATS_OK || **signature != 0) return status;
    // libnats takes this one for an empty string, and the server would refuse the login.
    std::free(std::exchange(*signature, nullptr));
    needs_another_nonce = true;
    return NATS_ERR;
  };
  return natsOptions_SetUserCredentialsCallbacks(target, give_jwt, &login, sign, &login);
}

natsStatus connect_and_log_in(natsConnection** connection, natsOptions* options) {
  natsStatus status = NATS_ERR;
  needs_another_nonce = true;
  for (int left = 5; left != 0 && status != NATS_OK && std::exchange(needs_another_nonce, false); --left) {
    status = natsConnection_Connect(connection, options);
  }
  return status;
}

}  // namespace rondo::nats::detail
