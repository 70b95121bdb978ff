# The language, warnings and optimization of everything that is built.
set(oldest_GNU 16)
set(oldest_Clang 22)
if(NOT CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL "${oldest_${CMAKE_C_COMPILER_ID}}")
    message(FATAL_ERROR "pftools needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but ${CMAKE_C_COMPILER} is version "
                        "${CMAKE_C_COMPILER_VERSION}. Name another in CC, and configure again with --fresh.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -fno-semantic-interposition -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Not every compiler asks for a build id by itself, and a profile of these tools needs one as much as any other.
add_link_options(LINKER:--as-needed,--build-id)
if(PF_WERROR)
    add_compile_options(-Werror)
endif()
if(PF_SANITIZE)
    add_compile_definitions(PF_SANITIZED)
    add_compile_options(-fsanitize=${PF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${PF_SANITIZE})
endif()

# The path of one sample crosses several modules, so it gains much from inlining between them.
if(CMAKE_BUILD_TYPE STREQUAL Release)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()
