# Tells Go, through the environment alone, where the C libraries are. Sourced after paths.sh.

# Each word is quoted, so that a path may hold spaces.
add_compile_flags() { for word; do compile_flags+=" '$word'"; done; }
add_link_flags() { for word; do link_flags+=" '$word'"; done; }
compile_flags=-O2
link_flags=
go_flags=-trimpath

# Sorts the words on standard input, as a shell would split them, into compile and link flags.
add_flags() {
  while read -r flag; do
    case $flag in
      -I* | -D*) add_compile_flags "$flag" ;;
      -lhdf5 | -ltiff | -flto* | -ffat-lto-objects | '') ;;
      *) add_link_flags "$flag" ;;
    esac
  done < <(xargs printf '%s\n')
}

use_tensorflow() {
  add_compile_flags "-I$tensorflow_dir/include"
  add_link_flags "-L$tensorflow_dir/link" "-Wl,-rpath,$tensorflow_dir/lib"
}

use_hdf5() {
  if [ -d "$hdf5_dir" ]; then
    add_compile_flags "-I$hdf5_dir/include"
    add_link_flags "-L$hdf5_dir/lib" "-Wl,-rpath,$hdf5_dir/lib"
  else
    local flags
    flags=$(pkg-config --cflags --libs hdf5) || fail "libhdf5 is missing; 'make libraries' installs it"
    add_flags <<<"$flags"
  fi
}

# libheif is loaded when the first HEIC or AVIF file is read, so only its headers are needed here.
use_image_libraries() {
  [ ! -e "$cached_libtiff" ] || return 0
  local flags
  flags=$(pkg-config --cflags libtiff-4 libheif && pkg-config --libs libtiff-4) || fail "libtiff or libheif is missing; 'make libraries' installs them"
  add_flags <<<"$flags"
}

# The wrappers of Open MPI, MPICH and their offspring all answer -show with a compiler and its flags.
use_mpi() {
  [ "${STAGHORN_MPI:-}" != 0 ] || return 0
  if has mpicc; then
    local line
    line=$(mpicc -show) || fail "'mpicc -show' failed; STAGHORN_MPI=0 builds without MPI"
    add_flags <<<"${line#* }"
    go_flags+=" -tags=mpi"
  elif [ "${STAGHORN_MPI:-}" = 1 ]; then
    fail "STAGHORN_MPI=1 needs mpicc on PATH; on a cluster, load its MPI module first"
  fi
}

export_flags() {
  export CGO_ENABLED=1
  export CGO_CFLAGS="$compile_flags ${CGO_CFLAGS:-}"
  export CGO_LDFLAGS="$link_flags ${CGO_LDFLAGS:-}"
  export GOFLAGS="$go_flags ${GOFLAGS:-}"
}
