# `cpack` in a build folder makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libmt-dev)
set(CPACK_PACKAGE_CONTACT "The MicroThread authors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libexpected-dev")  # The public headers include theirs.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nlohmann-json3-dev, libgtest-dev")  # For json.h and for MT_TEST.
if(MT_GRPC)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libprotobuf-dev, protobuf-compiler, pkg-config")
endif()
include(CPack)
