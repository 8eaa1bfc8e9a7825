#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/api/application_profile.h"
#include "common/kube/client.h"
#include "common/profiles/facts.h"
#include "common/profiles/members.h"
#include "common/profiles/operator_object.h"
#include "common/rules/primary/switchover.h"

// What Ballast knows about one kind of application, in three parts. A profile fills in only what it needs. It holds no
// state, does I/O only through the Members that it is handed, and may be called from any thread.
namespace ballast::profiles {

// Which workloads run the application, and which pods are its members.
struct Recognise {
  std::vector<api::Recognition> ways;  // of one that is written as data. The catalogue has those of the others
  std::vector<OperatorKind> operators;
  // For groups that name the operator's object in spec.targetName, and have no selector. A pod may match any one. The
  // first also fills in a class's absent label selectors.
  std::function<std::vector<kube::LabelSelector>(const api::GroupSpec&)> selectors;
};

// How to learn who votes, who is healthy and who leads.
struct Probe {
  // Asks the members. facts.report is the answer to the last call, if there was one.
  std::function<Report(const Facts&, const Members&)> ask;
  // Makes the reading. It arrives as Kubernetes shows it: a voter for each pod and for each absent StatefulSet ordinal,
  // the first ordinal as the likely primary, and an assumed majority. This corrects it from the facts, removes pods
  // that are not members, and adds the application's needs. Pure.
  std::function<void(const Facts&, rules::Reading&)> describe;
  // Pod annotations that the application writes, and that must be kept for these two.
  std::vector<std::string> pod_annotations;
  // Whether its member list names pods, so that it can join StatefulSets.
  bool lists_members = false;
  // Whether `describe` can do without the answers, so that silence is no fault.
  bool optional = false;
  // Whether its members give their cluster's own id, which joins StatefulSets whatever their labels say.
  bool names_cluster = false;
};

// How to move the primary. `describe` says in its handover if that cannot be done.
struct Promote {
  // Asks for what only a switchover needs to know, such as the standbys' lag.
  std::function<void(const Facts&, const Members&, rules::Group&)> measure;
  // Asks the application itself, where no operator's object takes the request. It may return before the role has
  // moved, and it must be harmless to ask twice.
  std::function<rules::SwitchoverReply(const Facts&, const Members&, const rules::Member& from,
                                       const rules::Member& to)>
      request;
};

struct Profile {
  std::string name;  // as in a ReplicaGroup's spec.profile
  Recognise recognise;
  Probe probe;
  Promote promote;
  std::optional<std::string> one_domain_at_a_time;  // for groups that do not set it
};

// These call a part of the group's profile, if it has that part. An exception from it becomes a problem of that group.

inline bool AsksMembers(const Facts& facts) { return facts.profile != nullptr && facts.profile->probe.ask; }
inline bool NeedsAnswers(const Facts& facts) { return AsksMembers(facts) && !facts.profile->probe.optional; }
// Null for a profile that asks nobody.
ReportPtr AskMembers(const Facts& facts, const Members& members);
void Describe(const Profile& profile, const Facts& facts, rules::Reading& reading);
void MeasureLag(const Facts& facts, const Members& members, rules::Group& group);
rules::SwitchoverReply RequestSwitchover(const Facts& facts, const rules::Member& from, const rules::Member& to,
                                         const kube::Client& api, const Members& members);
// Takes a request back from the operator's object: one that is abortable, or a leftover.
Status WithdrawSwitchover(const Facts& facts, const kube::Client& api);

// What the outcome of a call means for the switchover that it asked for.
rules::SwitchoverReply SwitchoverReplyTo(const Status& call);

}  // namespace ballast::profiles
