rondo_add_tests(graph rondo::workers)
target_sources(graph_tests PRIVATE actor.cpp endpoint.cpp funnel.cpp ledger.cpp)
