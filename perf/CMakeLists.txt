set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/viewer.html)
file(READ src/viewer.html viewer_html)
file(CONFIGURE OUTPUT viewer_html.inc CONTENT "R\"html(@viewer_html@)html\"\n" @ONLY)

rondo_add_module(perf)
target_include_directories(rondo_perf PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

target_link_libraries(rondo_perf PUBLIC rondo::runtime PRIVATE stdc++exp) # the last has std::stacktrace

# It installs itself as it is loaded, and linkers drop a library that the program never names.
target_link_options(rondo_perf INTERFACE
  "SHELL:-Wl,--push-state,--whole-archive,--no-as-needed \"$<TARGET_LINKER_FILE:rondo::perf>\" -Wl,--pop-state")

if(PROJECT_IS_TOP_LEVEL AND RONDO_BUILD_BENCHMARKS)
  add_subdirectory(studies)
endif()
