#include "tests/lab/storage_driver.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <fstream>

#include "common/base/json.h"
#include "common/base/system/files.h"
#include "common/kube/quantity.h"
#include "tests/lab/await.h"
#include "tests/lab/service.h"

namespace ballast::lab {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDriver = "storage.lab.ballast.dev";

void Check(int result, const std::string& what) {
  if (result != 0) throw std::runtime_error(what + ": " + SystemMessage(errno));
}

std::int64_t FilesystemSize(const VolumeSpec& spec, Bytes claim_size) {
  const double proportion =
      static_cast<double>(spec.filesystem_size.value_or(spec.size).count) / static_cast<double>(spec.size.count);
  return static_cast<std::int64_t>(static_cast<double>(claim_size.count) * proportion);
}

// Inodes follow the size, as on a disk.
std::string TmpfsOptions(std::int64_t size) { return fmt::format("size={},nr_inodes={}", size, size / KiB(64).count); }

void MakeFilesystem(const VolumeSpec& spec, const std::string& path) {
  fs::create_directories(path);
  const std::int64_t size = FilesystemSize(spec, spec.size);
  if (spec.filesystem == Filesystem::kTmpfs) {
    return Check(mount("tmpfs", path.c_str(), "tmpfs", 0, TmpfsOptions(size).c_str()), "cannot mount " + path);
  }
  const std::string image = path + ".img";
  std::ofstream(image).close();
  fs::resize_file(image, size);
  Run({"mkfs.xfs", "-q", image});
  // The kernel detaches a loop device that was set up this way with its last mount, also after a crash.
  Run({"mount", "-o", "loop", image, path});
}

void GrowFilesystem(const VolumeSpec& spec, const std::string& path, Bytes claim_size) {
  const std::int64_t size = FilesystemSize(spec, claim_size);
  if (spec.filesystem == Filesystem::kTmpfs) {
    return Check(mount(nullptr, path.c_str(), nullptr, MS_REMOUNT, TmpfsOptions(size).c_str()), "cannot grow " + path);
  }
  fs::resize_file(path + ".img", size);
  Run({"losetup", "--set-capacity", std::string(Trim(Run({"findmnt", "--noheadings", "--output=SOURCE", path})))});
  Run({"xfs_growfs", path});
}

}  // namespace

StorageDriver::StorageDriver(const kube::Client& api, const Folder& folder, const std::string& name)
    : api_(api),
      folder_(folder.Path(name)),
      kubelet_root_(folder_ + "/kubelet"),
      queue_("storage driver", [this](const std::string& key) { return Expand(key); }),
      claims_(api, {{kube::kClaims}}, ParseSizes) {
  // One mount holds all the others, so that one unmount ends them.
  fs::create_directories(kubelet_root_ + "/pods");
  BindMount(folder_, folder_);
  claims_.OnChange([this](const auto&, const auto& claim) {
    if (claim && claim->request > claim->capacity) queue_.Add(claim->Key());
  });
  claims_.Start();
  queue_.Start(2);
}

