#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/application_profile.h"
#include "common/profiles/credentials.h"
#include "common/profiles/http/shard_sets.h"
#include "common/profiles/report.h"

// What one member replies to the requests of an ApplicationProfile.
namespace ballast::profiles {

// What it says about another member.
struct ListEntry {
  ListedMember listed;
  std::optional<std::int64_t> ordinal;  // of its pod, where the profile can tell that from its id
  bool is_self = false;
  bool leads = false;
  Problem problem;
  std::optional<std::int64_t> position;
  std::string notes;
};

struct HttpAnswer {
  kube::PodPtr pod;
  bool heard = false;   // as this application
  bool denied = false;  // a request for the membership that is optional, or that wants a login where there is none
  MemberReport member;
  Problem veto;  // why it says that it must not stop
  std::optional<std::vector<ListEntry>> membership;
  Problem no_membership;              // why a request that should have brought it did not
  std::vector<ListEntry> complaints;  // the entries of its other lists that are not healthy
  std::optional<std::string> cluster;
  std::optional<std::int64_t> peers;
  CopySets copy_sets;
  bool lacks_shards = false;  // a request for them failed, or was left out
  bool lacks_voters = false;
};

HttpAnswer AskOne(const api::HttpProbe& probe, const Members& members, const api::ReplicaGroup& group,
                  const kube::PodPtr& pod, const Credentials& credentials);

}  // namespace ballast::profiles
