// What every public handle is made of: a reference that checks its thread, and is released on its loop.
//
//  - The handles to one object share one counted reference, which only the owner's thread takes or drops.
//  - Their own count is atomic, so any thread may copy or destroy a handle.
//  - on_last_handle() runs on the owner's thread, or on any once that loop has ended.
#pragma once

#include <cstdint>
#include <rondo/detail/loop_core.hpp>
#include <rondo/detail/ref.hpp>
#include <string_view>
#include <utility>

namespace rondo::detail {

// Something that belongs to one loop: the one that made it, unless it says otherwise.
class LoopOwned : public Counted {
 public:
  [[nodiscard]] LoopId owner() const noexcept { return owner_; }
  [[nodiscard]] bool has_handles() const noexcept { return handles_.load() != 0; }

 protected:
  // It runs again if the object is given a new handle, and that goes too.
  virtual void on_last_handle() noexcept {}

  LoopId owner_ = current_loop_id;

 private:
  template <class>
  friend class Handle;

  void add_handle() noexcept {
    if (handles_.fetch_add(1) == 0) retain();
  }
  void drop_handle() noexcept;

  Atomic<std::uint32_t> handles_{0};
};

// Core derives from LoopOwned, and may be incomplete where a handle is only copied or destroyed.
template <class Core>
class Handle {
 public:
  Handle() = default;
  // On the owner's thread.
  explicit Handle(Core& core) noexcept : core_(&core) { core_->add_handle(); }
  Handle(const Handle& other) noexcept : core_(other.core_) {
    if (core_ != nullptr) core_->add_handle();
  }
  Handle(Handle&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(core_, other.core_);
    return *this;
  }
  ~Handle() {
    if (core_ != nullptr) core_->drop_handle();
  }

  // Unchecked.
  explicit operator bool() const noexcept { return core_ != nullptr; }
  Core& operator*() const noexcept { return static_cast<Core&>(*core_); }
  Core* operator->() const noexcept { return &**this; }

  // Throws if the handle is empty or of another thread.
  Core& on_its_thread(std::string_view operation) const {
    if (core_ == nullptr) throw_empty(operation);
    owner_is_running(core_->owner(), operation);
    return **this;
  }

  // The same, and it throws if the loop has ended.
  Core& on_its_loop(std::string_view operation) const {
    if (core_ == nullptr) throw_empty(operation);
    require_owner(core_->owner(), operation);
    return **this;
  }

 private:
  LoopOwned* core_ = nullptr;
};

}  // namespace rondo::detail
