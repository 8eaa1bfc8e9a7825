#include "agent/guard/surveyor.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "common/base/clock.h"
#include "common/base/system/files.h"

namespace ballast::guard {

Result<http::ClientTls> Surveyor::ReadTls() const {
  http::ClientTls tls;
  for (const auto& [path, text] : {std::pair{&options_.ca_file, &tls.ca},
                                   {&options_.certificate_file, &tls.pair.certificate},
                                   {&options_.key_file, &tls.pair.key}}) {
    if (path->empty()) continue;
    auto content = ReadFile(*path);
    if (!content) return content.error();
    if (content->empty()) return Error{*path + " is empty"};
    *text = *std::move(content);
  }
  return tls;
}

Status Surveyor::Prepare() {
  if (options_.urls.empty()) return Error{"--etcd-urls is empty"};
  for (const std::string& text : options_.urls) {
    const auto url = http::ParseUrl(text);
    if (!url) return url.error().Within("--etcd-urls");
    if (url->tls && options_.ca_file.empty()) return Error{text + " needs --etcd-ca-file"};
    urls_.push_back(*url);
  }
  const auto tls = ReadTls();
  if (!tls) return tls.error();
  if (const Status usable = http::CheckTlsMaterial(tls->pair, tls->ca); !usable) {
    return usable.error().Within("etcd's certificates");
  }
  return {};
}

void Surveyor::Start(std::function<void()> on_survey) {
  thread_ = std::jthread([this, on_survey = std::move(on_survey)](const std::stop_token& stop) {
    do {
      Round(stop);
      on_survey();
    } while (SleepFor(options_.interval, stop));
  });
}

Result<etcd::Send> Surveyor::To(const http::Url& url, const std::stop_token& stop) {
  const std::string text = fmt::format("{}://{}{}", url.tls ? "https" : "http", url.address.ToString(), url.path);
  if (!clients_.contains(text)) {
    auto client = http::Client::Create({.url = text, .tls = [this] { return ReadTls(); }});
    if (!client) return client.error();
    clients_.emplace(text, *std::move(client));
  }
  return [client = clients_.at(text), timeout = options_.timeout, stop](http::Call call) {
    call.timeout = timeout;
    call.stop = stop;
    return client.Send(call);
  };
}

Status Surveyor::AskLocal(Survey& survey, http::Url& answered, const std::stop_token& stop) {
  Status first_failure;
  for (const http::Url& url : urls_) {
    const auto send = To(url, stop);
    const auto status = send ? etcd::ReadStatus(*send) : send.error();
    if (!status) {
      if (first_failure) first_failure = status;
      continue;
    }
    answered = url;
    survey.member = status->id;
    if (status->learner) return Error{"the etcd member is a learner"};
    if (Status health = etcd::CheckHealth(*send); !health) return health;
    const auto membership = etcd::ReadMembers(*send);
    if (!membership) return membership;
    if (const etcd::Member* own = membership->Find(status->id); own == nullptr || own->learner) {
      return Error{"the etcd member is not among the cluster's voters"};
    }
    client_hosts_.clear();
    for (const etcd::Member& member : membership->members) {
      if (member.learner) continue;
      survey.voters.push_back({member.id, member.name, member.peer_hosts});
      client_hosts_[member.id] = member.client_hosts;
    }
    return {};
  }
  return first_failure;
}

// The advertised port may speak gRPC only, so peers are asked on the port where the local member answered.
void Surveyor::AskPeers(Survey& survey, const http::Url& local, const std::stop_token& stop) {
  std::vector<std::pair<Voter*, std::future<bool>>> asked;
  for (Voter& voter : survey.voters) {
    if (voter.id == survey.member) continue;
    voter.answers = false;
    for (const std::string& host : client_hosts_[voter.id]) {
      http::Url url = local;
      url.address.host = host;
      const auto send = To(url, stop);
      if (!send) continue;
      asked.emplace_back(&voter, std::async(std::launch::async, [send = *send, id = voter.id] {
        const auto status = etcd::ReadStatus(send);
        return status && status->id == id && status->leader != 0;
      }));
    }
  }
  for (auto& [voter, answer] : asked) {
    if (answer.get()) voter->answers = true;
  }
}

void Surveyor::Round(const std::stop_token& stop) {
  Survey survey;
  http::Url local;
  survey.health = AskLocal(survey, local, stop);
  const MonoTime taken = MonoNow();
  // A pause, as of a frozen machine, says nothing of the time in between.
  if (!survey.health || !Latest().health) healthy_since_.reset();
  if (survey.health) {
    if (!healthy_since_) healthy_since_ = taken;
    survey.healthy_for = std::chrono::floor<Duration>(taken - *healthy_since_);
    if (!options_.skip_peers) AskPeers(survey, local, stop);
  }
  const Lock lock(mutex_);
  latest_ = std::move(survey);
  taken_ = taken;
}

Survey Surveyor::Latest() const {
  const Lock lock(mutex_);
  // The longest that a round can take: three calls to the member, one to its peers, and the pause.
  const Duration limit = options_.interval + options_.timeout * (4 + urls_.size());
  if (latest_.health && MonoNow() - taken_ > limit) return {.health = Error{"the last answer from etcd is too old"}};
  return latest_;
}

}  // namespace ballast::guard
