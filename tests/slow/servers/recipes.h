#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string>

#include "common/base/system/files.h"
#include "tests/cluster/applications/application_test.h"

// How to start the servers that both this suite and the fault matrix run.
namespace ballast::lab {

struct ServerSeat {
  std::string pod;
  std::string ip;
  std::string peers;  // every member's IP, with commas between
};

inline Command OpenSearchNode(const ServerSeat& seat, int member, const Folder& volume) {
  const std::string home =
      std::filesystem::canonical(Installed("opensearch", "opensearch")).parent_path().parent_path();
  std::filesystem::create_directories(volume.Path("logs"));
  volume.Write(
      "config/opensearch.yml",
      fmt::format("{{node.name: {}, network.host: {}, discovery.seed_hosts: [{}], path.data: {}, path.logs: {}, "
                  "cluster.initial_cluster_manager_nodes: [db-0, db-1, db-2], node.store.allow_mmap: false, "
                  "cluster.routing.allocation.disk.threshold_enabled: false, node.roles: [data{}]}}",
                  seat.pod, seat.ip, seat.peers, volume.Path("data"), volume.Path("logs"),
                  member < 3 ? ", cluster_manager" : ""));
  volume.Write("config/jvm.options", "-Xms384m\n-Xmx384m\n-XX:TieredStopAtLevel=1\n-XX:+UseSerialGC\n-javaagent:" +
                                         home + "/agent/opensearch-agent.jar\n");
  volume.Write("config/log4j2.properties",
               "appender.console.type = Console\nappender.console.name = console\nrootLogger.level = info\n"
               "rootLogger.appenderRef.console.ref = console\n");
  // It refuses to run as root.
  return {{"unshare", "--map-user=1000", "--map-group=1000", Installed("opensearch", "opensearch")},
          {"OPENSEARCH_JAVA_HOME=" + Installed("opensearch", "../lib/jvm"),
           "OPENSEARCH_PATH_CONF=" + volume.Path("config"), "OPENSEARCH_TMPDIR=" + volume.Path()}};
}

// The nodes share one host's port mapper, so each has a prefix of its own, and its pod's IP for a host.
inline Command RabbitMqNode(const ServerSeat& seat, int member, const Folder& volume) {
  // With this a node that comes back empty gets its copies of the queues again.
  std::string peers =
      "quorum_queue.continuous_membership_reconciliation.enabled = true\n"
      "quorum_queue.continuous_membership_reconciliation.target_group_size = 3\n"
      "quorum_queue.continuous_membership_reconciliation.trigger_interval = 30000\n";
  for (int each = 0; const std::string& ip : Split(seat.peers, ','))
    peers += fmt::format("cluster_formation.classic_config.nodes.{0} = rabbit{0}@{1}\n", each++, ip);
  const std::string settings = fmt::format(
      "listeners.tcp.1 = {0}:5672\nmanagement.tcp.ip = {0}\nmanagement.tcp.port = 15672\ndefault_user = user\n"
      "default_pass = open-sesame\nlog.console = true\ncluster_formation.peer_discovery_backend = "
      "classic_config\n{1}\n",
      seat.ip, peers);
  return {{Installed("rabbitmq-server", "rabbitmq-server")},
          {fmt::format("PATH={}:{}", Installed("rabbitmq-server", ""), Environment("PATH").value()),
           "HOME=" + volume.Path(), fmt::format("RABBITMQ_NODENAME=rabbit{}@{}", member, seat.ip),
           "RABBITMQ_USE_LONGNAME=true", fmt::format("RABBITMQ_DIST_PORT={}", 25672 + member),
           "RABBITMQ_MNESIA_BASE=" + volume.Path("data"), "RABBITMQ_LOG_BASE=" + volume.Path("log"),
           "RABBITMQ_CONFIG_FILE=" + volume.Write("rabbitmq.conf", settings),
           "RABBITMQ_ENABLED_PLUGINS_FILE=" + volume.Write("plugins", "[rabbitmq_management]."),
           // With this its script becomes the server, which can then be frozen.
           "RABBITMQ_ALLOW_INPUT=true",
           "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -setcookie lab +S 1 +sbwt none +sbwtdcpu none +sbwtdio none"}};
}

}  // namespace ballast::lab
