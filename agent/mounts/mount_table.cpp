#include "agent/mounts/mount_table.h"

#include <libmount/libmount.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "common/base/system/files.h"

namespace ballast::agent {
namespace {

std::string_view OrEmpty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

Result<std::vector<Mount>> ReadMounts(const std::string& mountinfo) {
  const std::unique_ptr<libmnt_table, decltype(&mnt_unref_table)> table(mnt_new_table(), mnt_unref_table);
  const std::unique_ptr<libmnt_iter, decltype(&mnt_free_iter)> position(mnt_new_iter(MNT_ITER_FORWARD), mnt_free_iter);
  if (const int code = table && position ? mnt_table_parse_file(table.get(), mountinfo.c_str()) : -ENOMEM; code != 0) {
    return Error{"cannot read " + mountinfo + ": " + SystemMessage(-code)};
  }
  std::vector<Mount> mounts;
  for (libmnt_fs* entry = nullptr; mnt_table_next_fs(table.get(), position.get(), &entry) == 0;) {
    const std::string_view peers = OrEmpty(mnt_fs_get_optional_fields(entry));
    mounts.push_back({.id = mnt_fs_get_id(entry),
                      .device = mnt_fs_get_devno(entry),
                      .path = std::string(OrEmpty(mnt_fs_get_target(entry))),
                      .fuse = OrEmpty(mnt_fs_get_fstype(entry)).starts_with("fuse"),
                      .subfolder = OrEmpty(mnt_fs_get_root(entry)) != "/",
                      .receives = peers.find("shared:") != std::string_view::npos ||
                                  peers.find("master:") != std::string_view::npos});
  }
  return mounts;
}

Result<MountMonitor> MountMonitor::Start(std::function<void()> changed) {
  std::unique_ptr<libmnt_monitor, decltype(&mnt_unref_monitor)> monitor(mnt_new_monitor(), mnt_unref_monitor);
  Descriptor stopped(eventfd(0, EFD_CLOEXEC));
  if (!monitor || !stopped || mnt_monitor_enable_kernel(monitor.get(), 1) != 0 ||
      mnt_monitor_get_fd(monitor.get()) < 0) {
    return Error{"cannot follow the mount table: " + SystemMessage(errno)};
  }
  return MountMonitor(std::jthread([monitor = std::move(monitor), stopped = std::move(stopped),
                                    changed = std::move(changed)](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&stopped] { eventfd_write(*stopped, 1); });
    std::array<pollfd, 2> watched{{{mnt_monitor_get_fd(monitor.get()), POLLIN, 0}, {*stopped, POLLIN, 0}}};
    while (!stop.stop_requested()) {
      if (poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) continue;
      mnt_monitor_event_cleanup(monitor.get());
      changed();
    }
  }));
}

}  // namespace ballast::agent
