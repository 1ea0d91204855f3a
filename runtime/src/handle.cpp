#include <rondo/detail/handle.hpp>

namespace rondo::detail {

void LoopOwned::drop_handle() noexcept {
  if (handles_.fetch_sub(1) != 1) return;
  release_on_owner(
      owner_, Ref<LoopOwned>::adopt(this), +[](Ref<LoopOwned> self) noexcept {
        if (!self->has_handles()) self->on_last_handle();
      });
}

}  // namespace rondo::detail
