# The warnings and sanitizers of this project's own targets. None of it reaches users.
function(mt_own_target target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                           $<$<BOOL:${MT_WERROR}>:-Werror>)
  # GCC 12 gives these falsely: for a stack object in an intrusive list, and inside std::string's operator+.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer -Wno-restrict>)
  if(MT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${MT_SANITIZE} -fno-sanitize-recover=all
                                             -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${MT_SANITIZE})
  endif()
endfunction()

# A program that uses the library.
function(mt_add_program name)
  add_executable(${name} ${ARGN})
  mt_own_target(${name})
  target_link_libraries(${name} PRIVATE MicroThread::micro_thread)
endfunction()
