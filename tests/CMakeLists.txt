# Each file in unit/ is one cmocka program.
pf_find_module(cmocka libcmocka-dev)
file(GLOB tests CONFIGURE_DEPENDS unit/*.c)
foreach(test ${tests})
    cmake_path(GET test STEM name)
    add_executable(${name} ${test})
    target_link_libraries(${name} PRIVATE pfsym PkgConfig::cmocka)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()

add_subdirectory(fuzz)
