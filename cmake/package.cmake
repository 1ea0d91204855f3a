# What an install offers: find_package(rondo), pkg-config files and a Debian package.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rondo)
configure_package_config_file(cmake/rondo-config.cmake.in rondo-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(rondo-config-version.cmake COMPATIBILITY SameMinorVersion)

install(EXPORT rondo-targets NAMESPACE rondo:: DESTINATION ${package_dir})
install(FILES cmake/rondo-dependencies.cmake
              ${PROJECT_BINARY_DIR}/rondo-config.cmake
              ${PROJECT_BINARY_DIR}/rondo-config-version.cmake
        DESTINATION ${package_dir})

# The file <name>.pc, which finds its install relative to itself.
function(rondo_install_pkg_config name requires flags libraries)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
             OUTPUT_VARIABLE includedir)
  configure_file(cmake/rondo.pc.in ${name}.pc.in @ONLY)
  file(GENERATE OUTPUT ${name}.pc INPUT ${PROJECT_BINARY_DIR}/${name}.pc.in)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  # In one flag, which pkg-config keeps whole. perf/CMakeLists.txt says what it is for.
  set(libraries -Wl,--push-state,--whole-archive,--no-as-needed,-lrondo_perf,--pop-state
                -lrondo_workers -lrondo_io -lrondo_runtime -lrondo_queues -lstdc++exp -pthread)
  # The libraries link and run only with the libstdc++ that they were built with, or a later one.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -xc++ -include version -E -dM /dev/null OUTPUT_VARIABLE macros)
  string(REGEX MATCH "_GLIBCXX_RELEASE ([0-9]+)" _ "${macros}")
  set(depends libstdc++-${CMAKE_MATCH_1}-dev libuv1-dev)
  if(NOT RONDO_SYSTEM_ALLOCATOR)
    rondo_allocator_flag(allocator_flag -lmimalloc)
    list(APPEND libraries ${allocator_flag})
    list(APPEND depends libmimalloc-dev)
  endif()
  list(JOIN libraries " " libraries)
  rondo_install_pkg_config(rondo libuv "" "${libraries}")
  if(TARGET rondo::tls)
    rondo_install_pkg_config(rondo-tls "rondo libssl libcrypto" "" -lrondo_tls)
    list(APPEND depends libssl-dev)
  endif()
  if(TARGET rondo::http)
    rondo_install_pkg_config(rondo-http rondo "" -lrondo_http)
  endif()
  if(TARGET rondo::nats)
    rondo_install_pkg_config(rondo-nats "rondo libnats libssl" -DMSGPACK_NO_BOOST -lrondo_nats)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libnats-dev, libmsgpack-cxx-dev")
  endif()

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME librondo-dev)
  set(CPACK_PACKAGE_CONTACT "Rondo maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "Headers and libraries, for find_package(rondo) and pkg-config.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  if(BUILD_SHARED_LIBS)
    # Adds what the libraries load, runs ldconfig, and lets packages of programs find their dependency on this one.
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  endif()
  include(CPack)
endif()
