#include "agent/mounts/confinement.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <system_error>

#include "common/base/system/files.h"

namespace ballast::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kFileRights =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_FILE;
// All that the first version of Landlock knows.
constexpr std::uint64_t kAllRights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;

// Landlock only grants. So this grants all that lies beside the way to the closed folders.
// NOLINTNEXTLINE(misc-no-recursion): as deep as their paths
void GrantAround(int ruleset, const fs::path& folder, const std::vector<fs::path>& closed) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    const fs::path& path = entry.path();
    const auto leads_to = [&](const fs::path& end) { return std::ranges::mismatch(path, end).in1 == path.end(); };
    if (entry.is_symlink(unreadable) || std::ranges::count(closed, path) > 0) continue;
    if (std::ranges::any_of(closed, leads_to)) {
      GrantAround(ruleset, path, closed);
      continue;
    }
    const Descriptor granted(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const landlock_path_beneath_attr rule{entry.is_directory(unreadable) ? kAllRights : kFileRights, *granted};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }
}

}  // namespace

Status GiveUpAccessTo(const std::vector<fs::path>& folders) {
  const auto failure = [] { return Error{"Landlock is not available: " + std::generic_category().message(errno)}; };
  const landlock_ruleset_attr handled{kAllRights};
  const Descriptor ruleset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0)));
  if (!ruleset) return failure();
  std::vector<fs::path> closed(folders.size());
  std::ranges::transform(folders, closed.begin(), [](const fs::path& folder) { return fs::weakly_canonical(folder); });
  GrantAround(*ruleset, "/", closed);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || syscall(SYS_landlock_restrict_self, *ruleset, 0) != 0)
    return failure();
  for (const fs::path& folder : closed) {
    if (Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC))) return Error{folder.string() + " can still be opened"};
  }
  return {};
}

}  // namespace ballast::agent
