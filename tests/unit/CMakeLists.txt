find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${test_sources})
target_include_directories(unit_tests PRIVATE .)
target_compile_options(unit_tests PRIVATE -O0)
# ccache makes __FILE__ relative to the build folder.
target_compile_definitions(unit_tests PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unit_tests PRIVATE torchmend_core GTest::gtest GTest::gtest_main)
add_test(NAME unit_tests COMMAND unit_tests)
