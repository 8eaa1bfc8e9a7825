#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/rules/quorum/needs.h"

// What a group's members said when they were asked. Every probe answers in this form, whatever its application.
namespace ballast::profiles {

// What the application says about one pod.
struct MemberReport {
  std::optional<std::string> id;  // its own name for the member; none if the pod did not answer
  bool votes = true;
  bool leads = false;
  bool electable = true;
  bool synchronous = false;          // a standby that commits wait for
  std::optional<std::int64_t> term;  // of leadership: Raft's term, or PostgreSQL's timeline
  Problem problem;                   // why it is not healthy
  bool silent = false;               // that is only our failure to ask it, and neither its own word nor a peer's
  WallTime healthy_since;            // set only if an earlier probe found a problem
  WallTime troubled_since;           // when probes first found a problem, if there is one
  Problem unfit;                     // why it must not be promoted
  std::string session;               // a token for the next probe, which saves logging in again
  std::optional<rules::Lag> lag;
  std::optional<std::int64_t> position;   // in the application's log
  std::optional<WallTime> stalled_since;  // when the log first grew without it
  std::optional<std::string> shard;       // of a store in which each shard has a leader; `leads` is then about that
  std::vector<std::string> answers;       // for people: what it was asked, and what was read in its replies

  // The first word against it stands, and any word is better than silence.
  void Blame(std::string why) {
    if (!problem || std::exchange(silent, false)) problem = std::move(why);
  }
  void Miss(std::string why) {
    if (!problem) problem = std::move(why), silent = true;
  }
};

// An entry of the application's own member list. It may have no pod.
struct ListedMember {
  std::string id;
  std::string name;
  std::vector<std::string> hosts;
  bool votes = true;
};

struct Report {
  bool heard = false;                           // as this application, in this probe
  std::string answered_as;                      // the profile, if this probe or an earlier one was heard
  std::string answered_after;                   // the api::Replacement::asked that was known when this probe began
  Problem unknown;                              // why the answers say nothing about the group, and how to mend that
  std::map<std::string, MemberReport> members;  // by pod UID
  std::optional<std::vector<ListedMember>> member_list;
  std::optional<std::string> cluster_id;
  std::vector<rules::Need> needs;
  bool knows_shards = false;                          // the needs cover every copy of the data
  std::map<std::string, std::string> pods_by_holder;  // pods' names, by the ids under which they hold copies
  std::optional<api::MinHealthy> min_healthy;         // where the application itself says how many it needs

  // For a primary with standbys.
  int synchronous_standbys = 0;
  std::optional<bool> strict;  // whether commits stop without them; none if that could not be read
  Problem no_switchover;       // why this set-up has none
  Problem busy;                // why this is no time for a switchover
  Bytes lag_limit = MiB(1);    // beyond which a standby is not promoted; this is Patroni's default
  bool reached = false;        // a member has spoken for itself, in this probe or an earlier one
  // By pod UID: what the members' shared record says, which outlives a member that hangs.
  std::map<std::string, MemberReport> recorded;

  // Null for a pod that the report does not cover.
  const MemberReport* Of(const std::string& uid) const {
    const auto found = members.find(uid);
    return found == members.end() ? nullptr : &found->second;
  }
};
using ReportPtr = std::shared_ptr<const Report>;

}  // namespace ballast::profiles
