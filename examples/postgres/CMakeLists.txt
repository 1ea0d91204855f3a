find_package(PostgreSQL QUIET)
if(NOT PostgreSQL_FOUND)
  message(STATUS "Rondo: leaving out examples/postgres, which needs libpq (Debian: libpq-dev)")
  return()
endif()

add_executable(postgres_queries main.cpp database.cpp)
set_target_properties(postgres_queries PROPERTIES UNITY_BUILD ON)
target_link_libraries(postgres_queries PRIVATE rondo::rondo PostgreSQL::PostgreSQL)

if(BUILD_TESTING)
  find_program(RONDO_POSTGRES_INITDB initdb PATH_SUFFIXES lib/postgresql/15/bin)
  if(RONDO_POSTGRES_INITDB OR RONDO_STRICT)
    add_test(NAME examples.postgres COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-server ${RONDO_POSTGRES_INITDB}
                                            bash ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:postgres_queries>)
    set_tests_properties(examples.postgres PROPERTIES TIMEOUT 120 LABELS examples)
  endif()
endif()
