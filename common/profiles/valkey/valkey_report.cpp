#include "common/profiles/valkey/valkey_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/kube/quantity.h"
#include "common/profiles/member_list.h"
#include "common/profiles/round.h"

namespace ballast::profiles::valkey {
namespace {

// Well below the 64 MiB at which a primary starts to drop a slow replica.
constexpr Bytes kFarBehindBytes = MiB(16);

// A link stays "up" for a minute after it was cut. But a replica reports to its primary every second, and an idle
// primary pings it every 10 s.
constexpr Duration kReplicaSilence = 5s;
constexpr Duration kPrimarySilence = 12s;

using Answers = std::vector<PodAnswer>;

bool IsPrimary(const PodAnswer& answer) { return answer.server && answer.server->primary; }
bool IsReplica(const PodAnswer& answer) { return answer.server && !answer.server->primary; }

bool IsCutOff(const Server& primary, const PodAnswer& replica) {
  const auto seen = std::ranges::find_if(
      primary.followers, [&](const Follower& each) { return IsAbout({.hosts = HostsIn(each.host)}, *replica.pod); });
  return seen != primary.followers.end() ? seen->silent_for > kReplicaSilence
                                         : replica.server->primary_silent_for > kPrimarySilence;
}

void JudgeReplica(const Server& primary, const PodAnswer& answer, MemberReport& member) {
  const Server& replica = *answer.server;
  if (replica.history != primary.history) member.Blame("does not follow the present primary");
  const Bytes lag{std::max<std::int64_t>(0, primary.offset - replica.offset)};
  member.lag = rules::Lag{.bytes = lag};
  if (lag > kFarBehindBytes)
    member.Blame(fmt::format("is more than {} behind its primary", kube::FormatQuantity(kFarBehindBytes)));
  if (IsCutOff(primary, answer)) member.Blame("has lost touch with its primary");
}

void JudgeReplication(const Answers& answers, Report& report) {
  const auto followers = [&](const PodAnswer& candidate) {
    return !IsPrimary(candidate) ? -1 : std::ranges::count_if(answers, [&](const PodAnswer& other) {
      return IsReplica(other) && !other.server->problem && other.server->history == candidate.server->history;
    });
  };
  const PodAnswer& primary = *std::ranges::max_element(answers, {}, followers);
  report.needs.push_back(rules::OneAtATime("A write may have reached only one replica"));
  if (answers.size() > 1 && std::ranges::all_of(answers, IsPrimary)) {
    report.unknown = "its servers do not replicate each other";
  } else if (std::ranges::all_of(answers, [](const PodAnswer& each) { return IsReplica(each) && !each.sentinel; })) {
    report.unknown = "none of its pods is the primary";
  }
  // Such servers have not answered as one application.
  report.heard = !report.unknown;
  for (const PodAnswer& answer : answers) {
    if (!answer.server) continue;
    MemberReport& member = report.members[answer.pod->uid];
    member.leads = &answer == &primary && IsPrimary(primary);
    member.electable = answer.server->primary || answer.server->priority > 0;
    if (IsPrimary(answer) && !member.leads) member.Blame("is a second primary, beside " + primary.pod->name);
    if (IsReplica(answer) && IsPrimary(primary)) JudgeReplica(*primary.server, answer, member);
  }
}

// Sentinels learn of a replica from the primary, every 10 s. Until then a failover would neither promote it, nor tell
// it of the new primary.
void JudgeDiscovery(const Answers& answers, Report& report) {
  const auto primary = std::ranges::find_if(
      answers, [&](const PodAnswer& each) { return IsPrimary(each) && report.members[each.pod->uid].leads; });
  if (primary == answers.end()) return;
  for (const Follower& follower : primary->server->followers) {
    const auto replica = std::ranges::find_if(
        answers, [&](const PodAnswer& each) { return IsAbout({.hosts = HostsIn(follower.host)}, *each.pod); });
    if (replica == answers.end()) continue;
    const auto is_it = [&](const std::string& host) {
      return host == follower.host || IsAbout({.hosts = HostsIn(host)}, *replica->pod);
    };
    const auto unaware = std::ranges::find_if(answers, [&](const PodAnswer& each) {
      return each.sentinel && each.sentinel->replicas && !each.sentinel->problem && each.sentinel->lost.empty() &&
             std::ranges::none_of(*each.sentinel->replicas, is_it);
    });
    if (unaware != answers.end())
      report.members[replica->pod->uid].Miss("is not yet known to the sentinel of " + unaware->pod->name);
  }
}

void JudgeSentinels(const Answers& answers, Report& report) {
  int needed = 0;
  for (const PodAnswer& answer : answers) {
    MemberReport& member = report.members[answer.pod->uid];
    if (!answer.sentinel) {
      member.Miss("has no sentinel that answers: " + answer.sentinel.error().message);
      member.answers.push_back("Sentinel: " + answer.sentinel.error().message);
      continue;
    }
    const Sentinel& sentinel = *answer.sentinel;
    if (!member.id) member.id = answer.pod->name;
    if (sentinel.problem) member.Blame(*sentinel.problem);
    member.answers.push_back(fmt::format("SENTINEL MASTERS: a failover takes {} sentinels", sentinel.needed));
    needed = std::max(needed, sentinel.needed);
    if (!sentinel.coordinates) {
      report.no_switchover =
          "before Valkey 9, a failover through Sentinel leaves two primaries for some seconds, and loses writes";
    } else if (sentinel.primary_name.empty() || !answer.server) {
      report.no_switchover = "its sentinels do not watch just this group's servers";
    }
  }
  for (const PodAnswer& one : answers) {
    for (const PodAnswer& other : answers) {
      if (one.sentinel && IsAbout({.hosts = one.sentinel->lost}, *other.pod)) HeedCut(*one.pod, *other.pod, report);
    }
  }
  JudgeDiscovery(answers, report);
  report.min_healthy = api::MinHealthy{.at_least = needed};
}

const ClusterNode& Itself(const Server& server) { return *std::ranges::find_if(*server.cluster, &ClusterNode::myself); }

// `pods` are by node id. A shard goes by the name of its primary's pod.
void NeedShards(const std::vector<ClusterNode>& nodes, const std::map<std::string, const kube::Pod*>& pods,
                Report& report) {
  using rules::Need;
  const auto add = [&](Need& need, const ClusterNode& node) {
    ++need.size;
    if (pods.contains(node.id)) need.members->push_back(pods.at(node.id)->name);
    std::ranges::sort(*need.members);
  };
  Need failover{Need::Kind::kFailover, "a failover", std::vector<std::string>()};
  std::map<std::string, Need> shards;
  for (const ClusterNode& primary : nodes) {
    if (!primary.has_slots) continue;
    const std::string name = pods.contains(primary.id) ? pods.at(primary.id)->name : primary.id.substr(0, 8);
    Need& shard = shards[name] = {Need::Kind::kShard, "the shard of " + name, std::vector<std::string>()};
    for (const ClusterNode& node : nodes) {
      if (node.primary != primary.id) continue;
      if (&node == &primary || node.promotable) add(shard, node);
      if (pods.contains(node.id)) report.members[pods.at(node.id)->uid].shard = name;
    }
    shard.spare = shard.size - 1;
    add(failover, primary);
  }
  for (auto& [name, shard] : shards) report.needs.push_back(std::move(shard));
  failover.spare = (failover.size - 1) / 2;
  if (failover.size > 0) report.needs.push_back(std::move(failover));
}

void JudgeCluster(const Answers& answers, Report& report) {
  std::map<std::string, const Server*> servers;  // by node id
  const Server* best_informed = nullptr;
  for (const PodAnswer& answer : answers) {
    if (!answer.server || !answer.server->cluster) continue;
    servers[Itself(*answer.server).id] = &*answer.server;
    if (best_informed == nullptr || answer.server->cluster->size() > best_informed->cluster->size())
      best_informed = &*answer.server;
  }
  if (best_informed == nullptr) return;
  std::vector<ClusterNode> nodes = *best_informed->cluster;
  report.member_list.emplace();
  for (const ClusterNode& node : nodes) report.member_list->push_back({node.id, "", HostsIn(node.address)});
  report.cluster_id = std::ranges::min(*report.member_list, {}, &ListedMember::id).id;
  std::map<std::string, const kube::Pod*> pods;
  for (const PodAnswer& answer : answers) {
    MemberReport& member = report.members[answer.pod->uid];
    if (answer.server && !answer.server->cluster) {
      member.Blame("is not in Cluster mode");
      continue;
    }
    const ClusterNode* own = answer.server ? &Itself(*answer.server) : nullptr;
    const auto seen = std::ranges::find_if(nodes, [&](const ClusterNode& node) {
      return own != nullptr ? node.id == own->id : std::ranges::count(HostsIn(node.address), answer.pod->ip) > 0;
    });
    if (seen != nodes.end()) pods.emplace(seen->id, answer.pod.get());
    if (seen != nodes.end() && seen->failing) member.Blame("is marked as failed by the cluster");
    if (own == nullptr) continue;
    member.id = own->id;
    member.leads = own->has_slots;
    if (IsReplica(answer) && servers.contains(own->primary)) JudgeReplica(*servers[own->primary], answer, member);
    if (seen == nodes.end()) {
      member.Blame("is not known to the rest of the cluster");
    } else {
      // Its own word on its role is newer than gossip.
      *seen = *own;
    }
  }
  NeedShards(nodes, pods, report);
}

}  // namespace

Report Combine(const Answers& answers, bool expects_sentinels) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(answers, test); };
  const bool servers = any([](const PodAnswer& each) { return static_cast<bool>(each.server); });
  const bool sentinels = any([](const PodAnswer& each) { return static_cast<bool>(each.sentinel); });
  Report report{.heard = servers || sentinels};
  for (const PodAnswer& answer : answers) {
    MemberReport& member = report.members[answer.pod->uid];
    if (answer.server) {
      member.id = answer.server->run_id;
      member.problem = answer.server->problem;
      member.answers = {fmt::format("INFO: it is a {}{}", answer.server->primary ? "primary" : "replica",
                                    answer.server->cluster ? " in Cluster mode" : "")};
    } else if (servers || !sentinels) {
      member.Miss("cannot be asked: " + answer.server.error().message);
      member.answers = {"INFO: " + answer.server.error().message};
    }
  }
  if (any([](const PodAnswer& each) { return each.server && each.server->cluster; })) {
    JudgeCluster(answers, report);
    return report;
  }
  if (servers) JudgeReplication(answers, report);
  if (sentinels || expects_sentinels) {
    JudgeSentinels(answers, report);
  } else {
    report.no_switchover = "Ballast moves a primary only through sentinels in its pods, or in Cluster mode";
  }
  return report;
}

}  // namespace ballast::profiles::valkey
