cmake_minimum_required(VERSION 4.4)
project(installed_consumer LANGUAGES CXX)

find_package(rondo 0.1 REQUIRED COMPONENTS tls http)

add_executable(consumer ../main.cpp)
target_link_libraries(consumer PRIVATE rondo::rondo)

add_executable(http_consumer ../serve.cpp)
target_link_libraries(http_consumer PRIVATE rondo::http)

add_executable(tls_consumer ../secure.cpp)
target_link_libraries(tls_consumer PRIVATE rondo::tls)
