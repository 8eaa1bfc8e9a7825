#include "cli/cluster/dump.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>

#include "cli/cluster/details.h"
#include "cli/cluster/object_stream.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/yaml.h"

namespace ballast::cli {
namespace {

namespace fs = std::filesystem;

// YAML is held in memory, and is some fifty times slower to read.
constexpr std::uintmax_t kLargestYaml = 64 << 20;
constexpr std::uintmax_t kLargestJson = std::uintmax_t{8} << 30;
constexpr std::size_t kPieceSize = 1 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr const char* kNotADump = "it is not what `kubectl get -o yaml` or `-o json` prints";

// YAML may start with a bracket too, but then seldom with a quoted key.
bool StartsAsJson(std::string_view text) {
  const std::size_t first_word = text.find_first_not_of(" \t\r\n{[");
  return text.substr(0, first_word).find('{') != std::string_view::npos &&
         (first_word == std::string_view::npos || text[first_word] == '"');
}

Status CheckSize(std::uintmax_t size, bool json) {
  if (size <= (json ? kLargestJson : kLargestYaml)) return {};
  if (json) return Error{fmt::format("it is too large: the limit for JSON is {} GiB", kLargestJson >> 30)};
  return Error{
      fmt::format("it is too large: the limit for YAML is {} MiB. Save it with -o json, as UTF-8", kLargestYaml >> 20)};
}

Result<std::vector<std::string>> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::string extension = entry->path().extension();
    std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
    // Such as .git, and the ._ files that macOS leaves in an archive.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") && !entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  if (failure) return Error{failure.message()};
  if (files.empty()) return Error{"the folder holds no .yaml, .yml or .json file"};
  std::ranges::sort(files);
  return files;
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
    if (path == "-") return Within("standard input", ReadOpen(stdin, "standard input", 0));
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) return Within(path, ReadNamed(path));
    const auto files = FilesIn(path);
    if (!files) return files.error().Within(path);
    for (const std::string& file : *files) {
      if (Status read = Within(file, ReadNamed(file)); !read) return read;
    }
    return {};
  }

  SavedCluster Take() && { return std::move(dump_); }

 private:
  static Status Within(const std::string& name, const Status& status) {
    return status ? status : status.error().Within(name);
  }

  Status ReadNamed(const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file) return Error{SystemMessage(errno)};
    std::error_code no_size;
    const std::uintmax_t size = fs::file_size(path, no_size);
    return ReadOpen(file.get(), fs::path(path).filename(), no_size ? 0 : size);
  }

  // `size` is 0 for a pipe.
  Status ReadOpen(std::FILE* file, const std::string& name, std::uintmax_t size) {
    ObjectStream objects({[&](const ObjectStream::Type& type, JsonView object) {
                            progress_.Count(name);
                            return Keep(type, object);
                          },
                          [&](const ObjectStream::Type& type) { NoteKind(type); }});
    std::string buffer(kPieceSize, '\0');
    std::string yaml;
    bool json = false;
    for (std::uintmax_t total = 0; std::feof(file) == 0;) {
      std::string_view piece(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
      if (std::ferror(file) != 0) return Error{SystemMessage(errno)};
      if (total == 0 && piece.starts_with(kByteOrderMark)) piece.remove_prefix(kByteOrderMark.size());
      if (total == 0) json = StartsAsJson(piece);
      total += piece.size();
      if (Status fits = CheckSize(std::max(total, size), json); !fits) return fits;
      if (!json) {
        yaml += piece;
      } else if (const Status fed = objects.Feed(piece); !fed) {
        return fed.error().Within(fmt::format("line {}", objects.Line()));
      }
    }
    if (json) return objects.Finish();
    return YamlToJson(std::move(yaml), [&](const std::string& document) {
      return document.starts_with('{') || document.starts_with('[') ? objects.Feed(document) : Error{kNotADump};
    });
  }

  // Null for a kind that nothing here reads. Any version will do.
  const kube::Resource* NoteKind(const ObjectStream::Type& type) {
    const std::string_view group = kube::Resource{type.api_version}.Group();
    const auto found = std::ranges::find_if(
        known_, [&](const kube::Resource& each) { return each.kind == type.kind && each.Group() == group; });
    if (found == known_.end()) return nullptr;
    dump_.kinds.insert(*found);
    return &*found;
  }

  Status Keep(const ObjectStream::Type& type, JsonView json) {
    if (type.kind.empty() || type.api_version.empty())
      return Error{fmt::format("an object lacks its kind or apiVersion, so {}", kNotADump)};
    const kube::Resource* kind = NoteKind(type);
    if (kind == nullptr) return {};
    const JsonView metadata = json["metadata"];
    if (metadata["name"].Text().empty()) return Error{fmt::format("a {} has no name", type.kind)};
    if (!ClusterScoped(*kind) && metadata["namespace"].Text().empty())
      return Error{fmt::format("{} {} has no namespace, so {}", type.kind, metadata["name"].Text(), kNotADump)};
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
