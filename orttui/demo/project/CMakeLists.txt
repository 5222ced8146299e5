# A toy inference runtime for orttui's demo. Its "CUDA" provider is plain C++, so it needs no GPU.
cmake_minimum_required(VERSION 3.16)
project(orttui_demo CXX)
set(CMAKE_CXX_STANDARD 17)

option(DEMO_USE_CUDA "Build the pretend CUDA provider" OFF)
option(DEMO_CUDA_MINIMAL "Leave out the CUDA provider's kernels" OFF)

if(NOT MSVC)
  # Failures then name their file by a short path, relative to the build folder.
  file(RELATIVE_PATH relative_source ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR})
  add_compile_options(-fmacro-prefix-map=${CMAKE_SOURCE_DIR}/=${relative_source})
endif()

find_package(GTest REQUIRED)
enable_testing()

if(DEMO_USE_CUDA)
  add_compile_definitions(USE_CUDA)
endif()
if(DEMO_CUDA_MINIMAL)
  add_compile_definitions(USE_CUDA_MINIMAL)
endif()

add_library(runtime STATIC src/runtime.cc)
target_include_directories(runtime PUBLIC src)

add_executable(demo_op_test test/op_test.cc)
target_link_libraries(demo_op_test runtime GTest::gtest_main)
add_test(NAME demo_op_test COMMAND demo_op_test)

add_executable(demo_session_test test/session_test.cc)
target_link_libraries(demo_session_test runtime GTest::gtest_main)
add_test(NAME demo_session_test COMMAND demo_session_test)

if(NOT DEMO_CUDA_MINIMAL)
  add_executable(demo_kernel_check test/kernel_check.cc)
  target_link_libraries(demo_kernel_check runtime)
  add_test(NAME demo_kernel_check COMMAND demo_kernel_check)
endif()
