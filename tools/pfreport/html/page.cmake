# Joins web/ into one page, for page.c to embed. The scripts only declare things until the page has loaded, so their
# order does not matter.
function(pf_join_files variable pattern)
    file(GLOB paths CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/web/${pattern})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
    set(joined "")
    foreach(path ${paths})
        file(READ ${path} text)
        string(APPEND joined "${text}")
    endforeach()
    set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

pf_join_files(STYLE *.css)
pf_join_files(SCRIPT *.js)
configure_file(${CMAKE_CURRENT_LIST_DIR}/web/page.html page.html @ONLY)
target_compile_options(pfreport PRIVATE --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pfreport PRIVATE PkgConfig::libdeflate)