StorageDriver::~StorageDriver() {
  queue_.Stop();
  umount2(folder_.c_str(), MNT_DETACH);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

StorageDriver::Sizes StorageDriver::ParseSizes(JsonView claim) {
  return {kube::ParseObject(claim), Must(kube::ParseQuantity(claim["spec"]["resources"]["requests"]["storage"].Text())),
          Must(kube::ParseQuantity(claim["status"]["capacity"]["storage"].Text("8Ei")))};
}

void StorageDriver::AddClass(const std::string& name, const Annotations& annotations) const {
  Must(api_.Patch({kube::kStorageClasses, "", name},
                  Dump({{"apiVersion", kube::kStorageClasses.api_version},
                        {"kind", kube::kStorageClasses.kind},
                        {"metadata", {{"name", name}, {"annotations", annotations}}},
                        {"provisioner", kDriver},
                        {"allowVolumeExpansion", true}}),
                  kube::PatchType::kApply));
}

void StorageDriver::Bind(const VolumeSpec& spec) const {
  const std::string volume = VolumeName(spec);
  const Json size{{"storage", kube::FormatQuantity(spec.size)}};
  const Json common{{"accessModes", {"ReadWriteMany"}}, {"storageClassName", spec.storage_class}};
  Json of_claim{{"resources", {{"requests", size}}}};
  of_claim.update(common);
  const JsonDocument claim = Must(
      api_.Post({kube::kClaims, spec.ns},
                Dump({{"metadata", {{"name", spec.claim}, {"annotations", spec.annotations}}}, {"spec", of_claim}})));
  Json of_volume{{"capacity", size},
                 {"claimRef", {{"namespace", spec.ns}, {"name", spec.claim}, {"uid", claim["metadata"]["uid"].Text()}}},
                 {"csi", {{"driver", kDriver}, {"volumeHandle", volume}}}};
  of_volume.update(common);
  Must(api_.Post({kube::kVolumes}, Dump({{"metadata", {{"name", volume}}}, {"spec", of_volume}})));
  Await("claim " + spec.claim + " to be bound",
        [&] { return Must(api_.Get({kube::kClaims, spec.ns, spec.claim}))["status"]["phase"].Text() == "Bound"; });
}

std::string StorageDriver::Provision(const VolumeSpec& spec) {
  std::string path = folder_ + "/" + VolumeName(spec);
  MakeFilesystem(spec, path);
  {
    const std::scoped_lock lock(mutex_);
    staged_[kube::Key(spec.ns, spec.claim)] = {spec, path};
  }
  Bind(spec);
  return path;
}

std::string StorageDriver::MountPoint(const std::string& volume, const std::string& pod_uid,
                                      const std::string& plugin) const {
  std::string path = fmt::format("{}/pods/{}/volumes/{}/{}{}", kubelet_root_, pod_uid, plugin, volume,
                                 plugin == kCsiPlugin ? "/mount" : "");
  fs::create_directories(path);
  return path;
}

std::string StorageDriver::Publish(const VolumeSpec& spec, const std::string& pod_uid, const std::string& plugin) {
  std::string path = MountPoint(VolumeName(spec), pod_uid, plugin);
  BindMount(folder_ + "/" + VolumeName(spec), path);
  return path;
}

WorkQueue::Outcome StorageDriver::Expand(const std::string& key) {
  const auto claim = claims_.Get(key);
  std::unique_lock lock(mutex_);
  const auto found = staged_.find(key);
  if (!claim || found == staged_.end() || claim->request <= claim->capacity) return WorkQueue::Done();
  Staged& staged = found->second;
  if (!staged.spec.expansion_time) return WorkQueue::Done();
  if (!staged.expanding_since) staged.expanding_since = MonoNow();
  const auto left = std::chrono::ceil<Duration>(*staged.expanding_since + *staged.spec.expansion_time - MonoNow());
  if (left > 0s) return left;
  staged.expanding_since.reset();
  lock.unlock();

  try {
    GrowFilesystem(staged.spec, staged.path, claim->request);
  } catch (const std::exception& failure) {
    return Error{failure.what()};
  }
  const Json capacity{{"capacity", {{"storage", kube::FormatQuantity(claim->request)}}}};
  Status written = api_.Patch({kube::kVolumes, "", VolumeName(staged.spec)}, Dump({{"spec", capacity}}));
  if (written) written = api_.Patch({kube::kClaims, claim->ns, claim->name, "status"}, Dump({{"status", capacity}}));
  return written ? WorkQueue::Done() : written.error();
}

void BindMount(const std::string& source, const std::string& target) {
  fs::create_directories(target);
  Check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "cannot mount " + target);
}

void Unmount(const std::string& path) {
  // The kubelet, too, tries again when someone is just measuring the volume.
  Await(path + " to be idle", [&path] {
    const int result = umount(path.c_str());
    if (result != 0 && errno != EBUSY) Check(result, "cannot unmount " + path);
    return result == 0;
  });
}

void Fill(const std::string& folder, Bytes size) {
  const Descriptor file(open((folder + "/filler").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  Check(file ? fallocate(*file, 0, lseek(*file, 0, SEEK_END), size.count) : -1, "cannot fill " + folder);
}

}  // namespace ballast::lab
