#include "agent/usage/measure.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdint>

#include "common/base/system/files.h"

namespace ballast::agent {
namespace {

struct Answer {
  int error = ECHILD;  // until someone has asked
  int mount_id = -1;
  struct statfs figures{};
};

// For kernels before 5.8, whose statx does not name the mount.
int MountIdFromProc(int descriptor) {
  constexpr std::string_view kFolder = "/proc/self/fdinfo/";
  constexpr std::string_view kField = "mnt_id:\t";
  std::array<char, 256> buffer{};
  std::to_chars(buffer.data() + kFolder.copy(buffer.data(), kFolder.size()), buffer.end(), descriptor);
  const Descriptor file(open(buffer.data(), O_RDONLY | O_CLOEXEC));
  const std::string_view text(buffer.data(), std::max<ssize_t>(0, read(*file, buffer.data(), buffer.size())));
  int id = -1;
  if (const std::size_t at = text.find(kField); at != std::string_view::npos) {
    std::from_chars(text.begin() + at + kField.size(), text.end(), id);
  }
  return id;
}

// One descriptor serves both questions, so the figures are those of the mount that is named. After an unmount, the
// same path would describe the filesystem underneath. Allocates nothing, since it may run in a child of vfork.
void Ask(const char* path, Answer& answer) {
  const Descriptor folder(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!folder || fstatfs(*folder, &answer.figures) != 0) {
    answer.error = errno;
    return;
  }
  struct statx status{};
  const bool named = statx(*folder, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) == 0 &&
                     (status.stx_mask & STATX_MNT_ID) != 0;
  answer.mount_id = named ? static_cast<int>(status.stx_mnt_id) : MountIdFromProc(*folder);
  answer.error = answer.mount_id < 0 ? ENOTSUP : 0;
}

[[noreturn]] void AskAndExit(const char* path, Answer& answer) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_range(0, ~0U, 0);  // a child that is left behind must not hold our port or our output
  Ask(path, answer);
  _exit(0);
}

// Once a FUSE daemon has read a request, not even SIGKILL ends the wait for its reply, and a process cannot exit
// while one of its threads waits. A child can be left behind. vfork makes one without copying our memory.
Answer AskInChild(const char* path) {
  void* page = mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return {errno};
  auto* const shared = new (page) Answer;
  // NOLINTNEXTLINE(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork): this thread may wait
  const pid_t child = vfork();
  if (child == 0) AskAndExit(path, *shared);  // NOLINT(clang-analyzer-unix.Vfork): only system calls follow
  if (child < 0) shared->error = errno;
  if (child > 0) waitpid(child, nullptr, 0);
  const Answer answer = *shared;
  munmap(page, sizeof(Answer));
  return answer;
}

}  // namespace

std::optional<resize::Usage> UsageOf(const struct statfs& figures) {
  resize::Usage usage;
  if (figures.f_blocks == 0 || figures.f_bsize <= 0 || figures.f_bfree > figures.f_blocks ||
      __builtin_mul_overflow(figures.f_blocks, figures.f_bsize, &usage.capacity.count) ||
      __builtin_mul_overflow(figures.f_bavail, figures.f_bsize, &usage.available.count)) {
    return std::nullopt;
  }
  usage.used = {static_cast<std::int64_t>(figures.f_blocks - figures.f_bfree) * figures.f_bsize};
  // btrfs has no inode table, and CephFS sets every bit of the free count.
  if (figures.f_files > 0 && figures.f_files <= INT64_MAX && figures.f_ffree <= figures.f_files) {
    usage.inodes = {static_cast<std::int64_t>(figures.f_files), static_cast<std::int64_t>(figures.f_ffree)};
  }
  return usage;
}

Result<std::optional<resize::Usage>> Measure(const Mount& mount) {
  Answer answer;
  if (mount.fuse) {
    answer = AskInChild(mount.path.c_str());
  } else {
    Ask(mount.path.c_str(), answer);
  }
  if (answer.error == ENOENT || (answer.error == 0 && answer.mount_id != mount.id)) return std::nullopt;
  if (answer.error != 0) return Error{"statfs failed: " + SystemMessage(answer.error)};
  const auto usage = UsageOf(answer.figures);
  if (!usage) return Error{"the filesystem does not state its size"};
  return usage;
}

}  // namespace ballast::agent
