# The imported targets, which are the same for an installed sidecar and one from FetchContent.

if(CMAKE_VERSION VERSION_LESS 3.18)
  message(FATAL_ERROR "sidecar needs CMake 3.18 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)

function(_sidecar_import_for_linux lib soname)
  add_library(sidecar::shared SHARED IMPORTED GLOBAL)
  set_target_properties(sidecar::shared PROPERTIES
    IMPORTED_LOCATION "${lib}/${soname}"
    IMPORTED_SONAME "${soname}"
    INTERFACE_LINK_LIBRARIES sidecar::headers)

  # Without libcrypto's development files, only a host that links this target fails, by that name.
  find_package(OpenSSL QUIET COMPONENTS Crypto)
  add_library(sidecar::sidecar STATIC IMPORTED GLOBAL)
  set_target_properties(sidecar::sidecar PROPERTIES
    IMPORTED_LOCATION "${lib}/libsidecar.a"
    INTERFACE_LINK_LIBRARIES "sidecar::headers;OpenSSL::Crypto;pthread;dl")

  string(REPLACE libsidecar libsidecar-fetch fetch_soname "${soname}")
  add_library(sidecar::fetch-shared SHARED IMPORTED GLOBAL)
  set_target_properties(sidecar::fetch-shared PROPERTIES
    IMPORTED_LOCATION "${lib}/${fetch_soname}"
    IMPORTED_SONAME "${fetch_soname}"
    INTERFACE_LINK_LIBRARIES sidecar::shared)

  find_package(ZLIB QUIET)
  add_library(sidecar::fetch STATIC IMPORTED GLOBAL)
  set_target_properties(sidecar::fetch PROPERTIES
    IMPORTED_LOCATION "${lib}/libsidecar-fetch.a"
    INTERFACE_LINK_LIBRARIES "sidecar::sidecar;ZLIB::ZLIB")
endfunction()

# The static libraries are MinGW's, so Visual C++ gets the DLLs under both names.
function(_sidecar_import_dll static shared file shared_needs static_needs)
  get_filename_component(lib "${file}" DIRECTORY)
  get_filename_component(name "${file}" NAME)
  add_library(${shared} SHARED IMPORTED GLOBAL)
  if(MINGW)
    set(import_library "${lib}/lib${name}.dll.a")
    add_library(${static} STATIC IMPORTED GLOBAL)
    set_target_properties(${static} PROPERTIES
      IMPORTED_LOCATION "${lib}/lib${name}.a" INTERFACE_LINK_LIBRARIES "${static_needs}")
  else()
    set(import_library "${file}.lib")
    add_library(${static} INTERFACE IMPORTED GLOBAL)
    set_target_properties(${static} PROPERTIES INTERFACE_LINK_LIBRARIES ${shared})
  endif()
  set_target_properties(${shared} PROPERTIES IMPORTED_LOCATION "${lib}/lib${name}.dll"
    IMPORTED_IMPLIB "${import_library}" INTERFACE_LINK_LIBRARIES "${shared_needs}")
endfunction()

function(_sidecar_import_for_windows lib)
  _sidecar_import_dll(sidecar::sidecar sidecar::shared "${lib}/sidecar" sidecar::headers
    "sidecar::headers;bcrypt;ntdll;advapi32")
  _sidecar_import_dll(sidecar::fetch sidecar::fetch-shared "${lib}/sidecar-fetch" sidecar::shared
    "sidecar::sidecar;ws2_32;crypt32;normaliz")
  set(SIDECAR_PROBE "${lib}/../libexec/sidecar-probe.exe" CACHE FILEPATH
    "The probe to put in each package, such as a copy that you have signed")
endfunction()

# The folders are relative to base.
function(_sidecar_import base bin lib include policies soname)
  foreach(folder IN ITEMS bin lib include policies)
    get_filename_component(${folder} "${${folder}}" ABSOLUTE BASE_DIR "${base}")
  endforeach()
  set(SIDECAR_POLICIES "${policies}" CACHE INTERNAL "The folder with sidecar's policies")
  if(TARGET sidecar::sidecar)
    return()
  endif()

  set(SIDECAR_PROGRAM "" CACHE FILEPATH "A sidecar that runs on this machine, for a cross build")
  set(program "${bin}/sidecar")
  if(SIDECAR_PROGRAM)
    set(program "${SIDECAR_PROGRAM}")
  elseif(CMAKE_HOST_WIN32)
    string(APPEND program .exe)
  elseif(WIN32)
    find_program(SIDECAR_NATIVE_PROGRAM sidecar NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    set(program "${SIDECAR_NATIVE_PROGRAM}")
  endif()
  add_executable(sidecar::program IMPORTED GLOBAL)
  set_target_properties(sidecar::program PROPERTIES IMPORTED_LOCATION "${program}")

  # For a backend's smoke test, which links nothing of sidecar's.
  add_library(sidecar::headers INTERFACE IMPORTED GLOBAL)
  set_target_properties(sidecar::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${include}")

  if(soname MATCHES "\\.dll$")
    _sidecar_import_for_windows("${lib}")
  else()
    _sidecar_import_for_linux("${lib}" "${soname}")
  endif()
endfunction()

cmake_policy(POP)
