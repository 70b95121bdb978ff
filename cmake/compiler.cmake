# The language, warnings and optimization of everything that is built.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -fno-semantic-interposition -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:--as-needed)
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
