cmake_minimum_required(VERSION 4.4)
project(installed_consumer LANGUAGES CXX)

find_package(rondo 0.1 REQUIRED COMPONENTS http)

add_executable(consumer ../main.cpp)
target_link_libraries(consumer PRIVATE rondo::rondo)

add_executable(http_consumer ../serve.cpp)
target_link_libraries(http_consumer PRIVATE rondo::http)
