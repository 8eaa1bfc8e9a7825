#include "common/profiles/http/http_answer.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/profiles/http/reply_reader.h"
#include "common/profiles/member_list.h"

namespace ballast::profiles {
namespace {

constexpr Duration kRequestTimeout = 2s;
// For all of a member's requests together. The API server waits 10 s for the eviction webhook.
constexpr Duration kMemberTimeout = 5s;
// A report on thousands of streams or queues is this large.
constexpr Bytes kLargestReply = MiB(4);
constexpr std::size_t kMostEntries = 1024;

bool SpeaksOfItself(const api::ProbeRequest& request) {
  const api::MemberReading& member = request.member;
  return member.id || member.position || !member.votes.empty() || !member.leads.empty() || !member.healthy.empty() ||
         !request.may_stop.empty() || (request.lists.empty() && request.shards.empty() && !request.peers);
}

ListEntry ReadEntry(const api::ListReading& list, const std::string& key, ReplyReader reader) {
  ListEntry entry;
  if (list.name) entry.listed.name = reader.Text(*list.name).value_or("");
  entry.listed.hosts = HostsIn(entry.listed.name);
  if (list.address) {
    std::ranges::copy(HostsIn(reader.Text(*list.address).value_or("")), std::back_inserter(entry.listed.hosts));
  }
  entry.listed.id = list.entry.id ? reader.Text(*list.entry.id).value_or(key) : key;
  if (const auto number = ParseInt(entry.listed.id); number && *number >= 0 && list.first_id)
    entry.ordinal = *number - *list.first_id;
  entry.listed.votes = !reader.Failure(list.entry.votes);
  entry.leads = !list.entry.leads.empty() && !reader.Failure(list.entry.leads);
  entry.problem = reader.Failure(list.entry.healthy);
  if (list.entry.position) entry.position = reader.Position(*list.entry.position);
  entry.notes = Join(reader.Notes(), "; ");
  return entry;
}

std::vector<ListEntry> ReadEntries(const api::ListReading& list, const ReplyReader& holder) {
  std::vector<ListEntry> entries;
  for (const JsonView all : Reach(holder.Root(), list.entries)) {
    for (const auto& [key, value] : all.Fields()) {
      if (entries.size() < kMostEntries) entries.push_back(ReadEntry(list, std::string(key), holder.At(value)));
    }
    // The items of an array have no key. This one can be no member's own id.
    for (const JsonView item : all.Items()) {
      if (entries.size() < kMostEntries)
        entries.push_back(ReadEntry(list, fmt::format("item {}", entries.size()), holder.At(item)));
    }
  }
  return entries;
}

class Asker {
 public:
  Asker(const api::HttpProbe& probe, const Members& members, const api::ReplicaGroup& group, const kube::PodPtr& pod,
        const Credentials& credentials)
      : probe_(probe),
        members_(members, MonoNow() + kMemberTimeout),
        group_(group),
        credentials_(credentials),
        answer_{pod} {}

  HttpAnswer Ask() && {
    for (const api::ProbeRequest& request : probe_.requests) {
      if (request.to_leader && !answer_.member.leads) continue;
      if (request.needs_login && !credentials_.HasLogin()) {
        Record(request, "not sent, since there is no login");
        for (const api::ShardReading& shards : request.shards) Lack(shards);
        continue;
      }
      if (const Status read = Send(request); !read) Fail(request, read.error().message);
      if (answer_.member.problem) break;
    }
    return std::move(answer_);
  }

 private:
  void Record(const api::ProbeRequest& request, const std::string& outcome) {
    answer_.member.answers.push_back(fmt::format("GET {}: {}", request.path, outcome));
  }

  // A request for a list is often passed on to the leader, so its failure says nothing against this member.
  void Fail(const api::ProbeRequest& request, const std::string& why) {
    Record(request, why);
    const std::string problem = fmt::format("failed GET {} ({})", request.path.substr(0, request.path.find('?')), why);
    for (const api::ShardReading& shards : request.shards) Lack(shards);
    if (!OnlyLists(request)) {
      answer_.member.Miss(problem);
    } else if (!request.lists.empty()) {
      answer_.no_membership = problem;
    }
  }

  void Lack(const api::ShardReading& shards) { (shards.voters ? answer_.lacks_voters : answer_.lacks_shards) = true; }

  bool OnlyLists(const api::ProbeRequest& request) const {
    return answer_.heard && !SpeaksOfItself(request) &&
           std::ranges::all_of(request.lists, &api::ListReading::membership);
  }

