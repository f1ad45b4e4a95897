cmake_minimum_required(VERSION 3.19)
project(rowmax LANGUAGES CXX CUDA)

find_package(Torch REQUIRED)

add_library(rowmax MODULE csrc/rowmax.cpp csrc/rowmax_cuda.cu)
target_link_libraries(rowmax PRIVATE ${TORCH_LIBRARIES})
install(TARGETS rowmax DESTINATION rowmax)
