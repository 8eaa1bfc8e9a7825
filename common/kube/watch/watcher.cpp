#include "common/kube/watch/watcher.h"

#include <fmt/core.h>

#include "common/base/log.h"
#include "common/kube/watch/watch_stream.h"

namespace ballast::kube {
namespace {

constexpr Duration kGrace = 5s;

std::string DefinitionName(const Resource& resource) { return fmt::format("{}.{}", resource.plural, resource.Group()); }

// 410: the version is too old. 504: it is newer than the server's, as after a restore. 404: the CRD went.
bool NeedsList(const Error& error) { return error.http_status == 410 || error.http_status == 504 || error.NotFound(); }

}  // namespace

void Watcher::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

Status Watcher::Health() const {
  const Lock lock(mutex_);
  if (problem_) return *problem_;
  if (!synced_) return Error{fmt::format("{} are not loaded yet", options_.scope.resource.plural)};
  // Covers a watcher that is held up and cannot report: by a credential plugin, a handler or a frozen process.
  if (served_ && MonoNow() > next_word_due_)
    return Error{fmt::format("{}: the watch is overdue", options_.scope.resource.plural)};
  return {};
}

bool Watcher::Synced() const {
  const Lock lock(mutex_);
  return synced_;
}

bool Watcher::Starting() const {
  const Lock lock(mutex_);
  return !synced_ && !problem_;
}

bool Watcher::Served() const {
  const Lock lock(mutex_);
  return served_;
}

bool Watcher::Tried() const {
  const Lock lock(mutex_);
  return synced_ || problem_;
}

bool Watcher::CaughtUpWith(MonoTime time) const {
  const Lock lock(mutex_);
  return caught_up_with_ >= time;
}

void Watcher::Hurry() {
  const Lock lock(mutex_);
  hurry_.request_stop();
}

void Watcher::Report(const Status& status) {
  const std::string_view resource = options_.scope.resource.plural;
  const Lock lock(mutex_);
  if (status) {
    if (std::exchange(problem_, std::nullopt)) log::Info("in step with the API server again", {{"resource", resource}});
    return;
  }
  Error cause = status.error();
  if (cause.NotFound()) {
    cause.message = fmt::format("the CRD {} is not installed; run: kubectl apply --server-side -f deploy/chart/crds",
                                DefinitionName(options_.scope.resource));
  }
  const Error problem = cause.Within(resource);
  if (!problem_ || problem_->http_status != problem.http_status) {
    const log::Level level = problem.http_status == 410 ? log::Level::kInfo : log::Level::kWarn;
    log::Write(level, cause.message, {{"resource", resource}});
  }
  problem_ = problem;
}

void Watcher::Run(const std::stop_token& stop) {
  const Client client = client_.WithStop(stop).WithTimeout(20s);
  Backoff backoff(400ms, 8s);
  while (!stop.stop_requested()) {
    const bool listing = !version_;
    const Status status = listing ? List(client) : Watch(stop);
    if (stop.stop_requested()) return;
    // The end of an optional kind is no fault: the list that follows empties the sink.
    if (status || !options_.optional || !status.error().NotFound()) Report(status);
    if (status && version_) {
      if (!listing) backoff.Reset();
      continue;
    }
    if (!status && NeedsList(status.error())) version_.reset();
    if (listing && (status || status.error().NotFound())) AwaitDefinition(client);
    SleepFor(backoff.Next(), stop);
  }
}

Status Watcher::List(const Client& client) {
  sink_.BeginList();
  const auto version =
      client.List(options_.list_instead.value_or(options_.scope), [this](JsonView object) { sink_.Listed(object); });
  if (!version && !(version.error().NotFound() && options_.optional)) return version.error();
  {
    const Lock lock(mutex_);
    served_ = static_cast<bool>(version);
    next_word_due_ = MonoNow() + kGrace;
  }
  sink_.FinishList();
  if (version) version_ = *version;
  const Lock lock(mutex_);
  synced_ = true;
  return {};
}

Status Watcher::Watch(const std::stop_token& stop) {
  Duration lasts = options_.pace == WatchOptions::Pace::kAlert ? Between(8s, 13s - 1ms) : Between(5min, 10min);
  const MonoTime started = MonoNow();
  std::stop_source interruption;
  {
    const Lock lock(mutex_);
    // The end of one short watch proves soon that we have caught up.
    if (problem_ || hurry_.stop_requested()) {
      lasts = 1s;
      hurry_ = {};
    } else {
      hurry_ = interruption;
    }
    next_word_due_ = started + lasts + kGrace;
  }
  const std::stop_callback on_stop(stop, [&interruption] { interruption.request_stop(); });

  bool heard = false;
  WatchStream stream([&](EventType type, JsonView object) {
    if (type == EventType::kChanged) sink_.Changed(object);
    if (type == EventType::kDeleted) sink_.Deleted(object);
    version_ = object["metadata"]["resourceVersion"].String();
    heard = true;
  });
  Status decoded;
  MonoTime last_bytes = started;
  Status ended =
      client_.WithStop(interruption.get_token())
          .Watch(options_.scope, {*version_, std::chrono::floor<std::chrono::seconds>(lasts), options_.longest_silence},
                 [&](std::string_view bytes) {
                   last_bytes = MonoNow();
                   return static_cast<bool>(decoded = stream.Feed(bytes));
                 });
  if (!decoded) {
    // Resuming would meet the same unreadable event again.
    if (decoded.error().http_status == 0) version_.reset();
    return decoded;
  }
  if (interruption.stop_requested()) return {};
  if (!ended && lasts > options_.longest_silence && MonoNow() - last_bytes >= options_.longest_silence) {
    // A kind that never changes may get no bookmarks. A short watch tells that from a stall.
    Hurry();
    return {};
  }
  if (!ended) return ended;
  if (stream.InsideEvent() || (!heard && MonoNow() - started < 900ms)) return Error{"the watch ended early"};
  const Lock lock(mutex_);
  caught_up_with_ = started;
  return {};
}

// Returns when the kind may be there, or when a call fails: the list that follows finds out, and reports.
void Watcher::AwaitDefinition(const Client& client) const {
  if (options_.scope.resource.BuiltIn()) return;
  const Scope definition{.resource = kDefinitions,
                         .field_selector = "metadata.name=" + DefinitionName(options_.scope.resource),
                         .metadata_only = true};
  bool appeared = false;
  // Kubernetes 1.34 refuses a watch without a version where etcd is older than 3.4.31.
  const auto version = client.List(definition, [&appeared](JsonView) { appeared = true; });
  if (!version || appeared) return;
  WatchStream stream([&appeared](EventType type, JsonView) { appeared = appeared || type == EventType::kChanged; });
  const Status ended = client.Watch(definition, {*version, 10min, 90s},
                                    [&](std::string_view bytes) { return stream.Feed(bytes) && !appeared; });
  if (!ended) log::Debug("cannot watch for a CRD", {{"error", ended.error().message}});
}

}  // namespace ballast::kube
