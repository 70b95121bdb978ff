cmake_minimum_required(VERSION 4.4)
project(pftools VERSION 0.1.0 DESCRIPTION "Fast post-mortem analysis of perf.data" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(PF_WERROR "Treat warnings as errors" OFF)
option(PF_TESTS "Build the unit tests" OFF)
set(PF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

pf_sources(sources support)
add_library(support OBJECT ${sources})
target_include_directories(support PUBLIC ${PROJECT_SOURCE_DIR} libparse/include)
target_link_libraries(support PUBLIC Threads::Threads)
# Or gcc inlines pf_out_of_memory() throughout the shared libraries, weak as it is, and no program can replace it.
set_source_files_properties(support/memory.c PROPERTIES COMPILE_OPTIONS -fsemantic-interposition)

pf_add_library(pfparse libparse PkgConfig::libzstd PkgConfig::zlib PkgConfig::libprotobuf-c)
target_sources(pfparse PRIVATE $<TARGET_OBJECTS:support>)
pf_add_library(pfsym libsym pfparse PkgConfig::libdw PkgConfig::libelf PkgConfig::capstone PkgConfig::liblzma
               PkgConfig::libdeflate ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS} m)

pf_sources(sources tools/common)
add_library(common STATIC ${sources})
target_link_libraries(common PUBLIC pfsym)

file(GLOB tools CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tools tools/*/CMakeLists.txt)
list(TRANSFORM tools REPLACE /CMakeLists.txt "")
foreach(tool ${tools})
    add_subdirectory(tools/${tool})
endforeach()

# Sanitized builds are for tests alone.
if(NOT PF_SANITIZE)
    include(cmake/install.cmake)
endif()

if(PF_TESTS)
    add_subdirectory(tests)
endif()
