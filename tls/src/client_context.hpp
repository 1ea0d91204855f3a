// What one loop's clients keep between connections: the authorities of each file, and sessions to resume.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "openssl.hpp"

namespace rondo::detail {

// The latest session with one server. Its connections fill it.
using SessionSlot = OpenSslPtr<SSL_SESSION>;

class ClientContext {
 public:
  // For the system's authorities if the path is empty. A file is read again when it has changed. The result is valid
  // until the next call.
  static ClientContext& trusting(const std::filesystem::path& ca_file, const std::string& what);

  [[nodiscard]] SSL_CTX* get() const noexcept { return context_.get(); }
  // `server` holds all that was checked when a session began, since resuming one checks nothing.
  std::shared_ptr<SessionSlot> session_with(const std::string& server);

 private:
  OpenSslPtr<SSL_CTX> context_;
  std::string file_version_;
  std::map<std::string, std::shared_ptr<SessionSlot>> sessions_;
};

}  // namespace rondo::detail
