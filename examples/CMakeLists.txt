# A project of its own, built against the installed libraries.
cmake_minimum_required(VERSION 4.4)
project(top-functions LANGUAGES C)

find_package(pftools 0.1 REQUIRED)
add_executable(top-functions top-functions.c)
target_compile_features(top-functions PRIVATE c_std_23)
target_link_libraries(top-functions PRIVATE pftools::pfsym)