  Status Send(const api::ProbeRequest& request) {
    const auto response =
        credentials_.Send(members_, group_, *answer_.pod, {probe_.port, probe_.https},
                          {.target = request.path, .timeout = kRequestTimeout, .reply_limit = kLargestReply},
                          request.needs_login && answer_.heard);
    if (!response) return response;
    const bool dispensable = request.optional || (OnlyLists(request) && !credentials_.HasLogin());
    if (dispensable && (response->status == 401 || response->status == 403)) {
      Record(request, fmt::format("{}, so it is left out", response->status));
      answer_.denied = answer_.denied || std::ranges::any_of(request.lists, &api::ListReading::membership);
      for (const api::ShardReading& shards : request.shards) Lack(shards);
      return {};
    }
    if (std::ranges::count(request.statuses, response->status) == 0)
      return Error{fmt::format("the status {} is not expected", response->status)};
    // A profile may judge by the status alone. A check of any field then fails as absent.
    const auto json = JsonDocument::Parse(response->body);
    ReplyReader reader(json ? json->Root() : JsonView(), response->status, answer_.member.id, credentials_);
    const std::string outcome = fmt::format("{}{}", response->status, json ? "" : ", not JSON");
    // Without `expect`, only the fields that are read tell this application from another, or from a typing mistake.
    const Problem strange =
        request.expect.empty() && !answer_.heard ? reader.Lack(request.member.healthy) : reader.Failure(request.expect);
    if (strange) return Error{fmt::format("{}; {}", outcome, *strange)};
    answer_.heard = true;

    ReadSelf(request, reader);
    std::vector<std::string> notes{outcome};
    std::ranges::copy(reader.Notes(), std::back_inserter(notes));
    for (const api::ListReading& list : request.lists) ReadList(list, reader, notes);
    for (const api::ShardReading& shards : request.shards) {
      const Status read =
          ReadCopySets(shards, reader, answer_.member.id.value_or(answer_.pod->name), credentials_, answer_.copy_sets);
      if (!read || !json) Lack(shards);
      if (!read) notes.push_back(read.error().message);
    }
    if (!request.shards.empty() && answer_.copy_sets.empty()) notes.emplace_back("no copy of any shard was found");
    Record(request, Join(notes, "; "));
    return {};
  }

  void ReadSelf(const api::ProbeRequest& request, ReplyReader& reader) {
    const api::MemberReading& reading = request.member;
    MemberReport& member = answer_.member;
    if (reading.id) {
      member.id = reader.Text(*reading.id);
      reader.SetSelf(member.id);
      if (!member.id) member.problem = "gives no id: " + reader.Notes().back();
    }
    if (request.cluster) answer_.cluster = reader.Text(*request.cluster);
    if (request.peers) answer_.peers = ParseInt(reader.Text(*request.peers).value_or(""));
    if (reader.Failure(reading.votes)) member.votes = false;
    if (!reading.leads.empty()) member.leads = !reader.Failure(reading.leads);
    if (const Problem fault = reader.Failure(reading.healthy))
      member.problem = fmt::format("is not healthy ({})", *fault);
    if (Problem veto = reader.Failure(request.may_stop)) answer_.veto = std::move(veto);
    if (reading.position) member.position = reader.Position(*reading.position);
  }

  void ReadList(const api::ListReading& list, const ReplyReader& reply, std::vector<std::string>& notes) {
    const std::vector<JsonView> holders = Reach(reply.Root(), list.each);
    if (list.membership && holders.empty()) NoteNoMembership(list.each, notes);
    for (const JsonView each : holders) {
      ReplyReader holder = reply.At(each);
      if (holder.Failure(list.when)) continue;
      std::vector<ListEntry> entries = ReadEntries(list, holder);
      if (!list.membership) {
        for (ListEntry& entry : entries) {
          if (entry.problem && answer_.complaints.size() < kMostEntries) answer_.complaints.push_back(std::move(entry));
        }
      } else if (entries.empty()) {
        NoteNoMembership(list.entries, notes);
      } else {
        if (list.omits_self)
          entries.push_back({.listed = {answer_.member.id.value_or(answer_.pod->name)}, .is_self = true});
        answer_.membership = std::move(entries);
      }
    }
  }

  void NoteNoMembership(const api::Pointer& where, std::vector<std::string>& notes) {
    notes.push_back(fmt::format("no members are at \"{}\"", where.text));
    answer_.no_membership = fmt::format("lists no members at \"{}\"", where.text);
  }

  const api::HttpProbe& probe_;
  const MembersUntil members_;
  const api::ReplicaGroup& group_;
  const Credentials& credentials_;
  HttpAnswer answer_;
};

}  // namespace

HttpAnswer AskOne(const api::HttpProbe& probe, const Members& members, const api::ReplicaGroup& group,
                  const kube::PodPtr& pod, const Credentials& credentials) {
  return Asker(probe, members, group, pod, credentials).Ask();
}

}  // namespace ballast::profiles
