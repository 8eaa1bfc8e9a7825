#include "common/profiles/http/http_probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/profiles/http/http_answer.h"
#include "common/profiles/member_list.h"
#include "common/profiles/round.h"

namespace ballast::profiles {
namespace {

// Far longer than an entry takes to reach a member that is connected.
constexpr Duration kStall = 2s;

// Turns each member's answer into one report.
class Combiner {
 public:
  Combiner(const Facts& facts, const api::HttpProbe& probe, const Credentials& credentials,
           std::vector<HttpAnswer> answers)
      : facts_(facts), probe_(probe), credentials_(credentials), answers_(std::move(answers)) {}

  Report Combine() && {
    ApplyShards();
    HttpAnswer* lister = Lister();
    const bool all_well =
        std::ranges::none_of(answers_, [](const HttpAnswer& each) { return each.member.problem.has_value(); });
    for (const HttpAnswer& answer : answers_) {
      for (const ListEntry& entry : answer.complaints) Blame(About(entry, answer), entry, answer);
    }
    if (lister != nullptr) {
      ApplyMembership(*lister);
    } else if (ExpectsMembership()) {
      DoWithoutMembership(all_well);
    }
    if (probe_.max_lag) ApplyLag();
    for (HttpAnswer& answer : answers_) {
      if (answer.heard && !answer.member.id && lister == nullptr) answer.member.id = answer.pod->name;
      report_.heard = report_.heard || answer.heard;
      // One that has not joined a cluster yet may give a placeholder.
      if (answer.cluster && !answer.member.problem) report_.cluster_id = answer.cluster;
      if (answer.veto && !report_.knows_shards) report_.needs.push_back(rules::OwnWord(answer.pod->name, *answer.veto));
      report_.members[answer.pod->uid] = std::move(answer.member);
    }
    if (all_well) ApplyPeers();
    return std::move(report_);
  }

 private:
  // One that is cut off reaches fewer than the others. So do two that have lost only each other.
  void ApplyPeers() {
    std::optional<std::int64_t> most;
    for (const HttpAnswer& answer : answers_) most = std::max(most, answer.peers);
    std::vector<const kube::Pod*> lacking;
    for (const HttpAnswer& answer : answers_) {
      if (answer.peers && answer.peers != most) lacking.push_back(answer.pod.get());
    }
    if (lacking.size() == 1) report_.members[lacking[0]->uid].Miss("reaches fewer of its peers than the others do");
    for (std::size_t i = 1; i < lacking.size(); ++i) HeedCut(*lacking[i - 1], *lacking[i], report_);
  }

  // Every member's word is taken, since the sets only add up.
  void ApplyShards() {
    std::map<std::string, std::string> pods;
    CopySets sets;
    for (HttpAnswer& answer : answers_) {
      if (answer.heard) pods.emplace(answer.member.id.value_or(answer.pod->name), answer.pod->name);
      sets.merge(answer.copy_sets);
    }
    report_.knows_shards =
        NeedCopySets(facts_, pods, sets, report_) && std::ranges::none_of(answers_, &HttpAnswer::lacks_shards);
    if (report_.knows_shards && std::ranges::any_of(answers_, &HttpAnswer::lacks_voters))
      report_.needs.push_back(rules::OneAtATime("Ballast cannot read which of them vote"));
  }

  bool ExpectsMembership() const {
    return std::ranges::any_of(probe_.requests, [&](const api::ProbeRequest& request) {
      return (!request.needs_login || credentials_.HasLogin()) &&
             std::ranges::any_of(request.lists, &api::ListReading::membership);
    });
  }

  // Members answer at slightly different moments. Across a change, the longer list asks for the larger quorum.
  HttpAnswer* Lister() {
    const auto rank = [](const HttpAnswer& each) {
      return each.membership && !each.member.problem ? std::pair(each.membership->size(), each.member.leads)
                                                     : std::pair(std::size_t{0}, false);
    };
    const auto best = std::ranges::max_element(answers_, {}, rank);
    return best == answers_.end() || rank(*best).first == 0 ? nullptr : &*best;
  }

  // Null if the entry is about none of the pods that were asked.
  HttpAnswer* About(const ListEntry& entry, const HttpAnswer& lister) {
    const ListedMember& listed = entry.listed;
    auto found = std::ranges::find_if(answers_, [&](const HttpAnswer& each) {
      return entry.is_self ? &each == &lister : each.member.id == listed.id || each.member.id == listed.name;
    });
    if (found == answers_.end()) {
      found = std::ranges::find_if(answers_, [&](const HttpAnswer& each) {
        return listed.id == each.pod->name || IsAbout(listed, *each.pod) ||
               (entry.ordinal && entry.ordinal == each.pod->Ordinal());
      });
    }
    return found == answers_.end() ? nullptr : &*found;
  }

  static void Blame(HttpAnswer* about, const ListEntry& entry, const HttpAnswer& lister) {
    if (about != nullptr && entry.problem)
      about->member.Blame(fmt::format("is not healthy, says {} ({})", lister.pod->name, *entry.problem));
  }

