#include "common/api/application_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/base/json_view.h"
#include "common/base/text.h"

namespace ballast::api {
namespace {

constexpr auto kOperators =
    std::to_array<std::string_view>({"In", "NotIn", "Exists", "DoesNotExist", "AtMost", "AtLeast", "IsSelf"});

bool IsRequestTarget(std::string_view path) {
  return path.starts_with('/') && !path.starts_with("//") &&
         std::ranges::all_of(path, [](char each) { return each > ' ' && each < '\x7f'; });
}

// Other headers could change where the request goes, or where it ends.
bool IsTokenHeader(std::string_view name) {
  return name == "Authorization" || (name.starts_with("X-") && std::ranges::all_of(name, [](unsigned char each) {
                                       return std::isalnum(each) != 0 || each == '-';
                                     }));
}

// Reads on after a fault, so that a broken profile still recognises its workloads.
class SpecReader {
 public:
  ApplicationSpec Read(JsonView json) && {
    spec_.recognise = Each(json["recognise"], "spec.recognise", &SpecReader::ReadRecognition);
    // An entry that asks for nothing would take every StatefulSet.
    std::erase_if(spec_.recognise,
                  [](const Recognition& each) { return each.images.empty() && each.pod_labels.requirements.empty(); });
    spec_.min_healthy = ParseMinHealthy(json["defaults"]["minHealthy"]);
    spec_.quorum = ParseQuorumSettings(json["defaults"]);
    spec_.no_switchover = json["noSwitchover"].Text();
    if (json["probe"]) spec_.probe = ReadProbe(json["probe"], "spec.probe");
    return std::move(spec_);
  }

 private:
  void Require(bool holds, const std::string& at, std::string_view fault) {
    if (!holds && !spec_.problem) spec_.problem = fmt::format("{} {}", at, fault);
  }

  template <class T>
  std::vector<T> Each(JsonView list, const std::string& at, T (SpecReader::*read)(JsonView, const std::string&)) {
    std::vector<T> all;
    for (const JsonView item : list.Items()) all.push_back((this->*read)(item, fmt::format("{}[{}]", at, all.size())));
    return all;
  }

  Recognition ReadRecognition(JsonView json, const std::string& at) {
    Recognition recognition{.images = json["images"].Strings(), .join_by = json["joinBy"].Strings()};
    for (const auto& [key, value] : json["podLabels"].Fields()) {
      Require(kube::IsLabelKey(key) && kube::IsLabelValue(value.Text()), at + ".podLabels", "must hold labels");
      recognition.pod_labels.requirements.push_back(
          {std::string(key), kube::Requirement::Operator::kIn, {value.String()}});
    }
    Require(!recognition.images.empty() || !recognition.pod_labels.requirements.empty(), at,
            "needs images or podLabels");
    return recognition;
  }

  Pointer ReadPointer(JsonView json, const std::string& at) {
    Pointer pointer{json.String()};
    const std::string_view text = pointer.text;
    Require(text.empty() || text.starts_with('/'), at, "must be a JSON Pointer, such as /status/role");
    for (std::size_t i = 0; i < text.size() && text.starts_with('/'); ++i) {
      if (text[i] == '/') {
        pointer.segments.emplace_back();
      } else if (text[i] != '~') {
        pointer.segments.back() += text[i];
      } else {
        const std::string_view escape = text.substr(i++, 2);
        Require(escape == "~0" || escape == "~1", at, "must write ~ as ~0, and a / inside a key as ~1");
        pointer.segments.back() += escape == "~1" ? '/' : '~';
      }
    }
    return pointer;
  }

  std::optional<Pointer> OptionalPointer(JsonView json, std::string_view key, const std::string& at) {
    return json[key] ? std::optional(ReadPointer(json[key], fmt::format("{}.{}", at, key))) : std::nullopt;
  }

  Check ReadCheck(JsonView json, const std::string& at) {
    using enum Check::Operator;
    Check check{.field = ReadPointer(json["field"], at + ".field"),
                .values = json["values"].Strings(),
                .message = json["message"].String()};
    if (json["ifAbsent"]) check.if_absent = json["ifAbsent"].String();
    if (json["statusIn"]) {
      check.op = kStatusIn;
      for (const JsonView status : json["statusIn"].Items()) check.values.push_back(status.Dump());
      return check;
    }
    const auto* known = std::ranges::find(kOperators, json["operator"].Text());
    Require(known != kOperators.end() && json["field"], at, "needs a field and a known operator, or statusIn");
    if (known != kOperators.end()) check.op = static_cast<Check::Operator>(known - kOperators.begin());
    if (check.op == kIn || check.op == kNotIn) Require(!check.values.empty(), at, "needs values, as strings");
    if (check.op == kAtMost || check.op == kAtLeast) {
      const std::string text = check.values.size() == 1 ? check.values[0] : "";
      const auto number = ParseInt(text);
      const auto duration = ParseDuration(text);
      Require(number || duration, at, "needs one value: a whole number, or a duration such as 5s");
      if (duration) check.bound = Seconds(*duration) * 1e9;
      if (number) check.bound = static_cast<double>(*number);
    }
    return check;
  }

  Checks ReadChecks(JsonView json, std::string_view key, const std::string& at) {
    return Each(json[key], fmt::format("{}.{}", at, key), &SpecReader::ReadCheck);
  }

  MemberReading ReadMember(JsonView json, const std::string& at) {
    return {OptionalPointer(json, "id", at), ReadChecks(json, "votes", at), ReadChecks(json, "leads", at),
            ReadChecks(json, "healthy", at), OptionalPointer(json, "position", at)};
  }

