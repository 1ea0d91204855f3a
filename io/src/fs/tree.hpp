// Directories and trees of them, which other processes may be changing at the same time. These block.
#pragma once

#include <rondo/fs.hpp>
#include <vector>

#include "request.hpp"

namespace rondo::fs::impl {

std::vector<Entry> list_directory(const Request& request);
void make_directories(const Request& request);
void remove_tree(const Request& request);

}  // namespace rondo::fs::impl
