// The one way that anything long-lived (a port, a socket, a worker, a request) belongs to a loop.
//
//  - Between open() and finish() the loop holds a reference to it.
//  - It keeps the loop alive while it is open, busy and ref'd.
//  - If the loop ends first, it finishes the resource and calls on_loop_end(), once. No callback of the user's runs
//    after that, and libuv's callbacks still come, so a request or handle must hold a reference of its own.
#pragma once

#include <cstdint>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/list.hpp>
#include <rondo/detail/ref.hpp>
#include <string_view>

namespace rondo::detail {

class Loop;

class Resource : public LoopOwned, public Link<Resource> {
 public:
  // Work ends by itself, and virtual time stands still for it. A wait may last for ever, and time passes over it.
  enum class Nature : std::uint8_t { work, wait };

  // For example "port" or "file read".
  [[nodiscard]] virtual std::string_view kind() const noexcept = 0;
  // What waits in it, for reports: unread messages, or unfinished jobs.
  [[nodiscard]] virtual std::size_t backlog() noexcept { return 0; }
  // Whether it takes another loop's work to end the wait, so that a pool's limit could stand in its way.
  [[nodiscard]] virtual bool waits_for_a_loop() const noexcept { return false; }
  [[nodiscard]] Site site() const noexcept { return site_; }

  [[nodiscard]] bool is_open() const noexcept { return Link<Resource>::linked(); }
  [[nodiscard]] bool has_ref() const noexcept { return has_ref_; }
  [[nodiscard]] bool holds_loop() const noexcept { return holds_loop_; }

  // Binds it to the calling thread's loop, or throws no_loop.
  void open(Site site);
  // May destroy the resource. Harmless when it is not open.
  void finish() noexcept;

  void set_ref(bool has_ref) noexcept;
  void set_busy(bool busy) noexcept {
    if (busy_ == busy) return;
    busy_ = busy;
    update_hold();
  }

 protected:
  // It starts busy and ref'd.
  explicit Resource(Nature nature) noexcept : nature_(nature) {}

  virtual void on_loop_end() noexcept = 0;
  // Called by finish(), whoever calls that.
  virtual void on_finish() noexcept {}

 private:
  friend class Loop;

  void update_hold() noexcept;

  Site site_;
  Nature nature_;
  bool has_ref_ = true;
  bool busy_ = true;
  bool holds_loop_ = false;
};

}  // namespace rondo::detail
