# The launcher takes SHA-256 from the headers of Boost.Hash2 (Boost 1.88 or later). An isolated
# build gets them from the libboost-headers wheel; otherwise the system's copy serves.
list(TRANSFORM python_path APPEND /libboost_headers/include OUTPUT_VARIABLE boost_hints)
find_path(BOOST_INCLUDE_DIR boost/hash2/sha2.hpp HINTS ${boost_hints})
if(NOT BOOST_INCLUDE_DIR)
  message(FATAL_ERROR "Boost.Hash2's headers were not found. Run: pip install libboost-headers")
endif()

add_executable(_launcher csrc/launcher/main.cpp)
target_include_directories(_launcher SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(_launcher PRIVATE torchmend_core)
target_link_options(_launcher PRIVATE ${self_contained})

install(TARGETS _launcher RUNTIME DESTINATION torchmend)
