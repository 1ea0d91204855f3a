// A move-only callable that keeps small captures inside itself.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <rondo/detail/allocator.hpp>
#include <type_traits>
#include <utility>

namespace rondo::detail {

template <class Signature>
class Callback;

template <class R, class... Args>
class Callback<R(Args...)> {
 public:
  // Chosen so that a callback and one pointer fill a cache line.
  static constexpr std::size_t inline_size = 48;

  Callback() noexcept {}  // NOLINT(modernize-use-equals-default): "= default" would let Callback() zero the storage

  template <class F>
    requires(!std::is_same_v<std::decay_t<F>, Callback> && std::is_invocable_r_v<R, std::decay_t<F>&, Args...>)
  Callback(F&& function) {
    using Plain = std::decay_t<F>;
    if constexpr (fits<Plain>) {
      ::new (storage_) Plain(std::forward<F>(function));
      operations_ = &operations_for<Plain>;
    } else {
      ::new (storage_) Boxed<Plain>{std::make_unique<Box<Plain>>(std::in_place, std::forward<F>(function))};
      operations_ = &operations_for<Boxed<Plain>>;
    }
  }

  Callback(Callback&& other) noexcept { take(other); }
  Callback& operator=(Callback&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }
  ~Callback() { reset(); }

  explicit operator bool() const noexcept { return operations_ != nullptr; }
  R operator()(Args... args) { return operations_->call(storage_, std::forward<Args>(args)...); }

  void reset() noexcept {
    const Operations* operations = std::exchange(operations_, nullptr);
    if (operations != nullptr && operations->destroy != nullptr) operations->destroy(storage_);
  }

 private:
  // A null entry means that the callable is plain bytes.
  struct Operations {
    R (*call)(std::byte*, Args&&...);
    void (*relocate)(std::byte* from, std::byte* to) noexcept;
    void (*destroy)(std::byte*) noexcept;
  };

  template <class F>
  static constexpr bool fits =
      sizeof(F) <= inline_size && alignof(F) <= alignof(void*) && std::is_nothrow_move_constructible_v<F>;

  template <class F>
  struct Box : Recycled {
    template <class From>
    Box(std::in_place_t /*tag*/, From&& from) : function(std::forward<From>(from)) {}
    F function;
  };

  template <class F>
  struct Boxed {
    std::unique_ptr<Box<F>> box;
    R operator()(Args&&... args) { return static_cast<R>(box->function(std::forward<Args>(args)...)); }
  };

  template <class F>
  static F& stored(std::byte* storage) noexcept {
    return *std::launder(reinterpret_cast<F*>(storage));
  }
  template <class F>
  static R call(std::byte* storage, Args&&... args) {
    return static_cast<R>(stored<F>(storage)(std::forward<Args>(args)...));
  }
  template <class F>
  static void destroy(std::byte* storage) noexcept {
    std::destroy_at(&stored<F>(storage));
  }
  template <class F>
  static void relocate(std::byte* from, std::byte* to) noexcept {
    ::new (to) F(std::move(stored<F>(from)));
    destroy<F>(from);
  }

  template <class F>
  static constexpr bool plain_bytes = std::is_trivially_move_constructible_v<F> && std::is_trivially_destructible_v<F>;

  template <class F>
  static constexpr Operations operations_for{&call<F>, plain_bytes<F> ? nullptr : &relocate<F>,
                                             plain_bytes<F> ? nullptr : &destroy<F>};

  void take(Callback& other) noexcept {
    operations_ = std::exchange(other.operations_, nullptr);
    if (operations_ == nullptr) return;
    if (operations_->relocate != nullptr) {
      operations_->relocate(other.storage_, storage_);
    } else {
      std::memcpy(storage_, other.storage_, inline_size);
    }
  }

  const Operations* operations_ = nullptr;
  alignas(void*) std::byte storage_[inline_size];
};

using Task = Callback<void()>;

}  // namespace rondo::detail