  ListReading ReadList(JsonView json, const std::string& at) {
    return {.each = ReadPointer(json["each"], at + ".each"),
            .when = ReadChecks(json, "when", at),
            .entries = ReadPointer(json["entries"], at + ".entries"),
            .membership = json["membership"].IsTrue(),
            .omits_self = json["omitsSelf"].IsTrue(),
            .name = OptionalPointer(json, "name", at),
            .address = OptionalPointer(json, "address", at),
            .first_id = ParseCount(json["firstId"]),
            .entry = ReadMember(json, at),
            .changes_at_restart = json["static"].IsTrue()};
  }

  ShardReading ReadShards(JsonView json, const std::string& at) {
    return {.each = ReadPointer(json["each"], at + ".each"),
            .when = ReadChecks(json, "when", at),
            .title = json["title"].String("shard"),
            .name = OptionalPointer(json, "name", at),
            .copies = ReadPointer(json["copies"], at + ".copies"),
            .omits_self = json["omitsSelf"].IsTrue(),
            .member = ReadPointer(json["member"], at + ".member"),
            .member_name = OptionalPointer(json, "memberName", at),
            .counts = ReadChecks(json, "counts", at),
            .min_healthy = ParseMinHealthy(json["minHealthy"]).value_or(MinHealthy{1}),
            .voters = json["voters"].IsTrue(),
            .fixed = json["fixed"].IsTrue()};
  }

  ProbeRequest ReadRequest(JsonView json, const std::string& at) {
    ProbeRequest request{.path = json["path"].String(),
                         .to_leader = json["to"].Text() == "Leader",
                         .needs_login = json["needsLogin"].IsTrue(),
                         .optional = json["optional"].IsTrue(),
                         .expect = ReadChecks(json, "expect", at),
                         .member = ReadMember(json["member"], at + ".member"),
                         .may_stop = ReadChecks(json["member"], "mayStop", at + ".member"),
                         .lists = Each(json["lists"], at + ".lists", &SpecReader::ReadList),
                         .cluster = OptionalPointer(json["member"], "cluster", at + ".member"),
                         .shards = Each(json["shards"], at + ".shards", &SpecReader::ReadShards),
                         .peers = OptionalPointer(json["member"], "peers", at + ".member")};
    Require(IsRequestTarget(request.path), at + ".path", "must start with one /, and hold only printable ASCII");
    if (json["statuses"]) request.statuses.clear();
    for (const JsonView status : json["statuses"].Items()) request.statuses.push_back(ParseCount(status).value_or(0));
    return request;
  }

  LoginKeys ReadLogin(JsonView json, const std::string& at) {
    LoginKeys keys{json["username"].String(), json["usernameKey"].String(), json["passwordKey"].String(),
                   json["tokenKey"].String(), json["tokenHeader"].String()};
    Require(keys.token_key.empty() != keys.password_key.empty(), at, "needs either passwordKey or tokenKey");
    Require(keys.password_key.empty() || keys.username.empty() != keys.username_key.empty(), at,
            "needs either username or usernameKey with its passwordKey");
    Require(keys.token_header.empty() || IsTokenHeader(keys.token_header), at + ".tokenHeader",
            "must be Authorization, or start with X-");
    return keys;
  }

  HttpProbe ReadProbe(JsonView json, const std::string& at) {
    HttpProbe probe{ParseCount(json["port"]).value_or(0), json["scheme"].Text() == "HTTPS",
                    Each(json["logins"], at + ".logins", &SpecReader::ReadLogin), ParseCount(json["maxLag"]),
                    Each(json["requests"], at + ".requests", &SpecReader::ReadRequest)};
    Require(probe.port > 0 && probe.port <= 65535, at + ".port", "must be from 1 to 65535");
    Require(!probe.requests.empty() && !probe.requests[0].to_leader && !probe.requests[0].needs_login &&
                !probe.requests[0].optional,
            at + ".requests", "must begin with one that goes to every member, and is never left out");
    if (const JsonView step = json["stepDown"]) {
      probe.step_down = {step["path"].String(), step["needsLogin"].IsTrue()};
      Require(IsRequestTarget(probe.step_down->path), at + ".stepDown.path",
              "must start with one /, and hold only printable ASCII");
    }
    RequireCoherence(probe, at);
    return probe;
  }

  // Each of these would otherwise be a rule that silently never applies.
  void RequireCoherence(const HttpProbe& probe, const std::string& at) {
    bool knows_id = false;
    bool knows_leader = false;
    bool knows_position = false;
    const auto uses_id = [](const Checks& checks) {
      return std::ranges::count(checks, Check::Operator::kIsSelf, &Check::op) > 0;
    };
    for (std::size_t i = 0; i < probe.requests.size(); ++i) {
      const ProbeRequest& request = probe.requests[i];
      const std::string here = fmt::format("{}.requests[{}]", at, i);
      Require(knows_leader || !request.to_leader, here, "goes to the leader, but no earlier request has member.leads");
      knows_id = knows_id || request.member.id;
      knows_leader = knows_leader || !request.member.leads.empty();
      knows_position = knows_position || request.member.position;
      bool needs_id = uses_id(request.member.leads) || uses_id(request.member.healthy) || uses_id(request.may_stop);
      for (const ListReading& list : request.lists) {
        needs_id = needs_id || uses_id(list.when);
        knows_position = knows_position || list.entry.position;
      }
      Require(knows_id || !needs_id, here, "uses IsSelf, but neither it nor an earlier request has member.id");
    }
    Require(knows_position == probe.max_lag.has_value(), at, "needs maxLag and a position together, or neither");
  }

  ApplicationSpec spec_;
};

}  // namespace

ApplicationSpec ParseApplicationSpec(JsonView spec) { return SpecReader().Read(spec); }

}  // namespace ballast::api
