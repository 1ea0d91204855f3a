// One calling loop's connection to a pool: it submits that loop's jobs and settles their promises.
#pragma once

#include <exception>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/remote_call.hpp>
#include <rondo/detail/source.hpp>

namespace rondo::detail {

class PoolThreads;
class PoolCore;
struct Caller;

class PoolClient final : public Source {
 public:
  // The calling loop's client, made on first use.
  static PoolClient& of(const std::shared_ptr<PoolThreads>& pool) {
    return latest != nullptr && latest->threads_ == pool ? *latest : find_or_make(pool);
  }

  explicit PoolClient(std::shared_ptr<PoolThreads> pool);
  ~PoolClient() override;

  [[nodiscard]] std::string_view kind() const noexcept override { return "pool jobs"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return calls_.waiting(); }

  enum class Admission : std::uint8_t { granted, queue_full, refused };

  // Asked before each job.
  Admission admit();
  std::exception_ptr failure_for(Admission admission);

  template <class F, class... Args>
  auto submit(const std::stop_token& token, F&& function, Args&&... args) {
    return calls_.issue([this](auto& call) { send(call); }, token, std::forward<F>(function),
                        std::forward<Args>(args)...);
  }

  void complete(std::unique_ptr<RemoteCall> job) noexcept { calls_.complete(std::move(job)); }
  // The pool is closing, or cannot run jobs.
  void review() noexcept;

 private:
  static PoolClient& find_or_make(const std::shared_ptr<PoolThreads>& pool);

  void send(std::unique_ptr<RemoteCall>& call);
  void leave() noexcept;

  bool is_ready() noexcept override;
  void deliver(LoopCore& loop) noexcept override;
  void arm(Sleeper& sleeper) noexcept override;
  void on_loop_end() noexcept override { leave(); }

  RONDO_PER_THREAD static PoolClient* latest = nullptr;

  std::shared_ptr<PoolThreads> threads_;
  PoolCore& core_;
  std::shared_ptr<Caller> caller_;
  PendingCalls calls_;
  std::uint64_t submitted_ = 0;
  std::size_t first_to_serve_ = 0;  // moves on, so that one worker's results cannot starve another's
};

}  // namespace rondo::detail
