#include <unistd.h>

#include <rondo/detail/descriptor.hpp>

rondo::detail::Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}
