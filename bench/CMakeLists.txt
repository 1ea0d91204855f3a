# Part of Rondo's build, or a project of its own against an installed Rondo, which is how scripts/bench builds it.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_minimum_required(VERSION 4.4)
  project(rondo_bench LANGUAGES C CXX)
  find_package(rondo REQUIRED)
endif()

add_library(workloads OBJECT
  workloads/computation.cpp
  workloads/loop.cpp
  workloads/message_matrix.cpp
  workloads/messages.cpp
  workloads/pool.cpp
  workloads/promises.cpp
  workloads/timers.cpp
)
target_link_libraries(workloads PUBLIC rondo::rondo)

add_executable(rondo_workloads rondo_workloads.cpp)
target_link_libraries(rondo_workloads PRIVATE workloads)
add_test(NAME bench.workloads_give_right_results COMMAND rondo_workloads --scale 0.005)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(rondo_bench rondo_bench.cpp count_allocations.cpp)
  target_link_libraries(rondo_bench PRIVATE workloads benchmark::benchmark)
else()
  message(STATUS "Rondo: leaving out rondo_bench, which needs Google Benchmark")
endif()

if(NOT PROJECT_NAME STREQUAL "rondo_bench")
  set(on_request EXCLUDE_FROM_ALL) # no test runs them
endif()
add_subdirectory(peers ${on_request})
add_subdirectory(io ${on_request})
if(TARGET rondo::nats AND TARGET rondo::libnats)
  add_subdirectory(nats)
endif()
