// MySQL's Group Replication, also as an InnoDB Cluster, whoever runs it.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/profiles/built_in.h"
#include "common/profiles/member_list.h"
#include "common/profiles/readings.h"
#include "common/profiles/sql/session.h"
#include "common/rules/quorum/needs.h"

namespace ballast::profiles {
namespace {

// A new primary takes no write until it has applied what it has received.
constexpr Duration kLongBacklog = 10s;

// Neither waits for the group or for a lock, so no session is left behind on a member that is in trouble.
constexpr std::string_view kAboutItself = R"(
SELECT @@server_uuid AS id, @@group_replication_group_name AS name, @@group_replication_single_primary_mode AS single,
  (SELECT GREATEST(0, COALESCE(MAX(TIMESTAMPDIFF(SECOND, APPLYING_TRANSACTION_ORIGINAL_COMMIT_TIMESTAMP, NOW(6))), 0))
   FROM performance_schema.replication_applier_status_by_worker
   WHERE CHANNEL_NAME = 'group_replication_applier' AND APPLYING_TRANSACTION <> '') AS behind)";
constexpr std::string_view kAboutTheGroup =
    "SELECT MEMBER_ID, MEMBER_HOST, MEMBER_STATE, MEMBER_ROLE FROM performance_schema.replication_group_members";

// Those that may also move the primary come first.
std::span<const api::LoginKeys> MySqlLogins() {
  static const std::vector<api::LoginKeys> kLogins{
      {.username_key = "clusterAdminUsername", .password_key = "clusterAdminPassword"},
      {.username_key = "rootUser", .password_key = "rootPassword"},
      {.username = "operator", .password_key = "operator"},
      {.username = "root", .password_key = "mysql-root-password"},
      {.username = "root", .password_key = "MYSQL_ROOT_PASSWORD"},
      {.username = "root", .password_key = "root-password"},
      {.username = "root", .password_key = "password"}};
  return kLogins;
}

// The group as one member sees it.
struct GroupView {
  kube::PodPtr pod;
  MemberReport member;
  std::string group_name;
  bool single_primary = true;
  bool behind = false;
  std::vector<SqlRow> rows;  // none unless it is online, with a majority

