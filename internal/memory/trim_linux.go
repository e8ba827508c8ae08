package memory

/*
#cgo CFLAGS: -std=gnu23
#define _GNU_SOURCE
#include <link.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int release_read_only(struct dl_phdr_info *library, size_t size, void *unused) {
  uintptr_t page = sysconf(_SC_PAGESIZE);
  for (int i = 0; strstr(library->dlpi_name, "libtensorflow") != nullptr && i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    uintptr_t start = library->dlpi_addr + segment->p_vaddr;
    uintptr_t first = (start + page - 1) / page * page, end = (start + segment->p_filesz) / page * page;
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && end > first) {
      madvise((void *)first, end - first, MADV_DONTNEED);
    }
  }
  return 0;
}

static void release_unused(void) {
  dl_iterate_phdr(release_read_only, nullptr);
  malloc_trim(0);
}
*/
import "C"

// trimC releases C's free memory, and the 200 MB of symbols and code that loading TensorFlow touches
// once. The pages that are needed again come back from the system's file cache.
func trimC() { C.release_unused() }
