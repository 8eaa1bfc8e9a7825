#include "common/kube/config.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/system/files.h"
#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/http/address.h"

namespace ballast::kube {
namespace {

struct File {
  std::filesystem::path folder;
  JsonDocument document;
};

// A named cluster, user or context, and the folder that its paths start from.
struct Entry {
  JsonView json;
  std::filesystem::path folder;

  std::string Path(std::string_view path) const { return path.empty() ? "" : (folder / path).string(); }

  Status Load(const std::string& field, Material& material) const {
    const auto data = DecodeBase64(json[field + "-data"].Text());
    if (!data) return data.error().Within(field + "-data");
    material = data->empty() ? Material{.file = Path(json[field].Text())} : Material{.text = *data};
    return {};
  }
};

Result<File> ReadKubeconfig(const std::string& path) {
  const auto text = ReadFile(path);
  if (!text) return text.error();
  const auto documents = ParseYaml(*text);
  if (!documents) return documents.error().Within(path);
  if (!documents->empty() && !documents->front().Root().IsObject()) return Error{path + " is not a kubeconfig"};
  std::error_code ignored;
  return File{std::filesystem::absolute(path, ignored).parent_path(),
              documents->empty() ? JsonDocument() : documents->front()};
}

// A name such as 2024 is a number in YAML.
std::string Scalar(JsonView json) { return json && !json.IsString() ? json.Dump() : json.String(); }

Result<Entry> FindEntry(const std::vector<File>& files, const std::string& kind, const std::string& name) {
  std::vector<std::string> known;
  for (const File& file : files) {
    for (const JsonView item : file.document[kind + "s"].Items()) {
      known.push_back(Scalar(item["name"]));
      if (known.back() == name) return Entry{item[kind], file.folder};
    }
  }
  return Error{
      fmt::format("there is no {} named \"{}\" (there are: {})", kind, name, known.empty() ? "none" : Join(known))};
}

Status LoadCluster(const Entry& cluster, Config& config) {
  config.server = Trim(cluster.json["server"].Text());
  if (!config.server.empty() && config.server.find("://") == std::string::npos) config.server.insert(0, "https://");
  if (const auto url = http::ParseUrl(config.server); !url) return url.error().Within("server");
  config.server_name = cluster.json["tls-server-name"].Text();
  if (!cluster.json["proxy-url"].Text().empty()) config.unsupported.insert("proxy-url");
  config.skip_verification = cluster.json["insecure-skip-tls-verify"].IsTrue();
  return cluster.Load("certificate-authority", config.ca);
}

Status LoadUser(const Entry& user, Config& config) {
  for (const char* field : {"username", "as", "as-uid", "as-groups", "as-user-extra", "auth-provider", "exec"}) {
    if (user.json[field]) config.unsupported.insert(field);
  }
  if (Status status = user.Load("client-certificate", config.certificate); !status) return status;
  if (Status status = user.Load("client-key", config.key); !status) return status;
  if (config.certificate.empty() != config.key.empty()) return Error{"client-certificate and client-key go together"};
  config.token = {Scalar(user.json["token"]), user.Path(user.json["tokenFile"].Text())};
  return {};
}

Result<Config> SelectContext(const std::vector<File>& files, std::string name) {
  for (const File& file : files) {
    if (name.empty()) name = Scalar(file.document["current-context"]);
  }
  if (name.empty()) return Error{"no current-context is set; choose one with `kubectl config use-context`"};
  const auto context = FindEntry(files, "context", name);
  if (!context) return context.error();
  const auto cluster = FindEntry(files, "cluster", Scalar(context->json["cluster"]));
  if (!cluster) return cluster.error();

  Config config;
  if (const std::string ns = Scalar(context->json["namespace"]); !ns.empty()) config.ns = ns;
  if (const Status status = LoadCluster(*cluster, config); !status) return status.error();
  const std::string user_name = Scalar(context->json["user"]);
  if (user_name.empty()) return config;
  const auto user = FindEntry(files, "user", user_name);
  if (!user) return user.error();
  if (const Status status = LoadUser(*user, config); !status) return status.error().Within("user " + user_name);
  return config;
}

bool IsMissing(const std::string& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; }

}  // namespace

Result<std::string> Material::Read() const { return file.empty() ? Result<std::string>(text) : ReadFile(file); }

Result<Config> LoadKubeconfigs(const std::vector<std::string>& paths, const std::string& context) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (paths.size() > 1 && IsMissing(path)) continue;
    auto file = ReadKubeconfig(path);
    if (!file) return file.error().Within("kubeconfig");
    files.push_back(*std::move(file));
  }
  auto config = files.empty() ? Error{"none of these files exists"} : SelectContext(files, context);
  if (!config) return config.error().Within("kubeconfig " + Join(paths, ":"));
  return config;
}

Result<Config> InClusterConfig(const std::string& host, const std::string& port, const std::string& account_folder) {
  const auto ns = ReadFile(account_folder + "/namespace");
  if (!ns) return Error{ns.error().message + "; set automountServiceAccountToken on the pod, or pass --kubeconfig"};
  const http::Address address{host, static_cast<std::uint16_t>(ParseInt(port).value_or(443))};
  return Config{.server = "https://" + address.ToString(),
                .ca = {.file = account_folder + "/ca.crt"},
                .token = {.file = account_folder + "/token"},
                .ns = std::string(Trim(*ns))};
}

std::vector<std::string> KubeconfigPaths(const ConfigSource& source) {
  if (!source.kubeconfig.empty()) return {source.kubeconfig};
  if (const auto listed = Environment("KUBECONFIG")) return Split(*listed, ':');
  const std::string in_home = Environment("HOME").value_or("") + "/.kube/config";
  if (source.try_home && !IsMissing(in_home)) return {in_home};
  return {};
}

Result<Config> LoadConfig(const ConfigSource& source) {
  if (const auto paths = KubeconfigPaths(source); !paths.empty()) return LoadKubeconfigs(paths, source.context);
  const auto host = Environment("KUBERNETES_SERVICE_HOST");
  if (!host) return Error{"no cluster is configured: pass --kubeconfig, set KUBECONFIG, or run inside a pod"};
  return InClusterConfig(*host, Environment("KUBERNETES_SERVICE_PORT").value_or(""),
                         "/var/run/secrets/kubernetes.io/serviceaccount");
}

}  // namespace ballast::kube
