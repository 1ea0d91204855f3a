// One calling loop's connection to a pool: it submits that loop's jobs and settles their promises.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/remote_call.hpp>
#include <rondo/detail/source.hpp>
#include <rondo/pool_options.hpp>

namespace rondo::detail {

class PoolOwner;
class PoolCore;
struct Caller;

class PoolClient final : public Source {
 public:
  // The calling loop's client, made on first use.
  static PoolClient& of(const std::shared_ptr<PoolOwner>& pool) {
    return latest != nullptr && latest->identity_ == pool.get() ? *latest : find_or_make(pool);
  }

  explicit PoolClient(const std::shared_ptr<PoolOwner>& pool);
  ~PoolClient() override;

  [[nodiscard]] std::string_view kind() const noexcept override { return "pool jobs"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return calls_.waiting(); }
  [[nodiscard]] bool waits_for_a_loop() const noexcept override { return true; }

  enum class Admission : std::uint8_t { granted, queue_full, refused };

  // Asked before each job. One that `continues` work in progress is taken also while the pool closes.
  Admission admit(bool continues = false);
  std::exception_ptr failure_for(Admission admission);

  // `options` may be null, and its token is not looked at.
  template <class F, class... Args>
  auto submit(Site site, const JobOptions* options, const std::stop_token& token, F&& function, Args&&... args) {
    return calls_.issue([this, options](auto& call) { send(call, options); }, site, token, std::forward<F>(function),
                        std::forward<Args>(args)...);
  }

  // While it is pinned it stays with a closing pool, for work that has more jobs to come.
  void pin() noexcept { ++pins_; }
  void unpin() noexcept;

  void complete(std::unique_ptr<RemoteCall> job) noexcept;
  // The pool is closing or cannot run jobs, or the client has memory to give back.
  void review() noexcept;

  [[nodiscard]] Caller& caller() const noexcept { return *caller_; }

 private:
  static PoolClient& find_or_make(const std::shared_ptr<PoolOwner>& pool);

  void send(std::unique_ptr<RemoteCall>& call, const JobOptions* options);
  void send_to_lane(std::unique_ptr<RemoteCall>& call, const JobOptions& options);
  std::unique_ptr<RemoteCall> take_queued_job() noexcept;
  [[nodiscard]] bool is_oversized() const noexcept;
  void leave() noexcept;

  bool is_ready() noexcept override;
  void deliver(LoopCore& loop) noexcept override;
  void arm(Sleeper& sleeper) noexcept override;
  void on_loop_end() noexcept override { leave(); }

  RONDO_PER_THREAD static PoolClient* latest = nullptr;

  const PoolOwner* identity_;
  std::weak_ptr<PoolOwner> known_owner_;  // keeps another from taking that address
  // The pool's own worker has it only while it has jobs out, so that the last owner is a loop that can wait for the
  // end.
  std::shared_ptr<PoolOwner> owner_;
  std::shared_ptr<PoolCore> core_;
  std::shared_ptr<Caller> caller_;
  PendingCalls calls_;
  std::size_t first_to_serve_ = 0;  // moves on, so that one worker's results cannot starve another's
  std::size_t pins_ = 0;
  bool has_used_lanes_ = false;
};

// Submits a job, or gives a rejection if the pool cannot take it.
template <class F, class... Args>
RemotePromise<F, Args...> submit_job(const std::shared_ptr<PoolOwner>& pool, Site site, const JobOptions* options,
                                     const std::stop_token& token, F&& function, Args&&... args) {
  PoolClient& client = PoolClient::of(pool);
  if constexpr (is_promise<RemotePromise<F, Args...>>) {
    if (const auto admission = client.admit(); admission != PoolClient::Admission::granted) [[unlikely]] {
      return rejected<RemoteResult<F, Args...>>(client.failure_for(admission));
    }
  }
  return client.submit(site, options, token, std::forward<F>(function), std::forward<Args>(args)...);
}

}  // namespace rondo::detail
