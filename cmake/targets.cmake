# How a folder becomes a target. Every source in it is built, so adding one needs no edit here.

# The C files under a folder, and the code for its .proto files, to be included as "FOLDER/NAME.pb-c.h".
function(pf_sources variable folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    file(GLOB_RECURSE messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.proto)
    foreach(message ${messages})
        string(REGEX REPLACE "proto$" pb-c generated ${PROJECT_BINARY_DIR}/generated/${message})
        add_custom_command(OUTPUT ${generated}.c ${generated}.h
                           COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR}/generated ${message}
                           DEPENDS ${PROJECT_SOURCE_DIR}/${message} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        list(APPEND sources ${generated}.c)
    endforeach()
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

# pf_add_library(NAME FOLDER LIBRARY...)
function(pf_add_library name folder)
    pf_sources(sources ${folder})
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${folder}/include)
    target_link_libraries(${name} PUBLIC Threads::Threads ${ARGN})
endfunction()

# pf_add_tool(NAME LIBRARY...), in the tool's own folder.
function(pf_add_tool name)
    pf_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE common ${ARGN})
endfunction()
