#include "agent/footprint.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

namespace ballast::agent {
namespace {

int UnmapReadOnlyPages(dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
  const std::uintptr_t page = getpagesize();
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    // Rounded inwards, since a writable segment may share a page with it.
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t first = (start + page - 1) / page * page;
    const std::uintptr_t end = (start + segment.p_filesz) / page * page;
    if (first < end)
      madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);  // NOLINT(performance-no-int-to-ptr)
  }
  return 0;
}

}  // namespace

void ShedStartUpMemory() {
  // The threads allocate too seldom to contend, and each arena would keep its own slack.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe)
  static_cast<void>(malloc_trim(0));
  dl_iterate_phdr(UnmapReadOnlyPages, nullptr);
}

}  // namespace ballast::agent
