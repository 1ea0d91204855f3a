#include "client_context.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <format>
#include <rondo/loop.hpp>

#include "context.hpp"
#include "pem.hpp"

namespace rondo::detail {
namespace {

// Starting afresh costs only time, and is rare enough not to track which entry is the oldest.
template <class Map>
auto& entry_of(Map& map, const std::string& key, std::size_t most_entries) {
  if (map.size() >= most_entries && !map.contains(key)) map.clear();
  return map[key];
}

std::string version_of(const std::filesystem::path& file) {
  struct ::stat status{};
  if (file.empty() || ::stat(file.c_str(), &status) != 0) return "";
  return std::format("{} {} {} {} {}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

bool has_hashed_certificates(const std::filesystem::path& folder) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    if (entry->path().extension() == ".0") return true;
  }
  return false;
}

// Parsing the system's bundle holds the loop for tens of milliseconds. Where there is a hashed folder, it has the same
// authorities, and only the one that is needed is read.
void trust_system(SSL_CTX* context) {
  const bool is_redirected = std::getenv(X509_get_default_cert_file_env()) != nullptr ||
                             std::getenv(X509_get_default_cert_dir_env()) != nullptr;
  const bool is_lazy = !is_redirected && has_hashed_certificates(X509_get_default_cert_dir());
  require_memory((is_lazy ? SSL_CTX_set_default_verify_dir(context) : SSL_CTX_set_default_verify_paths(context)) == 1);
}

}  // namespace

ClientContext& ClientContext::trusting(const std::filesystem::path& ca_file, const std::string& what) {
  ClientContext& kept = entry_of(loop_local<std::map<std::string, ClientContext>>(), ca_file.native(), 32);
  std::string version = version_of(ca_file);
  if (kept.context_ && kept.file_version_ == version) return kept;

  OpenSslPtr<SSL_CTX> context = make_context(TLS_client_method());
  ca_file.empty() ? trust_system(context.get())
                  : trust(context.get(), read_certificates(ca_file, what + ": the ca_file").get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
  kept.context_ = std::move(context);
  kept.file_version_ = std::move(version);
  kept.sessions_.clear();
  return kept;
}

std::shared_ptr<SessionSlot> ClientContext::session_with(const std::string& server) {
  std::shared_ptr<SessionSlot>& slot = entry_of(sessions_, server, 1024);
  if (!slot) slot = std::make_shared<SessionSlot>();
  return slot;
}

}  // namespace rondo::detail
