#include "tests/lab/patroni.h"

#include <fmt/core.h>

#include "tests/lab/cluster.h"

namespace ballast::lab {

std::string PatroniYaml(const SimulatedPod& pod, const PatroniSettings& settings) {
  return fmt::format(R"(
scope: db
name: {0}
kubernetes: {{context: lab, namespace: {1}, labels: {{app: db}}}}
restapi: {{listen: "{2}:8008", connect_address: "{2}:8008", {4}}}
tags: {{{6}}}
bootstrap:
  dcs: {{ttl: 30, retry_timeout: 10, {5}}}
  initdb: [no-sync, data-checksums]
postgresql:
  listen: "{2}:5432"
  connect_address: "{2}:5432"
  data_dir: {3}
  pgpass: {3}.pgpass
  bin_dir: /usr/lib/postgresql/15/bin
  authentication: {{superuser: {{username: postgres}}, replication: {{username: standby, password: standby}}}}
  basebackup: [no-sync, {{checkpoint: fast}}]
  parameters: {{unix_socket_directories: "", fsync: "off", shared_buffers: 16MB}}
  pg_hba: [host all all 127.0.0.0/8 trust, host replication all 127.0.0.0/8 trust])",
                     pod.name, pod.ns, pod.ip, settings.data_folder, settings.rest_api, settings.dcs, settings.tags);
}

std::string PatroniKubeconfig() {
  return fmt::format(R"(
current-context: lab
contexts: [{{name: lab, context: {{cluster: lab, user: lab}}}}]
clusters: [{{name: lab, cluster: {{server: "https://127.0.0.1:{}", insecure-skip-tls-verify: true}}}}]
users: [{{name: lab, user: {{token: {}}}}}])",
                     kApiPort, kAdminToken);
}

}  // namespace ballast::lab
