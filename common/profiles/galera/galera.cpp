// A Galera cluster: MariaDB's, or Percona XtraDB Cluster. Every member takes writes, so there is no primary.
#include "common/profiles/galera/galera.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "common/profiles/readings.h"
#include "common/profiles/sql/session.h"
#include "common/rules/quorum/needs.h"

namespace ballast::profiles {
namespace {

// Galera's own limit.
constexpr int kLargestGalera = 128;

struct Wsrep {
  kube::PodPtr pod;
  MemberReport member;
  std::string cluster;  // empty unless it is in a primary component
  int size = 0;         // of that component
  int arbitrators = 0;
  bool weighted = false;
  bool donates = false;
};

// The status and the settings, as one row.
Result<SqlRow> ReadWsrep(SqlSession& session) {
  SqlRow all;
  for (const char* statement : {"SHOW GLOBAL STATUS LIKE 'wsrep%'", "SHOW GLOBAL VARIABLES LIKE 'wsrep%'"}) {
    const auto rows = session.Query(statement);
    if (!rows) return rows.error();
    for (const SqlRow& row : *rows) all.values.emplace(row["Variable_name"], row["Value"]);
  }
  return all;
}

// An arbitrator is listed with no address for clients.
int Arbitrators(std::string_view addresses, int size) {
  const bool lists_all = std::ranges::count(addresses, ',') + 1 == size;
  const int servers = static_cast<int>(Split(addresses, ',').size());
  return lists_all && servers > 0 ? size - servers : 0;
}

void JudgeWsrep(const SqlRow& status, const Credentials& credentials, Wsrep& node) {
  MemberReport& member = node.member;
  const std::string state = credentials.Quote(status["wsrep_local_state_comment"]);
  member.answers = {fmt::format("SHOW STATUS: it is {} in a {} component of {}", state,
                                credentials.Quote(status["wsrep_cluster_status"]),
                                credentials.Quote(status["wsrep_cluster_size"]))};
  if (status["wsrep_cluster_status"] != "Primary") return member.Blame("is cut off from the primary component");
  node.cluster = status["wsrep_cluster_state_uuid"];
  node.size = std::min(status.Count("wsrep_cluster_size").value_or(0), kLargestGalera);
  node.arbitrators = Arbitrators(status["wsrep_incoming_addresses"], node.size);
  node.weighted = status.Count("wsrep_cluster_weight").value_or(node.size) != node.size;

  if (status["wsrep_local_state"] == "2") {
    node.donates = status["wsrep_desync"] != "ON";
    // It may be far behind, and yet it is not broken.
    return member.Miss(node.donates ? "is a donor, or paused for a backup" : "is desynced");
  }
  if (status["wsrep_local_state"] != "4" || status["wsrep_ready"] != "ON")
    return member.Blame(fmt::format("is not Synced and ready, but {}", state));
  if (status["wsrep_reject_queries"].starts_with("ALL")) member.Blame("rejects queries");
}

Wsrep AskWsrep(const Facts& facts, const Members& members, const Round& round, const kube::PodPtr& pod) {
  Wsrep node{pod};
  auto session = SqlSession::Open(members, *facts.group, *pod, round.credentials);
  const auto status = session ? ReadWsrep(*session) : session.error();
  if (!status) {
    node.member.Miss("cannot be asked: " + status.error().message);
  } else if ((*status)["wsrep_provider_name"].empty()) {
    node.member.Blame("does not run Galera");
  } else {
    node.member.id = pod->name;
    JudgeWsrep(*status, round.credentials, node);
  }
  if (node.member.problem) return node;
  // A member that is cut off or behind calls itself Synced for seconds. This read waits for the others, and its queue.
  const auto set = session->Query("SET SESSION wsrep_sync_wait = 1");
  if (const auto read = set ? session->Query("SELECT 1") : set; !read)
    node.member.Miss("does not confirm that it is in step with the cluster: " + read.error().message);
  return node;
}

// The cluster forgets a member that has left, so its size counts only where it is more than the pods.
void CountVoters(const Facts& facts, const Wsrep& largest, Report& report) {
  int pods = 0;
  for (const kube::StatefulSetPtr& set : facts.sets) pods += set->replicas;
  pods = std::max({pods, static_cast<int>(facts.pods.size()), facts.group->spec.replicas.value_or(0)});
  const int voters = std::max(largest.size, pods + largest.arbitrators);
  // An arbitrator is in the component only while it is heard from, so its vote counts.
  if (voters > pods) report.min_healthy = {std::max(1, voters / 2 + 1 - largest.arbitrators)};
  if (largest.weighted) report.needs.push_back(rules::OneAtATime("Its members differ in pc.weight"));
}

Report CombineWsrep(const Facts& facts, std::vector<Wsrep> nodes) {
  Report report{.no_switchover = "every member of a Galera cluster takes writes, so there is no primary"};
  if (nodes.empty()) return report;
  const Wsrep largest = std::ranges::max(nodes, {}, &Wsrep::size);
  const auto in_components = std::ranges::count_if(nodes, [](const Wsrep& each) { return each.size > 0; });
  for (Wsrep& node : nodes) {
    report.heard = report.heard || node.member.id;
    if (node.size > 0 && (node.cluster != largest.cluster || in_components > node.size))
      node.member.Miss("is in a primary component that lacks some of the other pods");
    if (node.donates)
      report.needs.push_back(
          rules::OwnWord(node.pod->name, "it is the donor of a joining member, or a backup runs on it"));
    report.members[node.pod->uid] = std::move(node.member);
  }
  CountVoters(facts, largest, report);
  return report;
}

}  // namespace

std::span<const api::LoginKeys> MariaDbLogins() {
  static const std::vector<api::LoginKeys> kLogins{{.username = "monitor", .password_key = "monitor"},
                                                   {.username = "root", .password_key = "mariadb-root-password"},
                                                   {.username = "root", .password_key = "MARIADB_ROOT_PASSWORD"},
                                                   {.username = "root", .password_key = "MYSQL_ROOT_PASSWORD"},
                                                   {.username = "root", .password_key = "root-password"},
                                                   {.username = "root", .password_key = "password"}};
  return kLogins;
}

Report AskGalera(const Facts& facts, const Members& members) {
  return AskOverSql(facts, members, MariaDbLogins(), [&](const Round& round) {
    return CombineWsrep(facts,
                        round.AskEach([&](const kube::PodPtr& pod) { return AskWsrep(facts, members, round, pod); }));
  });
}

Profile Galera() { return {"galera", {}, {.ask = AskGalera, .describe = DescribeByAnswers}}; }

}  // namespace ballast::profiles
