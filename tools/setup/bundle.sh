#!/usr/bin/env bash
# Builds the command and lays it out with all that it and other Go modules need, in a tree that can be moved:
#   bundle.sh install PREFIX   for this machine, with its MPI and the libraries that the set-up took from its packages
#   bundle.sh dist FOLDER      for any machine, as an archive: without MPI, and with libhdf5 linked in
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/paths.sh"
source "$here/flags.sh"

# Each of these fills a part of $root, which becomes lib/staghorn.

# That includes conda-forge's libtiff and libheif, where the set-up took those.
copy_tensorflow() {
  cp -RP "$tensorflow_dir/." "$root"
  mkdir -p "$root/licenses/tensorflow"
  mv "$root/include/LICENSE" "$root/THIRD_PARTY_NOTICES.txt" "$root/licenses/tensorflow"
}

copy_hdf5_headers() { cp "$1"/H5*.h "$1/hdf5.h" "$root/include"; }

# Prints the folder of the system's package $1 that holds the file $2.
system_folder() {
  local folder
  for folder in $(pkg-config --cflags-only-I --libs-only-L --keep-system-cflags --keep-system-libs "$1"); do
    [ ! -e "${folder#-?}/$2" ] || { echo "${folder#-?}" && return; }
  done
  fail "$2 is in none of the folders that 'pkg-config $1' names"
}

link_system_image_libraries() {
  local tiff_headers heif_headers libraries
  tiff_headers=$(system_folder libtiff-4 tiffio.h)
  heif_headers=$(system_folder libheif libheif/heif.h)
  libraries=$(system_folder libtiff-4 "libtiff.$shared")
  cp -RL "$tiff_headers"/tiff*.h "$heif_headers/libheif" "$root/include"
  ln -s "$libraries/libtiff.$shared" "$root/link"
  echo "setup: this copy uses the system's libtiff and libheif, which may load libraries under the GPL" >&2
}

link_system_hdf5() {
  local headers libraries
  headers=$(system_folder hdf5 hdf5.h) libraries=$(system_folder hdf5 "libhdf5.$shared")
  copy_hdf5_headers "$headers"
  ln -s "$libraries/libhdf5.$shared" "$root/link"
}

# The cache may be deleted, so conda-forge's build comes along, with the libraries of its own that it loads.
copy_cached_hdf5() {
  copy_hdf5_headers "$hdf5_dir/include"
  local soname library
  soname=$(objdump -p "$hdf5_dir/lib/libhdf5.so" | awk '$1 == "SONAME" { print $2 }')
  for library in "$soname" $(ldd "$hdf5_dir/lib/libhdf5.so" | awk '{ print $1 }'); do
    [ ! -f "$hdf5_dir/lib/$library" ] || cp "$hdf5_dir/lib/$library" "$root/lib"
  done
  ln -s "../lib/$soname" "$root/link/libhdf5.so"
}

# Debian's shared libhdf5 would bring 30 more libraries, curl and TLS among them. Its static one needs three.
copy_static_hdf5() {
  local headers libraries name
  headers=$(system_folder hdf5 hdf5.h) libraries=$(system_folder hdf5 libhdf5.a)
  copy_hdf5_headers "$headers"
  mkdir "$root/link/static"
  cp "$libraries/libhdf5.a" "$root/link/static"
  for name in libsz.a libaec.a libz.a; do
    cp "$("${CC:-gcc}" -print-file-name=$name)" "$root/link/static"
  done
  echo 'GROUP(static/libhdf5.a static/libsz.a static/libaec.a static/libz.a -ldl -lm)' >"$root/link/libhdf5.so"
  for name in libhdf5 libaec zlib1g; do
    cp "/usr/share/doc/$name-dev/copyright" "$root/licenses/$name.txt"
  done
}

# Copies the files that standard input names, each ended by a zero byte, from one folder to another.
copy_listed() {
  mkdir -p "$2"
  tar -C "$1" --null -T - -cf - | tar -C "$2" --no-same-owner -xf -
  chmod -R u+w "$2"
}

