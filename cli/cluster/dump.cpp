#include "cli/cluster/dump.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "cli/cluster/details.h"
#include "cli/cluster/object_stream.h"
#include "common/base/clock.h"
#include "common/base/system/files.h"
#include "common/base/yaml.h"

namespace ballast::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestFile = std::uintmax_t{8} << 30;
constexpr std::size_t kPieceSize = 64 << 10;
constexpr const char* kNotADump = "it is not what `kubectl get -o yaml` or `-o json` prints";

// libyaml reads JSON too, in any encoding, but is far slower than ObjectStream alone. A pipe has no name to go by.
bool StartsAsJson(std::string_view text) {
  const std::size_t first_word = text.find_first_not_of(" \t\r\n{[");
  return first_word != std::string_view::npos && text[first_word] == '"' && text.find('{') < first_word;
}

bool HasExtension(const fs::path& path, std::initializer_list<const char*> extensions) {
  return std::ranges::any_of(extensions,
                             [&](const char* each) { return strcasecmp(path.extension().c_str(), each) == 0; });
}

Result<std::vector<std::string>> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    // Such as .git, and the ._ files that macOS leaves in an archive.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  if (failure) return Error{failure.message()};
  std::ranges::sort(files);
  return files;
}

Status ReadObjects(std::FILE* file, ObjectStream& objects) {
  std::uintmax_t total = 0;
  const auto read = [&](std::span<char> buffer) -> Result<std::size_t> {
    const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file);
    if (std::ferror(file) != 0) return Error{SystemMessage(errno)};
    total += size;
    if (total > kLargestFile) return Error{fmt::format("it is too large: the limit is {} GiB", kLargestFile >> 30)};
    return size;
  };
  std::string buffer(kPieceSize, '\0');
  Result<std::size_t> size = read(buffer);
  if (!size) return size;
  if (std::string_view start(buffer.data(), *size); !StartsAsJson(start)) {
    return StreamYaml(
        [&](std::span<char> into) -> Result<std::size_t> {
          const std::size_t copied = start.copy(into.data(), into.size());
          start.remove_prefix(copied);
          return copied > 0 ? copied : read(into);
        },
        [&](std::string_view json) {
          return objects.InDocument() || json.starts_with('{') || json.starts_with('[') ? objects.Feed(json)
                                                                                        : Error{kNotADump};
        });
  }
  for (; size && *size > 0; size = read(buffer)) {
    if (const Status fed = objects.Feed({buffer.data(), *size}); !fed)
      return fed.error().Within(fmt::format("line {}", objects.Line()));
  }
  return size ? objects.Finish() : size;
}

// An editor may turn 3 into "3", or "True" into True. The parsers would take such a field for absent.
Problem WrongType(JsonView json) {
  for (const char* field : {"replicas", "instances", "minReadySeconds"}) {
    if (const JsonView count = json["spec"][field]; count && !count.Int())
      return fmt::format("spec.{} is {}, and must be a whole number", field, count.Dump());
  }
  for (const char* field : {"minAvailable", "maxUnavailable"}) {
    if (const JsonView share = json["spec"][field]; share && !share.Int() && !share.Text().ends_with('%'))
      return fmt::format("spec.{} is {}, and must be a whole number or a percentage", field, share.Dump());
  }
  for (const auto& [key, value] : json["metadata"]["labels"].Fields()) {
    if (value && !value.IsString()) return fmt::format("the label {} is {}, and must be in quotes", key, value.Dump());
  }
  for (const JsonView condition : json["status"]["conditions"].Items()) {
    const JsonView status = condition["status"];
    if (condition["type"].Text() == "Ready" && status.Text() != "True" && status.Text() != "False" &&
        status.Text() != "Unknown")
      return fmt::format(R"(its Ready condition is {}, and must be "True", "False" or "Unknown")", status.Dump());
  }
  return std::nullopt;
}

class DumpReader {
 public:
  DumpReader(const profiles::Registry& registry, Progress& progress)
      : dump_{Inventory(registry, WallNow())}, known_(SurveyedKinds(registry)), progress_(progress) {}

