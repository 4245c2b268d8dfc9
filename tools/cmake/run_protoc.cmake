# The build step of mt_add_proto_library, for one file. It sets protoc, plugin, proto, roots, well_known, output
# and stem.
cmake_minimum_required(VERSION 3.20)

list(APPEND roots ${well_known})
list(TRANSFORM roots PREPEND --proto_path=)
get_filename_component(folder ${stem} DIRECTORY)
file(MAKE_DIRECTORY ${folder})
execute_process(COMMAND ${protoc} ${roots} --plugin=protoc-gen-mt=${plugin} --cpp_out=${output} --mt_out=${output}
                        --dependency_out=${stem}.imports ${proto}
                RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "protoc failed on ${proto}")
endif()

# protoc lists the imports one a line, after the outputs, but does not escape their paths as a depfile must.
function(escape variable)
  string(REGEX REPLACE "([ #])" "\\\\\\1" text "${${variable}}")
  string(REPLACE "$" "$$" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

file(READ ${stem}.imports imports)
string(REGEX REPLACE "^.*\\.(h|cc): " "" imports "${imports}")
string(REPLACE "\\\n " "\n" imports "${imports}")
escape(imports)
string(REPLACE "\n" " " imports "${imports}")
set(header ${stem}.mt.h)
escape(header)
file(WRITE ${stem}.d "${header}: ${imports}\n")
