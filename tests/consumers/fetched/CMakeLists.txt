cmake_minimum_required(VERSION 4.4)
project(fetched_consumer LANGUAGES CXX)

# The consumer's own BUILD_TESTING must not bring in Rondo's tests.
include(CTest)

include(FetchContent)
FetchContent_Declare(rondo GIT_REPOSITORY "${RONDO_GIT_URL}" GIT_TAG "${RONDO_GIT_TAG}")
FetchContent_MakeAvailable(rondo)

add_executable(consumer ../main.cpp)
target_link_libraries(consumer PRIVATE rondo::rondo)

add_executable(http_consumer ../serve.cpp)
target_link_libraries(http_consumer PRIVATE rondo::http)

add_executable(tls_consumer ../secure.cpp)
target_link_libraries(tls_consumer PRIVATE rondo::tls)