  // Null for a member that it does not list.
  const SqlRow* About(const std::string& id) const {
    const auto found = std::ranges::find_if(rows, [&](const SqlRow& row) { return row["MEMBER_ID"] == id; });
    return found == rows.end() ? nullptr : &*found;
  }
};

void JudgeOwnView(const SqlRow& self, const Credentials& credentials, GroupView& view) {
  MemberReport& member = view.member;
  member.id = self["id"];
  view.group_name = self["name"];
  view.single_primary = self["single"] != "0";
  const SqlRow* own = view.About(*member.id);
  const std::string state = own != nullptr ? credentials.Quote((*own)["MEMBER_STATE"]) : "OFFLINE";
  const auto reached =
      std::ranges::count_if(view.rows, [](const SqlRow& row) { return row["MEMBER_STATE"] != "UNREACHABLE"; });
  member.answers = {
      fmt::format("replication_group_members: it is {}, and reaches {} of {}", state, reached, view.rows.size())};
  if (own == nullptr || (*own)["MEMBER_STATE"] != "ONLINE" || 2 * reached <= std::ssize(view.rows)) {
    view.rows.clear();
    return member.Blame(state == "ONLINE" ? "is cut off from the group's majority" : "is " + state);
  }
  member.leads = view.single_primary && (*own)["MEMBER_ROLE"] == "PRIMARY";
  const auto behind = self.Count("behind");
  if (!behind) return member.Miss("does not say how far it has got");
  member.lag = rules::Lag{.time = *behind * 1s};
  view.behind = *behind * 1s > kLongBacklog;
  if (view.behind) member.Blame(fmt::format("is more than {} behind", FormatDuration(kLongBacklog)));
}

GroupView AskView(const Facts& facts, const Members& members, const Round& round, const kube::PodPtr& pod) {
  GroupView view{pod};
  auto session = SqlSession::Open(members, *facts.group, *pod, round.credentials);
  const auto self = session ? session->Query(kAboutItself) : session.error();
  auto rows = self ? session->Query(kAboutTheGroup) : self;
  // Without the plugin, its variables are unknown.
  if (rows ? self->empty() || self->front()["name"].empty() : rows.error().message.starts_with("error 1193:")) {
    view.member.Blame("does not run Group Replication");
  } else if (!rows) {
    view.member.Miss("cannot be asked: " + rows.error().message);
  } else {
    view.rows = *std::move(rows);
    JudgeOwnView(self->front(), round.credentials, view);
  }
  return view;
}

// Two members that have lost only each other both say so, and it is open which of them the group will expel.
void HearPeers(std::vector<GroupView>& views) {
  for (GroupView& view : views) {
    for (const GroupView& peer : views) {
      const SqlRow* row = view.member.id ? peer.About(*view.member.id) : nullptr;
      if (row != nullptr && (*row)["MEMBER_STATE"] != "ONLINE")
        view.member.Miss("is not ONLINE, says " + peer.pod->name);
    }
  }
}

// An election goes by version, weight and id, and takes no notice of a backlog.
void NeedCurrentHeir(const GroupView& primary, const std::vector<GroupView>& views, Report& report) {
  const auto slow =
      std::ranges::find_if(views, [&](const GroupView& each) { return each.behind && &each != &primary; });
  if (slow == views.end() || !primary.member.leads) return;
  report.needs.push_back({rules::Need::Kind::kSuccessor, "a primary or a successor", std::vector{primary.pod->name}, 2,
                          1, fmt::format("MySQL may elect {}, which is far behind", slow->pod->name)});
}

Report CombineViews(std::vector<GroupView> views) {
  Report report;
  std::multiset<std::string> names;
  for (const GroupView& view : views) {
    if (view.member.id) names.insert(view.group_name);
  }
  const std::size_t groups = std::set(names.begin(), names.end()).size();
  // Pods that are each a group of their own have not answered as one.
  report.heard = groups == 1 || groups < names.size();
  if (groups > 1) report.unknown = fmt::format("its pods belong to {} different groups. Narrow the selector", groups);

  HearPeers(views);
  // Members answer at slightly different moments. Across a change, the longer list asks for the larger quorum.
  const auto lister = std::ranges::max_element(
      views, {}, [](const GroupView& each) { return std::pair(each.rows.size(), each.member.leads); });
  if (lister != views.end() && !lister->rows.empty()) {
    report.cluster_id = lister->group_name;
    report.member_list.emplace();
    for (const SqlRow& row : lister->rows)
      report.member_list->push_back({std::string(row["MEMBER_ID"]), "", HostsIn(row["MEMBER_HOST"])});
    if (!lister->single_primary) report.no_switchover = "every member of a multi-primary group takes writes";
    NeedCurrentHeir(*lister, views, report);
  }
  for (GroupView& view : views) report.members[view.pod->uid] = std::move(view.member);
  return report;
}

Report AskGroup(const Facts& facts, const Members& members) {
  return AskOverSql(facts, members, MySqlLogins(), [&](const Round& round) {
    return CombineViews(round.AskEach([&](const kube::PodPtr& pod) { return AskView(facts, members, round, pod); }));
  });
}

// The old primary finishes its transactions, and the new one applies them all before it takes a write.
rules::SwitchoverReply SetAsPrimary(const Facts& facts, const Members& members, const rules::Member& /*from*/,
                                    const rules::Member& to) {
  const MemberReport* successor = facts.report ? facts.report->Of(to.pod->uid) : nullptr;
  const std::string id = successor != nullptr ? successor->id.value_or("") : "";
  if (id.empty() || id.find_first_not_of("0123456789abcdefABCDEF-") != std::string::npos)
    return SwitchoverReplyTo(Error::Declined(to.name + " has not given its server_uuid"));
  const auto credentials = Credentials::Of(*facts.group, members, MySqlLogins());
  if (!credentials) return SwitchoverReplyTo(Error::Declined(credentials.error().message));
  auto session = SqlSession::Open(members, *facts.group, *to.pod, *credentials, 7s);
  if (!session) return SwitchoverReplyTo(session);
  const Status moved = session->Query(fmt::format("SELECT group_replication_set_as_primary('{}')", id));
  // An earlier request that outlasted our patience may still be running.
  if (!moved && moved.error().message.find("already a configuration action") != std::string::npos)
    return {rules::SwitchoverReply::Kind::kUnclear, moved.error().message};
  return SwitchoverReplyTo(moved);
}

}  // namespace

Profile MySql() {
  return {"mysql",
          {},
          {.ask = AskGroup, .describe = DescribeByMemberList, .lists_members = true},
          {.request = SetAsPrimary}};
}

}  // namespace ballast::profiles
