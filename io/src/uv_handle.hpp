// Closing a libuv handle that is a member of something counted.
#pragma once

#include <uv.h>

#include <rondo/detail/ref.hpp>

namespace rondo::detail {

// libuv uses the handle until a later poll, so `owner` is kept until then. No other callback of the handle comes.
template <class Handle>
void close_uv_handle(Handle& handle, Ref<Counted> owner) noexcept {
  handle.data = owner.detach();
  uv_close(reinterpret_cast<uv_handle_t*>(&handle),
           [](uv_handle_t* closed) { static_cast<Counted*>(closed->data)->release(); });
}

}  // namespace rondo::detail
