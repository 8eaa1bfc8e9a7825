#include "cli/cluster/connect.h"

#include <fmt/core.h>

#include "cli/cluster/kubectl_proxy.h"
#include "common/base/files.h"

namespace ballast::cli {
namespace {

// kube::Client takes these settings, but may get another result from them than kubectl.
bool KubectlKnowsBetter(const kube::Config& config) {
  const bool tls = config.server.starts_with("https://");
  const bool stored_credentials = !config.token.empty() || !config.certificate.empty();
  // kubectl would stop to ask for a user name.
  if (tls && !stored_credentials && !config.exec) return false;
  const bool proxied = !config.proxy_url.empty() || Environment(tls ? "HTTPS_PROXY" : "HTTP_PROXY") ||
                       Environment(tls ? "https_proxy" : "http_proxy");
  // Each system keeps its roots in a place of its own, such as the keychain.
  const bool system_roots = tls && config.ca.empty() && !config.skip_verification;
  return proxied || system_roots || (stored_credentials && config.exec);
}

Result<kube::Client> ThroughKubectl(const kube::ConfigSource& source, const kube::Config& config,
                                    const std::string& program) {
  const auto proxy = KubectlProxy::Start(source);
  if (!proxy) return proxy.error();
  kube::Client api = kube::Client::Through(std::bind_front(&KubectlProxy::Carry, *proxy), config.ns, program);
  if (!config.exec) return api;
  // kubectl runs the credential plugin with the first request, and a person needs longer than a server.
  const auto version = api.WithTimeout(kube::kTimeToSignIn).Send({.target = "/version"});
  if (!version && version.error().http_status == 0) return version.error();
  return api;
}

}  // namespace

Result<kube::Client> Connect(const kube::ConfigSource& source, const std::string& program) {
  auto config = kube::LoadConfig(source);
  if (!config) return config.error();
  if (config->unsupported || KubectlKnowsBetter(*config)) {
    const Problem obstacle = KubectlObstacle(source);
    if (!obstacle) return ThroughKubectl(source, *config, program);
    if (config->unsupported)
      return Error{fmt::format("kubeconfig: {} needs kubectl, which {}", *config->unsupported, *obstacle)};
  }
  if (config->exec) config->exec->attended = true;
  return kube::Client::Create(*config, program);
}

}  // namespace ballast::cli