# The module is unpublished, so another one's `replace` line needs a copy to point at.
copy_source() { git ls-files -z | copy_listed . "$root/src"; }

copy_go_licenses() {
  local module folder
  cp LICENSE "$root/licenses/staghorn.txt"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./tools/staghorn | sort -u |
    while read -r module folder; do
      (cd "$folder" && find . -name testdata -prune -o -type f ! -name '*.go' \
        \( -ipath '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname patents \) -print0) |
        copy_listed "$folder" "$root/licenses/$module"
    done
  cp "$(go env GOROOT)/LICENSE" "$root/licenses/go.txt"
}

# Replaces bin/staghorn and lib/staghorn under $1, once the new ones are whole.
lay_out() {
  mkdir -p "$1/bin" "$1/lib"
  root=$1/lib/staghorn.partial
  trap 'rm -rf "$root"' EXIT
  rm -rf "$root"
  copy_tensorflow
  "$2"
  [ -e "$cached_libtiff" ] || link_system_image_libraries
  copy_source
  add_compile_flags "-I$root/include"
  add_link_flags "-L$root/link" "-Wl,-rpath,$program_folder/../lib/staghorn/lib" ${3:+"$3"}
  use_mpi
  export_flags
  go build -o "$root/staghorn" ./tools/staghorn
  copy_go_licenses
  rm -rf "$1/lib/staghorn"
  mv "$root/staghorn" "$1/bin/staghorn"
  mv "$root" "$1/lib/staghorn"
}

install() {
  if [ -d "$hdf5_dir" ]; then
    lay_out "$1" copy_cached_hdf5 "-Wl,-rpath-link,$hdf5_dir/lib"
  else
    lay_out "$1" link_system_hdf5
  fi
  echo "Installed $1/bin/staghorn"
  case :$PATH: in
    *:"$1/bin":*) ;;
    *) echo "Add $1/bin to PATH to run it as staghorn." ;;
  esac
}

# Holds that the tree $1 loads nothing from outside but the C runtime. The set-up has checked the
# licences of the libraries inside, so none under the GPL can come in either way.
check_self_contained() {
  local runtime='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s))\.so' name
  for name in $(objdump -p "$1/bin/staghorn" "$1"/lib/staghorn/lib/*.so* | awk '$1 == "NEEDED" { print $2 }' | sort -u); do
    [[ -e $1/lib/staghorn/lib/$name || $name =~ $runtime ]] || fail "the archive may need only the C runtime, but it needs $name"
  done
}

dist() {
  [ -e "$cached_libtiff" ] || fail "the archive takes libtiff and libheif from conda-forge, whose builds need no GPL code; put micromamba on PATH"
  [ -e /usr/share/doc/libhdf5-dev/copyright ] || fail "the archive is built on Debian or Ubuntu, with libhdf5-dev installed"
  local tree=$1/staghorn archive=$1/staghorn-linux-${platform#* }.tar.gz
  rm -rf "$tree"
  STAGHORN_MPI=0 lay_out "$tree" copy_static_hdf5
  check_self_contained "$tree"
  ln -s lib/staghorn/licenses lib/staghorn/src/{README.md,docs,examples} "$tree"
  tar -C "$1" --owner=0 --group=0 -cf - staghorn | gzip -1 >"$archive.partial"
  mv "$archive.partial" "$archive"
  rm -rf "$tree"
  echo "Wrote $archive"
}

case $platform in
  Linux*) shared=so program_folder='$ORIGIN' ;;
  Darwin*) shared=dylib program_folder=@executable_path ;;
esac
[[ ${1:-} =~ ^(install|dist)$ && -n ${2:-} ]] || fail "the usage is 'bundle.sh install PREFIX' or 'bundle.sh dist FOLDER'"
destination=${2/#\~\//$HOME/}
mkdir -p "$destination"
destination=$(cd "$destination" && pwd)
cd "$here/../.."
git rev-parse --git-dir >/dev/null 2>&1 || fail "installing needs a git clone of Staghorn; $PWD is none"
"$1" "$destination"
