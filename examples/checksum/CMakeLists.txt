# This folder also builds by itself, against an installed Rondo.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_minimum_required(VERSION 4.4)
  project(checksum LANGUAGES CXX)
  find_package(rondo 0.1 REQUIRED)
  find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
elseif(NOT OpenSSL_FOUND)
  return()
endif()

add_executable(checksum main.cpp)
target_link_libraries(checksum PRIVATE rondo::rondo OpenSSL::Crypto)
