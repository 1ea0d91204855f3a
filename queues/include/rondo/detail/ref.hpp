// Shared ownership with the count inside the object.
#pragma once

#include <concepts>
#include <cstdint>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/pinned.hpp>
#include <utility>

namespace rondo::detail {

// For one thread. It starts with one reference, which make_ref() or Ref::adopt() takes over.
class Counted : public Recycled {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  void retain() noexcept { ++references_; }
  void release() noexcept {
    if (--references_ == 0) destroy();
  }
  [[nodiscard]] bool shared() const noexcept { return references_ > 1; }

 private:
  // Out of line: inlined, it makes g++ warn of a use after free wherever two references meet.
  [[gnu::noinline]] void destroy() noexcept { delete this; }

  std::uint32_t references_ = 1;
};

// The same, for references that cross threads.
class SharedCounted : public Recycled, Pinned {
 public:
  virtual ~SharedCounted() = default;

  void retain() noexcept { references_.fetch_add(1); }
  [[gnu::noinline]] void release() noexcept {
    if (references_.fetch_sub(1) == 1) delete this;
  }

 private:
  Atomic<std::uint32_t> references_{1};
};

// T has retain() and release().
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& target) noexcept : target_(&target) { target.retain(); }
  Ref(const Ref& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->retain();
  }
  Ref(Ref&& other) noexcept : target_(other.detach()) {}
  template <std::derived_from<T> Derived>
  Ref(Ref<Derived> other) noexcept : target_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  RONDO_ALWAYS_INLINE ~Ref() {
    if (target_ != nullptr) target_->release();
  }

  // Takes over a reference that is already counted.
  static Ref adopt(T* target) noexcept {
    Ref ref;
    ref.target_ = target;
    return ref;
  }
  // Hands the counted reference to the caller.
  [[nodiscard]] T* detach() noexcept { return std::exchange(target_, nullptr); }
  void reset() noexcept { *this = Ref(); }

  [[nodiscard]] T* get() const noexcept { return target_; }
  T* operator->() const noexcept { return target_; }
  T& operator*() const noexcept { return *target_; }
  explicit operator bool() const noexcept { return target_ != nullptr; }

 private:
  T* target_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace rondo::detail
