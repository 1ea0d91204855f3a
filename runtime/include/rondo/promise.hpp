// JavaScript's promises: eager, copyable, with any number of consumers, bound to one loop.
#pragma once

#include <rondo/detail/promise_class.hpp>  // Promise, resolved, rejected
#include <rondo/detail/resolver.hpp>       // make_promise, Resolver
#include <rondo/detail/spawn.hpp>          // spawn
