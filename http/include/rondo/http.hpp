// An HTTP/1.1 server. Link rondo::http.
#pragma once

#include <rondo/http/options.hpp>
#include <rondo/http/request.hpp>
#include <rondo/http/response.hpp>
#include <rondo/http/server.hpp>