  Status ReadPath(const std::string& path) {
    if (path == "-") return Within("standard input", ReadOpen(stdin, "standard input"));
    if (std::error_code ignored; fs::is_directory(path, ignored)) return ReadFolder(path);
    if (HasExtension(path, {".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip"}))
      return Error{path + ": it is an archive; unpack it, and name what comes out"};
    return ReadNamed(path);
  }

  SavedCluster Take() && { return std::move(dump_); }

 private:
  static Status Within(const std::string& name, const Status& status) {
    return status ? status : status.error().Within(name);
  }

  Status ReadFolder(const std::string& folder) {
    const auto files = FilesIn(folder);
    if (!files) return files.error().Within(folder);
    std::vector<std::string> others;
    for (const std::string& file : *files) {
      if (!HasExtension(file, {".yaml", ".yml", ".json"})) {
        others.push_back(file);
        continue;
      }
      const std::size_t before = recognised_;
      Status read = ReadNamed(file);
      if (!read && recognised_ > before) return read;
      if (!read) dump_.passed_over.push_back(read.error().message);
    }
    if (others.size() == files->size()) return Error{folder + ": the folder holds no .yaml, .yml or .json file"};
    std::ranges::move(others, std::back_inserter(dump_.passed_over));
    return {};
  }

  Status ReadNamed(const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    return Within(path, file ? ReadOpen(file.get(), fs::path(path).filename()) : Error{SystemMessage(errno)});
  }

  Status ReadOpen(std::FILE* file, const std::string& name) {
    ObjectStream objects({[&](const ObjectStream::Type& type, JsonView object) {
                            progress_.Count(name);
                            return Keep(type, object);
                          },
                          [&](const ObjectStream::Type& type) { NoteKind(KindOf(type)); }});
    return ReadObjects(file, objects);
  }

  // Null for a kind that nothing here reads. Any version will do.
  const kube::Resource* KindOf(const ObjectStream::Type& type) const {
    const std::string_view group = kube::Resource{type.api_version}.Group();
    const auto found = std::ranges::find_if(
        known_, [&](const kube::Resource& each) { return each.kind == type.kind && each.Group() == group; });
    return found == known_.end() ? nullptr : &*found;
  }

  void NoteKind(const kube::Resource* kind) {
    if (kind == nullptr) return;
    dump_.kinds.insert(*kind);
    ++recognised_;
  }

  Status Keep(const ObjectStream::Type& type, JsonView json) {
    if (type.kind.empty() || type.api_version.empty())
      return Error{fmt::format("an object lacks its kind or apiVersion, so {}", kNotADump)};
    const kube::Resource* kind = KindOf(type);
    if (kind == nullptr) return {};
    const JsonView metadata = json["metadata"];
    if (metadata["name"].Text().empty()) return Error{fmt::format("a {} has no name", type.kind)};
    if (!ClusterScoped(*kind) && metadata["namespace"].Text().empty())
      return Error{fmt::format("{} {} has no namespace, so {}", type.kind, metadata["name"].Text(), kNotADump)};
    // Only now, so that a manifest in a folder is passed over.
    NoteKind(kind);
    if (const Problem wrong = WrongType(json))
      return Error{fmt::format("{} {}: {}", type.kind, metadata["name"].Text(), *wrong)};
    kube::ObjectPtr object = ParseInDetail(*kind, json, dump_.objects.Profiles());
    if (!object) return Error{fmt::format("{} {} cannot be read", type.kind, metadata["name"].Text())};
    // The rules tell pods apart by their UIDs, which tools that tidy a dump remove.
    if (*kind == kube::kPods && object->uid.empty()) {
      kube::Pod pod = static_cast<const kube::Pod&>(*object);
      pod.uid = pod.Key();
      object = std::make_shared<const kube::Pod>(std::move(pod));
    }
    dump_.objects.Add(*kind, std::move(object));
    return {};
  }

  SavedCluster dump_;
  const std::vector<kube::Resource> known_;
  Progress& progress_;
  std::size_t recognised_ = 0;  // objects and lists of known kinds
};

}  // namespace

Result<SavedCluster> ReadDump(const std::vector<std::string>& paths, const profiles::Registry& registry,
                              Progress& progress) {
  DumpReader reader(registry, progress);
  for (const std::string& path : paths) {
    if (const Status read = reader.ReadPath(path); !read) return read.error();
  }
  return std::move(reader).Take();
}

}  // namespace ballast::cli
