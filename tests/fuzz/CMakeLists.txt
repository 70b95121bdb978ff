# survey and mutate are built with the tests, which use them. The libFuzzer targets need the packages clang-22 and
# libclang-rt-22-dev, and an option:
#
#     CC=clang-22 cmake -B build-fuzz -DCMAKE_BUILD_TYPE=RelWithDebInfo -DPF_TESTS=ON -DPF_FUZZ=ON \
#         -DPF_SANITIZE=address,undefined,fuzzer-no-link
#     cmake --build build-fuzz --target fuzzers
#     tests/fuzz/run build-fuzz 600 [TARGET...]
#
# A file that a target fails on goes into findings/TARGET/ once the fault is mended. The tests replay those.
option(PF_FUZZ "Build the libFuzzer targets" OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)

add_executable(survey survey.c)
target_link_libraries(survey PRIVATE pfparse)

add_library(exercises STATIC exercises.c scene.c)
target_link_libraries(exercises PUBLIC pfsym)
target_compile_definitions(exercises PRIVATE SYMBOL_DIR="${PROJECT_SOURCE_DIR}/testdata/bin")
if(PF_SANITIZE)
    target_sources(exercises INTERFACE no_running_kernel.c)
    target_link_options(exercises INTERFACE LINKER:--wrap=kallsyms_read)
endif()

add_executable(mutate mutate.c)
target_link_libraries(mutate PRIVATE exercises)

if(PF_FUZZ)
    add_custom_target(fuzzers)
    foreach(target recording profile names elf)
        add_executable(fuzz_${target} fuzzer.c)
        target_compile_definitions(fuzz_${target} PRIVATE EXERCISE=exercise_${target})
        target_link_libraries(fuzz_${target} PRIVATE exercises -fsanitize=fuzzer)
        add_dependencies(fuzzers fuzz_${target})
    endforeach()
endif()