  void ApplyMembership(HttpAnswer& lister) {
    std::map<HttpAnswer*, const ListEntry*> located;
    std::vector<std::string> strangers;
    report_.member_list.emplace();
    for (const ListEntry& entry : *lister.membership) {
      report_.member_list->push_back(entry.listed);
      HttpAnswer* about = About(entry, lister);
      // A member that came back under a new id is listed twice. Its sound entry is the present one.
      if (about != nullptr && (!located.contains(about) || located[about]->problem)) located[about] = &entry;
      if (about == nullptr)
        strangers.push_back(fmt::format("{} ({})", credentials_.Quote(entry.listed.id), entry.notes));
    }
    if (!strangers.empty()) lister.member.answers.push_back("It lists, with no running pod: " + JoinSome(strangers));
    report_.cluster_id = ClusterIdOf(*report_.member_list);
    if (located.empty()) {
      report_.unknown = fmt::format("the member list of {} names none of the group's pods, but {}", lister.pod->name,
                                    JoinSome(strangers));
    }
    for (HttpAnswer& answer : answers_) {
      // One that is not found may still be a voter, under a name that we do not recognise.
      answer.member.id.reset();
      if (located.contains(&answer)) Adopt(answer, *located[&answer], lister);
    }
  }

  static void Adopt(HttpAnswer& answer, const ListEntry& entry, const HttpAnswer& lister) {
    MemberReport& member = answer.member;
    if (answer.heard) member.id = entry.listed.id;
    member.votes = member.votes && entry.listed.votes;
    member.leads = answer.heard && (member.leads || entry.leads);
    if (entry.position) member.position = entry.position;
    if (!entry.notes.empty())
      member.answers.push_back(fmt::format("In the list of {}: {}", lister.pod->name, entry.notes));
    Blame(&answer, entry, lister);
  }

  void DoWithoutMembership(bool all_well) {
    if (!all_well || answers_.empty() || std::ranges::any_of(answers_, &HttpAnswer::denied)) {
      report_.needs.push_back(
          rules::OneAtATime("No healthy member lists the voters now. " + CredentialsAdvice(probe_.logins)));
      return;
    }
    const auto failed =
        std::ranges::find_if(answers_, [](const HttpAnswer& each) { return each.no_membership.has_value(); });
    report_.unknown = failed == answers_.end() ? "no member leads, so none lists the voters"
                                               : fmt::format("{} {}. {}", failed->pod->name, *failed->no_membership,
                                                             CredentialsAdvice(probe_.logins));
  }

  void ApplyLag() {
    std::optional<std::int64_t> furthest;
    for (const HttpAnswer& answer : answers_) furthest = std::max(furthest, answer.member.position);
    // With none at all, this set-up keeps no log.
    if (!furthest) return;
    for (HttpAnswer& answer : answers_) {
      MemberReport& member = answer.member;
      if (member.problem) continue;
      if (!member.position) {
        member.Miss("does not say how far it has got");
      } else if (*furthest - *member.position > *probe_.max_lag) {
        member.problem = fmt::format("is more than {} entries behind", *probe_.max_lag);
      } else if (const MemberReport* last = facts_.report ? facts_.report->Of(answer.pod->uid) : nullptr) {
        NoteStall(*last, *furthest, member);
      }
    }
  }

  // A member that is cut off may go on naming its leader. Only its log gives it away, by standing still.
  void NoteStall(const MemberReport& last, std::int64_t furthest, MemberReport& member) const {
    if (member.position != last.position || member.position == furthest) return;
    const auto below_furthest = [&](const auto& entry) { return entry.second.position < furthest; };
    member.stalled_since = last.stalled_since;
    if (!member.stalled_since && std::ranges::all_of(facts_.report->members, below_furthest))
      member.stalled_since = facts_.now;
    if (member.stalled_since && facts_.now >= *member.stalled_since + kStall)
      member.problem = "has stopped following the log";
  }

  const Facts& facts_;
  const api::HttpProbe& probe_;
  const Credentials& credentials_;
  std::vector<HttpAnswer> answers_;
  Report report_;
};

}  // namespace

Report AskOverHttp(const api::HttpProbe& probe, const Facts& facts, const Members& members) {
  return AskInRound(facts, members, probe.logins, [&](const Round& round) {
    const auto ask = [&](const kube::PodPtr& pod) {
      return AskOne(probe, members, *facts.group, pod, round.credentials);
    };
    return Combiner(facts, probe, round.credentials, round.AskEach(ask)).Combine();
  });
}

rules::SwitchoverReply StepDownOverHttp(const api::HttpProbe& probe, const Facts& facts, const Members& members,
                                        const kube::Pod& leader) {
  using Kind = rules::SwitchoverReply::Kind;
  // A follower would pass it on, and so unseat the new leader too.
  const Report report = AskOverHttp(probe, facts, members);
  const auto answer = report.members.find(leader.uid);
  if (answer == report.members.end() || !answer->second.leads) return {Kind::kRefused, "it no longer leads"};
  const auto credentials = Credentials::Of(*facts.group, members, probe.logins);
  if (!credentials) return {Kind::kRefused, credentials.error().message};
  const auto response = credentials->Send(members, *facts.group, leader, {probe.port, probe.https},
                                          {.method = "POST", .target = probe.step_down->path, .timeout = 10s},
                                          probe.step_down->needs_login);
  if (!response) return {Kind::kUnclear, response.error().message};
  if (response->status / 100 == 2) return {};
  // A version that lacks the path is as final as a login that lacks the right.
  return {response->status / 100 == 4 ? Kind::kDenied : Kind::kUnclear,
          fmt::format("POST {} was answered with {}", probe.step_down->path, response->status)};
}

}  // namespace ballast::profiles
